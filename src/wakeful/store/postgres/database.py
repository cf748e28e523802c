"""The database as a process has it: a few writers, and a pool for reads."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

import asyncpg

from wakeful.errors import ConfigError, Unavailable
from wakeful.store.database import Connection, Job, Near
from wakeful.store.migrate import migrate
from wakeful.store.postgres import news, writer
from wakeful.store.postgres.feed import SharedFeed
from wakeful.store.postgres.link import LOST, OPTIONS, SCHEMA, STALL_SECONDS, Address, Direct, Raw
from wakeful.store.postgres.writer import Writer

T = TypeVar("T")

WRITERS = 3
"""A tree's writes all go to one, which keeps them in order, and from waiting for each other's locks."""
READERS = 4
_MIGRATION_LOCK = int.from_bytes(b"wakeful")
_WRITERS_TABLE = """
CREATE TABLE IF NOT EXISTS writers (id TEXT PRIMARY KEY, batch BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL);
DELETE FROM writers WHERE at < now() - interval '30 days'
"""


class Postgres:
    def __init__(self, url: str) -> None:
        self.address = Address(url)
        self.node = os.urandom(6).hex()
        self.feed = SharedFeed()
        self.on_totals: Callable[[news.Totals], None] = lambda _: None
        self._writers = [Writer(self.address, self.node, self.feed.catch_up, self._told) for _ in range(WRITERS)]
        self._pool = asyncpg.create_pool(self.address.url, min_size=0, max_size=READERS, reset=_as_it_is, **OPTIONS)
        self._reads: set[asyncio.Task[object]] = set()
        self._closed = False

    @asynccontextmanager
    async def alone(self) -> AsyncIterator[Raw]:
        """A connection that holds the lock on the schema."""
        try:
            raw = await self.address.connect(command_timeout=None)
        except (*LOST, asyncpg.PostgresError, ValueError) as error:
            why = "its URL is malformed" if isinstance(error, ValueError) else str(error) or type(error).__name__
            raise ConfigError(f"Can't open the database {self.address.name}: {why}.") from None
        try:
            await raw.execute(f"SET idle_session_timeout = '{4 * STALL_SECONDS}s'")  # a frozen process loses the lock
            await raw.execute("SELECT pg_advisory_lock($1)", _MIGRATION_LOCK)
            yield raw
        except (*LOST, asyncpg.PostgresError) as error:
            raise ConfigError(f"Can't set up the database {self.address.name}: {error}.") from None
        finally:
            raw.terminate()

    async def migrate(self) -> None:
        await self._pool
        async with self.alone() as raw, raw.transaction():
            if (encoding := await raw.fetchval("SHOW server_encoding")) != "UTF8":
                raise ConfigError(f"The database {self.address.name} has the encoding {encoding}. It must be UTF8.")
            if not await raw.fetchval("SELECT to_regnamespace($1)::oid", SCHEMA):
                await raw.execute(f"CREATE SCHEMA {SCHEMA}")
            await migrate(Direct(raw))
            await raw.execute(_WRITERS_TABLE)

    def write(
        self, work: Callable[[Connection], Awaitable[T]], committed: Callable[[], None], near: Near | None
    ) -> asyncio.Future[T]:
        self._check_open()
        job = Job(work, committed, asyncio.get_running_loop().create_future(), near)
        self._writers[1 + hash(near[0]) % (WRITERS - 1) if near else 0].submit(job)
        return job.future

    def _told(self, items: list[news.Item]) -> None:
        for item in items:
            if isinstance(item, news.Totals):
                self.on_totals(item)

    async def read(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        async def in_snapshot(raw: Raw) -> T:
            await raw.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            try:
                return await work(Direct(raw))
            finally:
                await raw.execute("ROLLBACK")

        return await self.use(in_snapshot, writer.PATIENCE_SECONDS)

    async def use(self, work: Callable[[Raw], Awaitable[T]], patience: float = 0) -> T:
        """Run `work` on a connection of the pool, and again while the server is away, for so many seconds."""
        self._check_open()
        # To cancel a statement takes a new connection, which costs more than letting it finish.
        task = asyncio.create_task(self._use(work, time.monotonic() + patience))
        self._reads.add(task)
        task.add_done_callback(self._forget)
        return await asyncio.shield(task)

    def _forget(self, task: asyncio.Task[object]) -> None:
        self._reads.discard(task)
        _ = task.cancelled() or task.exception()  # its caller may be gone

    async def _use(self, work: Callable[[Raw], Awaitable[T]], deadline: float) -> T:
        while True:
            try:
                async with self._pool.acquire() as raw:
                    return await work(raw)
            except LOST as error:
                if self._closed or time.monotonic() > deadline:
                    raise self.address.unavailable(error) from None
            await asyncio.sleep(0.1)

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(each.close() for each in self._writers), *self._reads, return_exceptions=True)
        with suppress(asyncpg.InterfaceError):  # it was never opened
            self._pool.terminate()

    def _check_open(self) -> None:
        if self._closed:
            raise Unavailable("The runtime has shut down.")


async def _as_it_is(_: object) -> None:
    """Reads leave nothing to reset."""
