"""PgQueuer's queries, with the changes that its defaults need for work that must never be dropped."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from datetime import timedelta
from importlib.metadata import version
from typing import Any, Self

from pgqueuer import AsyncpgDriver, Job, Queries
from pgqueuer.adapters.persistence import qb
from pgqueuer.domain.settings import DBSettings, Durability

from wakeful.errors import Unavailable
from wakeful.store.postgres.database import Postgres
from wakeful.store.postgres.link import Raw
from wakeful.store.postgres.writer import PATIENCE_SECONDS

ENTRYPOINT = "run"
CHANNEL = "wakeful_jobs"
# Each is named, as PgQueuer would otherwise take it from a variable such as CHANNEL or TRIGGER.
_SETTINGS = DBSettings.model_construct(
    prefix="",
    db_schema=None,
    channel=CHANNEL,
    function="fn_pgqueuer_changed",
    statistics_table="pgqueuer_statistics",
    queue_status_type="pgqueuer_status",
    queue_table="pgqueuer",
    queue_table_log="pgqueuer_log",
    trigger="tg_pgqueuer_changed",
    schedules_table="pgqueuer_schedules",
    durability=Durability.balanced,
    widen_id=True,
)
_BUILDERS = qb.QueryBuilderEnvironment(_SETTINGS), qb.QueryQueueBuilder(_SETTINGS), qb.QuerySchedulerBuilder(_SETTINGS)
_FREE = "(status = 'queued' OR status = 'picked' AND heartbeat < now() - $1::interval)"
_ADOPT = f"""
UPDATE pgqueuer SET status = 'picked', queue_manager_id = $2, heartbeat = now(), updated = now()
WHERE dedupe_key = ANY($3) AND {_FREE} RETURNING *
"""
_WAITING = f"""
SELECT id FROM sessions
WHERE root_id = ANY($2) AND id IN (SELECT split_part(dedupe_key, '/', 1) FROM pgqueuer WHERE {_FREE})
"""
_GIVE_BACK = "UPDATE pgqueuer SET status = 'queued', queue_manager_id = NULL WHERE id = $1 AND queue_manager_id = $2"
# A row that is locked is being deleted or taken over, and to wait for it could deadlock.
_BEAT = """
UPDATE pgqueuer SET heartbeat = now()
WHERE id = ANY(ARRAY(SELECT id FROM pgqueuer WHERE id = ANY($1::bigint[]) FOR NO KEY UPDATE SKIP LOCKED))
"""
_INSTALLED = "SELECT to_regclass('pgqueuer')::oid, obj_description(to_regclass('pgqueuer'), 'pg_class')"
_STILL_THERE = "SELECT dedupe_key FROM pgqueuer WHERE dedupe_key = ANY($1) AND status IN ('queued', 'picked')"
_CHANGED = (
    f'{{"type": "table_changed_event", "channel": "{CHANNEL}", "operation": "insert", "table": "pgqueuer",'
    ' "sent_at": "2000-01-01T00:00:00Z"}'
)


def _on(raw: Any) -> Queries:
    return Queries(AsyncpgDriver(raw), *_BUILDERS)


async def install(database: Postgres) -> None:
    async with database.alone() as raw:
        [(table, made_by)] = await raw.fetch(_INSTALLED)
        if made_by != (ours := version("pgqueuer")):  # an upgrade locks the queue, even if it has nothing to do
            await (_on(raw).upgrade() if table else _on(raw).install())
            await raw.execute(f"COMMENT ON TABLE pgqueuer IS '{ours}'")


async def server_started_at(database: Postgres) -> float:
    """On the monotonic clock."""
    uptime = await database.use(lambda raw: raw.fetchval("SELECT now() - pg_postmaster_start_time()"), PATIENCE_SECONDS)
    return time.monotonic() - float(uptime.total_seconds())


async def enqueue(raw: Raw, keys: list[str]) -> None:
    """A key that has a job gets no second one."""
    count, payloads = len(keys), [key.encode() for key in keys]
    await _on(raw).enqueue([ENTRYPOINT] * count, [*payloads], [0] * count, dedupe_key=[*keys], on_conflict="skip")


class Driver:
    """Our pool and our listener, which outlast a restart of the server."""

    def __init__(self, database: Postgres) -> None:
        self._database = database
        self._listener: Callable[[str], None] | None = None
        self.poked = False
        """Since the last look for work."""

    async def fetch(self, query: str, *args: object) -> list[dict[str, object]]:
        return [dict(row) for row in await self._database.use(lambda raw: raw.fetch(query, *args))]

    async def execute(self, query: str, *args: object) -> str:
        return await self._database.use(lambda raw: raw.execute(query, *args))

    async def add_listener(self, channel: str, callback: Callable[[str], None]) -> None:
        self._listener = callback

    def hear(self, payload: str) -> None:
        """PgQueuer announces each heartbeat and deletion too, and would have every worker look for work."""
        if '"insert"' in payload:
            self.poke()

    def poke(self) -> None:
        if self._listener and not self.poked:
            self.poked = True
            self._listener(_CHANGED)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass


class Jobs(Queries):
    def __init__(self, driver: Driver, room: Callable[[], Awaitable[int]], requeued: Callable[[], None]) -> None:
        untyped: Any = driver
        super().__init__(untyped, *_BUILDERS)
        self._driver, self._room, self._requeued = driver, room, requeued
        self.picked: Collection[int] = ()
        self.over: set[int] = set()
        """The jobs whose runs have ended. Only these are deleted."""
        self.only: set[str] | None = None
        """The keys to keep to, in a process that takes up nobody else's work."""
        self.look_for_own: Callable[[timedelta], Awaitable[list[str]]]
        """More of those."""
        self.outage_at = float("-inf")

    async def dequeue(
        self,
        batch_size: int,
        entrypoints: Any,
        queue_manager_id: Any,
        global_concurrency_limit: int | None,
        heartbeat_timeout: timedelta,
    ) -> list[Job]:
        batch_size = min(batch_size, await self._room())
        self._driver.poked = False
        if time.monotonic() - self.outage_at < heartbeat_timeout.total_seconds():
            heartbeat_timeout = timedelta(days=365)  # nobody could send one, so their age says nothing yet
        try:
            if self.only is not None:
                self.only.update(await self.look_for_own(heartbeat_timeout))
                jobs = await self._adopt(self.only, queue_manager_id, heartbeat_timeout)
            elif batch_size:
                jobs = await super().dequeue(batch_size, entrypoints, queue_manager_id, None, heartbeat_timeout)
            else:
                jobs = []
        except Unavailable:
            self.outage_at = time.monotonic()
            return []
        return jobs

    async def waiting_in(self, root_ids: list[str], heartbeat_timeout: timedelta) -> list[str]:
        """The sessions of these trees whose job nobody is doing."""
        return [str(row["id"]) for row in await self.driver.fetch(_WAITING, heartbeat_timeout, root_ids)]

    async def _adopt(self, keys: set[str], manager: uuid.UUID, heartbeat_timeout: timedelta) -> list[Job]:
        if not (wanted := list(keys)):
            return []
        rows = await self.driver.fetch(_ADOPT, heartbeat_timeout, manager, wanted)
        if left := set(wanted) - {row["dedupe_key"] for row in rows}:
            left = {str(row["dedupe_key"]) for row in await self.driver.fetch(_STILL_THERE, list(left))}
        keys -= set(wanted) - left
        return [Job.model_validate(row) for row in rows]

    async def log_jobs(self, job_status: list[Any]) -> None:
        """PgQueuer would delete a job however its handler ended, also one that another worker has taken over since.

        Any other job is left to be redelivered once its heartbeat is stale, and so is one that can't be deleted now.
        """
        if over := [status for status in job_status if status[0].id in self.over]:
            self.over -= {job.id for job, _, _ in over}
            with suppress(Unavailable):
                await super().log_jobs(over)

    async def update_heartbeat(self, job_ids: list[Any]) -> None:
        """One that fails is soon tried again, since a job is taken over once it has missed a single one."""
        while job_ids:
            try:
                await self.driver.execute(_BEAT, job_ids)
                return
            except Unavailable:
                await asyncio.sleep(0.1)
            job_ids = [id for id in job_ids if id in self.picked]

    async def retry_job(self, job: Job, delay: timedelta, traceback_record: Any) -> None:
        """Unless another worker has taken it over."""
        with suppress(Unavailable):
            await self.driver.execute(_GIVE_BACK, job.id, job.queue_manager_id)
            self._requeued()

    # No job is ever deferred, and the bus watches its own connection, so these need no round trip.

    async def eligible_queued_work(self, entrypoints: Any) -> int:
        return 0

    async def queued_work(self, entrypoints: Any) -> int:
        return 0

    async def next_deferred_eta(self, entrypoints: Any) -> None:
        return None

    async def notify_health_check(self, health_check_event_id: Any) -> None:
        pass
