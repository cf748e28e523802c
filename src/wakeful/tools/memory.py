from wakeful.tools.base import tool


@tool
async def memory_write() -> str:
    raise NotImplementedError


@tool
async def memory_search() -> str:
    raise NotImplementedError


@tool
async def memory_delete() -> str:
    raise NotImplementedError
