import asyncio

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from wakeful.schema.events import Step
from wakeful.testing import Gate, fail, say, use

DELEGATE = use("agent_spawn", agent="helper", initial_message={"message": "Count.", "async_inform": True})
GO = {"model": "lead", "messages": [{"role": "user", "content": "go"}]}


async def text_of(stream):
    return "".join([chunk.choices[0].delta.content or "" async for chunk in stream])


@pytest.mark.parametrize("stream", [False, True])
async def test_the_final_text_with_the_teams_usage(ask, model, runtime, statuses, stream):
    gate, final = Gate(), "Twelve.\u2028" * 500
    model.script("lead", DELEGATE, say("I'm on it.", tokens=100), say(final, tokens=1000))
    model.script("helper", gate.hold(say("12", tokens=10_000)))
    asking = asyncio.ensure_future(ask(stream=stream, stream_options={"include_usage": True}))
    await gate.reached()
    [trace] = (await runtime.traces()).items
    [mail] = (await runtime.mail(trace.session_id)).items
    assert (await runtime.request(mail.id, wait="reply")).kind == "interim"
    gate.open()

    if stream:
        *chunks, last = [ChatCompletionChunk.model_validate(chunk.to_dict()) async for chunk in await asking]
        assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == ("assistant", "stop")
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == final and last.choices == []
    else:
        last = ChatCompletion.model_validate((await asking).to_dict())
        assert (last.choices[0].message.content, last.model) == (final, "lead")
    steps = [e.usage async for e in runtime.events(trace.session_id, tree=True, follow=False) if isinstance(e, Step)]
    assert last.usage.total_tokens == (await runtime.trace(trace.id)).tokens == 11_110
    assert last.usage.prompt_tokens == sum(usage.input_tokens for usage in steps) > 0
    assert last.usage.completion_tokens == sum(usage.output_tokens for usage in steps) > 0
    assert await statuses() == ["closed", "closed"]


async def test_usage_has_only_this_traces_part_of_another_session(ask, model, runtime):
    model.script("helper", say("Earlier.", tokens=5000), say("Now.", tokens=300))
    other = await runtime.chat("helper", "Hello.")
    model.script("lead", use("agent_message", session_id=other.session_id, message="Well?"), say("Done."))
    assert (await ask()).usage.total_tokens == 320
    assert (await runtime.session(other.session_id)).status == "idle"


async def test_a_failed_run_is_not_retried(ask, model, statuses):
    model.always("lead", fail("No such model."))
    with pytest.raises(openai.InternalServerError, match="No such model") as raised:
        await ask()
    assert raised.value.code == "run_failed" and raised.value.request_id.startswith("req_")
    with pytest.raises(openai.APIError, match="No such model"):
        await text_of(await ask(stream=True))
    assert await statuses() == ["closed", "closed"] and len(model.calls) == 2


async def test_a_cancelled_run_is_not_retried(ask, model, runtime, statuses):
    asking = asyncio.ensure_future(ask())
    await runtime.cancel((await model.next("lead")).session_id)
    with pytest.raises(openai.ConflictError, match="Cancelled by a person"):
        await asking
    assert await statuses() == ["closed"]


async def test_an_empty_account_ends_the_wait(ask, model, statuses):
    model.script("lead", DELEGATE, say("I'm on it."))
    model.script("helper", fail("Insufficient credits.", status=402))
    with pytest.raises(openai.APIStatusError, match="Insufficient credits") as raised:
        await ask()
    assert raised.value.type == "insufficient_quota" and await statuses() == ["closed", "closed"]


@pytest.mark.parametrize(("stream", "filler"), [(False, b"\n"), (True, b": keep-alive\n")])
async def test_keep_alives(api, model, stream, filler):
    impatient = {"x-stainless-read-timeout": "0.1"}
    async with api.open("POST", "/v1/chat/completions", GO | {"stream": stream}, impatient) as response:
        for _ in range(2):
            while await response.content.readline() != filler:
                pass
        (await model.next("lead")).say("At last.")
        assert b'"content":"At last."' in await response.content.read()


async def test_a_failure_after_a_keep_alive_is_no_answer(sdk, model, statuses, caplog):
    impatient = {"x-stainless-read-timeout": "0.1"}
    async with sdk.chat.completions.with_streaming_response.create(**GO, extra_headers=impatient) as response:
        (await model.next("lead")).say("At last.")
        assert (await response.parse()).choices[0].message.content == "At last."

    begun = asyncio.Event()

    async def note(_):
        begun.set()

    async with openai.DefaultAsyncHttpxClient(event_hooks={"response": [note]}) as http:
        create = sdk.with_options(http_client=http).chat.completions.create
        asking = asyncio.ensure_future(create(**GO, extra_headers=impatient))
        await begun.wait()
        model.always("lead", fail("Too late."))
        with pytest.raises(openai.APIConnectionError):
            await asking
    assert await statuses() == ["closed", "closed"] and "Too late." in caplog.text
    caplog.clear()  # uvicorn reports the unfinished response


async def test_an_approval_is_denied_at_once(ask, model, runtime):
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Write."), say("It wasn't allowed."))
    model.script("helper", use("write_file", path="asked/a.txt", content="hi"), say("I couldn't."))
    assert await text_of(await ask(stream=True)) == "It wasn't allowed."
    assert "Nobody can approve" in model.calls_of("helper")[1].news
    assert [each.state for each in (await runtime.approvals(state="all")).items] == ["denied"]
    assert not (runtime.workspace / "asked").exists()
