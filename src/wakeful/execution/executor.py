"""Executes a run. Starting and resuming are the same thing."""

import asyncio
import logging
from collections.abc import Coroutine
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wakeful.core import recovery, stopping
from wakeful.core import run as runs
from wakeful.engines.base import Engine
from wakeful.engines.builtin import BuiltInEngine
from wakeful.errors import Unavailable, WakefulError
from wakeful.execution.headroom import collector
from wakeful.execution.host import RunHost
from wakeful.execution.lease import Lease
from wakeful.execution.meters import Meters
from wakeful.execution.probes import Running
from wakeful.execution.roster import Roster
from wakeful.execution.tab import Tab
from wakeful.execution.transcript import Recent, Transcript
from wakeful.providers.failures import BillingError
from wakeful.schema.events import Usage
from wakeful.schema.records import Progress, Session
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

if TYPE_CHECKING:
    from wakeful.engines.claude.engine import ClaudeEngine

log = logging.getLogger("wakeful")


class Executor:
    def __init__(self, store: Store, roster: Roster, *, clustered: bool = False) -> None:
        self._clustered = clustered
        self._store = store
        self._roster = roster
        self.meters = Meters(store, clustered=clustered)
        self._built_in = BuiltInEngine(roster.open)
        self._claude: ClaudeEngine | None = None
        self._running: dict[Lease, RunHost | None] = {}
        self._recent = Recent()

    @property
    def resting(self) -> int:
        """How many runs are in their tools or waiting, and so need no model call for now."""
        return sum(bool(host.prompt.unfinished) if host else lease.deferred for lease, host in self._running.items())

    def execute(self, session_id: str, run_id: str, claim: runs.Claim | None) -> Coroutine[Any, Any, None]:
        """The lease listens from this call on, so nothing that is committed after `claim` gets past it."""
        lease = Lease(self._store, session_id, run_id)
        self._running[lease] = None
        return self._execute(lease, claim)

    async def _execute(self, lease: Lease, claim: runs.Claim | None) -> None:
        collector.count(+1)
        try:
            if await lease.acquire(claim):
                session, run = lease.claim.session, lease.claim.run
                running = Running(session.id, run.id, run.trace_id, session.agent)
                with self._roster.probes.run(running), Tab(self.meters, lease) as tab:
                    await self._run_to_the_end(lease, tab)
        finally:
            collector.count(-1)
            if host := self._running.pop(lease):
                host.close()
            lease.release()

    async def _run_to_the_end(self, lease: Lease, tab: Tab) -> None:
        try:
            try:
                await self._run(lease, tab)
                return
            except BillingError as error:
                await self._pause(lease, tab, str(error))
                return
            except WakefulError as error:
                if self._clustered and isinstance(error, Unavailable):
                    await lease.give_up()  # it is redelivered once the database is back
                reason = str(error)
            except Exception as error:
                log.exception("Run %s of session %s failed.", lease.run_id, lease.session_id)
                reason = f"The run failed with an internal error: {error!r}"
            await lease.transact(lambda tx, session, _: stopping.fail(tx, session, reason))
        except asyncio.CancelledError:
            with suppress(Unavailable):
                await self._store.write(tab.charge(Usage()))  # the time since its last step
            raise

    async def _run(self, lease: Lease, tab: Tab) -> None:
        session = lease.claim.session
        profile = await self._roster.profile(session.profile_id)
        kit = self._roster.kit(session, profile)
        if self._clustered:
            self._roster.places.check_present(session)
        if session.worktree:
            await self._roster.places.worktrees.ensure(session.worktree)
        with self._recent.take(session) or Transcript(self._store, session, profile) as transcript:
            await transcript.load(session.summary_seq, lease.claim.news)
            host = self._running[lease] = RunHost(self._roster, lease, tab, transcript, kit)
            if lease.claim.resumed:
                await host.pick_up()
            await host.drive(await self._claude_engine() if host.engine == "claude-cli" else self._built_in)
        self._recent.keep(transcript)
        if session.worktree and session.isolated and (await self._store.read(Queries.session, session.id)).closed:
            await self._roster.places.worktrees.remove_if_merged(session.worktree)

    async def _claude_engine(self) -> Engine:
        if self._claude is None:
            module = await asyncio.to_thread(import_module, "wakeful.engines.claude.engine")  # the SDK takes a second
            roster, scratch = self._roster, self._roster.workspace.scratch_dir / "claude"
            self._claude = self._claude or module.ClaudeEngine(roster.models.prices, scratch, lambda: roster.settings)
        return self._claude

    async def _pause(self, lease: Lease, tab: Tab, reason: str) -> None:
        """An empty account is for a person to fill, and failing would throw away what the tree is waiting for."""
        log.warning("Session %s is paused until it is resumed. %s", lease.session_id, reason)
        charge_time = tab.charge(Usage())

        async def work(tx: Transaction, session: Session, run: Progress) -> None:
            await charge_time(tx)
            run.call_refused = True
            recovery.pause(tx, session, run, reason)

        await lease.transact(work)

    def suspend(self) -> None:
        """Have every run stop where the next process can pick it up."""
        for lease, host in self._running.items():
            if host:
                host.suspend()
            else:
                lease.abort()

    async def close(self) -> None:
        if self._claude:
            await self._claude.close()
