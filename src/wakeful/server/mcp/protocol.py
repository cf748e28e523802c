"""The tools as MCP sees them. Describing them needs no runtime, so `wakeful mcp` does that by itself."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import msgspec
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.shared.exceptions import MCPError

from wakeful import __version__
from wakeful.errors import InvalidInput, WakefulError
from wakeful.schema.parse import parse, shown, suggestion
from wakeful.server.mcp import tools
from wakeful.server.mcp.results import Outcome
from wakeful.server.mcp.waiting import Report
from wakeful.tools import signature
from wakeful.tools.base import Tool, ToolError

if TYPE_CHECKING:
    from wakeful.runtime import Runtime

Handler = Callable[[types.CallToolRequestParams, Report], Awaitable[types.CallToolResult]]

RETRY_META = "wakeful/retry"
INSTRUCTIONS = (
    "Wakeful runs a durable team of agents in one project. agent_control with the action `list` shows the agents and "
    "earlier work. Give a job with agent_spawn, and collect it with agent_wait. Work goes on until it is done or "
    "cancelled, whatever becomes of your call, so look for a job before you give it again. When a result has "
    "`needs_person`, tell the user: only they approve calls and answer questions."
)


class Retry(msgspec.Struct):
    """In a call's `_meta`, from a client that may have to send it again."""

    key: Annotated[str, msgspec.Meta(min_length=1, max_length=255)] | None = None
    waited_seconds: Annotated[float, msgspec.Meta(ge=0)] = 0


def _hints(title: str, *, reads: bool = False, idempotent: bool, open_world: bool) -> types.ToolAnnotations:
    return types.ToolAnnotations(
        title=title,
        read_only_hint=reads,
        destructive_hint=not reads,  # Agents may overwrite files, and a cancel can't be undone.
        idempotent_hint=idempotent,
        open_world_hint=open_world,
    )


_HINTS: dict[Callable[..., Any], types.ToolAnnotations] = {
    tools.agent_spawn: _hints("Give a job to an agent", idempotent=False, open_world=True),
    tools.agent_message: _hints("Message an agent", idempotent=False, open_world=True),
    tools.agent_wait: _hints("Wait for an answer", reads=True, idempotent=True, open_world=False),
    tools.agent_control: _hints("List, inspect or stop agents", idempotent=True, open_world=False),
}
_TOOLS = {function.__name__: Tool(partial(function, call=None)) for function in _HINTS}
_DESCRIPTIONS = [
    types.Tool(
        name=tool.spec.name,
        title=hints.title,
        description=" ".join(tool.spec.description.split()),
        input_schema=tool.spec.parameters,
        output_schema=signature.schema_of(signature.parameters_of(get_type_hints(function)["return"]), {}),
        annotations=hints,
    )
    for (function, hints), tool in zip(_HINTS.items(), _TOOLS.values(), strict=True)
]


def mcp_server(handle: Handler) -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_DESCRIPTIONS)

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in _TOOLS:
            unknown = f"There is no tool {shown(call.name)}. {suggestion(call.name, _TOOLS, 'tools')}"
            raise MCPError(types.INVALID_PARAMS, unknown)
        # The package cancels a call again at every `await`, which would cut our clean-up short. This passes on one.
        task = asyncio.ensure_future(handle(call, context.session.report_progress))
        try:
            return await asyncio.shield(task)
        except WakefulError as error:
            return types.CallToolResult(content=[types.TextContent(text=f"{error.code}: {error}")], is_error=True)
        finally:
            task.cancel()

    return Server(
        "wakeful", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


async def run_tool(
    runtime: "Runtime", call: types.CallToolRequestParams, report: Report, caveat: str = ""
) -> types.CallToolResult:
    runtime.caller.require("read")  # Every tool reads, some only once they have acted.
    tool = _TOOLS[call.name]
    try:
        arguments = tool.parse(json.dumps(call.arguments or {}))
    except ToolError as error:
        raise InvalidInput(str(error)) from None
    retry = parse((call.meta or {}).get(RETRY_META, {}), Retry)
    seconds_left = tools.LONGEST_WAIT_SECONDS - retry.waited_seconds
    result = await tool(**arguments, call=tools.Call(runtime, report, retry.key, seconds_left))
    result.next = f"{caveat} {result.next}".lstrip()
    return types.CallToolResult(
        content=[types.TextContent(text=msgspec.json.encode(result).decode())],
        structured_content=msgspec.to_builtins(result),
        is_error=isinstance(result, Outcome) and result.state in ("failed", "cancelled"),
    )
