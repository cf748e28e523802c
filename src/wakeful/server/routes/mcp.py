"""`/mcp`. MCP describes itself, so this is not in the OpenAPI document."""

import asyncio
from importlib import import_module

from litestar import Request, asgi
from litestar.types import Receive, Scope, Send

from wakeful.server.guard import visitor_of
from wakeful.server.routing import json_body


@asgi("/mcp", copy_scope=False)
async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
    runtime = visitor_of(scope).runtime
    body = await json_body(runtime, Request(scope, receive))
    http = await asyncio.to_thread(import_module, "wakeful.server.mcp.http")  # The first time is slow.
    await http.answer(runtime, body, scope, receive, send)
