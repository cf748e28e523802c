"""A real PostgreSQL server on a scratch folder, which the tests start and stop."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest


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
        import asyncpg

        connection = await asyncpg.connect(self.url(database))
        try:
            return [tuple(row) for row in await connection.fetch(statement)]
        finally:
            await connection.close()

    async def emptied(self):
        """The URL of its database, with nothing of an earlier test in it."""
        await self.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'wakeful'",
        )
        await self.sql("DROP SCHEMA IF EXISTS wakeful CASCADE")
        return self.url()

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments]
        environment = {"PATH": os.environ["PATH"]}
        subprocess.run(command, cwd=self._folder, user=self._user, env=environment, check=True, capture_output=True)
