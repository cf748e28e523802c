"""SQLite, with every commit synced. Transactions that are ready together share one sync."""

import asyncio
import re
import sqlite3
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

from wakeful.errors import ConfigError, Unavailable
from wakeful.store.database import PAGE_CHARS, Connection, Job, Near, Params, Row
from wakeful.store.migrate import migrate
from wakeful.store.tables import to_json

T = TypeVar("T")

DATABASE_FILE = "wakeful.db"
MOVED_FILE = "moved-to-postgres"
OLDEST_SQLITE = (3, 26)
LOCK_WAIT_SECONDS = 3.0
LOCK_RETRY_SECONDS = 0.02
AT_ONCE = 2
"""Commits, in one turn of the event loop, that wait for no others: a lone run's step, and a quick tool's result."""
BATCH_SECONDS = 0.01
SLOW_COMMIT_SECONDS = 0.002


@cache
def _translate(sql: str) -> tuple[str, Callable[[Params], Sequence[Any]]]:
    """PostgreSQL's dialect into SQLite's, with numbered parameters; and what puts named values in their order."""
    names = list(dict.fromkeys(re.findall(r":(\w+)", sql)))
    lists = re.findall(r"= ANY\(:(\w+)\)", sql)
    sql = re.sub(r"= ANY\((:\w+)\)", r"IN (SELECT value FROM json_each(\1))", sql)
    sql = re.sub(r"/\* sqlite: (.*?) \*/", r"\1", sql).replace(" FOR NO KEY UPDATE", "")
    sql = re.sub(r":(\w+)", lambda name: f"?{names.index(name[1]) + 1}", sql)
    if len(names) > 1 and not lists:
        return sql, itemgetter(*names)
    if len(names) == 1 and not lists:
        return sql, lambda params: (params[names[0]],)
    return sql, lambda params: [to_json(params[name]) if name in lists else params[name] for name in names]


class _Connection:
    """Its methods never suspend, so a transaction runs from start to end with nothing in between."""

    def __init__(self, path: Path) -> None:
        self.remembered: dict[str, Any] | None = {}
        self.raw = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=LOCK_WAIT_SECONDS)
        self._cursor = self.raw.cursor()
        self.run, self._run_many = self._cursor.execute, self._cursor.executemany
        try:
            self.raw.executescript(
                """
                PRAGMA page_size = 2048;  -- a commit touches many pages, and little of each
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = FULL;
                PRAGMA fullfsync = ON;  -- on macOS, a plain fsync doesn't reach the disk
                PRAGMA temp_store = MEMORY;
                PRAGMA journal_size_limit = 33554432;
                PRAGMA busy_timeout = 0;  -- from here on, locks are waited for without blocking the event loop
                """
            )
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._cursor.close()  # its last statement would keep the file open, and the write-ahead log beside it
        self.raw.close()

    async def execute(self, sql: str, params: Params) -> None:
        sql, in_order = _translate(sql)
        self.run(sql, in_order(params))

    async def execute_rows(self, sql: str, rows: Iterable[Row]) -> None:
        self._run_many(_translate(sql)[0], rows)

    async def fetch(self, sql: str, params: Params) -> list[Row]:
        sql, in_order = _translate(sql)
        return self.run(sql, in_order(params)).fetchall()

    async def fetch_page(self, sql: str, params: Params, limit: int) -> tuple[list[Row], bool]:
        rows: list[Row] = []
        chars = 0
        sql, in_order = _translate(sql)
        with closing(self.raw.execute(sql, in_order(params))) as cursor:
            for row in cursor:
                if len(rows) == limit or chars > PAGE_CHARS:
                    return rows, True
                rows.append(row)
                for value in row:
                    if type(value) is str:
                        chars += len(value)
        return rows, False

    async def lock(self, table: str, id: str) -> None:
        """A transaction has the whole database."""

    async def tally(self, budget_id: str, tokens: int, cost_usd: float) -> None:
        self.run(
            "UPDATE budgets SET tokens = tokens + ?, cost_usd = cost_usd + ? WHERE id = ?",
            (tokens, cost_usd, budget_id),
        )


def require_sqlite(oldest: tuple[int, int], who: str) -> None:
    if sqlite3.sqlite_version_info < oldest:
        raise ConfigError(
            f"{who} needs SQLite {oldest[0]}.{oldest[1]} or later, and this Python has {sqlite3.sqlite_version}. "
            "Install Wakeful with a Python that has a newer one."
        )


