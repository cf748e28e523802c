"""A real PostgreSQL server on a scratch folder, which the tests start and stop."""

import asyncio
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from wakeful.store.migrate import MIGRATIONS

FORMAT = len(list(MIGRATIONS.glob("*.sql")))
# Deleting rows is many times faster than making the tables again, or truncating them.
EMPTY = """DO $$ DECLARE name text; is_current boolean := false; BEGIN
PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'wakeful';
IF to_regclass('wakeful.migrations') IS NOT NULL THEN
    SELECT max(version) = %d INTO is_current FROM wakeful.migrations;
END IF;
IF is_current THEN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'wakeful' AND tablename <> 'migrations' LOOP
        EXECUTE 'DELETE FROM wakeful.' || name;
    END LOOP;
ELSE
    DROP SCHEMA IF EXISTS wakeful CASCADE;
END IF;
END $$"""


async def _fetch(url, statement, *values):
    import asyncpg

    connection = await asyncpg.connect(url, ssl=False, server_settings={"search_path": "wakeful"})
    try:
        return [tuple(row) for row in await connection.fetch(statement, *values)]
    finally:
        await connection.close()


def query(url, statement, *values):
    """Blocks, so it serves inside an event loop and outside."""
    with ThreadPoolExecutor() as thread:
        return thread.submit(asyncio.run, _fetch(url, statement, *values)).result()


def rows(state_dir, statement, *values):
    """Run SQL on the test's database, whichever kind that is. Parameters are `$1`, `$2` and so on."""
    if url := os.environ.get("WAKEFUL_DATABASE_URL"):
        return query(url, statement, *values)
    with closing(sqlite3.connect(state_dir / "wakeful.db", isolation_level=None)) as connection:
        return connection.execute(re.sub(r"\$(\d)", r"?\1", statement), values).fetchall()


def tables(state_dir):
    """Those that the migrations have made."""
    if os.environ.get("WAKEFUL_DATABASE_URL"):
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = 'wakeful' AND tablename !~ '^(pgqueuer|writers)'"
    else:
        sql = "SELECT name FROM sqlite_master WHERE type = 'table'"
    return {name for (name,) in rows(state_dir, sql)} - {"migrations"}


def _programs():
    on_path = shutil.which("pg_ctl")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), key=lambda path: float(path.parts[-3]))
    if found := on_path or (debian and debian[-1]):
        return Path(found).resolve().parent
    reason = "PostgreSQL's server isn't installed: `pg_ctl` is neither on PATH nor under /usr/lib/postgresql"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


class Postgres:
    def __init__(self, *, synced=False):
        """Unless `synced`, it is faster, and would survive its own crash but not the machine's."""
        self._programs = _programs()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._synced = synced

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="wakeful-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n"
        with (self._folder / "data/postgresql.conf").open("a") as file:
            file.write(f"{settings}fsync = {'on' if self._synced else 'off'}\n")
        self.start()
        return self

    def __exit__(self, *_):
        if (self._folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "-D", "data", "-l", "log", "-w", "start")

    def stop(self, mode="immediate"):
        """`immediate` is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "-D", "data", "-m", mode, "-w", "stop")

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    async def sql(self, statement, database="postgres"):
        return await _fetch(self.url(database), statement)

    def emptied(self, *, keep_tables=True):
        """The URL of its database, with nothing of an earlier test in it."""
        query(self.url(), EMPTY % (FORMAT if keep_tables else -1))
        return self.url()

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        environment = {"PATH": os.environ["PATH"]}
        subprocess.run(command, cwd=self._folder, user=self._user, env=environment, check=True, capture_output=True)
