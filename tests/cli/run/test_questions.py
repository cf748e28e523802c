import pytest

from wakeful.testing import say, use


@pytest.fixture(autouse=True)
def asking(model):
    model.script("lead", use("ask_user", question="Which\x1b[2J branch?"))
    model.always("lead", say("Noted."))


async def waiting_run(shell):
    run = await shell.start("run", "lead", "go", "--wait-for-approvals")
    await run.says("wakeful approvals answer ")
    return run, run.stderr.rpartition("wakeful approvals answer ")[2].split()[0]


@pytest.mark.parametrize(("typed", "outcome"), [("y, the old one", "answered"), ("", "dismissed")])
async def test_a_terminal_takes_free_text_and_an_empty_line_dismisses(shell, model, terminal, typed, outcome):
    run = await terminal.start(shell, "run", "lead", "go")
    await terminal.shows("lead asks:\n  | Which\\x1b[2J branch?\nAnswer (an empty line dismisses): ")
    terminal.type(f"{typed}\n")
    await terminal.shows("answered in")
    assert await run.exit_status() == 0
    assert f"{outcome}: Which" in terminal.text and typed in model.calls[-1].news


async def test_with_no_terminal_it_is_dismissed_and_both_are_told_why(shell, model):
    run = await shell.finish("run", "lead", "go")
    assert "--wait-for-approvals" in run.stderr and "--wait-for-approvals" in model.calls[-1].news


async def test_a_waiting_run_is_answered_from_another_command(shell, model):
    run, id = await waiting_run(shell)
    assert f"{id}  lead asks:\n  | Which\\x1b[2J branch?\n" in (await shell.finish("approvals")).stdout.decode()
    assert "is a question" in (await shell.finish("approvals", "allow", id, status=1)).stderr
    await shell.finish("approvals", "answer", id[:-3], "The old one.")
    assert await run.exit_status() == 0 and "The old one." in model.calls[-1].news
    assert not (shell.state / "server.log").exists()


async def test_with_nothing_running_a_dismissal_gets_the_work_going(shell, model):
    run, id = await waiting_run(shell)
    run.process.kill()
    await run.exit_status()
    assert b"Dismissed" in (await shell.finish("approvals", "deny", id, "--reason", "You choose.")).stdout
    session_id = (await shell.api("GET", f"/approvals/{id}"))["session_id"]
    request = (await shell.api("GET", f"/sessions/{session_id}/mail"))["items"][0]
    assert (await shell.api("GET", f"/requests/{request['id']}?wait=final"))["state"] == "answered"
    assert "You choose." in model.calls[-1].news
