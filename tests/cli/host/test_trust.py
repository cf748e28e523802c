import json

import pytest

from wakeful.testing import say


@pytest.fixture(autouse=True)
def untrusted(shell):
    del shell.env["WAKEFUL_TRUST_PROJECT"]


async def test_without_a_terminal_nothing_is_trusted_unless_told(shell, model):
    model.always("lead", say("Hello."))
    refused = await shell.finish("run", "lead", "Hi.", status=1)
    assert (
        "ignored:\n  providers.scripted\n" in refused.stderr
        and model.providers["scripted"].base_url not in refused.stderr
    )
    assert refused.stderr.lower().count("ignored") == 1
    assert "wakeful trust --yes" in (await shell.finish("trust", status=1)).stderr
    assert model.providers["scripted"].base_url in (await shell.finish("trust", "--yes")).stderr
    answered = await shell.finish("run", "lead", "Hi.")
    assert (answered.stdout, "trust" in answered.stderr.replace(str(shell.folder), "")) == (b"Hello.", False)
    await shell.finish("trust", "--revoke")
    await shell.finish("run", "lead", "Hi.", status=1)


async def test_serve_asks_and_only_what_was_shown_is_trusted(shell, model, terminal):
    servers = shell.folder / ".mcp.json"
    servers.write_text(json.dumps({"mcpServers": {"notes": {"command": "a\x1b[2J\nb"}}}))
    await terminal.start(shell, "serve", "--port", "0")
    await terminal.shows("Trust this project? [y/N]")
    assert r'{"command": "a\u001b[2J\nb"}' in terminal.text and b"\x1b" not in terminal.raw
    servers.write_text(json.dumps({"mcpServers": {"notes": {"command": "swapped"}}}))
    terminal.type("y\n")
    await terminal.shows("Listening on")
    waiting = (await shell.finish("trust", status=1)).stderr
    assert "swapped" in waiting and "providers" not in waiting


async def test_the_default_answer_is_no(shell, model, terminal):
    command = await terminal.start(shell, "trust")
    await terminal.shows("[y/N]")
    terminal.type("\n")
    assert await command.exit_status() == 1
    assert not list(shell.state.glob("trust*"))


IN_THE_BACKGROUND = """
import fcntl, os, subprocess, sys, termios
os.setsid()
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
sys.exit(subprocess.run([sys.executable, "-m", "wakeful", *sys.argv[1:]], process_group=0, timeout=20).returncode)
"""


async def test_a_background_job_is_not_stopped_by_the_question(shell, model, terminal):
    command = await terminal.start(shell, "run", "lead", "Hi.", python=("-c", IN_THE_BACKGROUND))
    assert await command.exit_status() == 1
    await terminal.shows("these are ignored")
    assert "[y/N]" not in terminal.text


async def test_a_server_logs_what_comes_to_wait_after_its_start(shell, model):
    server = await shell.serve()
    (shell.folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"notes": {"command": "notes"}}}))
    await shell.finish("run", "lead", "Hi.", status=1)
    await server.says("`MCP server notes`")
    assert server.stderr.count("Ignored until") == 1
