from wakeful.tools.base import tool


@tool
async def task_create() -> str:
    raise NotImplementedError


@tool
async def task_respond() -> str:
    raise NotImplementedError


@tool
async def task_subscribe() -> str:
    raise NotImplementedError


@tool
async def ask_user() -> str:
    raise NotImplementedError
