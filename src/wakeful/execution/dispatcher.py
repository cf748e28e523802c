"""Gives each unfinished run a task in this process."""

import asyncio
import contextvars
from collections.abc import Collection
from functools import partial

from wakeful.core.run import Claim, claim_if_new
from wakeful.execution.executor import Executor
from wakeful.store.transaction import Transaction


class LocalDispatcher:
    def __init__(self, *, ticks: bool = True) -> None:
        """Without `ticks`, daemons wait for another process."""
        self._ticks = ticks
        self._executor: Executor | None = None
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._submitted_again: set[str] = set()
        self._context = contextvars.copy_context()  # not that of whichever caller's mail starts a run

    def serve(self, executor: Executor) -> None:
        self._executor = executor

    async def submit(self, tx: Transaction, session_id: str, run_id: str) -> None:
        async def start() -> None:
            if not self._ticks and (await tx.lock(session_id)).awaits_tick:
                return
            # A new run is claimed at once, which saves its wake a commit.
            claim = await claim_if_new(tx, session_id, run_id) if self._executor and run_id not in self._tasks else None
            tx.after_commit.append(partial(self._start, session_id, run_id, claim))

        tx.before_commit.append(start)

    def _start(self, session_id: str, run_id: str, claim: Claim | None = None) -> None:
        if run_id in self._tasks:
            self._submitted_again.add(run_id)  # its task may be on its way out
        elif self._executor:
            work = self._executor.execute(session_id, run_id, claim)
            task = asyncio.Task(work, name=run_id, context=self._context.copy())
            task.add_done_callback(lambda _: self._done(session_id, run_id))
            self._tasks[run_id] = task

    def _done(self, session_id: str, run_id: str) -> None:
        del self._tasks[run_id]
        if run_id in self._submitted_again:
            self._submitted_again.remove(run_id)
            self._start(session_id, run_id)

    def stop_serving(self) -> None:
        self._executor = None

    async def drain(self, grace_seconds: float) -> None:
        await drain(self._tasks.values(), grace_seconds)


async def drain(tasks: Collection[asyncio.Task[None]], grace_seconds: float) -> None:
    """Wait for the tasks to end, and cancel those that take too long."""
    for seconds in (grace_seconds, 1):
        if tasks:
            _, late = await asyncio.wait(tasks, timeout=seconds)
            for task in late:
                task.cancel()
