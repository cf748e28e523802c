"""`wakeful mcp`. It describes the tools by itself, and passes each call on to `/mcp` of the project's server."""

import itertools
import time
import uuid
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from wakeful.errors import ConfigError, Unavailable, WakefulError
from wakeful.project.state import PROJECT_FOLDER, api_token, database_url, find_project, state_dir
from wakeful.server.mcp.protocol import RETRY_META, mcp_server, run_tool
from wakeful.server.mcp.tools import LONGEST_WAIT_SECONDS
from wakeful.server.mcp.waiting import Report

PROTOCOL = "2026-07-28"
"""The first that needs no handshake, so a call is one HTTP request."""
ATTEMPTS = 3


async def serve(project: Path | None) -> None:
    server = mcp_server(partial(_on_the_database if database_url() else _relay, project))
    # Meanwhile descriptor 0 is the null device and 1 is standard error, so nothing can ask, or write into the protocol.
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def _on_the_database(
    project: Path | None, call: types.CallToolRequestParams, report: Report
) -> types.CallToolResult:
    """On PostgreSQL no command starts a server, and the database reaches every worker."""
    from wakeful.cli.host.reach import nothing_runs
    from wakeful.cli.host.workers import has_executors
    from wakeful.runtime import Runtime

    workspace = _workspace(project)
    _require_trust(workspace)
    caveat = "" if await has_executors() else f"{nothing_runs()} Tell the user."
    async with Runtime(workspace, execute=False) as runtime:
        return await run_tool(runtime, call, report, caveat)


async def _relay(project: Path | None, call: types.CallToolRequestParams, report: Report) -> types.CallToolResult:
    """The server is looked up for each call. If it dies during one, its successor gets the call, with the same key."""
    began, key, count = time.monotonic(), uuid.uuid4().hex, itertools.count(1)
    from wakeful.cli.host.background import lasting_server  # not before the handshake, which it would slow down
    from wakeful.cli.host.discovery import serving_pids

    async def pass_on(progress: float, total: float | None, message: str | None) -> None:
        await report(next(count), None, message)  # It must rise, also from one server to the next.

    workspace = _workspace(project)
    for _ in range(ATTEMPTS):
        if not serving_pids(state_dir(workspace)):  # One that runs is a person's choice.
            _require_trust(workspace)
        server = await lasting_server(workspace)
        meta = {RETRY_META: {"key": key, "waited_seconds": time.monotonic() - began}}
        if result := await _send(server.url, api_token(state_dir(workspace)), call, meta, pass_on):
            return result
    raise Unavailable(
        "The server went away before it answered, so the call may or may not have taken effect. "
        "Look with agent_control before you give a job again."
    )


async def _send(
    url: str, token: str, call: types.CallToolRequestParams, meta: Any, report: Any
) -> types.CallToolResult | None:
    """None if the connection was lost."""
    http = httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {token}"},
        timeout=LONGEST_WAIT_SECONDS,
        trust_env=False,  # No proxy gets the token.
        event_hooks={"response": [_raise_refusal]},
    )
    transport = streamable_http_client(f"{url}/mcp", http_client=http)
    try:
        async with http, Client(transport, mode=PROTOCOL, validate_tool_results=False) as client:
            return await client.call_tool(call.name, call.arguments, progress_callback=report, meta=meta)
    except Exception as error:
        cause = error
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, httpx2.TransportError) or (
            isinstance(cause, MCPError) and cause.error.code == types.CONNECTION_CLOSED
        ):
            return None
        raise cause from None


async def _raise_refusal(response: httpx2.Response) -> None:
    """The package would drop the reason."""
    if response.headers.get("content-type") == "application/problem+json":
        await response.aread()
        raise WakefulError(f"The server refused `wakeful mcp`. {response.json()['detail']}")


def _workspace(project: Path | None) -> Path:
    """Editors start their servers anywhere, and the home folder must not become a workspace by chance."""
    workspace = find_project(project or Path.cwd()).resolve()
    if project is None and not (workspace / PROJECT_FOLDER).is_dir():
        raise ConfigError(
            f"`wakeful mcp` was started in {workspace}, which is in no Wakeful project. "
            "Ask the user to add `--project DIR` to its arguments, or to run `wakeful init` there."
        )
    return workspace


def _require_trust(workspace: Path) -> None:
    """A runtime would ignore what isn't trusted, with a warning that nobody sees."""
    from wakeful.project import trust
    from wakeful.project.configuration import wants_of

    if trust.trusts_everything():
        return
    if changes := trust.changes(wants_of(workspace), trust.load(trust.record_path(workspace))):
        subjects = ", ".join(dict.fromkeys(change.subject for change in changes))
        raise ConfigError(
            f"{workspace} is not trusted as it is now ({subjects}), so nothing was started. "
            "Ask the user to run `wakeful trust` there and review it. Don't run it for them."
        )
