"""`/mcp`: streamable HTTP. Each request gets an MCP server of its own, so any node can answer any of them."""

from functools import partial
from typing import Any

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from wakeful.runtime import Runtime
from wakeful.server.mcp.protocol import mcp_server, run_tool


async def answer(runtime: Runtime, body: bytes, scope: Any, receive: Any, send: Any) -> None:
    """The guard has checked the host, the origin and the token, and `body` has been read within the API's limits."""
    unread = [{"type": "http.request", "body": body}]

    async def receive_again() -> Any:
        return unread.pop() if unread else await receive()

    manager = StreamableHTTPSessionManager(
        mcp_server(partial(run_tool, runtime)), stateless=True, max_request_body_size=runtime.settings.limits.body_bytes
    )
    async with manager.run():
        await manager.handle_request(scope, receive_again, send)
