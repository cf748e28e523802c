"""Keeps this process abreast of the others: their events, their spending, and who is there."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from wakeful.errors import Unavailable
from wakeful.execution.meters import Meters
from wakeful.providers.models import Models
from wakeful.schema.events import LiveEvent, ModelRetry, RequestUpdated
from wakeful.store.postgres import news
from wakeful.store.postgres.batch import Batch
from wakeful.store.postgres.bus import Bus
from wakeful.store.postgres.database import Postgres
from wakeful.store.postgres.link import Direct, Raw
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction

HELLO_SECONDS = 5
FORGET_SECONDS = 3 * HELLO_SECONDS
LIVE_CHARS = 1000
"""Of one piece of streamed text, so that it fits a payload however it is escaped."""
log = logging.getLogger("wakeful")


class Relay:
    def __init__(
        self, database: Postgres, bus: Bus, meters: Meters, models: Models, *, executes: bool, is_worker: bool
    ) -> None:
        self._database, self._feed, self._bus = database, database.feed, bus
        self._meters, self._models, self._executes, self._is_worker = meters, models, executes, is_worker
        self._executors: dict[str, float] = {}
        """The other processes that execute runs, and below the sessions that others view, with when we last heard."""
        self._viewed: dict[str, float] = {}
        self._workers: set[str] = set()
        """Those executors that take any job."""
        self._inbox: asyncio.Queue[news.Grew | news.Live | None] = asyncio.Queue()
        """In order, so that a step's tokens don't overtake the step before. None: anything may have happened."""
        self.on_requeue: Callable[[], None] = lambda: None
        self.on_tether: Callable[[], None] = lambda: None
        bus.channels[news.CHANNEL] = self._receive
        bus.on_reconnect.append(self._start_over)
        database.on_totals = self._hear_totals
        self._feed.on_view = lambda session_id: bus.send(news.Viewing(session_id))
        self._feed.on_live = self._forward
        models.on_cool_down = lambda key, seconds: bus.send(news.CoolDown(key, seconds))

    @property
    def has_workers(self) -> bool:
        """Whether another process would take a job that this one leaves."""
        return bool(self._workers)

    def start(self) -> None:
        self._greet(is_new=True)
        self._tasks = [asyncio.create_task(self._work_through_inbox()), asyncio.create_task(self._keep_greeting())]

    async def close(self) -> None:
        self._bus.send(news.Bye())
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    # Telling

    async def announce(self, tx: Transaction) -> None:
        assert isinstance(tx.connection, Batch)
        items: list[news.Item] = [news.Grew(event.session_id, event.seq, event.seq) for event in tx.events]
        items += [news.Updated(event) for event in tx.events if isinstance(event, RequestUpdated)]
        items += [news.Totals(b.id, b.tokens, b.cost_usd, b.wall_seconds, b.clocked_at) for b in tx.locked_budgets]
        if tx.tethered:
            items.append(news.Tethered())
            tx.after_commit.append(self.on_tether)
        if items:
            tx.connection.gather(_condense, items)

    def _forward(self, event: LiveEvent) -> None:
        if event.session_id not in self._viewed:
            return
        if isinstance(event, ModelRetry):
            self._bus.send(news.Live(replace(event, reason=event.reason[:LIVE_CHARS])))
        else:
            for at in range(0, len(event.text), LIVE_CHARS):
                self._bus.send(news.Live(replace(event, text=event.text[at : at + LIVE_CHARS])))

    def _greet(self, *, is_new: bool) -> None:
        self._bus.send(news.Hello(self._executes, is_new, self._is_worker))
        for session_id in self._feed.viewed:
            self._bus.send(news.Viewing(session_id))

    async def _keep_greeting(self) -> None:
        while True:
            await asyncio.sleep(HELLO_SECONDS)
            self._greet(is_new=False)
            long_ago = time.monotonic() - FORGET_SECONDS
            self._executors = {node: at for node, at in self._executors.items() if at > long_ago}
            self._viewed = {id: at for id, at in self._viewed.items() if at > long_ago}
            self._recount()

    def _recount(self) -> None:
        self._workers.intersection_update(self._executors)
        self._meters.workers = 1 + len(self._executors)  # one that keeps to its own trees spends the day's budget too

    # Hearing

    def _receive(self, payload: str) -> None:
        node, _, items = news.decode(payload)
        if node != self._database.node:
            for item in items:
                self._hear(node, item)

    def _hear_totals(self, item: news.Totals) -> None:
        self._meters.hear(item.budget_id, item.tokens, item.cost_usd, item.wall_seconds, item.clocked_at)

    def _hear(self, node: str, item: news.Item) -> None:
        match item:
            case news.Grew(session_id, _, last_seq):
                self._feed.changed(session_id)
                if self._feed.lacks(session_id, last_seq):
                    self._inbox.put_nowait(item)
            case news.Live(event) if event.session_id in self._feed.viewed:
                self._inbox.put_nowait(item)
            case news.Totals():
                self._hear_totals(item)
            case news.Updated(event):
                self._feed.pass_on(event)
            case news.Viewing(session_id):
                self._viewed[session_id] = time.monotonic()
            case news.CoolDown(key, seconds):
                self._models.cool_until[key] = max(self._models.cool_until.get(key, 0), time.monotonic() + seconds)
            case news.Requeued():
                self.on_requeue()
            case news.Tethered():
                self.on_tether()
            case news.Hello(executes, is_new, is_worker):
                if executes:
                    self._executors[node] = time.monotonic()
                if is_worker:
                    self._workers.add(node)
                if is_new:
                    self._greet(is_new=False)
                self._recount()
            case news.Bye():
                self._executors.pop(node, None)
                self._recount()

    def _start_over(self) -> None:
        self._greet(is_new=True)
        self._feed.changed("")
        self.on_tether()
        self._inbox.put_nowait(None)

    async def _work_through_inbox(self) -> None:
        while True:
            item = await self._inbox.get()
            try:
                if isinstance(item, news.Live):
                    self._feed.pass_on(item.event)
                elif item is None:
                    await self._database.use(self._read_everything)
                elif self._feed.lacks(item.session_id, item.last_seq):
                    await self._database.use(partial(self._read, item))
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("Reading what another process has stored failed.")
                while not self._inbox.empty():
                    self._inbox.get_nowait()
                self._inbox.put_nowait(None)
                await asyncio.sleep(0.2)

    async def _read(self, grew: news.Grew, raw: Raw) -> None:
        await self._feed.read_on(Queries(Direct(raw)), grew.session_id, grew.first_seq)

    async def _read_everything(self, raw: Raw) -> None:
        db, topics = Queries(Direct(raw)), self._feed.topics
        for request in await db.requests(topics):
            self._feed.pass_on(RequestUpdated(request_id=request.id, state=request.state, reply_id=request.reply_id))
        for session in await db.sessions(topics):
            await self._feed.read_on(db, session.id, await db.last_seq(session.id))


async def _condense(batch: Batch, gathered: list[list[Any]]) -> None:
    """One item for each session and budget, however many of the batch's writes touched it."""
    logs: dict[str, news.Grew] = {}
    rest: dict[str, news.Item] = {}
    for item in (item for items in gathered for item in items):
        if isinstance(item, news.Grew):
            logs.setdefault(item.session_id, item).last_seq = item.last_seq
        elif isinstance(item, news.Tethered):
            rest["tethered"] = item
        else:
            rest[item.budget_id if isinstance(item, news.Totals) else item.event.request_id] = item
    batch.news += [*logs.values(), *rest.values()]
