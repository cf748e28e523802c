"""`/mcp`. MCP describes itself, so this is not in the OpenAPI document."""

import asyncio
from importlib import import_module

from starlette.types import Receive, Scope, Send

from wakeful.server.guard import visitor_of
from wakeful.server.problems import known, problem
from wakeful.server.routing import json_body


async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
    runtime = visitor_of(scope).runtime
    try:
        body = await json_body(runtime, scope, receive)
        http = await asyncio.to_thread(import_module, "wakeful.server.mcp.http")  # The first time is slow.
    except Exception as error:
        await problem(known(error))(scope, receive, send)
    else:
        await http.answer(runtime, body, scope, receive, send)
