"""The routes under /v1. OpenAI specifies them, so our OpenAPI document leaves them out."""

import asyncio
from typing import Any

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wakeful.errors import NotFound
from wakeful.runtime import Runtime
from wakeful.runtime.exchange import Exchange
from wakeful.schema.events import Usage
from wakeful.schema.parse import shown, suggestion
from wakeful.server.connection import while_connected
from wakeful.server.guard import visitor_of
from wakeful.server.openai.conversation import conversation
from wakeful.server.openai.failures import ModelNotFound, RunCancelled, RunFailed, error_response
from wakeful.server.openai.replies import Stream, Whole
from wakeful.server.openai.request import read
from wakeful.server.problems import MethodNotAllowed, known
from wakeful.server.routing import json_body
from wakeful.tools.threads import in_thread

ROUTES = "GET /v1/models, GET /v1/models/{agent} and POST /v1/chat/completions"


async def handle(scope: Scope, receive: Receive, send: Send) -> None:
    runtime = visitor_of(scope).runtime
    path = scope["path"].strip("/").split("/")[1:]
    method = "POST" if path == ["chat", "completions"] else "GET"
    try:
        if method == "GET" and (path[:1] != ["models"] or len(path) > 2):
            raise NotFound(f"There is no such route. Of OpenAI's API, there are {ROUTES}.")
        if scope["method"] != method:
            response = error_response(MethodNotAllowed(f"This route takes {method}."), {"allow": method})
        elif method == "POST":
            await _complete(runtime, scope, receive, send)
            return
        else:
            found = await (_model(runtime, path[1]) if path[1:] else _listing(runtime))
            response = Response(msgspec.json.encode(found), media_type="application/json")
    except Exception as error:
        response = error_response(known(error))
    await response(scope, receive, send)


async def _listing(runtime: Runtime) -> dict[str, Any]:
    fixed = {"object": "model", "created": 0, "owned_by": "wakeful"}
    models = [{"id": agent.name, **fixed, "description": agent.description} for agent in await runtime.agents()]
    return {"object": "list", "data": sorted(models, key=lambda model: str(model["id"]))}


async def _model(runtime: Runtime, name: str) -> dict[str, Any]:
    models: dict[str, dict[str, Any]] = {model["id"]: model for model in (await _listing(runtime))["data"]}
    if name not in models:
        raise ModelNotFound(f"There is no agent {shown(name)}. {suggestion(name, models, 'agents')}")
    return models[name]


async def _complete(runtime: Runtime, scope: Scope, receive: Receive, send: Send) -> None:
    body = await in_thread(read, await json_body(runtime, scope, receive))
    history, asked = await in_thread(conversation, body.messages)
    reply: Whole | Stream | None = None
    # The reply ends after the block, so that a client which then tries again finds the tree closed.
    try:
        async with runtime.exchange(
            body.model,
            asked.content,
            history=history,
            images=asked.images,
            output_schema=body.output_schema,
            budget_override=body.budget_override,
        ) as exchange:
            reply = (Stream if body.stream else Whole)(scope, receive, send, body, exchange.request)
            text, usage = await _wait(exchange, reply, receive)
    except Exception as error:
        if reply is None and isinstance(error, NotFound):
            raise ModelNotFound(str(error)) from None
        if reply is None:
            raise
        await reply.fail(known(error))
    else:
        await reply.answer(text, usage)


async def _wait(exchange: Exchange, reply: Whole | Stream, receive: Receive) -> tuple[str, Usage]:
    keeping_alive = asyncio.create_task(reply.keep_alive())
    try:
        async with while_connected(receive):
            request = await exchange.settled()
        if request.state in ("failed", "cancelled"):
            raise (RunFailed if request.state == "failed" else RunCancelled)(request.content)
        return request.content or "", await exchange.usage()
    finally:
        keeping_alive.cancel()
