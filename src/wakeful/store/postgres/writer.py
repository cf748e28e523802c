"""A connection that commits writes in batches, in the order in which they came."""

import asyncio
import os
import random
import time
from collections import deque
from collections.abc import Callable
from itertools import islice

import asyncpg

from wakeful.errors import Unavailable
from wakeful.store.database import Job
from wakeful.store.postgres import news
from wakeful.store.postgres.batch import Batch, CatchUp, Key, Restart
from wakeful.store.postgres.link import LOST, STALL_SECONDS, Address

BATCH_JOBS = 256
BATCH_SECONDS = 0.05
PATIENCE_SECONDS = 15.0
"""How long a write waits for a server that is restarting."""
RACES = 10
"""How often a write may lose a race for a unique key, or be a deadlock's victim."""

_RACE = (asyncpg.UniqueViolationError, asyncpg.DeadlockDetectedError, asyncpg.SerializationError)
_BEGIN = "BEGIN; INSERT INTO writers VALUES ('{0}', {1}, now()) ON CONFLICT (id) DO UPDATE SET batch = {1}, at = now()"
_LAST_BATCH = "INSERT INTO writers VALUES ($1, 0, now()) ON CONFLICT (id) DO UPDATE SET at = now() RETURNING batch"
# A process that froze in mid-statement isn't idle, so the server's own timeout doesn't end its transaction.
_END_FROZEN = f"""
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND usename = current_user AND application_name = 'wakeful'
    AND backend_xid IS NOT NULL AND wait_event_type = 'Client' AND query_start < now() - interval '{STALL_SECONDS}s'
"""


class Writer:
    def __init__(self, address: Address, node: str, catch_up: CatchUp, told: Callable[[list[news.Item]], None]) -> None:
        """`told` gets the news of each batch that has committed, before its jobs finish."""
        self._address = address
        self._catch_up = catch_up
        self._node, self._told = node, told
        self._id = os.urandom(12).hex()
        self._number = 0
        self._raw: asyncpg.Connection[asyncpg.Record] | None = None
        self._queue: deque[Job] = deque()
        self._task: asyncio.Task[None] | None = None
        self.closing = False

    def submit(self, job: Job) -> None:
        self._queue.append(job)
        if self._task is None:
            self._task = asyncio.create_task(self._serve())

    async def close(self) -> None:
        self.closing = True
        if self._task:
            await asyncio.wait([self._task])
        self._disconnect()

    async def _serve(self) -> None:
        alone = 0
        try:
            while self._queue:
                jobs = list(islice(self._queue, 1 if alone else BATCH_JOBS))
                alone = max(alone - 1, 0)
                try:
                    self._told((await self._commit(jobs)).news)
                except Exception as error:
                    self._disconnect()
                    if isinstance(error, Unavailable):
                        jobs = list(self._queue)  # they have waited too
                    elif len(jobs) > 1:  # a statement was refused, and whose it was shows when each goes alone
                        alone = len(jobs)
                        continue
                    for job in jobs:
                        job.error = error
                for job in jobs:
                    self._queue.popleft()
                    job.finish()
        finally:
            self._task = None

    async def _commit(self, jobs: list[Job]) -> Batch:
        """Removes from `jobs` those that it didn't get to."""
        wanted: set[Key] = {(False, job.near[1]) for job in jobs if job.near}
        refused: set[int] = set()
        races, deadline, stalled = 0, None, False
        while True:
            in_doubt = False
            try:
                raw = await self._connection()
                if stalled:
                    await raw.execute(_END_FROZEN)
                try:
                    batch = await self._run(raw, jobs, wanted, refused)
                except (Restart, *_RACE, asyncpg.LockNotAvailableError) as setback:
                    await raw.execute("ROLLBACK")
                    stalled = isinstance(setback, asyncpg.LockNotAvailableError)
                    if isinstance(setback, _RACE):
                        if (races := races + 1) > RACES:
                            raise
                        await asyncio.sleep(random.uniform(0, 0.002 * races))
                    continue
                in_doubt = True
                await raw.execute("COMMIT")
                return batch
            except LOST as error:
                self._disconnect()
                if in_doubt and await self._has_committed():
                    return batch
                deadline = deadline or time.monotonic() + PATIENCE_SECONDS
                if self.closing or time.monotonic() > deadline:
                    raise self._address.unavailable(error, " Nothing was stored.") from None
                await asyncio.sleep(0.1)

    async def _run(
        self, raw: "asyncpg.Connection[asyncpg.Record]", jobs: list[Job], wanted: set[Key], refused: set[int]
    ) -> Batch:
        self._number += 1
        await raw.execute(_BEGIN.format(self._id, self._number))
        batch = Batch(raw, wanted, self._catch_up)
        await batch.lock_wanted()
        deadline = time.monotonic() + BATCH_SECONDS
        for index, job in enumerate(jobs):
            if index and (batch.is_full or time.monotonic() > deadline):
                del jobs[index:]
                break
            if index in refused:
                continue
            batch.next_job()
            job.error = None
            try:
                job.result = await job.work(batch)
            except (asyncpg.PostgresError, *LOST):
                raise
            except Exception as error:
                job.error = error
                if not batch.undo_job():
                    refused.add(index)
                    raise Restart from None
        await batch.finish()
        await news.send(raw, self._node, batch.news)
        return batch

    async def _has_committed(self) -> bool:
        """The connection was lost during a commit. Repeating it could double a message, so the answer is waited for."""
        while True:
            try:
                raw = await self._connection()
                # A write, since that waits for the old transaction if the server is still at it.
                return bool(await raw.fetchval(_LAST_BATCH, self._id) == self._number)
            except (*LOST, asyncpg.LockNotAvailableError) as error:
                self._disconnect()
                if self.closing:
                    raise self._address.unavailable(error, " The last write may or may not be stored.") from None
                await asyncio.sleep(0.1)

    async def _connection(self) -> "asyncpg.Connection[asyncpg.Record]":
        if self._raw is None or self._raw.is_closed():
            self._raw = await self._address.connect()
            await self._raw.execute(f"SET lock_timeout = '{STALL_SECONDS + 1}s'")
        return self._raw

    def _disconnect(self) -> None:
        if self._raw:
            self._raw.terminate()
            self._raw = None
