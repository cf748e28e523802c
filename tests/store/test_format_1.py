"""The first released format opens through every migration since."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.proofs.history import History
from tests.proofs.invariants import faults
from wakeful import Agent, tool
from wakeful.testing import say

DUMP = Path(__file__).with_name("format_1.sql")


@pytest.mark.sqlite_only
async def test_nothing_is_lost_and_its_work_finishes(rig, model, clock):
    deployed = []

    @tool
    async def deploy() -> str:
        """Deploy."""
        deployed.append(True)
        return "Deployed."

    rig.state_dir.mkdir()
    with closing(sqlite3.connect(rig.state_dir / "wakeful.db")) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {DUMP.read_text()}")
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = {table: [row[1] for row in database.execute(f"PRAGMA table_info({table})")] for table in tables}
        [(written_at,)] = database.execute("SELECT created_at FROM approvals")

    def rows():
        with closing(sqlite3.connect(rig.state_dir / "wakeful.db")) as database:
            return {
                table: set(database.execute(f"SELECT {', '.join(names)} FROM {table}"))
                for table, names in columns.items()
                if table != "migrations"
            }

    before = rows()
    clock.advance(written_at + 60 - time.time())
    agents = "lead", "manager", Agent(name="deployer", tools=[deploy]), "solo"
    runtime = await rig.start(*agents, resume=False, permissions={"ask": ["deploy"]})
    assert rows() == before
    assert (await runtime.chat("solo", "An old question.", idempotency_key="first")).content == "An old answer."

    runtime = await rig.restart()
    request = await runtime.chat("lead", "Release.", idempotency_key="second")
    assert (request.state, model.calls) == ("held", [])
    for agent in ("lead", "manager", "deployer"):
        model.script(agent, lambda call: say(f"{call.agent} heard: {call.news.rpartition(']: ')[2]}"))
    [approval] = (await runtime.approvals()).items
    await runtime.decide(approval.id, "allow")
    answer = (await rig.final(request)).content
    assert all(part in answer for part in ("lead heard", "manager heard", "deployer heard", "Deployed."))
    assert (deployed, len(model.calls)) == ([True], 3)
    assert not list(faults(await History.of(runtime)))
