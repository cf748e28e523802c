"""A model call as the runtime sees it: admitted, shown to viewers, and charged however it ends."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from copy import copy
from types import TracebackType
from typing import Self, TypeVar

from wakeful.errors import Unavailable
from wakeful.execution.lease import Lease
from wakeful.execution.roster import Roster
from wakeful.execution.tab import Tab
from wakeful.providers.base import Prompt
from wakeful.schema.events import CHARS_PER_TOKEN, LiveEvent, ModelRetry, Step, Usage
from wakeful.schema.records import Progress, Session
from wakeful.store.transaction import Transaction

T = TypeVar("T")


class ModelCall:
    """Serves a run's calls one after another: enter `of(...)`, and `record` before leaving."""

    def __init__(self, roster: Roster, lease: Lease, tab: Tab, transcript: Prompt) -> None:
        self._roster = roster
        self._lease = lease
        self._tab = tab
        self._transcript = transcript
        self._probed: ExitStack | None = None
        self._attempt = 0
        self._model, self._prompt, self._shown = "", Usage(), True
        self._unrecorded = False
        self._streamed_chars = 0
        self.recording = False
        self.suspending = False
        """The run is to be left for the next process."""

    def of(self, model: str, prompt: Usage, *, shown: bool = True) -> Self:
        """`prompt` is an estimate. Of a call that isn't `shown`, viewers hear only the retries."""
        self._model, self._prompt, self._shown, self._streamed_chars = model, prompt, shown, 0
        return self

    async def __aenter__(self) -> Self:
        if self.suspending:  # a pending cancellation would land only after the request had gone out
            await self._lease.give_up()
        settings = self._roster.settings
        await self._tab.open_day(settings)
        await self._tab.admit(self._model, self._prompt, settings, self._price)
        self._unrecorded = True
        if probes := self._roster.probes:
            self._probed, self._attempt = probes.model_call(self._model, self._transcript if self._shown else None), 0
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            # `wasted` has charged the attempts of a call that failed, and a resumed run charges one that was suspended.
            if kind is asyncio.CancelledError and self._unrecorded and not self.suspending:
                with suppress(Unavailable):
                    await self._lease.store.write(self._tab.charge_aborted(await self._aborted_usage()))
        finally:
            self._tab.release()
            if probed := self._probed:
                self._probed = None
                probed.__exit__(kind, error, traceback)

    def show(self, event: LiveEvent) -> None:
        self._streamed_chars = 0 if isinstance(event, ModelRetry) else self._streamed_chars + len(event.text)
        if self._shown or isinstance(event, ModelRetry):
            event.session_id, event.at = self._lease.session_id, time.time()
            self._lease.store.feed.publish(event)
        if self._probed and isinstance(event, ModelRetry) and event.attempt != self._attempt:  # else only a pause
            self._attempt = event.attempt
            for probe in self._roster.probes:
                probe.retried(self._model, event)

    async def wasted(self) -> None:
        await self._lease.write(self._tab.charge_aborted(await self._aborted_usage()))
        self._tab.check()

    async def charge_lost(self) -> None:
        """For one that an earlier process had in flight."""
        await self._tab.open_day(self._roster.settings)
        await self._lease.write(self._tab.charge_aborted(await self._aborted_usage()))

    async def record(self, step: Step, store: Callable[[Transaction, Session, Progress], Awaitable[T]]) -> T:
        """Charge the call and, if the run is still ours, `store` its outcome, in one transaction."""
        self._unrecorded = False
        for probe in self._roster.probes:
            probe.answered(step)
        self._tab.learn(self._model, step.usage)
        charge = self._tab.charge(step.usage)

        async def work(tx: Transaction) -> tuple[T] | None:
            session = await charge(tx)
            run = self._lease.claim.live_run(session)
            return (await store(tx, session, run),) if run else None

        self.recording = True
        stored = await self._lease.write(work) or await self._lease.give_up()
        self.recording = False
        return stored[0]

    async def _price(self, usage: Usage) -> float | None:
        return await self._roster.cost(self._model, usage)

    async def _aborted_usage(self) -> Usage:
        usage = copy(self._prompt)
        usage.output_tokens = self._streamed_chars // CHARS_PER_TOKEN
        if usage.cost_usd is None:
            usage.cost_usd = await self._price(usage)
        elif usage.output_tokens:
            usage.cost_usd += self._tab.output_cost(self._model, usage.output_tokens)
        return usage
