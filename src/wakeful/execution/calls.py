"""Makes the tool calls of a step, and stores their results."""

import asyncio
import logging
import traceback
from collections.abc import Callable, Collection
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wakeful.core import approvals, sending, wording
from wakeful.core import run as runs
from wakeful.core.sending import Blueprint
from wakeful.engines.base import NotBegun, OwnTools
from wakeful.errors import WakefulError
from wakeful.execution import tenancy
from wakeful.execution.blueprints import Order, blueprint
from wakeful.execution.gatekeeper import Gatekeeper
from wakeful.execution.lease import Lease
from wakeful.execution.roster import Kit, Roster
from wakeful.execution.transcript import Transcript
from wakeful.execution.window import stated_window
from wakeful.schema.events import CHARS_PER_TOKEN, ToolCall
from wakeful.schema.people import ADMIN
from wakeful.store.queries import Queries
from wakeful.tools.base import STORED, Tool, ToolError, ToolOutput, Workspace
from wakeful.tools.context import Child, RunContext
from wakeful.tools.names import ADDRESSERS, SPAWNERS, WRITERS

if TYPE_CHECKING:
    from wakeful.execution.loader import Loader

RESULTS_PER_WINDOW = 8
"""Longer results would have a session with a small window compact at every step."""
STARTS_PER_TURN = 100
"""Of the event loop, which a wide step would otherwise hold up."""
log = logging.getLogger("wakeful")


