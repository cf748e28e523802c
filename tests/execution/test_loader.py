"""Deferred tools and `tool_search`, through the whole runtime."""

import json
import signal

import pytest

from tests.proofs.server import Server
from tests.tools.mcp import many
from wakeful import Agent, Runtime
from wakeful.execution.loader import MAX_LOADED
from wakeful.execution.shelf import LOADED_BY_A_SEARCH
from wakeful.testing import fail, say, use, use_all
from wakeful.tools.base import Tool
from wakeful.tools.names import BUILT_IN

BOTH_ENGINES = pytest.mark.parametrize("engine", ["chat", "claude-cli"])
DEFER = {"listed_tool_chars": 0}
INVOICE = "mcp__many__billing_createInvoice"


def forecast(city: str) -> str:
    """Tells tomorrow's weather."""
    return f"Rain in {city}."


def convert(amount: float) -> str:
    """Changes dollars to euros."""
    return "9" * 500


def numbered(count):
    return [Tool(forecast, name=f"f{number}") for number in range(count)]


def search(query):
    return use("tool_search", query=query)


async def test_a_modest_list_is_sent_whole_and_without_the_search(rig, model):
    runtime = await rig.start("plain", Agent(name="lead", tools=[forecast, "sleep", "tool_search", convert]))
    for agent in ("plain", "lead"):
        model.script(agent, say("Done."))
        await runtime.chat(agent, "Go.")
    assert set(model.calls[0].tools) == set(BUILT_IN) - {"tool_search"}
    assert list(model.calls[1].tools) == ["forecast", "sleep", "convert"]


@BOTH_ENGINES
async def test_what_a_step_loads_stays_through_wakes_and_restarts(rig, model):
    agent = Agent(name="lead", tools=["sleep", forecast, convert, *numbered(1)])
    runtime = await rig.start(agent, limits=DEFER | {"tool_output_chars": 400})
    searches = use_all([("tool_search", {"query": query}) for query in ("dollars in euros", "forecast", "zebra")])
    model.script("lead", searches, use("forecast", city="Oslo"), say("One."), say("Two."), say("Three."), say("New."))
    request = await runtime.chat("lead", "Go.")
    await runtime.chat("lead", "Again.", session_id=request.session_id)
    runtime = await rig.restart()
    await runtime.chat("lead", "Again.", session_id=request.session_id)
    await runtime.chat("lead", "Go.")

    first, found, used, woken, restarted, other = model.calls
    assert list(first.tools) == list(other.tools) == ["sleep", "tool_search"]
    assert "3 to find: forecast, convert, f0" in first.tools["tool_search"]["description"]
    assert set(found.tools) == {"sleep", "tool_search", "forecast", "convert"}
    assert "No tool matches" in found.news
    assert "Rain in Oslo." in used.news
    assert found.body["tools"] == used.body["tools"] == woken.body["tools"] == restarted.body["tools"]


async def test_read_output_keeps_its_place(rig, model):
    runtime = await rig.start(Agent(name="lead", tools=[forecast, convert]), limits=DEFER | {"tool_output_chars": 400})
    model.script("lead", search("convert"), use("convert", amount=1), search("weather"), say("One."), say("Two."))
    request = await runtime.chat("lead", "Go.")
    await (await rig.restart()).chat("lead", "Again.", session_id=request.session_id)
    assert [list(call.tools) for call in model.calls[-2:]] == 2 * [
        ["tool_search", "convert", "forecast", "read_output"]
    ]


@BOTH_ENGINES
async def test_a_call_without_a_search_runs_and_loads_but_only_what_is_allowed(rig, model):
    lead = Agent(name="lead", tools=[forecast, convert])
    runtime = await rig.start(
        lead, Agent(name="other", tools=numbered(1)), limits=DEFER, permissions={"deny": ["convert"]}
    )
    steps = use("forecast", city="Oslo"), use("f0", city="Oslo"), use("shell", command="true"), use("convert", amount=1)
    model.script("lead", *steps, say("Done."))
    await runtime.chat("lead", "Go.")
    _, ran, foreign, built_in, denied = model.calls
    assert "Rain in Oslo." in ran.news
    assert set(built_in.tools) == {"tool_search", "forecast"}
    assert "There is no tool" in foreign.news
    assert "There is no tool" in built_in.news
    assert "Permission denied" in denied.news


async def test_nothing_is_deferred_if_it_could_not_be_found(rig, model):
    own = Agent(name="own", tools=[Tool(forecast, name="tool_search"), convert])
    denied = Agent(name="denied", tools=[convert], permissions={"deny": ["tool_search"]})
    runtime = await rig.start(own, denied, limits=DEFER)
    model.script("own", use("tool_search", city="Oslo"), say("Done."))
    model.script("denied", say("Done."))
    for agent in ("own", "denied"):
        await runtime.chat(agent, "Go.")
    assert (list(model.calls[1].tools), model.calls[1].news) == (["tool_search", "convert"], "Rain in Oslo.")
    assert list(model.calls[2].tools) == ["convert"]


