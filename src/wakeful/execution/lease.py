"""A task's hold on one run."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from math import inf
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from wakeful.core import run as runs
from wakeful.errors import Unavailable
from wakeful.execution.clock import wait_until
from wakeful.schema.events import ApprovalDecided, Event, MailQueued, RunFinished, RunResumed
from wakeful.schema.records import Progress, Session
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

P = ParamSpec("P")
T = TypeVar("T")
log = logging.getLogger("wakeful")


class Lease:
    """Writes for the run only while it is ours, and cancels its task once anybody has stopped it."""

    claim: runs.Claim

    def __init__(self, store: Store, session_id: str, run_id: str) -> None:
        self.store = store
        self.session_id = session_id
        self.run_id = run_id
        self._task: asyncio.Task[Any] | None = None
        self._near = session_id, session_id
        self._aborted = False
        self._claimed_at: int | None = None
        self.deferred = False
        """It is waiting for its time to start."""
        self.superseded = False
        """Another process has taken the run over."""
        self._changed = asyncio.Event()
        self._mail_seq = 0
        self.read_up_to = 0
        self.decided: set[str] = set()
        """Approvals."""
        store.feed.subscribe(session_id, self._notice)

    def release(self) -> None:
        self.store.feed.unsubscribe(self.session_id, self._notice)

    def _notice(self, event: Event) -> None:
        if not event.seq:
            return
        if isinstance(event, MailQueued):
            if event.state == "queued" and not event.followup:
                self._mail_seq = event.seq
        elif isinstance(event, ApprovalDecided):
            self.decided.add(event.approval_id)
        elif isinstance(event, RunFinished) and event.run_id == self.run_id and event.outcome != "completed":
            self.abort()
        elif isinstance(event, RunResumed) and event.run_id == self.run_id and event.seq > (self._claimed_at or inf):
            self.superseded = True
            self.abort()
        self._changed.set()

    @property
    def mail_waiting(self) -> bool:
        """Known from the feed, so a step with no mail spends no transaction on looking."""
        return self._mail_seq > self.read_up_to

    async def acquire(self, outcome: runs.Claim | float | None) -> bool:
        """For the calling task. `outcome` is the claim, if it has been made already."""
        self._task = asyncio.current_task()
        if self._aborted:
            return False
        while not isinstance(outcome, runs.Claim):
            if outcome is not None:
                self.deferred = True
                await wait_until(self._changed, outcome)  # a wake window or a tick's time, which may yet change
            self._changed.clear()
            if (outcome := await self.write(runs.claim, self.session_id, self.run_id)) is None:
                return False
        self.claim, session = outcome, outcome.session
        self._near, self._claimed_at, self.deferred = (session.root_id, session.id), session.seq, False
        if not outcome.resumed:
            self.read_up_to = session.seq
        elif session.unread:
            self._mail_seq = max(self._mail_seq, session.seq)
        return True

    async def wait_for(self, condition: Callable[[], bool], deadline: float | None) -> bool:
        """Wait until an event of the session makes `condition` true, or until the deadline."""
        while not condition():
            if deadline is not None and time.time() >= deadline:
                return False
            self._changed.clear()
            await wait_until(self._changed, deadline)
        return True

    async def write(
        self, work: Callable[Concatenate[Transaction, P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """A run waits out a full disk or a locked database, so that what it holds in memory isn't lost."""
        delay = 0.05
        while True:
            try:
                result = await self.store.write_near(self._near, work, args, kwargs)
                if self._aborted:
                    await asyncio.sleep(0)  # the write may have stopped the run, and not have suspended
                return result
            except Unavailable as error:
                if delay == 0.05:
                    log.warning("Session %s will keep trying: %s", self.session_id, error)
            await asyncio.sleep(delay)
            delay = min(2 * delay, 1.0)

    async def transact(
        self,
        work: Callable[Concatenate[Transaction, Session, Progress, P], Awaitable[T]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        async def if_ours(tx: Transaction) -> tuple[T] | None:
            session = await tx.lock(self.session_id)
            run = self.claim.live_run(session)
            return (await work(tx, session, run, *args, **kwargs),) if run else None

        result = await self.write(if_ours)
        return result[0] if result else await self.give_up()

    def abort(self) -> None:
        self._aborted = True
        if self._task:
            self._task.cancel()

    async def give_up(self) -> NoReturn:
        """By cancellation, since a tool or an engine could swallow an exception."""
        self.abort()
        await asyncio.Event().wait()
        raise AssertionError("only cancellation ends that wait")
