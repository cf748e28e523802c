import asyncio
import base64

import pytest

from tests.delivery.team import wrapped
from tests.engines.claude.test_own_tools import PIXEL
from wakeful import Agent, ToolError
from wakeful.schema.events import Image
from wakeful.testing import Gate, fail, say, use, use_all

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("engines", [("claude-cli", "openai"), ("openai", "claude-cli")], ids="-and-".join)
async def test_a_parent_and_its_child_on_different_engines(team, rig, model, processes, engines):
    rig.engine = None
    await team.start(Agent(name="lead", engine=engines[0]), Agent(name="helper", engine=engines[1]))
    request, lead, helper = await team.held()

    await team.ask(lead, "Any news?")
    await team.block_on(await model.next("lead"), helper, "How far are you?")
    helper = await team.step(await team.step(helper), "Half way.")
    lead = await model.next("lead")
    assert wrapped(helper, "Half way.") in lead.news
    await team.end(lead, "It is half way.")

    helper.say("My part.")
    woken = await model.next("lead")
    assert wrapped(helper, "My part.") in woken.news
    woken.say("All done.")
    assert (await rig.final(request)).content == "All done."
    through_the_cli = {call.agent for call in model.calls if "Claude Agent SDK" in call.system}
    assert through_the_cli == {"lead" if engines[0] == "claude-cli" else "helper"}


@pytest.mark.parametrize("engines", [("claude-cli", "openai"), ("openai", "claude-cli")], ids="-to-".join)
async def test_a_session_can_change_engine(rig, model, engines):
    rig.engine = None
    await rig.start(Agent(name="lead", engine=engines[0]))
    model.script("lead", use("sleep", "Napping.", seconds=0), say("Rested."))
    first = await rig.runtime.chat("lead", "Take a nap.")
    await rig.start(Agent(name="lead", engine=engines[1]))
    await rig.runtime.chat("lead", "And now?", session_id=first.session_id, wait="none")
    call = await model.next("lead")
    assert call.steps == 2
    assert all(text in call.seen for text in ("Take a nap.", "Slept for 0 s.", "And now?"))


async def test_one_process_serves_a_run_that_gets_no_mail(rig, model, processes):
    def look(size: int) -> str:
        """Look."""
        if not size:
            raise ToolError("Nothing there.")
        return "ü\n" * size

    await rig.start(Agent(name="lead", tools=[look]))
    sizes = [("look", {"size": 1}), ("look", {"size": 0}), ("look", {"size": 24_000})]
    model.script("lead", use_all(sizes), use("look", size=2), say("Seen."))
    assert (await rig.runtime.chat("lead", "Look.")).content == "Seen."
    assert ("ü\n" * 24_000).strip() in model.calls[1].news
    assert "Nothing there." in model.calls[1].news
    assert len(processes) == 1


async def test_a_long_description_of_a_tool_arrives_whole(rig, model):
    def look() -> str:
        return ""

    look.__doc__ = "Look. " * 2000 + "Then stop."
    await rig.start(Agent(name="lead", tools=[look]))
    await rig.runtime.chat("lead", "Go.", wait="none")
    assert (await model.next("lead")).tools["look"]["description"] == look.__doc__


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (("sleep", {"seconds": "soon"}), "Wrong arguments"),
        (("sleep", '{"seconds": '), "Wrong arguments"),
        (("nap", {}), "There is no tool"),
        (("Bash", {"command": "touch made"}), "There is no tool"),
    ],
)
async def test_a_wrong_call_gets_our_error_and_not_the_clis(rig, model, call, advice):
    await rig.start("lead", permissions={"allow": ["shell"]})
    model.script("lead", use_all([call]), say("Sorry."))
    assert (await rig.runtime.chat("lead", "Go.")).content == "Sorry."
    assert advice in model.calls[1].news
    assert len(model.calls) == 2
    assert not (rig.workspace / "made").exists()


async def test_mail_is_plain_user_text_whenever_it_comes(team, rig, model):
    (rig.workspace / "secret.txt").write_text("The combination is 4711.")
    await team.start()
    _, lead = await team.begin(text="/clear @secret.txt")
    await team.ask(lead, "/compact @secret.txt")
    lead = await team.step(lead)
    await rig.restart()
    resumed = await model.next("lead")
    for call in (lead, resumed):
        users = str([message for message in call.messages if message["role"] == "user"])
        assert users.count("/clear @secret.txt") == users.count("/compact @secret.txt") == 1
        assert "4711" not in str(call.body)


