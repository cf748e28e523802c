"""`/mcp`. MCP describes itself, so this is not in the OpenAPI document."""

import asyncio
from importlib import import_module

from starlette.types import Receive, Scope, Send

from wakeful.errors import WakefulError
from wakeful.server.guard import visitor_of
from wakeful.server.problems import problem
from wakeful.server.routing import json_body


async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
    runtime = visitor_of(scope).runtime
    try:
        body = await json_body(runtime, scope, receive)
    except WakefulError as error:
        await problem(error)(scope, receive, send)
        return
    http = await asyncio.to_thread(import_module, "wakeful.server.mcp.http")  # The first time is slow.
    await http.answer(runtime, body, scope, receive, send)
