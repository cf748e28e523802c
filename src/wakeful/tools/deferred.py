from wakeful.tools.base import tool


@tool
async def tool_search() -> str:
    raise NotImplementedError