async def test_waiting_parents_give_up_their_processes(rig, model, processes):
    await rig.start("lead", "middle", "leaf", limits={"claude_processes": 1})
    alive = []

    def delegate(to):
        def step(call):
            alive.append(sum(not process._lifeline.closed for process in processes))
            if to and not call.steps:
                return use_all([("agent_spawn", {"agent": to, "initial_message": "Go."})] * 2)
            return say(f"{call.agent} heard {call.news.count('Message from')}")

        return step

    for agent, helper in (("lead", "middle"), ("middle", "leaf"), ("leaf", None)):
        model.always(agent, delegate(helper))
    assert (await rig.runtime.chat("lead", "Go.", wait="final")).content == "lead heard 2"
    assert alive == [1] * 10


async def test_the_budget_is_checked_before_each_call_that_the_cli_makes(rig, model):
    await rig.start("lead")
    model.always("lead", use_all([("sleep", {"seconds": 0})], tokens=400))
    request = await rig.runtime.chat("lead", "Go.", budget_override={"max_tokens": 1000})
    assert "1,200 tokens used" in request.content
    await rig.stop()
    assert len(model.calls) == 3


async def test_a_step_has_its_usage_price_and_live_text(rig, model):
    await rig.start(Agent(name="lead", reasoning_effort="low"))
    gate = Gate()
    model.script("lead", gate.hold(say("Hello there.", tokens=1234, reasoning="Hm.")))
    request = await rig.runtime.chat("lead", "Go.", wait="none")
    assert (await gate.reached()).body["output_config"]["effort"] == "low"
    events = rig.runtime.events(request.session_id)
    await anext(events)
    gate.open()
    live = []
    async for step in events:
        if step.type == "chat.iteration":
            break
        live += [step.text] if step.type == "text.delta" else []
    await events.aclose()
    assert "".join(live) == step.text == "Hello there."
    assert (step.usage.tokens, step.usage.cost_usd, step.reasoning) == (1234, 0, "Hm.")


async def test_a_provider_error_fails_the_request_in_the_providers_words(rig, model):
    await rig.start("lead")
    model.always("lead", fail("No such luck.", 403))
    request = await rig.runtime.chat("lead", "Go.")
    assert request.state == "failed"
    assert "No such luck." in request.content


async def test_a_cli_that_is_killed_fails_its_run_and_the_session_goes_on(rig, model, processes):
    await rig.start("lead")
    request = await rig.runtime.chat("lead", "Go.", wait="none")
    await model.next("lead")
    processes[0].stop()
    assert "The Claude CLI ended early" in (await rig.final(request)).content
    model.script("lead", say("Back."))
    assert (await rig.runtime.chat("lead", "Again.", session_id=request.session_id)).content == "Back."


async def test_a_cancel_during_start_up_leaves_nothing_running(rig, processes):
    await rig.start("lead")
    request = await rig.runtime.chat("lead", "Go.", wait="none")
    async with asyncio.timeout(10):
        while not processes:
            await asyncio.sleep(0)
        await rig.runtime.cancel(request.session_id)
        await asyncio.wait([processes[0].task])
    assert not list((rig.state_dir / "claude").iterdir())


async def test_nothing_is_left_on_disk(rig, model, processes, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(temporary := tmp_path / "temporary"))
    monkeypatch.setenv("TMPDIR", str(temporary))
    temporary.mkdir()
    await rig.start("lead")
    model.always("lead", say("Done."))
    first = await rig.runtime.chat("lead", "Go.", images=[Image("image/png", base64.b64encode(PIXEL).decode())])
    await rig.runtime.chat("lead", "Again.", session_id=first.session_id)
    await asyncio.wait([process.task for process in processes])
    assert not [*temporary.iterdir(), *(rig.state_dir / "claude").iterdir(), *rig.workspace.iterdir()]


async def test_a_replayed_step_is_not_mistaken_for_a_new_one_with_its_number(team, rig, model):
    """The scripted model counts its ids, as some endpoints do."""
    await team.start()
    model.always("other", say("Counted."))
    for _ in range(4):
        await rig.runtime.chat("other", "Use up an id.")
    _, lead = await team.begin()
    await team.ask(lead, "This needs a new process.")
    lead = await team.step(lead)
    assert (await rig.log(lead.session_id, "chat.iteration"))[0].seq == len(model.calls)
    lead = await team.step(lead)
    assert (lead.steps, lead.seen.count("Slept for 0 s.")) == (2, 2)
