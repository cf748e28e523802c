import asyncio
import sqlite3
from contextlib import closing

import pytest

from tests.upkeep.database import lengthen, sql
from wakeful.errors import ConfigError, InvalidInput, NotFound, StateLocked, Unauthorized
from wakeful.runtime.upkeep import restore
from wakeful.testing import say, use

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
async def first(rig, model):
    runtime = await rig.start("solo")
    model.script("solo", say("First."))
    return await runtime.chat("solo", "Go.")


@pytest.fixture
async def file(rig, first, tmp_path):
    await rig.runtime.upkeep.backup(path := tmp_path / "a backup?#%41.db")
    return path


async def test_a_backup_among_busy_writers_is_of_one_instant(rig, model, first, tmp_path):
    lengthen(rig.state_dir, first.session_id, 20_000)
    model.always("solo", lambda call: say("Done.") if call.steps == 2 else use("sleep", seconds=0))
    backup = asyncio.create_task(rig.runtime.upkeep.backup(path := tmp_path / "backup.db"))

    async def keep_busy():
        while not backup.done():
            await rig.runtime.chat("solo", "Go.")

    await asyncio.gather(backup, *(keep_busy() for _ in range(8)))
    steps = "SELECT sum(body LIKE '%chat.iteration%') * 10 FROM log"
    assert sql(path, steps) == sql(path, "SELECT sum(tokens) FROM sessions")
    assert path.stat().st_mode & 0o777 == 0o600
    assert [each.name for each in tmp_path.glob("backup*")] == ["backup.db"]


async def test_a_backup_overwrites_only_when_asked_and_never_the_state(rig, file, tmp_path):
    file.write_text("Notes.")
    for path, complaint in (
        (file, "exists"),
        (tmp_path, "must name a file"),
        (tmp_path / "missing/backup.db", "folder that exists"),
    ):
        with pytest.raises(InvalidInput, match=complaint):
            await rig.runtime.upkeep.backup(path)
    with pytest.raises(InvalidInput, match="state folder"):
        await rig.runtime.upkeep.backup(rig.state_dir / "wakeful.db", overwrite=True)
    assert file.read_text() == "Notes."
    await rig.runtime.upkeep.backup(file, overwrite=True)
    assert (sql(file, "SELECT agent FROM sessions"), file.stat().st_mode & 0o777) == (["solo"], 0o600)


@pytest.mark.parametrize("resume", [False, True])
async def test_restored_work_waits_for_a_person_unless_told_not_to(rig, model, first, tmp_path, resume):
    request = await rig.runtime.chat("solo", "Again.", wait="none")
    call = await model.next("solo")
    await rig.runtime.upkeep.backup(path := tmp_path / "backup.db")
    call.say("The first time.")
    await rig.final(request)
    await rig.stop()
    original = path.read_bytes()

    restored = await restore(path, rig.state_dir, resume=resume)
    assert restored.paused == ([] if resume else [request.session_id])
    assert sql(restored.replaced, "SELECT count(*) FROM mail WHERE text LIKE '%The first time.%'") == [1]
    assert path.read_bytes() == original
    runtime = await rig.restart()
    assert await runtime.request(first.request_id) == first
    if not resume:
        assert (await runtime.session(request.session_id)).status == "paused"
        await runtime.resume(request.session_id)
    (await model.next("solo")).say("The second time.")
    assert (await rig.final(request)).content == "The second time."


async def test_a_restore_is_refused_while_the_database_is_in_use(rig, file):
    with pytest.raises(StateLocked):
        await restore(file, rig.state_dir)
    await rig.stop()
    with closing(sqlite3.connect(rig.state_dir / "wakeful.db")) as reader:
        reader.execute("SELECT count(*) FROM log").fetchall()
        with pytest.raises(StateLocked, match="Another program"):
            await restore(file, rig.state_dir)


@pytest.mark.parametrize(
    ("spoil", "error", "complaint"),
    [
        (lambda file: file.unlink(), NotFound, "no file"),
        (lambda file: file.write_bytes(b""), InvalidInput, "not a database of Wakeful's"),
        (lambda file: file.write_text("Notes.\n" * 99), InvalidInput, "not a database"),
        (lambda file: file.write_bytes(file.read_bytes()[:-5000]), InvalidInput, "malformed|damaged"),
        (lambda file: file.write_bytes(file.read_bytes().replace(b"ses_", b"sez_", 1)), InvalidInput, "damaged"),
        (lambda file: sql(file, "DROP TABLE mail"), InvalidInput, "not a database of Wakeful's"),
        (lambda file: sql(file, "INSERT INTO migrations VALUES (999)"), ConfigError, "format 999"),
    ],
)
async def test_a_bad_file_changes_nothing(rig, file, spoil, error, complaint):
    await rig.stop()
    before = {each: each.read_bytes() for each in rig.state_dir.iterdir()}
    spoil(file)
    with pytest.raises(error, match=complaint):
        await restore(file, rig.state_dir)
    assert {each: each.read_bytes() for each in rig.state_dir.iterdir()} == before


@pytest.mark.parametrize("left", [None, b"Ruined." * 999])
async def test_a_lost_or_ruined_database_is_replaced_and_its_stale_log_is_not_applied(rig, model, first, file, left):
    model.script("solo", say("Later."))
    await rig.runtime.chat("solo", "Again.")
    database, log = rig.state_dir / "wakeful.db", rig.state_dir / "wakeful.db-wal"
    stale = log.read_bytes()
    await rig.stop()
    log.write_bytes(stale)
    database.write_bytes(left) if left else database.unlink()
    assert bool((await restore(file, rig.state_dir)).replaced) == bool(left)
    runtime = await rig.restart()
    assert [session.id for session in (await runtime.sessions()).items] == [first.session_id]


async def test_a_restore_lets_nobody_back_in(rig, first, tmp_path):
    revoked, rotated = [await rig.runtime.tokens.create(name, scopes=["read"]) for name in ("revoked", "rotated")]
    await rig.runtime.upkeep.backup(path := tmp_path / "backup.db")
    await rig.runtime.tokens.revoke("revoked")
    renewed = await rig.runtime.tokens.rotate("rotated")
    await rig.stop()
    await restore(path, rig.state_dir)
    tokens = (await rig.restart()).tokens
    assert (await tokens.authenticate(renewed.secret)).name == "rotated"
    for old in (revoked, rotated):
        with pytest.raises(Unauthorized):
            await tokens.authenticate(old.secret)