class Calls:
    def __init__(
        self,
        roster: Roster,
        lease: Lease,
        transcript: Transcript,
        kit: Kit,
        after_result: Callable[[], None],
        waiting: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._roster = roster
        self._lease = lease
        self._transcript = transcript
        self._kit = kit
        self._window = stated_window(roster, kit.models[0], kit.context_window)
        self._after_result = after_result
        self.own_tools: OwnTools | None = None
        self.asked, self.memory_scopes = False, kit.memory
        self._gatekeeper = Gatekeeper(roster, lease, waiting)
        self._places = roster.places.of(lease.claim.session.owner, lease.claim.session.own_folder)
        self._workspace = self._places.workspace(lease.claim.session.worktree)
        self.cwd = self._workspace.root / lease.claim.session.cwd
        self.trace_id = lease.claim.run.trace_id
        self.store, self.transact = lease.store, lease.transact

    async def pick_up(self, blocked: Collection[str]) -> None:
        """K2: a call with no stored result is made again only if that is safe. A blocked one is still waiting."""
        calls = [call for call in self._transcript.unfinished.values() if call.id not in blocked]
        safe = self._safe_to_make()
        for call in calls:
            if call.id not in safe:
                await self._store(call, wording.OUTCOME_UNKNOWN, is_error=True)
        await self.make([call for call in calls if call.id in safe])

    async def make(self, calls: list[ToolCall]) -> None:
        """Calls start in order, and overlap unless exclusive. Blocking ones are left to `wait_for_blocked`."""
        if len(calls) == 1:
            await self._make(calls[0])
            return
        for exclusive, neighbours in groupby(calls, self._exclusive):
            group = list(neighbours)
            if exclusive or len(group) == 1:
                for call in group:
                    await self._make(call)
            else:
                await self._make_together(group)

    async def _make_together(self, calls: list[ToolCall]) -> None:
        """A call that addresses a session waits for the spawns before it, since it may name one of their helpers."""
        spawns: list[asyncio.Task[None]] = []
        held_back: list[tuple[ToolCall, list[asyncio.Task[None]]]] = []
        """Each with the spawns since the one before."""
        async with asyncio.TaskGroup() as tasks:
            for count, call in enumerate(calls, 1):
                if call.name in SPAWNERS:
                    spawns.append(tasks.create_task(self._make(call)))
                elif call.name in ADDRESSERS and (spawns or held_back):
                    held_back.append((call, spawns))
                    spawns = []
                else:
                    tasks.create_task(self._make(call))
                if count % STARTS_PER_TURN == 0:
                    await asyncio.sleep(0)
            for count, (call, earlier) in enumerate(held_back, 1):
                if not all(spawn.done() for spawn in earlier):
                    await asyncio.wait(earlier)
                tasks.create_task(self._make(call))
                if count % STARTS_PER_TURN == 0:
                    await asyncio.sleep(0)

    async def wait_for_blocked(self) -> None:
        """S1: a step's blocking calls are awaited together."""
        while self._transcript.unfinished:
            deadline = await self.transact(runs.end_overdue_waits)
            await self._lease.wait_for(lambda: not self._transcript.unfinished, deadline)

    def can_be_left(self) -> bool:
        """Whether the next process would know the outcome of every call."""
        return len(self._safe_to_make()) == len(self._transcript.unfinished)

    def _safe_to_make(self) -> set[str]:
        """The unfinished calls that are repeatable, or wait for approval, or have their turn after one that does."""
        step, asking = self._transcript.last_step, self._gatekeeper.asking
        safe, held_up = set(), False
        for exclusive, neighbours in groupby(step.tool_calls if step else (), self._exclusive):
            group = list(neighbours)
            for call in group:
                if held_up or call.id in asking or self._repeatable(call):
                    safe.add(call.id)
                held_up |= exclusive and call.id in asking
            held_up |= any(call.id in asking for call in group)
        return safe & self._transcript.unfinished.keys()

    def _repeatable(self, call: ToolCall) -> bool:
        tool = self._kit.tools.get(call.name)
        return call.error is not None or (tool is not None and tool.repeatable)

    def _exclusive(self, call: ToolCall) -> bool:
        tool = self._kit.tools.get(call.name)
        return tool is not None and tool.exclusive

    async def _make(self, call: ToolCall) -> None:
        session_id, is_error = self._lease.session_id, True
        try:
            content = await self._run(call)
            is_error = False
        except WakefulError as error:
            content = f"Error: {error}"
        except (Exception, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise asyncio.CancelledError from error
            log.info("The tool %s of session %s raised.", call.name, session_id, exc_info=True)
            content = f"Error: {_explain(error)}"
        if content is not STORED:
            await self._store(call, content, is_error=is_error)
        self._after_result()

    async def _run(self, call: ToolCall) -> str | ToolOutput:
        session = self._lease.claim.session
        try:
            workspace = await self._owners_workspace() if session.owner else self._workspace
            context = RunContext(session.id, self.trace_id, call.id, self.cwd, workspace, self)
            tool = await self._tool(call)
            await self._gatekeeper.check(call, context)
            if session.owner and call.id in self._gatekeeper.asking:  # a share may have been taken back meanwhile
                context = RunContext(session.id, self.trace_id, call.id, self.cwd, await self._owners_workspace(), self)
                await self._gatekeeper.check_not_denied(call, context)
            if call.name in WRITERS:
                await self._places.snapshots.take(self.trace_id)
        except Exception:
            await self._gatekeeper.stop_asking(call.id)
            raise
        approval_id = await self._gatekeeper.stop_asking(call.id) if self._gatekeeper.asking else None
        try:
            if probes := self._roster.probes:
                with probes.tool_call(call):
                    return await tool.run(call.arguments, context)
            return await tool.run(call.arguments, context)
        except NotBegun:
            if approval_id:
                await self._lease.write(approvals.give_back, approval_id)
            raise

    async def _owners_workspace(self) -> Workspace:
        return tenancy.as_owner(self._workspace, await self.store.read(tenancy.rights, self._lease.claim.session))

    async def _tool(self, call: ToolCall) -> Tool:
        if call.error:
            raise ToolError(call.error)
        tool = await self._loader.tool(call.name) if self._kit.deferred else self._kit.tools.get(call.name)
        if tool is None:
            offered = [spec.name for spec in self._transcript.tools]
            if call.name in offered:
                raise ToolError(f"The tool {call.name} is no longer available. Go on without it.")
            raise ToolError(f"There is no tool {call.name[:100]!r}. Your tools are: {', '.join(offered) or 'none'}.")
        return tool

    @cached_property
    def _loader(self) -> "Loader":
        from wakeful.execution.loader import Loader

        return Loader(self._roster, self._lease, self._transcript, self._kit, self._window)

    async def _store(self, call: ToolCall, content: str | ToolOutput, *, is_error: bool) -> None:
        images = []
        if isinstance(content, ToolOutput):
            images, is_error, content = content.images, content.is_error, content.text
        content = content.encode(errors="replace").decode()  # a file name can hold lone surrogates
        await self.transact(
            runs.record_result, call.id, content, is_error=is_error, images=images, limit=self.output_limit
        )

    # For the tools that act on the run itself: see tools/context.py.

    async def blueprint(self, call_id: str, child: Child) -> AbstractAsyncContextManager[Blueprint]:
        caller = self._lease.claim.session
        root = caller if caller.parent_id is None else await self.store.read(Queries.session, caller.root_id)
        worktree = await self.store.read(sending.worktree_on, caller, child.branch) if child.branch else caller.worktree
        cwd = Path(caller.cwd)
        order = Order(
            agent=child.agent,
            mode=child.mode,
            cwd=self._places.folder(worktree, cwd, child.cwd) if child.cwd else cwd,
            key=f"{caller.id}/{call_id}",
            name=child.name,
            isolation=child.isolation,
            worktree=worktree,
            model=root.model,
            parent_model=self._kit.models[0],
            caller=await self.store.read(tenancy.rights, caller) if caller.owner else ADMIN,
            own_folder=caller.own_folder,
        )
        return blueprint(self._roster, order)

    async def in_engine(self, call_id: str, arguments: dict[str, Any]) -> ToolOutput:
        if self.own_tools is None:  # after a restart
            raise NotBegun
        return await self.own_tools(call_id, arguments)

    async def load_tools(self, call_id: str, query: str) -> None:
        await self._loader.search(call_id, query)

    async def mail_before(self, deadline: float) -> bool:
        return await self._lease.wait_for(lambda: self._lease.mail_waiting, deadline)

    @property
    def output_limit(self) -> int:
        limit = self._roster.settings.limits.tool_output_chars
        return min(limit, self._window * CHARS_PER_TOKEN // RESULTS_PER_WINDOW) if self._window else limit


def _explain(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return "; ".join(map(_explain, error.exceptions))
    return "".join(traceback.format_exception_only(error)).strip()
