import json
import os
import signal

import pytest

from wakeful.cli.host.discovery import lasting_pids


@pytest.mark.slow
async def test_racing_commands_share_one_detached_server_and_stop_keeps_its_work(shell, model):
    (shell.folder / "wakeful.py").write_text("raise SystemExit('The project was imported.')")
    commands = [await shell.start("task", "lead", job, python=("-P", "-m", "wakeful")) for job in ("one", "two")]
    assert [await command.exit_status() for command in commands] == [0, 0]
    assert sum("Started a background server" in command.stderr for command in commands) == 1
    [pid] = lasting_pids(shell.state)
    assert os.getsid(pid) == pid
    ids = {command.stdout.decode().strip() for command in commands}
    assert {(await model.next("lead")).session_id for _ in ids} == ids

    (shell.folder / "wakeful.py").unlink()
    assert b"Stopped" in (await shell.finish("stop")).stdout
    assert "Shutting down" in (shell.state / "server.log").read_text()
    listed = (await shell.finish("tasks")).stdout.decode()
    assert listed.count("  running  ") == 2 and "next `wakeful serve`" in listed


@pytest.mark.parametrize("number", [None, signal.SIGKILL])
async def test_a_task_handed_to_a_run_outlasts_it(shell, model, number):
    run = await shell.start("run", "lead", "go")
    call = await model.next("lead")
    task = await shell.finish("task", "helper", "Take your time.")
    assert "take over" in task.stderr
    first = await model.next("helper")
    if number:
        run.process.send_signal(number)
    else:
        call.say("Done.")
    assert await run.exit_status() == (-number if number else 0)
    assert (await model.next("helper", 30)).session_id == first.session_id == task.stdout.decode().strip()


async def test_a_server_that_dies_starting_is_quoted(shell, model):
    (shell.state / "server.tmp").mkdir(parents=True)
    (shell.state / "server.log").write_text("An earlier server's words.\n")
    told = (await shell.finish("task", "lead", "go", status=1)).stderr
    assert "Can't write" in told and "server.log" in told and "earlier" not in told


async def test_a_mistyped_agent_starts_no_server(shell, model):
    assert "laed" in (await shell.finish("task", "laed", "go", status=1)).stderr
    assert not (shell.state / "server.log").exists()


async def test_a_killed_servers_pid_is_trusted_by_nothing(shell, model):
    bystander = await shell.start(python=("-c", "import signal; signal.pause()"))
    pid = bystander.process.pid
    shell.state.mkdir()
    for arguments, expected in [("stop", b"No server"), ("tasks", b"no tasks")]:
        (shell.state / "server.json").write_text(json.dumps({"url": model.providers["scripted"].base_url, "pid": pid}))
        (shell.state / f"serve-{pid}.lock").touch()
        assert expected in (await shell.finish(arguments)).stdout
    bystander.process.kill()
    assert await bystander.exit_status() == -signal.SIGKILL


async def test_trust_is_asked_for_before_the_server_starts(shell, model, terminal):
    task = await terminal.start(shell, "task", "lead", "go", WAKEFUL_TRUST_PROJECT=None)
    await terminal.shows("Trust this project?")
    assert not lasting_pids(shell.state)
    terminal.type("y\n")
    assert await task.exit_status() == 0
    await terminal.shows((await model.next("lead")).session_id)
