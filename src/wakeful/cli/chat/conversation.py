"""A chat's dealings with the runtime. They outlast any one backend, so a server's restart loses nothing."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wakeful.cli.chat.files import remember
from wakeful.cli.chat.story import Story
from wakeful.cli.chat.view import View
from wakeful.cli.output.display import dollars
from wakeful.cli.run.job import Backend, Order
from wakeful.errors import BudgetSpent, Unavailable, WakefulError
from wakeful.schema.approvals import Approval
from wakeful.schema.events import MailQueued
from wakeful.schema.views import Request

Errand = Callable[[Backend], Awaitable[object]]


@dataclass(eq=False)
class Draft:
    """A message that may not be stored yet. A retry must send the very same request."""

    text: str
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    budget: dict[str, float] | None = None
    was_tried: bool = False


class Conversation:
    """`Runner`'s `Attendant`, for a chat."""

    def __init__(self, order: Order, view: View, stop: asyncio.Future[int], state: Path, *, recap: int) -> None:
        """A session that is continued shows its last `recap` turns."""
        self.order = order
        self.session_id = order.session_id
        self.request: Request | None = None
        self.story: Story | None = None
        self.drafts: list[Draft] = []
        self.asked: Approval | None = None
        """The oldest of the tree's pending approvals and questions."""
        self.has_lost_server = False
        self.has_failed = False
        self.on_change: Callable[[], None] = lambda: None
        self._view = view
        self._stop = stop
        self._state = state
        self._recap = recap
        self._errands: deque[Errand] = deque()
        self._changed = asyncio.Event()
        self._is_leaving = False
        self._awaited: set[str] = set()
        self._cost_offset = 0.0
        """What turns the present tree's cost into this command's."""

    @property
    def may_be_stored(self) -> bool:
        return self.story is not None or any(draft.was_tried for draft in self.drafts)

    @property
    def is_busy(self) -> bool:
        return bool(self.drafts or self._awaited or (self.story and self.story.is_busy))

    @property
    def is_at_rest(self) -> bool:
        """Nothing runs, and all that has happened has been shown."""
        is_behind = self.session_id and not (self.story and self.story.team.root.seq >= self.story.joined_at)
        return not (self.is_busy or self._errands or is_behind)

    def send(self, text: str) -> None:
        draft = Draft(text)
        self.drafts.append(draft)
        self.do(lambda backend: self._send(backend, draft))

    def cancel(self) -> None:
        for draft in [draft for draft in self.drafts if not draft.was_tried]:
            self.drafts.remove(draft)
            self._view.message(draft.text, "not sent")
        self.do(self._cancel)

    def start_anew(self) -> None:
        self.do(self._start_anew)

    def do(self, errand: Errand) -> None:
        """Errands are done in order, and one that finds the server gone is done again on the next."""
        self._errands.append(errand)
        self._announce()

    def leave(self) -> None:
        self._is_leaving = True
        self._announce()

    async def until(self, is_so: Callable[[], object]) -> None:
        while not is_so():
            await self._changed.wait()

    async def attend(self, backend: Backend, *, temporary: bool) -> int:
        """A `temporary` backend ends with the commands that use it, so no work may be left in it."""
        if not self._stop.done():
            await self._join(backend, temporary)
            await self._converse(backend)
        await self._take_leave(backend, temporary)
        return 128 + self._stop.result() if self._stop.done() else 0

    async def _join(self, backend: Backend, temporary: bool) -> None:
        if self.session_id is None:
            return
        if self.story:
            self.story.joined_at = (await backend.log(self.session_id, limit=1)).items[0].seq
            if temporary:
                await backend.resume(self.session_id)
            return
        since, tree = time.time(), await backend.tree(self.session_id)
        log = (await backend.log(self.session_id)).items
        turns = [event.seq for event in log if isinstance(event, MailQueued) and event.from_session_id is None]
        from_seq = [log[-1].seq, *turns[: self._recap]][-1] if self._recap else log[0].seq + 1
        if turns[self._recap :] and self._recap:
            self._view.note("Earlier turns are left out.", "idle")
        await backend.resume(self.session_id)
        self._cost_offset = -tree.spend.cost_usd
        self._begin(Story(self.session_id, self._view, from_seq=from_seq, since=since, joined_at=log[0].seq))

    def _begin(self, story: Story) -> None:
        self.story, self.session_id = story, story.session_id
        remember(self._state, self.order.agent, story.session_id)

    async def _converse(self, backend: Backend) -> None:
        async def until_stopped() -> None:
            await asyncio.wait([self._stop])

        self.has_lost_server = False
        self._announce()
        duties = (self._run_errands, self._follow, self._fetch_approvals, self._enforce_cap)
        try:
            # What was entered before leaving still goes out.
            has_left = self.until(lambda: self._is_leaving and not self._errands)
            await _first_of(*(duty(backend) for duty in duties), has_left, until_stopped())
        except Unavailable:
            self.has_lost_server = True
            self._announce()
            raise

    async def _run_errands(self, backend: Backend) -> None:
        while True:
            await self.until(lambda: self._errands)
            try:
                await self._errands[0](backend)
            except Unavailable:
                raise
            except WakefulError as error:
                self.has_failed = True
                self._view.note(f"error: {error}", "failure")
            self._errands.popleft()
            self._announce()

    async def _follow(self, backend: Backend) -> None:
        async def read(story: Story) -> None:
            async with aclosing(backend.events(story.session_id, tree=True)) as events:
                async for event in events:
                    story.take(event)
                    self._announce()
            raise Unavailable("The server has stopped.")

        async def until_replaced(story: Story) -> None:
            await self.until(lambda: self.story is not story)

        while True:
            await self.until(lambda: self.story)
            assert self.story
            await _first_of(read(self.story), until_replaced(self.story))

    async def _fetch_approvals(self, backend: Backend) -> None:
        def oldest() -> str | None:
            return next(iter(self.story.team.approvals), None) if self.story else None

        seen = self.asked.id if self.asked else None
        while True:
            await self.until(lambda: oldest() != seen)  # noqa: B023
            self.asked, seen = None, oldest()
            if seen and (approval := await backend.approval(seen)).state == "pending":  # Its event may be an old one.
                self.asked = approval
            self._announce()

    async def _enforce_cap(self, backend: Backend) -> None:
        """Work that began elsewhere, or before this command, has a budget that knows nothing of `--max-cost`."""
        while True:
            await self.until(lambda: self._spent > 0 and self._allowance == 0 and self.is_busy and not self._errands)
            if await self._cancel(backend):
                self._view.warn(self._cap_is_spent)
            await self.until(lambda: not self.is_busy)

    @property
    def _spent(self) -> float:
        return max(0, self._cost_offset + (self.story.team.cost_usd if self.story else 0))

    @property
    def _allowance(self) -> float | None:
        cap = self.order.budget.get("max_cost_usd")
        return None if cap is None else max(0, cap - self._spent)

    @property
    def _cap_is_spent(self) -> str:
        return f"This chat has spent its --max-cost of {dollars(self.order.budget['max_cost_usd'])}."

    async def _send(self, backend: Backend, draft: Draft) -> None:
        if draft not in self.drafts:
            return
        try:
            request = await self._post(backend, draft)
        except WakefulError as error:
            if not isinstance(error, Unavailable):
                self.drafts.remove(draft)
                self._view.message(draft.text, "not sent")
            raise
        self.drafts.remove(draft)
        self.request = request
        self._awaited.add(request.request_id)
        if self.story is None:
            self._begin(Story(request.session_id, self._view))

    async def _post(self, backend: Backend, draft: Draft) -> Request:
        if not draft.was_tried and self._allowance is not None:
            if not self._allowance:
                raise BudgetSpent(self._cap_is_spent)
            # Without a budget of its own, a message shares that of the open work. With one, it would add to it.
            if not (self.session_id and await self._has_open_work(backend, [self.session_id])):
                draft.budget = {"max_cost_usd": self._allowance}
        draft.was_tried = True
        return await backend.chat(
            self.order.agent,
            draft.text,
            session_id=self.session_id,
            cwd=None if self.session_id else self.order.cwd,
            model=self.order.model,
            wait="none",
            budget_override=draft.budget,
            idempotency_key=draft.key,
        )

    async def _has_open_work(self, backend: Backend, among: list[str] | None = None) -> bool:
        sessions = (await backend.tree(self.session_id)).sessions if self.session_id else []
        return any(s.status in ("running", "waiting", "paused") for s in sessions if among is None or s.id in among)

    async def _cancel(self, backend: Backend) -> bool:
        if had_work := await self._has_open_work(backend):
            assert self.session_id
            await backend.cancel(self.session_id)
        return had_work

    async def _start_anew(self, backend: Backend) -> None:
        if await self._has_open_work(backend):
            self._view.warn("The team is still at work. Wait for it, or /cancel it first.")
            return
        back = f" To go back: wakeful chat --session {self.session_id}" if self.session_id else ""
        self._view.note(f"A new chat.{back}", "idle")
        self._cost_offset = self._spent
        self.story = self.session_id = None
        self._awaited.clear()

    async def _take_leave(self, backend: Backend, temporary: bool) -> None:
        for draft in [draft for draft in self.drafts if draft.was_tried]:
            await self._send(backend, draft)  # Only so is its session known, and a cancel sure to come after it.
        if self._stop.done() or temporary:
            if await self._cancel(backend):
                why = "" if self._stop.done() else ", since no server would run it. With `wakeful serve` up, it goes on"
                self._view.warn(f"Cancelled the open work{why}.")
        elif await self._has_open_work(backend):
            self._view.warn(f"The work goes on in the server. To stop it: wakeful cancel {self.session_id}")
        self.say_how_to_return()

    def say_how_to_return(self) -> None:
        if self.session_id:
            self._view.note(
                f"To come back: wakeful chat --resume\n          or: wakeful chat --session {self.session_id}", "idle"
            )

    def _announce(self) -> None:
        if self.story:
            if self.asked and self.asked.id not in self.story.team.approvals:
                self.asked = None
            for request_id in [id for id in self._awaited if id in self.story.settled]:
                self._awaited.remove(request_id)
                self.has_failed |= self.story.settled[request_id] in ("failed", "cancelled")
        self._changed.set()
        self._changed.clear()
        self.on_change()


async def _first_of(*works: Coroutine[Any, Any, None]) -> None:
    """Run them until one returns or raises."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
