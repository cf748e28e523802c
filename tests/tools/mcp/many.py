"""A real stdio MCP server with the tools of a JSON file, or else 1,000 made-up ones. A call gives back its name."""

import json
import sys
from itertools import product
from pathlib import Path

SERVICES = ("billing", "calendar", "chat", "crm", "deploy", "drive", "helpdesk", "mail", "payroll", "wiki")
THINGS = """account alert attachment comment contact dashboard folder invoice label member
milestone note policy reminder report schedule template ticket token webhook"""
ACTIONS = {
    "create": "Creates a",
    "get": "Gets one",
    "list": "Lists every",
    "update": "Updates a",
    "delete": "Deletes a",
}


def made_up():
    text = {"type": "string", "description": "As the service's own pages show it, in any letter case."}
    return [
        {
            "name": f"{service}_{action}{thing.title()}",
            "description": f"{ACTIONS[action]} {thing} in the {service} service, with the rights of the current login.",
            "inputSchema": {"type": "object", "properties": {f"{thing}_id": text, "workspace": text}},
        }
        for service, thing, action in product(SERVICES, THINGS.split(), ACTIONS)
    ]


async def serve(listed):
    import mcp.types as wire
    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    async def list_tools(*_):
        return wire.ListToolsResult(tools=[wire.Tool.model_validate(each) for each in listed])

    async def call_tool(_, params):
        return wire.CallToolResult(content=[wire.TextContent(text=f"ran {params.name}")])

    server = Server("many", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


def configure(workspace, *args):
    servers = {"many": {"command": sys.executable, "args": [__file__, *args]}}
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))


if __name__ == "__main__":
    import anyio

    anyio.run(serve, json.loads(Path(sys.argv[1]).read_text()) if sys.argv[1:] else made_up())
