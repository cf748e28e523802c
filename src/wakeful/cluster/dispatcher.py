"""Gives each unfinished run a job in PgQueuer, which places it on a worker, and on another if that one falls silent."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from pgqueuer import Job, QueueManager, RetryRequested
from pgqueuer.types import Channel

from wakeful.cluster import jobs
from wakeful.errors import NotFound, Unavailable
from wakeful.execution.dispatcher import drain
from wakeful.execution.executor import Executor
from wakeful.schema.config import Settings
from wakeful.schema.records import Session
from wakeful.store.postgres import news
from wakeful.store.postgres.batch import Batch
from wakeful.store.postgres.bus import Bus
from wakeful.store.postgres.database import Postgres
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction

BATCH = 25
FULL_SECONDS = 1.0
"""How long a worker with no free model call leaves new runs to the others. Then it shares, so that none starves."""
HANDOVER_SECONDS = 5
REDELIVERY = timedelta(seconds=1)
"""No job is delivered again sooner: it is the least `takeover_seconds`."""
LOG_SECONDS = 600
OWN_TREES = 1000
"""How many of the trees that its callers addressed last a process with `only_own` looks after."""
log = logging.getLogger("wakeful")


def _key(session: Session) -> str | None:
    """By run, never by session: a job is still there for a moment after its run has ended or been paused."""
    run = session.run
    return f"{session.id}/{run.id}/{run.pauses}" if run and not run.paused else None


class _Manager(QueueManager):
    async def verify_structure(self) -> None:
        """`jobs.install` has seen to it."""


class QueueDispatcher:
    def __init__(self, database: Postgres, bus: Bus, settings: Callable[[], Settings], *, only_own: bool) -> None:
        """With `only_own`, this process takes only the jobs that it has submitted, and those of its callers' trees."""
        self._database, self._settings = database, settings
        self._driver = jobs.Driver(database)
        self._jobs = jobs.Jobs(self._driver, self._room, lambda: bus.send(news.Requeued()))
        self._jobs.only = set() if only_own else None
        self._jobs.look_for_own = self._waiting_in_own_trees
        self._own_roots: dict[str, None] = {}
        self._manager = _Manager(self._jobs, Channel(jobs.CHANNEL))
        self._jobs.picked = self._manager.job_context
        self._executor: Executor | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._loops: list[asyncio.Task[None]] = []
        self._freed = asyncio.Event()
        self._context = contextvars.copy_context()
        self.has_workers: Callable[[], bool] = lambda: False
        self.poke = self._driver.poke
        bus.channels[jobs.CHANNEL] = self._driver.hear
        bus.on_reconnect.append(self._after_outage)

    async def submit(self, tx: Transaction, session_id: str, run_id: str) -> None:
        async def enqueue() -> None:
            assert isinstance(tx.connection, Batch)
            session = await tx.lock(session_id)
            if key := _key(session):
                tx.connection.gather(_enqueue, key)
                if self._jobs.only is not None and self._executor and not session.awaits_tick:
                    tx.after_commit.append(partial(self._want, self._jobs.only, key))
                    if tx.by:
                        tx.after_commit.append(partial(self._look_after, session.root_id))

        tx.before_commit.append(enqueue)

    async def prepare(self) -> None:
        await jobs.install(self._database)
        self._jobs.outage_at = await jobs.server_started_at(self._database)

    def _want(self, wanted: set[str], key: str) -> None:
        wanted.add(key)
        self.poke()

    def _look_after(self, root_id: str) -> None:
        self._own_roots.pop(root_id, None)
        self._own_roots[root_id] = None
        if len(self._own_roots) > OWN_TREES:
            del self._own_roots[next(iter(self._own_roots))]

    async def _waiting_in_own_trees(self, silence: timedelta) -> list[str]:
        """The keys of the jobs there that nobody is doing, as after an answer or a message from another process."""
        ids = await self._jobs.waiting_in(list(self._own_roots), silence) if self._own_roots else []
        sessions = await self._sessions(ids) if ids else []
        return [key for session in sessions if not session.awaits_tick and (key := _key(session))]

    async def enqueue_unfinished(self) -> None:
        """For runs that came without their jobs, as from another database."""
        ids = await self._database.read(lambda connection: Queries(connection).ids_with_a_run())
        for at in range(0, len(ids), 500):
            if keys := list(filter(None, map(_key, await self._sessions(ids[at : at + 500])))):
                await self._database.use(partial(jobs.enqueue, keys=keys))

    async def _sessions(self, ids: list[str]) -> list[Session]:
        return await self._database.read(lambda connection: Queries(connection).sessions(ids))

    # Working

    def serve(self, executor: Executor) -> None:
        self._executor = executor
        self._manager.entrypoint(jobs.ENTRYPOINT, accepts_context=False)(self._handle)
        self._loops = [asyncio.create_task(self._manage()), asyncio.create_task(self._keep_log_short())]

    async def _manage(self) -> None:
        silence = timedelta(seconds=self._settings().cluster.takeover_seconds)
        while not self._manager.shutdown.is_set():
            try:
                await self._manager.run(
                    silence / 5, BATCH, heartbeat_timeout=silence, log_aggregation_interval=0 * silence
                )
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("The job queue failed, and is started again.")
                await asyncio.sleep(0.5)

    async def _keep_log_short(self) -> None:
        while True:
            await asyncio.sleep(LOG_SECONDS)
            with suppress(Unavailable):
                await self._jobs.clear_queue_log(jobs.ENTRYPOINT)

    def _after_outage(self) -> None:
        self._jobs.outage_at = time.monotonic()
        self.poke()

    async def _room(self) -> int:
        """How many runs to take. S3: those that wait, or are in a tool, need no capacity."""
        deadline = time.monotonic() + FULL_SECONDS
        while self._executor:
            limit = self._settings().limits.model_calls
            wanted = limit + 1 + limit // 4  # some in line, so that no slot stands empty while a run is between calls
            room = wanted - len(self._jobs.picked) + self._executor.resting if self.has_workers() else BATCH
            if room > 0 or time.monotonic() > deadline:
                return room if room > 0 else 1 + limit // 16
            self._freed.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._freed.wait(), 0.02)
        return 0

    async def _handle(self, job: Job) -> None:
        assert job.payload
        key = job.payload.decode()
        session_id, run_id, _ = key.split("/")
        try:
            # One that comes again may be from before a pause, and would take the run from the job that has it now.
            outdated = job.updated - job.created >= REDELIVERY and not await self._is_current(key)
            if outdated or await self._execute(session_id, run_id) or not await self._is_current(key):
                self._jobs.over.add(job.id)
            elif self._executor is None:
                raise RetryRequested  # hand it over now
        except Unavailable:
            pass
        finally:
            self._freed.set()

    async def _is_current(self, key: str) -> bool:
        return key in map(_key, await self._sessions([key.partition("/")[0]]))

    async def _execute(self, session_id: str, run_id: str) -> bool:
        """Whether the run is known to be over."""
        if self._executor is None:
            return False
        work = self._executor.execute(session_id, run_id, None)
        task = asyncio.Task(work, name=run_id, context=self._context.copy())
        self._tasks.add(task)
        await asyncio.wait([task])
        self._tasks.remove(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, NotFound):
            log.error("Run %s of session %s is left for another attempt.", run_id, session_id, exc_info=error)
        return not task.cancelled() and not task.exception() and self._executor is not None

    def stop_serving(self) -> None:
        self._executor = None
        self._manager.shutdown.set()

    async def drain(self, grace_seconds: float) -> None:
        await drain(self._tasks, grace_seconds)
        if self._loops:
            self._loops[1].cancel()
            await drain(self._loops, HANDOVER_SECONDS)


async def _enqueue(batch: Batch, keys: list[str]) -> None:
    await jobs.enqueue(batch.raw, sorted(set(keys)))
