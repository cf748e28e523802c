import pytest


@pytest.fixture(autouse=True)
def watcher(shell, model):
    (shell.folder / ".wakeful/agents/watcher.md").write_text("---\ndaemon: {every: 24h}\n---\nYou watch.\n")


async def test_a_daemon_is_paused_and_resumed_with_no_server_and_a_trigger_starts_one(shell, model):
    await shell.finish("daemons", "pause", "watcher")
    listed = (await shell.finish("daemons")).stdout.decode()
    assert listed.splitlines()[1].split()[:4] == ["watcher", "paused", "every", "24h"]
    assert b"wakeful serve" in (await shell.finish("daemons", "resume", "watcher")).stdout
    assert "no daemon" in (await shell.finish("daemons", "trigger", "lead", status=1)).stderr
    assert not model.calls and not (shell.state / "server.log").exists()

    await shell.finish("daemons", "trigger", "watcher")
    call = await model.next("watcher")
    [daemon] = await shell.json("daemons", "list")
    assert (daemon["state"], daemon["session_id"]) == ("running", call.session_id)
    for command in (["ps"], ["trace"], ["trace", "--list"]):
        shown = (await shell.finish(*command)).stdout
        assert b"scheduled work" in shown and b"system-reminder" not in shown


async def test_a_run_leaves_a_pending_tick_alone_and_refuses_a_trigger(shell, model):
    await shell.serve()
    assert (await shell.json("daemons"))[0]["next_tick_at"]
    await shell.kill_servers()
    run = await shell.start("run", "lead", "go")
    await model.next("lead")
    assert "ticks no daemons" in (await shell.finish("daemons", "trigger", "watcher", status=1)).stderr
    assert "Interrupted" not in run.stderr and not model.calls_of("watcher")
