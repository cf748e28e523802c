"""Real processes are killed, frozen and stopped."""

import asyncio
import signal
import sys

import pytest

from tests.cluster.waiting import PATIENCE_SECONDS, heartbeats, sound_history, until
from wakeful.testing import say, use

QUICK = {"cluster": {"takeover_seconds": 2}}


@pytest.mark.slow
async def test_a_killed_workers_runs_continue_elsewhere(serve, node, model):
    server = await serve()
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Count."), lambda call: say(call.news))
    request = await server.send("lead", "Go.")
    before = await model.next("helper", timeout=PATIENCE_SECONDS)
    heir = await node(**QUICK)
    await server.stop(signal.SIGKILL)
    after = await model.next("helper", timeout=PATIENCE_SECONDS)
    assert (after.session_id, after.messages) == (before.session_id, before.messages)
    after.say("Twelve.")
    assert "Twelve." in (await heir.rig.final(request)).content
    await sound_history(heir)


async def test_sigterm_hands_over_without_waiting_for_silence(serve, node, model):
    server = await serve(takeover_seconds=3600)
    request = await server.send("lead", "Go.")
    await model.next("lead", timeout=PATIENCE_SECONDS)
    heir = await node(cluster={"takeover_seconds": 3600})
    server.signal(signal.SIGTERM)
    (await model.next("lead", timeout=PATIENCE_SECONDS)).say("Done.")
    assert (await heir.rig.final(request)).content == "Done."
    assert (await server.exit_status(), server.complaints) == (0, [])


@pytest.mark.slow
async def test_a_frozen_worker_comes_back_writes_nothing_and_leaves_the_job_to_its_heir(serve, node, model, postgres):
    frozen = await serve()
    request = await frozen.send("lead", "Go.")
    stale = await model.next("lead", timeout=PATIENCE_SECONDS)
    heir = await serve()
    frozen.signal(signal.SIGSTOP)
    stale.use("shell", command="touch stale")
    await model.next("lead", timeout=PATIENCE_SECONDS)

    async def stored():
        tables = "log", "sessions", "mail", "runs", "budgets"
        job = await postgres.sql("SELECT id, status, queue_manager_id FROM pgqueuer")
        return job, [set(await postgres.sql(f"SELECT * FROM {table}")) for table in tables]

    before = await stored()
    frozen.signal(signal.SIGCONT)
    await frozen.api("GET", f"/sessions/{request.session_id}")
    await heartbeats(postgres, 1)
    assert await frozen.stop(signal.SIGTERM) == 0
    assert await stored() == before
    assert not (frozen.workspace / "stale").exists()

    last = await node(**QUICK)
    await heir.stop(signal.SIGKILL)
    (await model.next("lead", timeout=PATIENCE_SECONDS)).say("Done.")
    assert (await last.rig.final(request)).content == "Done."
    await sound_history(last)


FREEZE_IN_A_TRANSACTION = """
import asyncio, os, signal, sys
from wakeful import Runtime
from wakeful.schema.events import SessionStopped

async def work(tx, first):
    tx.append(await tx.lock(sys.argv[1]), SessionStopped(reason="Late."))
    if first and first.pop():
        if sys.argv[2] == "reading":  # the server is left sending, and so isn't idle
            much = "SELECT repeat('x', 1000000) FROM generate_series(1, :rows)"
            await tx.column(much, rows=0)  # prepared, the next goes out in one piece
            asyncio.get_running_loop().call_soon(os.kill, os.getpid(), signal.SIGSTOP)
            await tx.column(much, rows=50)
        else:
            os.kill(os.getpid(), signal.SIGSTOP)

async def main():
    async with Runtime(workspace=".", state_dir="state", execute=False) as runtime:
        await runtime._store.write(work, [True])

asyncio.run(main())
"""


@pytest.mark.slow
async def test_a_worker_frozen_in_a_transaction_loses_its_locks_and_writes_once(node, model, postgres, tmp_path):
    team, sessions, frozen = await node(), [], []
    model.always("lead", say("Done."))
    try:
        for how in ("idle", "reading"):
            sessions.append((await team.runtime.chat("lead", "Go.")).session_id)
            command = sys.executable, "-c", FREEZE_IN_A_TRANSACTION, sessions[-1], how
            frozen.append(await asyncio.create_subprocess_exec(*command, cwd=tmp_path))

        async def get_past(id):
            await until(lambda: postgres.sql(f"SELECT 1 WHERE NOT EXISTS ({lock} '{id}' FOR UPDATE SKIP LOCKED)"))
            request = await asyncio.wait_for(team.runtime.chat("lead", "Again.", session_id=id), PATIENCE_SECONDS)
            assert (request.content, await team.rig.log(id, "session.stopped")) == ("Done.", [])

        lock = "SELECT 1 FROM sessions WHERE id ="
        await asyncio.gather(*map(get_past, sessions))
        for process, id in zip(frozen, sessions, strict=True):
            process.send_signal(signal.SIGCONT)
            assert await asyncio.wait_for(process.wait(), PATIENCE_SECONDS) == 0
            assert [event.reason for event in await team.rig.log(id) if hasattr(event, "reason")].count("Late.") == 1
    finally:
        for process in frozen:
            if process.returncode is None:
                process.kill()
                await process.wait()
