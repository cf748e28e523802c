"""What an engine is given: one run, with every rule applied."""

import asyncio
import logging
import time
from contextlib import AbstractContextManager, suppress
from typing import Self

from wakeful.core import budget as budgets
from wakeful.core import mailbox
from wakeful.core import run as runs
from wakeful.engines.base import OwnTools
from wakeful.errors import BudgetSpent, ModelError, Unavailable
from wakeful.execution.answers import check_answer
from wakeful.execution.calls import Calls
from wakeful.execution.lease import Lease
from wakeful.execution.roster import Kit, Roster
from wakeful.execution.tab import Tab
from wakeful.execution.transcript import CHARS_PER_TOKEN, Transcript
from wakeful.providers.base import Listener
from wakeful.schema.events import LiveEvent, ModelRetry, Step, Usage
from wakeful.schema.records import Budget, Progress, Session
from wakeful.store.transaction import Transaction
from wakeful.tools.names import CLAUDE_OWN

log = logging.getLogger("wakeful")


class RunHost:
    def __init__(self, roster: Roster, lease: Lease, tab: Tab, transcript: Transcript, kit: Kit) -> None:
        self._roster = roster
        self._lease = lease
        self._tab = tab
        self.prompt = transcript
        self.engine = kit.engine
        self.model, *self._fallbacks = kit.models
        transcript.effort = kit.effort
        if kit.engine != "claude-cli" and any(spec.name in CLAUDE_OWN for spec in transcript.tools):
            transcript.tools = tuple(spec for spec in transcript.tools if spec.name not in CLAUDE_OWN)
        self.ended = False
        self._max_iterations = kit.max_iterations
        self._steps = lease.claim.run.steps
        self._calls = Calls(roster, lease, transcript, kit, self._suspend_if_safe, self._waiting)
        self.cwd, self.early_results = self._calls.cwd, transcript.results
        self._call_unrecorded = False
        self._streamed_chars = 0
        self._recording = False
        self._suspending = False

    async def pick_up(self) -> None:
        """K2: settle what an interruption left half done."""
        if self.prompt.unfinished:
            await self._calls.pick_up(self._lease.claim.blocked_calls)
            await self._wait_for_blocked()
        elif self._lease.claim.run.unchecked:
            await self._check_answer()
        elif not self._lease.claim.run.call_refused:  # a model call was probably in flight
            await self._tab.open_day(self._roster.settings)
            await self._lease.write(self._tab.charge_aborted(await self._aborted_usage()))

    async def read_mail(self) -> None:
        if self._lease.mail_waiting:
            self._lease.read_up_to, self._calls.trace_id, drawn_on = await self._lease.transact(_read)
            self._tab.draw_on(drawn_on)

    def model_call(self) -> Self:
        return self

    async def __aenter__(self) -> Listener:
        if self._suspending:  # a pending cancellation would land only after the request had gone out
            await self._lease.give_up()
        if self._steps >= self._max_iterations:
            raise BudgetSpent(
                f"The run reached its limit of {self._max_iterations} model calls. "
                f"To raise it, set max_iterations for the agent {self.prompt.agent}."
            )
        settings = self._roster.settings
        await self._tab.open_day(settings)
        await self._tab.admit(self.model, self.prompt.estimate(), settings, self._price)
        self._call_unrecorded, self._streamed_chars = True, 0
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # `wasted` has charged the attempts of a call that failed, and a resumed run charges one that was suspended.
            if kind is asyncio.CancelledError and self._call_unrecorded and not self._suspending:
                with suppress(Unavailable):
                    await self._lease.store.write(self._tab.charge_aborted(await self._aborted_usage()))
        finally:
            self._tab.release()

    def show(self, event: LiveEvent) -> None:
        self._streamed_chars = 0 if isinstance(event, ModelRetry) else self._streamed_chars + len(event.text)
        event.session_id, event.at = self._lease.session_id, time.time()
        self._lease.store.feed.publish(event)

    async def wasted(self) -> None:
        await self._lease.write(self._tab.charge_aborted(await self._aborted_usage()))
        self._tab.check()

    async def _price(self, usage: Usage) -> float | None:
        return await self._roster.cost(self.model, usage)

    async def _aborted_usage(self) -> Usage:
        usage = self.prompt.estimate()
        usage.output_tokens = self._streamed_chars // CHARS_PER_TOKEN
        if usage.cost_usd is None:
            usage.cost_usd = await self._price(usage)
        elif usage.output_tokens:
            usage.cost_usd += self._tab.output_cost(self.model, usage.output_tokens)
        return usage

    async def record(self, step: Step) -> None:
        place, report = self._lease.claim.session, None
        if place.isolated and place.worktree and not step.tool_calls:
            report = await self._roster.places.worktrees.report(place.worktree)
        self._call_unrecorded = False
        self._tab.learn(self.model, step.usage)
        charge = self._tab.charge(step.usage)

        async def work(tx: Transaction) -> tuple[bool, bool, bool]:
            session = await charge(tx)
            if run := self._lease.claim.live_run(session):
                session.report = report or session.report
                await runs.record_step(tx, session, run, step)
            return run is not None, session.run is not run, run is not None and run.unchecked

        self._recording = True
        ours, self.ended, unchecked = await self._lease.write(work)
        if not ours:
            await self._lease.give_up()
        self._recording = False
        self._steps += 1
        if unchecked:
            await self._check_answer()
        self._suspend_if_safe()

    async def _check_answer(self) -> None:
        assert self.prompt.last_step
        self.ended = await check_answer(self._roster.workspace.checker, self._lease, self.prompt.last_step)

    async def call_tools(self, own: OwnTools | None = None) -> None:
        if self.prompt.unfinished:
            self._calls.own_tools = own
            await self._calls.make(list(self.prompt.unfinished.values()))
            if self.prompt.unfinished:
                await self._wait_for_blocked()
            if self._calls.asked:
                await self._rest()

    async def _rest(self) -> None:
        assert self.prompt.last_step
        self._calls.asked = False
        self.ended = await self._lease.transact(runs.rest, self.prompt.last_step)

    async def _wait_for_blocked(self) -> None:
        with self._waiting():
            await self._calls.wait_for_blocked()

    def _waiting(self) -> AbstractContextManager[None]:
        self._suspend_if_safe()
        return self._tab.waiting()

    @property
    def waiting(self) -> bool:
        return self._tab.waits > 0

    def fall_back(self, error: ModelError) -> bool:
        """Go on with the next model, if there is one, for the rest of the run."""
        if not self._fallbacks:
            return False
        self.model = self._fallbacks.pop(0)
        log.warning("Session %s falls back to %s. %s", self._lease.session_id, self.model, error)
        self.show(ModelRetry(reason=f"{error}. Falling back to {self.model}", attempt=1, delay_seconds=0))
        return True

    def suspend(self) -> None:
        """Leave the run for the next process, as soon as that loses no tool's outcome."""
        self._suspending = True
        self._suspend_if_safe()

    def _suspend_if_safe(self) -> None:
        if self._suspending and not self._recording and self._calls.can_be_left():
            self._lease.abort()


async def _read(tx: Transaction, session: Session, run: Progress) -> tuple[int, str, list[Budget]]:
    await mailbox.read(tx, session, run)
    return session.seq, run.trace_id, await tx.budgets(budgets.of_run(session, run))