async def test_a_search_and_a_session_load_only_so_much(rig, model):
    runtime = await rig.start(Agent(name="lead", tools=numbered(200)))
    every = use_all([("tool_search", {"query": f"f{n}, f{n + 1}"}) for n in range(0, MAX_LOADED, 2)])
    model.script("lead", search("weather"), every, search("f0 f199"), say("Done."))
    await runtime.chat("lead", "Go.")
    _, few, full, last = (set(call.tools) - {"tool_search"} for call in model.calls)
    assert (len(few), len(full), len(last)) == (LOADED_BY_A_SEARCH, MAX_LOADED, MAX_LOADED)
    assert {"f0", "f199"} <= last


async def test_loaded_tools_leave_room_in_a_small_window(rig, model):
    bulky = [Tool(forecast, name=f"f{number}") for number in range(3)]
    for each in bulky:
        each.spec = type(each.spec)(each.spec.name, "word " * 1400, each.spec.parameters)
    runtime = await rig.start(Agent(name="lead", tools=bulky, context_window=8000))
    model.script("lead", search("word"), search("f1"), search("f2"), say("Done."))
    await runtime.chat("lead", "Go.")
    assert [list(call.tools)[1:] for call in model.calls] == [[], ["f0"], ["f0", "f1"], ["f1", "f2"]]


@BOTH_ENGINES
async def test_a_thousand_mcp_tools(model, engine, tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TRUST_PROJECT", "1")
    (root := tmp_path / "project").mkdir()
    many.configure(root)
    engine = engine if engine == "claude-cli" else "openai"
    agents = [Agent(name="lead", engine=engine), Agent(name="narrow", tools=["mcp__many__wiki_*"])]
    model.script("lead", search("make a new invoice in billing"), use(INVOICE), say("Done."))
    model.script("narrow", search(INVOICE), use(INVOICE), say("Done."))
    options = {"providers": model.providers, "model": model.name, "state_dir": tmp_path / "state"}
    async with Runtime(project=root, agents=agents, **options) as runtime:
        for agent in ("lead", "narrow"):
            await runtime.chat(agent, "Go.")

    first, found, used = model.calls_of("lead")
    assert set(first.tools) == set(BUILT_IN)
    assert "many (1,000)" in first.tools["tool_search"]["description"]
    assert len(json.dumps(first.body["tools"])) < 14_000  # under 4,000 tokens, at the ratio in docs/tools.md
    assert f"ready to call:\n- {INVOICE}:" in found.news
    assert "invoice_id" in found.tools[INVOICE]["parameters"]["properties"]
    assert "ran billing_createInvoice" in used.news
    refused = model.calls_of("narrow")[-1]
    assert "There is no tool" in refused.news
    assert all(name.startswith("mcp__many__wiki_") for name in list(refused.tools)[1:])


async def test_loaded_tools_outlast_a_kill_and_a_broken_file_widens_nothing(model, tmp_path):
    async with Server(tmp_path, model, []) as server:
        many.configure(server.workspace)
        file = server.workspace / ".wakeful/agents/lead.md"
        file.write_text("---\ntools: mcp__many__billing_*\n---\nLead.")
        model.script("lead", search("create an invoice"))
        await server.start()
        request = await server.send("lead", "Go.")
        before = await model.next("lead")
        await server.stop(signal.SIGKILL)

        file.write_text("---\ntools: [\nnonsense: 1\n---\nLead.")
        model.script("lead", use(INVOICE), search("delete a wiki ticket"), say("Done."))
        await server.start()
        assert (await server.final(request)).content == "Done."
    after, used, last = model.calls[2:]
    assert after.body["tools"] == before.body["tools"]
    assert used.news == "ran billing_createInvoice"
    assert "mcp__many__billing_deleteTicket" in last.tools
    assert "wiki" not in last.news


@pytest.mark.parametrize("engine", ["claude-cli"])
async def test_a_guess_in_the_clis_spelling_loads_the_tool(rig, model):
    runtime = await rig.start(Agent(name="lead", tools=[forecast]), limits=DEFER)
    model.script("lead", *2 * [use("mcp__wakeful__forecast", city="Oslo")], say("Done."))
    await runtime.chat("lead", "Go.")
    assert "make the call again" in model.calls[1].news
    assert "Rain in Oslo." in model.calls[2].news


@pytest.mark.parametrize("engine", ["anthropic", "claude-cli"])
async def test_thinking_that_was_signed_with_other_tools_is_left_out_once_refused(rig, model):
    agent = Agent(name="lead", tools=[forecast, convert], reasoning_effort="high")
    runtime = await rig.start(agent, limits=DEFER)
    moves = [("tool_search", {"query": "weather"}), ("tool_search", {"query": "euros"}), ("convert", {"amount": 1})]
    signed_with = {}

    def provider(call):
        blocks = [block for message in call.messages for block in message["content"] if isinstance(block, dict)]
        if any(signed_with[each["thinking"]] != list(call.tools) for each in blocks if each["type"] == "thinking"):
            return fail("messages.1.content.0: Invalid `signature` in `thinking` block")
        signed_with[thought := f"Thought {len(signed_with)}."] = list(call.tools)
        return use_all([moves.pop(0)], reasoning=thought) if moves else say("Done.", reasoning=thought)

    model.always("lead", provider)
    request = await runtime.chat("lead", "Go.")
    assert (request.content, len(model.calls)) == ("Done.", 4 + 2)
    request = await (await rig.restart()).chat("lead", "Again.", session_id=request.session_id)
    assert (request.content, len(model.calls)) == ("Done.", 7)
    assert "Thought 3." in json.dumps(model.calls[-1].body)
