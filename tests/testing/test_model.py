import asyncio
import io
import json
import tomllib
from urllib.parse import quote

import aiohttp
import pytest

from tests.rig import Rig
from wakeful.schema.config import Settings
from wakeful.schema.events import Image
from wakeful.schema.parse import parse
from wakeful.testing import Gate, ScriptedModel, fail, say, use, use_all
from wakeful.testing.model import WIRES

GO = {"role": "user", "content": "go"}


def asks(*ids):
    calls = [{"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(id, content="seen"):
    return {"role": "tool", "tool_call_id": id, "content": content}


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model


@pytest.fixture
async def post():
    """Starts a model call the way a runtime would. The task gives the status and the body."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:

        async def send(model, agent, messages, fields):
            provider = model.providers["scripted"]
            headers = {name: value.format(agent=quote(agent), session="s1") for name, value in provider.headers.items()}
            body = io.BytesIO(json.dumps({"messages": messages, **fields}).encode())
            path = "/v1/messages?beta=true" if model.api == "anthropic" else "/chat/completions"
            async with http.post(provider.base_url + path, data=body, headers=headers) as response:
                return response.status, await response.text()

        yield lambda model, agent, *messages, **fields: asyncio.create_task(
            send(model, agent, messages or [GO], fields)
        )


async def chunks(posted):
    status, body = await posted
    *events, done = [event.removeprefix("data: ") for event in body.removesuffix("\n\n").split("\n\n")]
    assert (status, done) == (200, "[DONE]")
    return [json.loads(event) for event in events]


def joined(chunks, field):
    return "".join(choice["delta"].get(field, "") for chunk in chunks for choice in chunk["choices"])


async def said(posted):
    return joined(await chunks(posted), "content")


async def test_steps_are_taken_in_order_and_then_the_default(model, post):
    async def later(call):
        return say("async")

    model.script("lead", say("one"), lambda call: say(call.news), later, lambda call: call.say("itself"))
    model.always("lead", say("again"))
    assert [await said(post(model, "lead")) for _ in range(6)] == ["one", "go", "async", "itself", "again", "again"]


async def test_an_answer_is_streamed_with_its_reasoning_tools_and_usage(model, post):
    model.script("lead", use_all([("a", {"text": 1}), ("b", "{oops")], "Both.", 70, reasoning="Hm.", cost_usd=0.5))
    stream = await chunks(post(model, "lead"))
    assert (joined(stream, "content"), joined(stream, "reasoning_content")) == ("Both.", "Hm.")
    parts = [part for chunk in stream[:-1] for part in chunk["choices"][0]["delta"].get("tool_calls", [])]
    written = ["".join(part["function"]["arguments"] for part in parts if part["index"] == n) for n in range(2)]
    assert written == ['{"text": 1}', "{oops"]
    assert [part["function"]["name"] for part in parts if "id" in part] == ["a", "b"]
    assert stream[-2]["choices"][0]["finish_reason"] == "tool_calls"
    assert stream[-1]["usage"] == {"prompt_tokens": 69, "completion_tokens": 1, "total_tokens": 70, "cost": 0.5}


def test_a_tool_may_have_an_argument_named_tool():
    assert use("pick", tool="saw").tool_calls == (("pick", '{"tool": "saw"}'),)


async def test_a_failure_is_an_http_error(model, post):
    model.script("lead", fail("slow down", 429))
    status, body = await post(model, "lead")
    assert (status, json.loads(body)["error"]["message"]) == (429, "slow down")


async def test_a_call_shows_what_the_model_was_told(model, post):
    system = {"role": "system", "content": [{"type": "text", "text": "Be brief."}]}
    look = {"name": "look", "parameters": {}}
    mail = {"role": "user", "content": "and?"}
    posted = post(model, "chef-é", system, GO, asks("1"), result("1"), mail, tools=[{"function": look}])
    call = await model.next("chef-é")
    assert (call.agent, call.session_id, call.system, call.tools) == ("chef-é", "s1", "Be brief.", {"look": look})
    assert (call.steps, call.seen, call.news) == (1, "go\nseen\nand?", "seen\nand?")
    assert call.messages == call.body["messages"] and len(call.messages) == 5
    assert model.calls == model.calls_of("chef-é") == [call] and not model.calls_of("lead")
    call.say("hi")
    assert await said(posted) == "hi"
    with pytest.raises(AssertionError, match="already been answered"):
        call.say("twice")


async def wait_for_unanswered(model, count):
    async with asyncio.timeout(10):
        while len(model.unanswered) != count:
            await asyncio.sleep(0)
    return model.unanswered


@pytest.mark.parametrize("api", WIRES)
async def test_a_script_means_the_same_for_every_api(api, tmp_path):
    async with ScriptedModel(api) as model:
        assert parse(tomllib.loads(model.settings_toml), Settings).providers == model.providers
        model.script("lead", use_all([("sleep", {"seconds": 0}), ("nothing", {})], reasoning="Hm."), say("Done."))
        rig = Rig(model, tmp_path)
        runtime = await rig.start("lead")
        try:
            assert (await runtime.chat("lead", "Rest.")).content == "Done."
        finally:
            await rig.stop()
    first, second = model.calls
    assert (first.steps, second.steps, second.images) == (0, 1, [])
    assert "Rest." in first.news
    assert "nothing" in second.news
    assert second.seen == f"{first.seen}\n{second.news}"
    assert first.system == second.system != ""
    assert first.tools["sleep"].keys() >= {"name", "description", "parameters"}
    assert "seconds" in first.tools["sleep"]["parameters"]["properties"]


def test_an_unknown_api_is_refused():
    with pytest.raises(ValueError, match="chat, "):
        ScriptedModel("gemini")


async def test_it_reads_what_the_claude_cli_sends(post):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGk="}}
    found = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "seen"}, image]}
    messages = [
        GO,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "Read", "input": {}}]},
        {"role": "user", "content": [found]},
        {"role": "system", "content": "mail"},
    ]
    tools = [{"name": "mcp__wakeful__sleep", "description": "Sleeps.", "input_schema": {"type": "object"}}]
    async with ScriptedModel("anthropic") as model:
        posted = post(model, "lead", *messages, tools=tools, system=[{"type": "text", "text": "Be brief."}])
        call = await model.next("lead")
        call.use("sleep")
        assert '"name":"mcp__wakeful__sleep"' in (await posted)[1]
    assert (call.system, call.steps, call.seen, call.news) == ("Be brief.", 1, "go\nseen\nmail", "seen\nmail")
    assert call.tools["sleep"]["parameters"] == {"type": "object"}
    assert call.images == [Image("image/png", "aGk=")]


async def test_a_call_lists_its_images(model, post):
    part = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}
    model.script("lead", say("Nice."))
    await post(model, "lead", {"role": "user", "content": [part]})
    assert model.calls[0].images == [Image("image/png", "aGk=")]


async def test_a_script_reaches_a_call_that_came_before_it(model, post):
    posted = post(model, "lead")
    await wait_for_unanswered(model, 1)
    model.script("lead", say("late"))
    assert not model.unanswered
    assert await said(posted) == "late"


async def test_next_skips_a_call_that_was_hung_up(model, post):
    abandoned = post(model, "lead")
    [call] = await wait_for_unanswered(model, 1)
    abandoned.cancel()
    await call.hung_up()
    assert not model.unanswered
    posted = post(model, "lead", {"role": "user", "content": "second"})
    (await model.next("lead")).say(model.calls[-1].news)
    assert await said(posted) == "second"


async def test_a_gate_holds_a_call_until_it_opens(model, post):
    gate = Gate()
    model.always("lead", gate.hold(lambda call: say(call.news)))
    dropped = post(model, "lead")
    first = await gate.reached()
    posted = post(model, "lead")
    assert await gate.reached() is not first
    dropped.cancel()
    await first.hung_up()
    assert not posted.done() and not model.unanswered
    gate.open()
    assert await said(posted) == await said(post(model, "lead")) == "go"


async def test_waits_that_time_out_say_what_happened_instead(model, post):
    posted = post(model, "coder")
    [call] = await wait_for_unanswered(model, 1)
    with pytest.raises(AssertionError, match=r"(?s)'lead' has no model call.*unanswered: \[<Call 1 of coder: 'go'>"):
        await model.next("lead", timeout=0)
    with pytest.raises(AssertionError, match="has not hung up"):
        await call.hung_up(timeout=0)
    with pytest.raises(AssertionError, match="reached the gate"):
        await Gate().reached(timeout=0)
    posted.cancel()


@pytest.mark.parametrize(
    "messages",
    [
        [GO, asks("1")],
        [GO, asks("1", "2"), result("1"), GO, result("2")],
        [GO, asks("1"), result("1"), result("1")],
        [GO, result("1")],
    ],
)
async def test_unpaired_tool_calls_are_rejected_and_raised(post, messages):
    with pytest.raises(AssertionError, match="lead sent an invalid transcript"):
        async with ScriptedModel() as model:
            model.always("lead", say("fine"))
            status, _ = await post(model, "lead", *messages)
    assert status == 400


@pytest.mark.parametrize(
    ("step", "error"),
    [
        (lambda call: 1 / 0, ZeroDivisionError),
        (lambda call: pytest.fail("no"), pytest.fail.Exception),
        (lambda call: None, TypeError),
        ("bare text", TypeError),
    ],
)
async def test_a_broken_step_fails_the_call_and_is_raised(post, step, error):
    with pytest.raises(error):
        async with ScriptedModel() as model:
            model.script("lead", step)
            status, _ = await post(model, "lead")
    assert status == 400


async def test_a_large_body_goes_through_whole(model, post):
    text = "\0\u2028🙂" + "x" * 5_000_000
    model.script("lead", lambda call: say(call.news))
    assert await said(post(model, "lead", {"role": "user", "content": text})) == text


@pytest.fixture
def many_files():
    resource = pytest.importorskip("resource")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


async def test_a_thousand_calls_are_open_at_once(many_files, model, post):
    posted = [post(model, "lead", {"role": "user", "content": str(n)}) for n in range(1000)]
    for call in [await model.next("lead") for _ in posted]:
        call.say(call.news)
    assert [await said(each) for each in posted] == [str(n) for n in range(1000)]


async def test_it_closes_with_calls_still_held(post):
    async with ScriptedModel() as model:
        gate = Gate()
        model.script("lead", gate.hold(say("never")))
        posted = [post(model, agent) for agent in ("lead", "taken", "ignored")]
        await gate.reached()
        await model.next("taken")
        await wait_for_unanswered(model, 1)
    for outcome in await asyncio.gather(*posted, return_exceptions=True):
        assert isinstance(outcome, aiohttp.ClientConnectionError)


async def test_the_settings_text_matches_and_can_be_extended(model):
    settings = parse(tomllib.loads(model.settings_toml + "wake_window_ms = 0\n[budget]\nmax_hops = 3"), Settings)
    assert (settings.model, settings.providers, settings.wake_window_ms) == (model.name, model.providers, 0)


def test_a_failure_with_its_status_first_is_refused():
    with pytest.raises(TypeError, match="message first"):
        fail(429, "Slow down.")
