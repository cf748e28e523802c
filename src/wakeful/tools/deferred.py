"""The tool that finds and loads an agent's deferred tools."""

from wakeful.tools.base import STORED, tool
from wakeful.tools.context import RunContext


@tool(repeatable=True)
async def tool_search(context: RunContext, query: str) -> str:
    """Find and load more tools. Those that match best can be called from your next step on.

    Args:
        query: A few words on one thing to do, or exact tool names.
    """
    await context.run.load_tools(context.call_id, query)
    return STORED
