"""However a request ends, its team doesn't work on."""

import asyncio
import json

import httpx2
import openai
import pytest

from wakeful.store import tethers
from wakeful.testing import say, use

DELEGATE = use("agent_spawn", agent="helper", initial_message="Count.")
GO = {"model": "lead", "messages": [{"role": "user", "content": "go"}]}


@pytest.mark.parametrize("stream", [False, True])
async def test_a_disconnect_closes_the_tree(ask, model, runtime, statuses, handlers, stream):
    model.script("lead", DELEGATE)
    asking = asyncio.ensure_future(ask(stream=stream))
    call = await model.next("helper")
    if stream:
        await (await asking).close()
    else:
        asking.cancel()
    await call.hung_up()
    await handlers(0)
    assert await statuses() == ["closed", "closed"] and await runtime._store.read(tethers.beats) == {}


async def test_a_disconnect_while_the_request_is_stored(api, runtime, statuses, handlers):
    body = json.dumps(GO).encode()
    storing = asyncio.Event()
    async with api.raw("POST /v1/chat/completions", f"Content-Length: {len(body)}") as (_, writer):

        async def hang_up(tx):
            writer.transport.abort()
            storing.set()

        runtime._store.observers.append(hang_up)
        writer.write(body)
        await storing.wait()
    await handlers(0)
    assert await statuses() == ["closed"]


async def test_a_shutdown_closes_the_tree_and_invites_a_retry(sdk, model, server, statuses):
    model.script("lead", DELEGATE)
    create = sdk.with_options(max_retries=0).chat.completions.create
    asking = asyncio.ensure_future(create(**GO))
    await model.next("helper")
    await server.aclose()
    with pytest.raises(openai.InternalServerError) as raised:
        await asking
    assert (raised.value.status_code, raised.value.response.headers["x-should-retry"]) == (503, "true")
    assert await statuses() == ["closed", "closed"]


async def test_the_sdks_retry_finds_the_first_team_stopped(sdk, model):
    class Flaky(openai.DefaultAsyncHttpxClient):
        async def send(self, request, **options):
            if model.calls:
                return await super().send(request, **options)
            sending = asyncio.create_task(super().send(request, **options))
            first = await model.next("lead")
            sending.cancel()
            await first.hung_up()
            model.script("lead", say("Second."))
            raise httpx2.ReadError("The line dropped.")

    async with Flaky() as http:
        completion = await sdk.with_options(http_client=http).chat.completions.create(**GO)
    assert completion.choices[0].message.content == "Second." and len(model.calls) == 2


async def test_a_named_token_keeps_its_scopes_budget_and_ownership(sdk, runtime, model):
    async def create(name, **rights):
        key = (await runtime.tokens.create(name, **rights)).secret
        return await sdk.with_options(api_key=key).chat.completions.create(**GO)

    with pytest.raises(openai.PermissionDeniedError, match="`chat`"):
        await create("reader", scopes=["read"])
    model.script("lead", use("write_file", path="asked/a.txt", content="hi"), say("Hi."), use("sleep", seconds=0))
    assert (await create("ann", scopes=["chat"], shared=["workspace"])).usage.total_tokens == 20
    with pytest.raises(openai.InternalServerError, match="max_tokens is 5"):
        await create("bob", max_tokens=5)

    asking = asyncio.ensure_future(create("cy"))
    await model.next("lead")
    await runtime.tokens.rotate("cy")
    with pytest.raises(openai.AuthenticationError):
        await asking
    sessions = (await runtime.sessions()).items
    assert [(each.owner, each.status) for each in sessions] == [(name, "closed") for name in ("ann", "bob", "cy")]
