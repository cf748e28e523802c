"""A page's Python blocks are one program, which runs against the scripted model."""

import ast
import asyncio
import inspect
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from tests.docs.pages import blocks, having
from tests.pictures import png
from wakeful import Agent, Runtime
from wakeful.server.serve import serving
from wakeful.testing import ScriptedModel, say

pytestmark = pytest.mark.sqlite_only
SERVER = "http://127.0.0.1:5050"
PRINTS = {
    "README.md": ["Go north."],
    "docs/library.md": ["answered Go north.", "9.5", "session.created", "Go north."],
    "docs/openai.md": ["Go north."],
}
"""A page's first lines, and its last."""


@pytest.fixture
async def scripted_runtime(tmp_path, monkeypatch):
    """Takes the place of `wakeful.Runtime`. Whatever provider a page names is the scripted one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAKEFUL_TOKEN", "a-token")
    Path("scan.png").write_bytes(png())
    async with ScriptedModel() as model:
        for agent in ("lead", "assistant", "coder"):
            model.always(agent, lambda call: say('{"seller": "A", "total": 9.5}' if call.images else "Go north."))

        def scripted_runtime(*arguments, providers=(), **options):
            if "scripted" not in providers:
                providers = dict.fromkeys(["scripted", *providers], model.providers["scripted"])
            return Runtime(*arguments, providers=providers, **{"model": model.name} | options)

        monkeypatch.setattr("wakeful.Runtime", scripted_runtime)
        yield scripted_runtime


@pytest.mark.parametrize("page", having("python"))
async def test_a_pages_code_runs(page, scripted_runtime, tmp_path, capsys):
    code, names = "\n".join(blocks(page, "python")), {"__name__": "__main__"}

    async def with_a_runtime(program):
        async with scripted_runtime(".", agents=[Agent(name="lead")], state_dir="given") as names["runtime"]:
            await eval(program, names)

    async with AsyncExitStack() as stack:
        if SERVER in code:
            served = await stack.enter_async_context(scripted_runtime(".", state_dir="served"))
            code = code.replace(SERVER, await stack.enter_async_context(serving(served, 0)))
        program = compile(code, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        # In a thread, since a page may block, or start a loop of its own.
        if program.co_flags & inspect.CO_COROUTINE:
            await asyncio.to_thread(asyncio.run, with_a_runtime(program))
        else:
            await asyncio.to_thread(exec, program, names)
    for name in [name for name in names if name.startswith("test_")]:
        await names[name](tmp_path)

    if "app" in names:
        assert names["app"].routes[-1].path == "/agents"
    printed, expected = capsys.readouterr().out.splitlines(), PRINTS.get(page, [])
    assert printed[: len(expected[:-1])] + printed[-1:] == expected
