"""Responses that the scripted model never gives."""

import asyncio

import pytest

from tests.providers.endpoint import HANG_UP, Endpoint, stay_open
from wakeful import Agent, Provider, Runtime
from wakeful.testing import say, use, use_all
from wakeful.testing.anthropic import AnthropicWire

pytestmark = pytest.mark.slow

STREAM = {"Content-Type": "text/event-stream"}
NAP = ("mcp__wakeful__sleep", {"seconds": 0})
OVERLOADED = b'event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n'


def stream(answer, events=None):
    """With `events`, only the first so many."""
    return b"".join(event + b"\n\n" for event in AnthropicWire().stream(answer, 1).split(b"\n\n")[:-1][:events])


@pytest.fixture
async def endpoint():
    async with Endpoint() as started:
        yield started


@pytest.fixture
async def chat(endpoint, tmp_path, monkeypatch):
    """The request once it is final, and the texts of its steps."""
    monkeypatch.setattr("wakeful.providers.models.FIRST_DELAY_SECONDS", 0.001)

    async def one_request(budget=None, **settings):
        provider = Provider(api="anthropic", base_url=f"http://{endpoint.address}", **{"max_retries": 1} | settings)
        runtime = Runtime(
            agents=[Agent(name="lead", engine="claude-cli")],
            providers={"test": provider},
            model="test:m",
            workspace=tmp_path,
            state_dir=tmp_path / "state",
        )
        async with runtime, asyncio.timeout(20):
            request = await runtime.chat("lead", "Go.", wait="final", budget_override=budget)
            events = runtime.events(request.session_id, follow=False)
            return request, [event.text async for event in events if event.type == "chat.iteration"]

    return one_request


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([], id="empty"),
        pytest.param([stream(say("Half of it."), 3)], id="ends-in-text"),
        pytest.param([stream(say("Half of it."), 3), HANG_UP], id="hangs-up-in-text"),
        pytest.param([stream(say("Half of it."), 3), OVERLOADED], id="error-in-text"),
        pytest.param([stream(use_all([NAP, NAP]), 7)], id="ends-in-second-call"),
    ],
)
async def test_a_broken_stream_is_thrown_away_and_retried(endpoint, chat, parts):
    endpoint.reply(*parts, headers=STREAM)
    endpoint.reply(stream(say("Whole.")), headers=STREAM, times=2)
    request, steps = await chat()
    assert [request.content] == steps == ["Whole."]
    assert [message for message in endpoint.requests[-1].body["messages"] if message["role"] == "assistant"] == []


async def test_retries_of_a_broken_stream_run_out(endpoint, chat):
    endpoint.reply(stream(say("Half of it."), 3), OVERLOADED, headers=STREAM, times=3)
    request, steps = await chat()
    assert (request.state, steps, len(endpoint.requests)) == ("failed", [], 2)
    assert "Overloaded (tried 2 times)" in request.content


async def test_a_spent_quota_pauses_the_session(endpoint, tmp_path):
    endpoint.refuse(429, {"error": {"message": "You exceeded your current quota.", "code": "insufficient_quota"}})
    provider = Provider(api="anthropic", base_url=f"http://{endpoint.address}", max_retries=0)
    lead = Agent(name="lead", engine="claude-cli", model="test:m")
    async with Runtime(agents=[lead], providers={"test": provider}, workspace=tmp_path, state_dir=tmp_path) as runtime:
        request = await runtime.chat("lead", "Go.", wait="none")
        async for event in runtime.events(request.session_id):
            if event.type in ("run.paused", "run.finished"):
                break
        assert (await runtime.session(request.session_id)).status == "paused"


async def test_a_broken_stream_is_charged(endpoint, chat):
    endpoint.reply(stream(say("Long. " * 100_000), 3), OVERLOADED, headers=STREAM, times=2)
    request, _ = await chat(budget={"max_tokens": 20_000})
    assert "tokens used" in request.content
    assert len(endpoint.requests) == 1


async def test_a_stalled_stream_is_given_up(endpoint, chat):
    endpoint.reply(stream(say("Half of it."), 3), stay_open, headers=STREAM)
    request, _ = await chat(idle_timeout_seconds=0.5, max_retries=0)
    assert "no progress in 0.5 s" in request.content


async def test_an_endpoint_that_does_not_stream_is_named(endpoint, chat):
    call = {"type": "tool_use", "id": "toolu_1", "name": NAP[0], "input": NAP[1]}
    whole = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "tool_use"}
    endpoint.refuse(404)
    endpoint.refuse(
        200,
        whole | {"content": [call], "usage": {"input_tokens": 9, "output_tokens": 1}},
        {"Content-Type": "application/json"},
    )
    request, _ = await chat()
    assert "doesn't stream" in request.content


async def test_a_call_whose_id_repeats_an_earlier_one_stays_in_the_prompt(endpoint, chat):
    endpoint.reply(stream(use(NAP[0], **NAP[1])), headers=STREAM, times=2)
    endpoint.reply(stream(say("Rested.")), headers=STREAM)
    await chat()
    assert endpoint.requests[2].raw.count(b"Slept for 0 s.") == 2
