"""What an engine is given: one run, with every rule applied."""

import logging
from contextlib import AbstractContextManager

from wakeful.core import budget as budgets
from wakeful.core import mailbox
from wakeful.core import run as runs
from wakeful.engines.base import Engine, OwnTools
from wakeful.errors import BudgetSpent, ModelError
from wakeful.execution.answers import check_answer
from wakeful.execution.calls import Calls
from wakeful.execution.lease import Lease
from wakeful.execution.model_call import ModelCall
from wakeful.execution.roster import Kit, Roster
from wakeful.execution.tab import Tab
from wakeful.execution.transcript import Transcript
from wakeful.execution.window import Window, WindowFull
from wakeful.providers.failures import ContextOverflow
from wakeful.schema.events import ModelRetry, Step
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
        self._call = ModelCall(roster, lease, tab, transcript)
        self._agents_window = kit.context_window
        self._window = Window(roster, self.model, kit.context_window, transcript)

    async def drive(self, engine: Engine) -> None:
        """Take the run to its end. A model that fails for good leaves the rest of it to the next one."""
        while not self.ended:
            try:
                await self._drive_model(engine)
            except ModelError as error:
                if not self._fallbacks:
                    raise
                self._fall_back(error)

    async def _drive_model(self, engine: Engine) -> None:
        while not self.ended:
            try:
                await engine.run(self)
            except WindowFull:
                await self._make_room(engine)
            except ContextOverflow as refusal:
                self._window.overflowed(refusal)
                await self._make_room(engine)

    async def _make_room(self, engine: Engine) -> None:
        """Outside the engine's loop, so that the summary's call never needs a second process or slot."""
        from wakeful.execution.compaction import Compactor

        refused = self._window.refusal is not None
        compactor = Compactor(self._lease, self._call, engine, self, self.prompt)
        if not await compactor.compact(self._window.target, self._calls.trace_id, refused=refused):
            if refused:
                raise self._window.too_small()
            self.prompt.floor = self.prompt.tokens
        self._window.refusal = None

    def _fall_back(self, error: ModelError) -> None:
        self.model = self._fallbacks.pop(0)
        self._window = Window(self._roster, self.model, self._agents_window, self.prompt)
        log.warning("Session %s falls back to %s. %s", self._lease.session_id, self.model, error)
        self._call.show(ModelRetry(reason=f"{error}. Falling back to {self.model}", attempt=1, delay_seconds=0))

    async def pick_up(self) -> None:
        """K2: settle what an interruption left half done."""
        if self.prompt.unfinished:
            await self._calls.pick_up(self._lease.claim.blocked_calls)
            await self._wait_for_blocked()
        elif self._lease.claim.run.unchecked:
            await self._check_answer()
        elif not self._lease.claim.run.call_refused:  # a model call was probably in flight
            await self._call.of(self.model, self.prompt.estimate()).charge_lost()

    async def read_mail(self) -> None:
        if self._lease.mail_waiting:
            self._lease.read_up_to, self._calls.trace_id, drawn_on = await self._lease.transact(_read)
            self._tab.draw_on(drawn_on)
            self._roster.probes.now_in(self._calls.trace_id)
        if self._window.worth_looking_up:
            await self._window.look_up()

    def model_call(self) -> ModelCall:
        if self._steps >= self._max_iterations:
            raise BudgetSpent(
                f"The run reached its limit of {self._max_iterations} model calls. "
                f"To raise it, set max_iterations for the agent {self.prompt.agent}."
            )
        if self._window.full:
            raise WindowFull
        return self._call.of(self.model, self.prompt.estimate())

    async def record(self, step: Step) -> None:
        place, report = self._lease.claim.session, None
        if place.isolated and place.worktree and not step.tool_calls:
            report = await self._roster.places.worktrees.report(place.worktree)

        async def store(tx: Transaction, session: Session, run: Progress) -> tuple[bool, bool]:
            session.report = report or session.report
            await runs.record_step(tx, session, run, step)
            return session.run is not run, run.unchecked

        self.ended, unchecked = await self._call.record(step, store)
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

    def close(self) -> None:
        """Its calls refer back to it, and that cycle would keep the transcript until the garbage collector came."""
        del self._calls

    def suspend(self) -> None:
        """Leave the run for the next process, as soon as that loses no tool's outcome."""
        self._call.suspending = True
        self._suspend_if_safe()

    def _suspend_if_safe(self) -> None:
        if self._call.suspending and not self._call.recording and self._calls.can_be_left():
            self._lease.abort()


async def _read(tx: Transaction, session: Session, run: Progress) -> tuple[int, str, list[Budget]]:
    await mailbox.read(tx, session, run)
    return session.seq, run.trace_id, await tx.budgets(budgets.of_run(session, run))
