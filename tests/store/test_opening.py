"""Migrations, and the lock on the state folder."""

import shutil

import pytest

from tests.postgres import FORMAT, rows, tables
from wakeful import Runtime
from wakeful.errors import ConfigError, StateLocked, Unavailable
from wakeful.store import migrate
from wakeful.testing import say


def sql(rig, statement):
    return [row[0] for row in rows(rig.state_dir, statement)]


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    folder = shutil.copytree(migrate.MIGRATIONS, tmp_path / "migrations")
    monkeypatch.setattr(migrate, "MIGRATIONS", folder)
    return (folder / f"{FORMAT + 1:04}_next.sql").write_text


async def test_a_fresh_database_gets_every_migration_and_a_reopened_one_keeps_its_data(rig, model):
    runtime = await rig.start("solo")
    model.script("solo", say("Kept."))
    request = await runtime.chat("solo", "Go.")
    runtime = await rig.restart()
    assert await runtime.request(request.request_id) == request
    assert sql(rig, "SELECT version FROM migrations ORDER BY version") == list(range(1, FORMAT + 1))
    assert rig.state_dir.stat().st_mode & 0o777 == 0o700


async def test_an_older_database_gets_only_the_new_migration(rig, add_migration):
    await rig.start()
    add_migration("CREATE TABLE extra (id TEXT);\nINSERT INTO extra VALUES ('a;b');\n")
    await rig.restart()
    await rig.restart()
    assert sql(rig, "SELECT id FROM extra") == ["a;b"]


async def test_a_migration_that_fails_changes_nothing(rig, add_migration, database_url):
    await rig.start()
    add_migration("CREATE TABLE extra (id TEXT);\nINSERT INTO missing VALUES (1);\n")
    with pytest.raises(ConfigError if database_url else Unavailable, match="missing"):
        await rig.restart()
    assert "extra" not in tables(rig.state_dir)
    assert sql(rig, "SELECT max(version) FROM migrations") == [FORMAT]


async def test_a_newer_format_is_refused_and_the_folder_is_let_go(rig):
    await rig.start()
    await rig.stop()
    sql(rig, "INSERT INTO migrations VALUES (999)")
    with pytest.raises(ConfigError, match=rf"has format 999.* up to {FORMAT}\. Upgrade Wakeful"):
        await rig.restart()
    sql(rig, "DELETE FROM migrations WHERE version = 999")
    await rig.restart()


@pytest.mark.sqlite_only
async def test_a_file_that_is_no_database_is_named_and_left_alone(rig):
    rig.state_dir.mkdir()
    (rig.state_dir / "wakeful.db").write_text("Some notes.\n" * 100)
    with pytest.raises(ConfigError, match=r"wakeful\.db: file is not a database"):
        await rig.start()
    assert (rig.state_dir / "wakeful.db").read_text() == "Some notes.\n" * 100


async def test_a_file_in_place_of_the_state_folder_is_named(rig):
    rig.state_dir.touch()
    with pytest.raises(ConfigError, match=r"Can't use .*/state\S* as the state folder"):
        await rig.start()


@pytest.mark.sqlite_only
async def test_a_second_runtime_is_refused_and_disturbs_nothing(rig, model):
    runtime = await rig.start("solo")
    request = await runtime.chat("solo", "Go.", wait="none")
    call = await model.next("solo")
    for _ in range(2):  # the first refusal must not have freed the lock
        with pytest.raises(StateLocked, match="WAKEFUL_STATE_DIR") as refusal:
            await Runtime(state_dir=rig.state_dir).__aenter__()
    assert str(rig.state_dir) in str(refusal.value)
    call.say("Done.")
    assert ((await rig.final(request)).content, len(model.calls)) == ("Done.", 1)


@pytest.mark.sqlite_only
async def test_a_runtime_that_has_stopped_leaves_its_database_as_one_file(rig, model):
    runtime = await rig.start("solo")
    model.script("solo", say("Done."))
    await runtime.chat("solo", "Go.")
    assert sql(rig, "PRAGMA journal_mode") == ["wal"]
    await rig.stop()
    assert [file.name for file in rig.state_dir.glob("wakeful.db*")] == ["wakeful.db"]


@pytest.mark.sqlite_only
async def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 7, 17))
    with pytest.raises(ConfigError, match=r"needs SQLite 3\.26"):
        async with Runtime(agents=[], workspace=tmp_path, state_dir=tmp_path / "state"):
            pass
