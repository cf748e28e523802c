"""One request, seen through: sent, watched, cleaned up after and reported."""

import asyncio
import functools
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec.structs import asdict

from wakeful.cli.host.keyboard import can_ask
from wakeful.cli.host.lookup import find_session
from wakeful.cli.host.process import end, unless_stopped
from wakeful.cli.output.display import Display, cost, duration
from wakeful.cli.output.listing import say_json
from wakeful.cli.output.team import Team
from wakeful.cli.output.text import count, one_line
from wakeful.errors import Unavailable
from wakeful.schema.approvals import Approval
from wakeful.schema.events import Event, Image
from wakeful.schema.views import Request, Spend, Tree

if TYPE_CHECKING:
    from wakeful.client import Client
    from wakeful.runtime import Runtime

Backend: TypeAlias = "Runtime | Client"

ANSWERED = ("answered", "coalesced")
CATCH_UP_SECONDS = 2
BATCH_SECONDS = 0.025
"""Events that arrive this close together are put in order before they are shown."""


@dataclass(frozen=True)
class Order:
    agent: str
    message: str
    session_id: str | None = None
    cwd: str | None = None
    model: str | None = None
    budget: dict[str, float] = field(default_factory=dict)
    images: list[Image] = field(default_factory=list)
    output_schema: dict[str, Any] | None = None
    wait_for_approvals: bool = False
    """With no terminal to ask on, wait for `wakeful approvals` instead of denying."""
    as_json: bool = False

    def for_session(self, session_id: str) -> "Order":
        return replace(self, session_id=session_id)

    async def post(self, backend: Backend, idempotency_key: str) -> Request:
        return await backend.chat(
            self.agent,
            self.message,
            images=self.images,
            output_schema=self.output_schema,
            session_id=self.session_id,
            cwd=self.cwd,
            model=self.model,
            wait="none",
            budget_override=self.budget or None,
            idempotency_key=idempotency_key,
        )


