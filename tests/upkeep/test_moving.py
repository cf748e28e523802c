"""From SQLite to PostgreSQL, and a backup the other way."""

import pytest

from tests.delivery.team import Team
from tests.pictures import png
from wakeful.errors import ConfigError, StateLocked
from wakeful.runtime.moving import migrate_to
from wakeful.runtime.upkeep import restore
from wakeful.testing import say

pytestmark = pytest.mark.sqlite_only
ODD = "NUL \x00, a quote ', a tab \t, \\N and 🙂"


async def everything(runtime, trace_id):
    trace = await runtime.trace(trace_id)
    transcripts = [(await runtime.messages(session.id)).items for session in trace.sessions]
    return trace.mail, transcripts, (await runtime.memory.list()).items, await runtime.memory.search("quote")


@pytest.fixture
async def in_flight(rig):
    team = await Team(rig).start()
    await rig.runtime.memory.add(ODD)
    request, _, _ = await team.held(text=ODD, images=[png()])
    return request


async def finish(rig, request):
    rig.model.always("helper", say("A part, done."))
    rig.model.always("lead", say("All done."))
    assert (await rig.final(request)).content == "All done."


async def test_everything_moves_and_work_in_flight_finishes_there_alone(rig, in_flight, postgres, monkeypatch):
    url, before = postgres.emptied(), await everything(rig.runtime, in_flight.trace_id)
    with pytest.raises(StateLocked):
        await migrate_to(url, rig.state_dir)
    await rig.stop()
    counts = await migrate_to(url, rig.state_dir)
    assert (counts["sessions"], counts["images"], counts["memories"]) == (2, 1, 1)
    with pytest.raises(ConfigError, match="was moved to PostgreSQL"):
        await rig.restart()
    with pytest.raises(ConfigError, match="data already"):
        await migrate_to(url, rig.state_dir)

    monkeypatch.setenv("WAKEFUL_DATABASE_URL", url)
    assert await everything(await rig.restart(), in_flight.trace_id) == before
    await finish(rig, in_flight)


async def test_a_move_that_fails_changes_nothing(rig, in_flight, postgres):
    await rig.stop()
    with pytest.raises(ConfigError, match="Can't open the database") as refusal:
        await migrate_to(postgres.url("missing").replace("postgres@", "postgres:hunter2@"), rig.state_dir)
    assert "hunter2" not in str(refusal.value)
    await rig.restart()
    await finish(rig, in_flight)


async def test_a_backup_of_postgres_restores_as_sqlite(rig, postgres, monkeypatch, tmp_path):
    monkeypatch.setenv("WAKEFUL_DATABASE_URL", postgres.emptied())
    request, _, _ = await (await Team(rig).start()).held(text=ODD, images=[png()])
    before = await everything(rig.runtime, request.trace_id)
    await rig.runtime.upkeep.backup(tmp_path / "backup.db")
    await rig.stop()

    monkeypatch.delenv("WAKEFUL_DATABASE_URL")
    await restore(tmp_path / "backup.db", rig.state_dir, resume=True)
    assert await everything(await rig.restart(), request.trace_id) == before
    await finish(rig, request)
