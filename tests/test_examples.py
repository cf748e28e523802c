"""The programs in examples/."""

import asyncio
import runpy
import socket
from pathlib import Path

import aiohttp
import pytest
import uvicorn

from examples.test_team import test_only_small_refunds_are_made  # noqa: F401
from wakeful import Client
from wakeful.errors import Unauthorized
from wakeful.testing import ScriptedModel, say, use, use_all

ROOT = Path(__file__).parents[1]


@pytest.fixture
async def model(tmp_path, monkeypatch):
    """It is the default model of the current folder."""
    async with ScriptedModel() as model:
        (tmp_path / ".wakeful").mkdir()
        (tmp_path / ".wakeful/settings.toml").write_text(model.settings_toml)
        monkeypatch.setenv("WAKEFUL_TRUST_PROJECT", "1")
        monkeypatch.chdir(tmp_path)
        yield model


def load(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


async def test_research(model, capsys):
    Path("a.md").write_text("Cats purr.")
    model.script(
        "lead",
        use_all([("agent_spawn", {"agent": "researcher", "initial_message": part}) for part in ("Cats?", "Dogs?")]),
        say('{"summary": "They purr.", "sources": ["a.md"]}'),
    )
    model.always("researcher", lambda call: say(call.news) if call.steps else use("read_file", path="a.md"))
    await load("research")["main"]("What do pets do?")
    printed = capsys.readouterr()
    assert printed.out == "They purr.\n- a.md\n" and printed.err.count("Started") == 3
    assert model.calls_of("lead")[-1].news.count("Cats purr.") == 2


async def test_code_review(model, capsys):
    for text in ("helo", "hello"):
        model.script("coder", use("write_file", path="a.txt", content=text), say("Changed a.txt."))
    model.script("reviewer", say('{"problems": ["A typo."]}'), say('{"problems": []}'))
    await asyncio.to_thread(load("code_review")["main"], "Greet.")
    assert Path("a.txt").read_text() == "hello"
    assert "Greet." in model.calls_of("coder")[-1].seen and "A typo." in model.calls_of("coder")[-1].seen
    assert capsys.readouterr().out.endswith("Approved. Changed a.txt.\n")


async def test_nightly(model):
    model.script("watcher", use("write_file", path="DIGEST.md", content="All quiet."))
    program = asyncio.create_task(load("nightly")["main"](now=True))
    (await model.next("watcher")).say("Done.")
    program.cancel()
    await asyncio.wait([program])
    assert Path("DIGEST.md").read_text() == "All quiet."


async def test_web_app(model, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TOKEN", "secret")
    model.always("support", lambda call: say(call.news) if call.steps else use("find_order", number=1001))
    server = uvicorn.Server(uvicorn.Config(load("web_app")["app"], log_config=None, ws="none"))
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    serving = asyncio.create_task(server.serve([listener]))
    try:
        async with aiohttp.request("POST", f"{url}/support", json={"text": "Where is it?"}) as response:
            assert await response.json() == {"answer": '{"item":"Kettle","status":"shipped"}'}
        async with Client(f"{url}/agents/", "secret") as team, Client(f"{url}/agents", "wrong") as stranger:
            request = await team.chat("support", "And now?", wait="final")
            assert "run.finished" in [event.type async for event in team.events(request.session_id, follow=False)]
            with pytest.raises(Unauthorized):
                await stranger.sessions()
    finally:
        server.should_exit = True
        await serving
