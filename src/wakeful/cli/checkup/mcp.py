"""Starts each trusted MCP server, asks for its tools, and stops it."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wakeful.cli.checkup.check import Check
from wakeful.cli.output.text import count
from wakeful.errors import ConfigError
from wakeful.project.mcp_file import read_mcp
from wakeful.project.project import Project
from wakeful.project.source import WatchedFile
from wakeful.project.state import MCP_FILE
from wakeful.schema.mcp import McpServer
from wakeful.tools.mcp.server import Server

if TYPE_CHECKING:
    from wakeful.tools.mcp.connection import Connection


async def examine(project: Project, workspace: Path, seconds: float) -> list[Check]:
    file = WatchedFile(workspace / MCP_FILE)
    file.refresh()
    warnings: list[str] = []
    try:
        wanted = read_mcp(file.source(), warnings.append) if file.exists else {}
    except ConfigError as error:
        return [Check("mcp", "failed", MCP_FILE, str(error))]
    trusted = project.mcp_servers
    checks = [Check("mcp", "warning", MCP_FILE, warning) for warning in warnings]
    checks += [
        Check("mcp", "warning", name, "It isn't trusted, so it was not started. Review it with `wakeful trust`.")
        for name in wanted
        if name not in trusted
    ]
    checks += await asyncio.gather(*(_try(name, config, workspace, seconds) for name, config in trusted.items()))
    return checks or [Check("mcp", "ok", MCP_FILE, "no server is configured")]


class _Trial(Server):
    complaint: str | None = None

    def warn(self, what: str) -> None:
        self.complaint = self.complaint or what


async def _try(name: str, config: McpServer, workspace: Path, seconds: float) -> Check:
    running: set[Connection] = set()
    config = replace(config, start_timeout_seconds=min(config.start_timeout_seconds, seconds))
    server = _Trial(name, config, workspace, running)
    try:
        tools = await server.tools()
    finally:
        server.retire()
        for connection in running:
            connection.stop()
        if running:
            await asyncio.wait([connection.task for connection in running])
    if tools:
        return Check("mcp", "ok", name, count(len(tools), "tool"))
    if server.complaint:
        return Check("mcp", "failed", name, f"It {server.complaint}\nCheck its entry in {MCP_FILE}.")
    return Check("mcp", "warning", name, "It starts, but has no tools.")
