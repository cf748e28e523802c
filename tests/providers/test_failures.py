import asyncio
import json
import time
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.providers.endpoint import delta, event
from wakeful.errors import ModelError
from wakeful.providers.failures import BillingError, ContextOverflow, http_failure


def error(message="no", **fields):
    return {"error": {"message": message, **fields}}


def google_quota(quota_id):
    details = [{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "0.001s"}]
    return [error("You exceeded your current quota, please check your plan and billing details.", details=details)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (error("no such model"), "no such model"),
        ({"error": "no such model"}, "no such model"),
        ('"no such model"', "no such model"),
        ("no such\nmodel", "no such model"),
        ([error("no such model")], "no such model"),
        ({"message": {"detail": [{"msg": "no such model", "input": {"message": "ours"}}]}}, "no such model"),
        (error("Upstream", metadata={"raw": json.dumps(error("no such model"))}), "Upstream: no such model"),
        ("<html><h1>no such</h1><p>model</p></html>", "no such model"),
        ({"odd": 1}, '{"odd": 1}'),
        ("", "no explanation"),
    ],
)
async def test_the_providers_words_are_kept(endpoint, complete, body, words):
    endpoint.refuse(404, body)
    with pytest.raises(ModelError) as caught:
        await complete()
    assert str(caught.value) == f"test:m: HTTP 404: {words}"


names = st.sampled_from(["error", "message", "code", "raw", "retryDelay", "quotaId"])
values = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(names, inner)
)


@settings(derandomize=True, database=None, deadline=None)
@given(st.binary() | values.map(lambda value: json.dumps(value).encode()) | st.just(b"[" * 100_000), st.text())
def test_reading_an_error_never_raises(body, delay):
    assert http_failure(400, {"retry-after": delay}, body).words.startswith("HTTP 400: ")


@pytest.mark.parametrize("status", [408, 409, 429, 498, 500, 503, 529])
async def test_a_passing_failure_is_retried(endpoint, complete, listener, status):
    endpoint.refuse(status, error("busy"), times=2)
    assert (await complete()).text == "ok"
    reason = f"test:m: HTTP {status}: busy"
    assert [(retry.attempt, retry.reason) for retry in listener.retries] == [(1, reason), (2, reason)]
    assert listener.wasted_attempts == 0


@pytest.mark.parametrize(
    ("stream", "requests"),
    [
        (event(error(code=502)), 3),
        (event(error(type="overloaded_error")), 3),
        (delta(content="Hi") + event(error()), 3),
        (delta(content="Hi") + event(error(type="invalid_request_error")), 1),
        (b'{"error": "Unexpected endpoint"}', 1),
    ],
)
async def test_an_error_inside_a_200_is_retried_by_its_own_code(endpoint, complete, stream, requests):
    endpoint.reply(stream, times=3)
    with pytest.raises(ModelError):
        await complete()
    assert len(endpoint.requests) == requests


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"retry-after-ms": "100000", "Retry-After": "1"}, ""),
        ({"Retry-After": "100"}, ""),
        ({"Retry-After": None}, ""),
        ({}, [error(details=[{"retryDelay": "100s"}])]),
    ],
)
async def test_the_asked_delay_is_kept_and_can_be_cancelled(endpoint, complete, listener, headers, body):
    date = formatdate(time.time() + 100, usegmt=True)
    endpoint.refuse(429, body, {name: value or date for name, value in headers.items()})
    call = asyncio.create_task(complete())
    assert 90 < (await listener.shown.get()).delay_seconds < 131
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call


async def test_a_very_long_delay_is_an_error(endpoint, complete):
    endpoint.refuse(503, "", {"Retry-After": "86400"})
    with pytest.raises(ModelError, match="asks to wait 86400 s"):
        await complete()


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (402, ""),
        (429, error(code="insufficient_quota")),
        (429, error(type="exceeded_current_quota_error")),
        (429, google_quota("GenerateRequestsPerDayPerProjectPerModel")),
        (429, error("Rate limit reached on tokens per day (TPD)")),
        (200, error(code=402)),
        (400, error(code="billing_not_active")),
        (400, error(code="blocked_api_access")),
        (403, error("Key limit exceeded (total limit).", code=403)),
        (429, {"error": "Your team has either used all available credits or reached its monthly spending limit."}),
    ],
)
async def test_a_billing_error_is_not_retried(endpoint, complete, status, body):
    endpoint.refuse(status, body)
    with pytest.raises(BillingError):
        await complete()


async def test_a_quota_for_the_minute_is_retried_despite_its_words(endpoint, complete):
    endpoint.refuse(429, google_quota("GenerateRequestsPerMinutePerProjectPerModel"))
    assert (await complete()).text == "ok"


@pytest.mark.parametrize(
    "body",
    [
        error("Your input exceeds the context window of this model."),
        error(code="context_length_exceeded"),
        error("This model's maximum context length is 8192 tokens."),
        error("Upstream", metadata={"raw": json.dumps(error("prompt is too long: 9 tokens > 8 maximum"))}),
        error("Your request exceeded model token limit: 8"),
        error("Please reduce the length of the messages or completion."),
        error("Prompt contains 9 tokens, too large for model with 8"),
        error("the request exceeds the available context size"),
        error("The number of tokens to keep is greater than the context length"),
        error("The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        error("The input (9 tokens) is longer than the model's context length (8 tokens)."),
        error("The decoder prompt (length 9) is longer than the maximum model length of 8."),
        error("Input length 9 exceeds the maximum allowed input length of 8 tokens."),
    ],
)
@pytest.mark.parametrize("status", [200, 400, 500])
async def test_an_overflow_is_told_apart(endpoint, complete, status, body):
    endpoint.refuse(status, body)
    with pytest.raises(ContextOverflow):
        await complete()