class Sqlite:
    """Batches are driven by callbacks, since a task for each would cost more than its SQL."""

    def __init__(self, path: Path) -> None:
        require_sqlite(OLDEST_SQLITE, "Wakeful")
        self._path = path
        try:
            self._writer = _Connection(path)
            self._reader = _Connection(path)
        except sqlite3.Error as error:
            raise ConfigError(f"Can't open the database {path}: {error}.") from None
        self._loop = asyncio.get_running_loop()
        self._queue: deque[Job] = deque()
        self._writing = self._syncing = self._crowded = False
        self._at_once = AT_ONCE
        self._sync_thread = ThreadPoolExecutor(1, "wakeful-sync")
        self._commit_seconds = 0.0
        self._closed: asyncio.Event | None = None

    async def migrate(self) -> None:
        await self.write(migrate, lambda: None, None)

    def write(
        self, work: Callable[[Connection], Awaitable[T]], committed: Callable[[], None], near: Near | None
    ) -> asyncio.Future[T]:
        self._check_open()
        job = Job(work, committed, self._loop.create_future(), near)
        self._queue.append(job)
        if not self._writing:
            self._writing = True
            if self._at_once and not self._crowded:
                if self._at_once == AT_ONCE:
                    self._loop.call_soon(self._next_turn)
                self._at_once -= 1
                self._write_batch()
            else:
                self._loop.call_soon(self._write_batch)  # others may join the batch
        return job.future

    def _next_turn(self) -> None:
        self._at_once = AT_ONCE

    async def read(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        self._check_open()
        # The writer's cache is warm, while each commit empties the reader's. No batch can begin before `work` returns.
        connection = self._reader if self._syncing or self._writer.raw.in_transaction else self._writer
        connection.run("BEGIN")
        try:
            return await work(connection)
        except sqlite3.OperationalError as error:
            raise Unavailable(f"Can't read the database {self._path}: {error}.") from error
        finally:
            connection.raw.rollback()

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = asyncio.Event()
        if self._writing:
            await self._closed.wait()
        self._sync_thread.shutdown()
        self._reader.close()
        self._writer.close()

    def _check_open(self) -> None:
        if self._closed:
            raise Unavailable("The runtime has shut down.")

    def _write_batch(self, lock_waited: float = 0) -> None:
        batch: list[Job] = []
        try:
            self._writer.run("BEGIN IMMEDIATE")
            deadline = time.perf_counter() + BATCH_SECONDS
            while self._queue and (not batch or time.perf_counter() < deadline):
                batch.append(self._queue.popleft())
                self._run(batch[-1], first=len(batch) == 1)
            # A fast disk syncs in less time than a hop to a thread takes. A slow one must not stall the event loop.
            if self._commit_seconds >= SLOW_COMMIT_SECONDS:
                self._syncing = True
                commit = self._loop.run_in_executor(self._sync_thread, self._commit)
                commit.add_done_callback(lambda _: self._end_batch(batch, commit.exception()))
                return
            self._commit()
        except sqlite3.Error as error:
            busy = isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
            if busy and not batch and lock_waited < LOCK_WAIT_SECONDS:
                self._loop.call_later(LOCK_RETRY_SECONDS, self._write_batch, lock_waited + LOCK_RETRY_SECONDS)
                return
            if not batch:
                batch, self._queue = list(self._queue), deque()
            self._end_batch(batch, error)
        else:
            self._end_batch(batch, None)

    def _run(self, job: Job, *, first: bool) -> None:
        """A job that raises is undone alone. The first needs no savepoint, as there is nothing else to keep."""
        writer = self._writer
        if not first:
            writer.run("SAVEPOINT job")
        try:
            next(job.work(writer).__await__())
            raise RuntimeError("A transaction may await only its connection.")
        except StopIteration as returned:
            job.result = returned.value
        except sqlite3.OperationalError:
            raise  # SQLite may have rolled back the whole batch
        except Exception as error:
            job.error = error
            if first:
                writer.raw.rollback()
                writer.run("BEGIN IMMEDIATE")
            else:
                writer.run("ROLLBACK TO job")
        if not first:
            writer.run("RELEASE job")

    def _commit(self) -> None:
        start = time.perf_counter()
        self._writer.run("COMMIT")
        self._commit_seconds += (time.perf_counter() - start - self._commit_seconds) / 8

    def _end_batch(self, batch: list[Job], failure: BaseException | None) -> None:
        self._syncing, self._crowded = False, len(batch) > 1
        try:
            if failure:
                self._writer.remembered = {}
                self._writer.raw.rollback()
            for job in batch:
                if failure:
                    job.error = Unavailable(f"Can't write to the database {self._path}: {failure}. Nothing was stored.")
                job.finish()
        finally:
            self._writing = bool(self._queue)
            if self._writing:
                self._loop.call_soon(self._write_batch)  # after this one's callers, who may join it
            elif self._closed:
                self._closed.set()
