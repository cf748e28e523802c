"""A locked database and a full disk. Run as a module, this file is the child process whose disk fills."""

import asyncio
import logging
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.rig import Rig
from wakeful import Agent
from wakeful.errors import Unavailable
from wakeful.store import sqlite
from wakeful.testing import ScriptedModel, say, use

pytestmark = pytest.mark.sqlite_only  # PostgreSQL's are in tests/cluster


@contextmanager
def locked(rig):
    with closing(sqlite3.connect(rig.state_dir / "wakeful.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def full(_):
    """The system refuses this process every write to a file."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


class Warnings(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.queue = asyncio.Queue()

    def emit(self, record):
        self.queue.put_nowait(record.getMessage())


async def ride_out(rig, outage):
    """One run gets its model's answer during the outage, and another its tool's result. Returns the send's error."""
    model, warnings, charges = rig.model, Warnings(), []
    charging, may_finish = asyncio.Event(), asyncio.Event()

    async def charge() -> str:
        charges.append("card")
        charging.set()
        await may_finish.wait()
        return "Charged."

    runtime = await rig.start("thinker", Agent(name="cashier", tools=[charge]))
    model.script("cashier", use("charge"), lambda call: say(call.news))
    thought = await runtime.chat("thinker", "Think.", wait="none")
    sale = await runtime.chat("cashier", "Sell.", wait="none")
    call = await model.next("thinker")
    await charging.wait()

    logging.getLogger("wakeful").addHandler(warnings)
    try:
        with outage(rig):
            call.say("Thought.")
            may_finish.set()
            with pytest.raises(Unavailable, match=r"wakeful\.db.*Nothing was stored") as refusal:
                await runtime.chat("thinker", "Think again.", idempotency_key="again")
            for _ in range(2):
                assert "will keep trying" in await asyncio.wait_for(warnings.queue.get(), 10)
            assert (await runtime.request(thought.request_id)).state == "read"
    finally:
        logging.getLogger("wakeful").removeHandler(warnings)

    assert [(await rig.final(request)).content for request in (thought, sale)] == ["Thought.", "Charged."]
    assert (len(model.calls), charges) == (3, ["card"])
    runtime = await rig.restart()
    assert [session.spend.tokens for session in (await runtime.sessions()).items] == [10, 20]
    model.script("thinker", say("Thought again."))
    assert (await runtime.chat("thinker", "Think again.", idempotency_key="again")).content == "Thought again."
    return str(refusal.value)


async def test_a_locked_database_fails_the_send_and_runs_carry_on_afterwards(rig, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT_SECONDS", 0.05)
    assert "database is locked" in await ride_out(rig, locked)


async def test_a_short_lock_only_delays_the_send_and_not_the_event_loop(rig, model):
    runtime = await rig.start("solo")
    model.script("solo", say("Done."))
    with locked(rig):
        sending = asyncio.create_task(runtime.chat("solo", "Go."))
        done, _ = await asyncio.wait([sending], timeout=0.05)
        assert (done, (await runtime.sessions()).items) == (set(), [])
    assert (await sending).content == "Done."


def test_a_full_disk_fails_the_send_and_runs_carry_on_afterwards(tmp_path):
    command = [sys.executable, "-m", "tests.store.test_outages", tmp_path]
    child = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=60)
    assert child.returncode == 0, child.stderr
    assert "disk" in child.stdout


async def fill_the_disk(folder):
    async with ScriptedModel() as model:
        rig = Rig(model, folder)
        try:
            print(await ride_out(rig, full))
        finally:
            await rig.stop()


if __name__ == "__main__":
    asyncio.run(fill_the_disk(Path(sys.argv[1])))
