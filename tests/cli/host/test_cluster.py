"""The commands on PostgreSQL: with workers, with none, and on the way there and back."""

import asyncio
import json
import signal
import sqlite3
import sys
from contextlib import closing

import pytest
from filelock import FileLock

from wakeful.cli.host.discovery import lasting_pids
from wakeful.testing import say, use

VARIABLE = "WAKEFUL_DATABASE_URL"
NO_SANDBOX = ("-c", "import wakeful.cli, wakeful.tools.sandbox as s; s._works = False; wakeful.cli.main()")
ON_SQLITE = {VARIABLE: None}


@pytest.fixture
def url(shell, postgres):
    shell.env[VARIABLE] = postgres.emptied()
    return shell.env[VARIABLE]


async def start_worker(shell):
    worker = await shell.start("worker")
    await worker.says("  state")
    return worker


async def output(shell, *arguments, **options):
    command = await shell.finish(*arguments, **options)
    return command.stdout.decode() + command.stderr


@pytest.mark.parametrize("arguments", [["worker"], ["serve", "--no-work"], ["migrate-to"]])
async def test_on_sqlite_it_names_the_variable(shell, arguments):
    assert VARIABLE in await output(shell, *arguments, status=1)


async def test_workers_do_the_work_and_hand_it_over(shell, model, url, terminal):
    first = await start_worker(shell)
    run = await shell.start("run", "lead", "go")
    held = await model.next("lead")
    await terminal.start(shell, "logs", "-f")
    await terminal.shows("reads:")
    assert [each["interrupted"] for each in await shell.json("ps")] == [False]
    assert "no worker" not in await output(shell, "send", "lead", "And more.")
    assert "Wakeful is running" in await output(shell, "worktrees", "--prune", status=1)

    await start_worker(shell)
    first.process.send_signal(signal.SIGTERM)
    assert await first.exit_status() == 0
    again = await model.next("lead")
    assert again.session_id == held.session_id
    model.always("lead", say("Done."))
    again.say("Done.")
    assert await run.exit_status() == 0
    assert run.stdout == b"Done." and "No worker" not in run.stderr and "Interrupted" not in run.stderr
    await terminal.shows("says: Done.")
    assert (await shell.finish("send", "lead", "Again.", "--wait")).stdout == b"Done."
    assert not lasting_pids(shell.state) and not (shell.state / "wakeful.db").exists()


@pytest.mark.slow
async def test_with_no_worker_a_job_waits_for_one_and_a_run_does_only_its_own(shell, model, url):
    assert "no worker answers" in await output(shell, "run", "assistant", "Later.", "--detach")
    assert not lasting_pids(shell.state)

    job = {"message": "Work.", "async_inform": True}
    model.script("lead", use("agent_spawn", agent="helper", initial_message=job), say("Waiting."))
    run = await shell.start("run", "lead", "go")
    helping = await model.next("helper")
    await run.says("idle, waiting")
    model.script("reviewer", say("Mine too."))
    assert (await shell.finish("run", "reviewer", "go")).stdout == b"Mine too."  # The first `run` is no worker.
    await shell.finish("send", "lead", "From another command.")
    woken = await model.next("lead")
    assert "From another command." in woken.news
    model.always("lead", say("Done."))
    woken.say("Heard.")
    helping.say("Found.")
    assert await run.exit_status() == 0

    assert [(each["agent"], each["interrupted"]) for each in await shell.json("ps")] == [("assistant", True)]
    await start_worker(shell)
    assert "Later." in (await model.next("assistant")).news


async def test_servers_share_a_state_folder(shell, model, url):
    """Another machine's may have the pid of any process here."""
    worker = await start_worker(shell)
    first, second = await shell.serve(), await shell.serve()
    second.process.terminate()
    assert await second.exit_status() == 0
    address = first.stderr.partition("Listening on ")[2].split()[0]
    assert (await output(shell, "console", "--no-open")).startswith(address)
    with FileLock(shell.state / f"serve@elsewhere@{worker.process.pid}.lock"):
        assert "go on" in await output(shell, "stop")
    assert await first.exit_status() == 0 and worker.process.returncode is None


async def test_the_consoles_server_does_no_work(shell, model, url):
    assert "Started a background server" in await output(shell, "console", "--no-open")
    assert "no worker answers" in await output(shell, "task", "helper", "Later.")


async def test_there_and_back(shell, model, url, postgres, tmp_path):
    model.always("lead", say("Done."))
    await shell.finish("run", "lead", "Before the move.", env=ON_SQLITE)
    assert "1 session" in await output(shell, "migrate-to")
    await shell.finish("run", "lead", "After the move.")

    file = tmp_path / "backup.db"
    assert VARIABLE in await output(shell, "backup", file, env=ON_SQLITE, status=1)
    await shell.finish("backup", file)
    with closing(sqlite3.connect(file)) as backup:
        assert backup.execute("SELECT count(*) FROM sessions").fetchone() == (2,)

    assert "migrate-to" in await output(shell, "restore", file, status=1)
    assert "migrate-to" in await output(shell, "restore", file, env={VARIABLE: ""})
    await asyncio.to_thread(postgres.emptied)
    assert "2 sessions" in await output(shell, "migrate-to", url, env=ON_SQLITE)
    assert len(await shell.json("ps", "--all")) == 2


@pytest.mark.parametrize("command", [["ps"], ["run", "lead", "go"], ["worker"], ["stop"]])
async def test_a_database_that_refuses_is_named_without_its_password(shell, postgres, command):
    shell.env[VARIABLE] = postgres.url("missing").replace("postgres@", "postgres:hunter2@")
    said = await output(shell, *command, status=1)
    assert "/missing" in said and "hunter2" not in said


async def test_no_command_or_mcp_server_inherits_the_url(shell, model, url, tmp_path):
    seen = tmp_path / "environment"
    tell = f"import os; open({str(seen)!r}, 'w').write(repr(os.environ))"
    servers = {"probe": {"command": sys.executable, "args": ["-c", tell]}}
    (shell.folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    with (shell.folder / ".wakeful/settings.toml").open("a") as settings:
        settings.write('\n[permissions]\nallow = ["shell"]\n')
    model.script("lead", use("shell", command=f"test -e {seen} && env"), lambda call: say(call.news))
    unsandboxed = (await shell.finish("run", "lead", "go", python=NO_SANDBOX)).stdout.decode()
    for environment in (unsandboxed, seen.read_text()):
        assert "PATH" in environment and VARIABLE not in environment
