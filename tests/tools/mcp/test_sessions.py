"""A project's .mcp.json, through the whole runtime."""

import json
import re
import signal
import sys

import pytest
from msgspec.structs import replace

from tests import pictures
from tests.proofs.server import Server
from tests.tools.mcp import peer
from tests.tools.mcp.bench import gone, lines, until
from wakeful import Agent, Runtime
from wakeful.testing import say, use, use_all

pytestmark = pytest.mark.slow


def configure(workspace, *args, **others):
    servers = {"peer": {"command": sys.executable, "args": [peer.__file__, *args]}, **others}
    (workspace / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))


def runtime_of(model, root, engine="chat"):
    agents = [Agent(name="lead"), Agent(name="narrow", tools=["mcp__peer__abou*"])]
    if engine == "claude-cli":
        agents = [replace(agent, engine=engine) for agent in agents]
    state_dir = root.parent / "state"
    return Runtime(project=root, agents=agents, providers=model.providers, model=model.name, state_dir=state_dir)


async def test_an_untrusted_project_starts_no_server(root, model):
    configure(root, other={"command": "touch", "args": ["started"]})
    model.script("lead", use("mcp__other__anything"), say("Done."))
    async with runtime_of(model, root) as runtime:
        assert (await runtime.chat("lead", "Go.")).content == "Done."
    assert not [name for name in model.calls[0].tools if name.startswith("mcp__")]
    assert not (root / "started").exists()


@pytest.mark.parametrize("engine", ["chat", "claude-cli"])
async def test_sessions_share_a_server_and_go_on_without_a_dead_one(root, model, engine, monkeypatch, caplog):
    monkeypatch.setenv("WAKEFUL_TRUST_PROJECT", "1")
    configure(root, dead={"command": "false"})
    image = {"type": "image", "data": pictures.b64(pictures.whole_png(1)), "mimeType": "image/png"}
    model.script(
        "lead",
        lambda call: use(next(name for name in call.tools if "odd" in name)),
        use("mcp__peer__give", result={"content": [image]}),
        use("mcp__peer__about"),
        say("Done."),
    )
    model.script("narrow", use("mcp__peer__about"), say("Done."))
    async with runtime_of(model, root, engine) as runtime:
        for agent in ("lead", "narrow"):
            assert (await runtime.chat(agent, "Go.")).content == "Done."

    first, odd, picture, last = model.calls_of("lead")
    assert first.tools["mcp__peer__echo"]["description"] == "Says it back."
    assert odd.news.strip() == "odd"
    assert [each.data for each in picture.images] == [image["data"]]
    assert list(model.calls_of("narrow")[0].tools) == ["mcp__peer__about"]
    [pid] = {re.search(r'"pid": (\d+)', call.news)[1] for call in (last, model.calls_of("narrow")[-1])}
    assert "The MCP server `dead` gives no tools" in caplog.text
    assert gone(pid)


async def test_a_killed_runtime_leaves_no_process_and_repeats_no_call(model, tmp_path):
    async with Server(tmp_path, model, ["lead"]) as server:
        configure(server.workspace, "stubborn")
        journal = server.workspace / "journal"
        model.script("lead", use("mcp__peer__about"), use("mcp__peer__daemon"), use("mcp__peer__wait"))
        await server.start()
        request = await server.send("lead", "Go.")
        await until(lambda: lines(journal))
        _, about, daemon = model.calls
        pids = re.search(r'"pid": (\d+)', about.news)[1], re.search(r"\d+", daemon.news)[0]
        assert not any(map(gone, pids))
        await server.stop(signal.SIGKILL)
        await until(lambda: all(map(gone, pids)))

        model.script("lead", use_all([("mcp__peer__echo", {"text": "back"})]), say("Done."))
        await server.start()
        assert (await server.final(request)).content == "Done."
        assert "unknown" in model.calls[3].news
        assert [line for line in lines(journal) if line != "cancelled"] == ["waiting", "echo back"]
        assert server.complaints == []