class Job:
    def __init__(self, order: Order, display: Display, stop: asyncio.Future[int]) -> None:
        self.order = order
        self.request: Request | None = None
        self._display = display
        self._stop = stop
        self._key: str | None = None
        self._spent_before = Spend(0, 0, 0)
        self._team: Team
        self._progress = asyncio.Event()
        self._attended: set[str] = set()
        self._put_off: dict[str, tuple[str, int]] = {}
        """Tasks' questions that their creators may yet answer: each creator, and how far its log had been shown."""

    @property
    def may_be_stored(self) -> bool:
        return self._key is not None

    async def attend(self, backend: Backend, *, temporary: bool) -> int:
        """Return the exit status. After `Unavailable`, it can be called again with another backend, and carries on.

        A `temporary` backend ends with the commands that use it, so no work may be left in it.
        """
        if self.request is None:
            self.request = await self._send(backend)
            self._team = Team(self.request.session_id, since=self.request.created_at)
            if self.order.session_id:  # or the request would wait behind a pause that this command doesn't show
                await backend.resume(self.order.session_id)
        elif temporary and not self._stop.done():
            await backend.resume(self.request.session_id)
        request_id, session_id = self.request.request_id, self.request.session_id

        async with self._display.status(self._team), self._following(backend, session_id):
            request = await unless_stopped(self._stop, self._settled(backend, request_id))
            if request is None or request.state not in ANSWERED:
                await backend.cancel(session_id)
                request = await backend.request(request_id)
            await self._catch_up(lambda: self._team.outside_requests.get(request_id) is False)
            tree = await backend.tree(session_id)
            # Another open request has somebody else watching the same tree.
            if temporary and _is_busy(tree) and not any(self._team.outside_requests.values()):
                await backend.cancel(session_id)
                tree = await backend.tree(session_id)
            await self._catch_up(lambda: self._has_shown(tree))
        return self._report(request, tree)

    async def _settled(self, backend: Backend, request_id: str) -> Request:
        """Wait for the request, and see to the tree's approvals meanwhile."""
        request = asyncio.create_task(backend.request(request_id, wait="final"))
        approving = asyncio.create_task(self._attend_to_approvals(backend))
        try:
            await asyncio.wait([request, approving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            await end(request)
            await end(approving)
        if not approving.cancelled() and (error := approving.exception()) and request.cancelled():
            raise error
        return request.result()

    async def _attend_to_approvals(self, backend: Backend) -> None:
        while True:
            await self._until(lambda: any(map(self._is_due, self._team.approvals)))
            await self._attend_to(backend, next(filter(self._is_due, self._team.approvals)))

    def _is_due(self, approval_id: str) -> bool:
        if approval_id in self._put_off:
            creator_id, seq = self._put_off[approval_id]
            return self._team.members[creator_id].seq > seq
        return approval_id not in self._attended

    async def _attend_to(self, backend: Backend, approval_id: str) -> None:
        from wakeful.cli.run.asking import attend_to

        self._put_off.pop(approval_id, None)
        approval = await backend.approval(approval_id)
        if approval.state == "pending":  # Its event may be an old one.
            would_dismiss = approval.kind == "question" and not (self.order.wait_for_approvals or can_ask())
            if would_dismiss and await self._leave_to_creator(backend, approval):
                return
            decided = functools.partial(self._until, lambda: approval_id not in self._team.approvals)
            await attend_to(approval, backend, self._display, decided, wait=self.order.wait_for_approvals)
        self._attended.add(approval_id)

    async def _leave_to_creator(self, backend: Backend, question: Approval) -> bool:
        """A task's question also goes to its creator, which can answer for as long as it is at work."""
        task = await backend.session(question.session_id)
        if task.mode != "task" or task.parent_id is None or task.parent_id not in self._team.members:
            return False
        seq = self._team.members[task.parent_id].seq
        if (await backend.session(task.parent_id)).status != "running":
            return False
        self._put_off[question.id] = task.parent_id, seq
        return True

    async def _send(self, backend: Backend) -> Request:
        if self._key is None:
            order = self.order
            if order.session_id:
                session = await find_session(backend, order.session_id)
                self.order = order.for_session(session.id)
                self._spent_before = (await backend.tree(session.id)).spend
            if order.model or not order.session_id:  # A session may have a model of its own.
                self._display.note(f"Model: {await backend.model_for(order.agent, order.model)}", "idle")
            self._key = uuid.uuid4().hex
        return await self.order.post(backend, self._key)

    @asynccontextmanager
    async def _following(self, backend: Backend, session_id: str) -> AsyncIterator[None]:
        batch: list[Event] = []

        def show() -> None:
            if batch:
                for line in self._team.follow(batch):
                    self._display.show(self._team, line)
                batch.clear()
                self._progress.set()

        async def follow() -> None:
            while True:
                with suppress(Unavailable):  # If the server is gone, the wait for the request finds out.
                    async with aclosing(backend.events(session_id, tree=True)) as events:
                        async for event in events:
                            if not batch:
                                asyncio.get_running_loop().call_later(BATCH_SECONDS, show)
                            batch.append(event)
                await asyncio.sleep(0.2)

        task = asyncio.create_task(follow())
        try:
            yield
        finally:
            await end(task)
            show()
        if not task.cancelled():
            task.result()

    async def _catch_up(self, is_shown: Callable[[], bool]) -> None:
        """Events travel apart from answers. Give them a moment, so that the story has its last lines."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CATCH_UP_SECONDS):
                await self._until(is_shown)

    async def _until(self, is_shown: Callable[[], bool]) -> None:
        while not is_shown():
            self._progress.clear()
            await self._progress.wait()

    def _has_shown(self, tree: Tree) -> bool:
        members = self._team.members
        return _is_busy(tree) or all(s.id in members and members[s.id].status != "running" for s in tree.sessions)

    def _report(self, request: Request, tree: Tree) -> int:
        if request.state in ANSWERED:
            if not self.order.as_json:
                self._display.answer(request.content or "")
            status = 0
        elif self._stop.done():
            status = 128 + self._stop.result()
        else:
            self._display.note(f"error: {request.content or request.note}", "failure")
            status = 1
        before, now = self._spent_before, tree.spend
        spend = Spend(
            now.tokens - before.tokens, now.cost_usd - before.cost_usd, now.unpriced_tokens - before.unpriced_tokens
        )
        seconds = time.time() - request.created_at
        if self.order.as_json:
            say_json({**asdict(request), "seconds": round(seconds, 3), "spend": spend, "sessions": tree.sessions})
        self._display.shares(self._team)
        for branch in dict.fromkeys(session.branch for session in tree.sessions if session.branch):
            self._display.note(f"branch {one_line(branch)}", "idle")
        summary = [
            f"{request.state} in {duration(seconds)}",
            count(spend.tokens, "token"),
            cost(spend),
            f"session {request.session_id}",
        ]
        self._display.note(", ".join(summary), "warning" if status else "idle")
        return status


def _is_busy(tree: Tree) -> bool:
    return any(session.status in ("running", "waiting") for session in tree.sessions)
