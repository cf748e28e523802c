import json

import pytest

from wakeful.testing import say, use, use_all

# Makes the pseudo-terminal the controlling one, so that a typed Ctrl-C is a signal.
AT_A_KEYBOARD = ("-c", "import os; os.login_tty(os.dup(0)); from wakeful.cli import main; main()")
WITHOUT_A_SANDBOX = (
    "-c",
    "import asyncio; from wakeful.tools import sandbox; sandbox.available = lambda: asyncio.sleep(0, False);"
    "from wakeful.cli import main; main()",
)


def write(path):
    return use("write_file", path=path, content="hi")


@pytest.fixture(autouse=True)
def asking(shell, model):
    settings = f'{model.settings_toml}\n[permissions]\nask = ["write_file", "shell"]\n'
    (shell.folder / ".wakeful/settings.toml").write_text(settings)


async def waiting_run(shell):
    run = await shell.start("run", "lead", "go", "--wait-for-approvals")
    await run.says("wakeful approvals allow ")
    return run, run.stderr.rpartition("wakeful approvals allow ")[2].split()[0]


async def test_with_no_terminal_a_call_is_denied_at_once_and_both_are_told_why(shell, model):
    model.script("lead", write("a.txt"), say("Could not."))
    run = await shell.finish("run", "lead", "go")
    for told in (run.stderr, model.calls[-1].seen):
        assert "no terminal" in told and "--wait-for-approvals" in told
        assert "from `permissions.ask`" in told
    assert run.stdout == b"Could not." and not (shell.folder / "a.txt").exists()


async def test_with_no_sandbox_and_no_terminal_the_rule_to_allow_is_named(shell, model):
    (shell.folder / ".wakeful/settings.toml").write_text(model.settings_toml)
    model.script("lead", use("shell", command="echo *"), say("Could not."))
    run = await shell.finish("run", "lead", "go", python=WITHOUT_A_SANDBOX)
    assert r"""add "shell(echo \\*)" to `permissions.allow`""" in run.stderr


async def test_a_waiting_run_is_answered_from_another_command(shell, model):
    model.script("lead", write("a.txt"), say("Done."))
    run, id = await waiting_run(shell)
    listed = (await shell.finish("approvals")).stdout.decode()
    assert f"{id}  lead wants to call write_file" in listed and "  | a.txt\n" in listed
    await shell.finish("approvals", "deny", id[:-3], "--reason", "Not there.")
    assert await run.exit_status() == 0 and "Not there." in model.calls[-1].news
    assert "no longer pending" in (await shell.finish("approvals", "allow", id, status=1)).stderr
    assert "No approval's id" in (await shell.finish("approvals", "allow", "nope", status=1)).stderr


async def test_with_nothing_running_the_answer_waits_for_the_next_serve(shell, model):
    model.script("lead", write("a.txt"), say("Done."))
    run, id = await waiting_run(shell)
    run.process.kill()
    await run.exit_status()
    [approval] = json.loads((await shell.finish("approvals", "--json")).stdout)
    assert b"wakeful serve" in (await shell.finish("approvals", "allow", id, "--always")).stdout
    assert not (shell.folder / "a.txt").exists()
    await shell.serve()
    [request] = (await shell.api("GET", f"/sessions/{approval['session_id']}/mail"))["items"]
    assert (await shell.api("GET", f"/requests/{request['id']}?wait=final"))["content"] == "Done."
    assert (shell.folder / "a.txt").read_text() == "hi"
    assert (await shell.finish("approvals", "grants")).stdout == b"write_file(a.txt)\n"
    await shell.finish("approvals", "revoke", "write_file(a.txt)")
    assert (await shell.api("GET", "/grants"))["items"] == []


@pytest.mark.parametrize("term", ["xterm-256color", "dumb"])
async def test_a_terminal_asks_for_a_helper_once_always_or_never(shell, model, terminal, term):
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Write."), say("Done."))
    model.script("helper", write("once"), write("always"), write("always"), write("never"), say("Wrote."))
    terminal.type("n typed too early\n")
    run = await terminal.start(shell, "run", "lead", "go", TERM=term)
    for times, answer in enumerate(["y", "a bad idea", "a", "n Ask Kim first."], 1):
        await terminal.shows("Allow? ", times)
        terminal.type(f"{answer}\n")
    await terminal.shows("answered in")
    assert await run.exit_status() == 0
    assert terminal.text.count("helper wants to call write_file") == 3
    assert {path.name for path in shell.folder.iterdir()} == {".wakeful", "once", "always"}
    assert "Ask Kim first." in model.calls[-2].news


async def test_the_whole_command_is_shown_as_text_and_ctrl_c_cancels(shell, model, terminal):
    model.script("lead", use("shell", command=f"echo {'x' * 3000}\r\n\x1b[2K\u200btouch [bold]end"))
    run = await terminal.start(shell, "run", "lead", "go", python=AT_A_KEYBOARD)
    await terminal.shows("Allow? ")
    unfolded = terminal.text.replace("\n  + ", "")
    assert f"  | echo {'x' * 3000}\\r\n  | \\x1b[2K\\u200btouch [bold]end\n  (2 lines" in unfolded
    assert max(len(row) for row in terminal.text.split("\n") if row.startswith(("  | ", "  + "))) <= 80
    terminal.type("\x03")
    await terminal.shows("cancelled in")
    assert await run.exit_status() == 130
    assert terminal.raw.rfind(b"\x1b[?25h") > terminal.raw.rfind(b"\x1b[?25l")


async def test_a_question_has_the_terminal_until_it_is_answered_elsewhere(shell, model, terminal):
    spawns = [("agent_spawn", {"agent": "helper", "instance_name": name, "initial_message": "Write."}) for name in "ab"]
    model.script("lead", use_all(spawns), say("Done."))
    model.always("helper", lambda call: say("Wrote.") if call.steps else write("a.txt"))
    await shell.serve()
    run = await terminal.start(shell, "run", "lead", "go")
    await terminal.shows("Allow? ")
    pending = json.loads((await shell.finish("approvals", "list", "--json")).stdout)
    assert "fits 2 approvals" in (await shell.finish("approvals", "allow", pending[0]["id"][:2], status=1)).stderr
    assert terminal.raw.endswith(b"Allow? ")
    [asked] = [each for each in pending if f"\n{each['agent']} wants to call" in terminal.text]
    await shell.finish("approvals", "allow", asked["id"])
    await terminal.shows("no longer waits")
    await terminal.shows("Allow? ", 2)
    terminal.type("\x04")
    await terminal.shows("answered in")
    assert await run.exit_status() == 0
    assert sorted(each["state"] for each in (await shell.api("GET", "/approvals?state=all"))["items"]) == [
        "allowed",
        "denied",
    ]
