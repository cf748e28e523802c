"""One request and its answer, for a caller who can do nothing but wait: it can't be asked, or come back later."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any

from wakeful.core import approvals, questions, reports
from wakeful.errors import BudgetSpent, Unavailable
from wakeful.execution import tethers
from wakeful.runtime import requests
from wakeful.runtime.access import Access
from wakeful.schema import events as ev
from wakeful.schema.arguments import parse_chat
from wakeful.schema.config import BudgetOverride
from wakeful.schema.history import History
from wakeful.schema.images import ImageSource
from wakeful.schema.records import OPEN_STATES
from wakeful.schema.views import Request
from wakeful.store.follower import PAGE_EVENTS, Follower
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction

ENDED = "The caller is no longer waiting."
NO_ANSWERS = "Nobody can be asked while you work. If you can't do without it, end with the question as your answer."
NO_APPROVALS = (
    "Nobody can approve a call in this conversation. Go on without it, and say in your answer what you couldn't do, "
    "and that an `allow` rule in the settings would permit it."
)


class Exchange:
    def __init__(self, access: Access, request: Request) -> None:
        self._access, self._store = access, access.store("chat")
        self.request = request
        """As it was when it was stored."""

    async def settled(self) -> Request:
        """Wait for the outcome. Meanwhile, whatever would wait for a person is turned down."""
        follower = Follower(self._store, tree=True)
        with self._access.ending(follower.end):
            if self._access.parts.accepting:
                await self._follow(follower)
        request = await self._store.read(reports.request, self.request.request_id)
        if request.state in OPEN_STATES:
            raise Unavailable("The runtime is shutting down, so the work is stopped. Send the request again.")
        return request

    async def _follow(self, follower: Follower) -> None:
        write = self._access.parts.store.write  # turning down is the runtime's act, and needs no scope
        pending: list[str] = []
        async with aclosing(follower.events(self.request.session_id, 0, follow=True)) as events:
            async for event in events:
                match event:
                    case ev.RequestUpdated(request_id=self.request.request_id) if event.state not in OPEN_STATES:
                        return
                    case ev.RunPaused():  # in live work, only an empty account does this
                        raise BudgetSpent(event.reason)
                    case ev.ApprovalRequested():
                        pending = await write(_turn_down, [*pending, event.approval_id])
                    case ev.RunFinished() if pending:
                        pending = await write(_turn_down, pending)

    async def usage(self) -> ev.Usage:
        """The tokens of the whole trace so far. Only the log tells input from output."""
        runs = await self._store.read(Queries.runs_of_trace, self.request.trace_id)
        run_ids, total = {run.id for run in runs}, ev.Usage()
        for session_id in {run.session_id for run in runs}:
            ours = False
            async for event in self._log(session_id):
                if isinstance(event, ev.RunStarted):
                    ours = event.run_id in run_ids
                elif ours and isinstance(event, ev.Step | ev.UsageCharged | ev.ContextCompacted):
                    total.input_tokens += event.usage.input_tokens
                    total.output_tokens += event.usage.output_tokens
                    total.cache_read_tokens += event.usage.cache_read_tokens
        return total

    async def _log(self, session_id: str) -> AsyncIterator[ev.StoredEvent]:
        after, more = 0, True
        while more:
            page, more = await self._store.read(Queries.log_page, session_id, after, PAGE_EVENTS)
            for event in page:
                after = event.seq
                yield event
            await asyncio.sleep(0)


class Exchanges:
    def __init__(self, access: Access) -> None:
        self._access = access

    @asynccontextmanager
    async def __call__(
        self,
        agent: str,
        message: str,
        *,
        images: Sequence[ImageSource] = (),
        history: History = (),
        output_schema: dict[str, Any] | None = None,
        budget_override: BudgetOverride | Mapping[str, Any] | None = None,
    ) -> AsyncIterator[Exchange]:
        """Send a request to a new session, whose tree is closed when the block ends, or this process dies."""
        chat = parse_chat(agent, message, None, None, None, False, False, budget_override)
        parts = self._access.parts  # whose store can close the tree also once the caller's token is revoked

        async def begin() -> Request:
            id, _ = await requests.send(self._access, chat, "chat", images, output_schema, None, history, tethered=True)
            request = await parts.store.read(reports.request, id)
            parts.tethered.add(request.session_id)
            return request

        async def end() -> None:
            await asyncio.wait([begun])
            if not begun.cancelled() and not begun.exception():
                parts.tethered.discard(session_id := begun.result().session_id)
                with suppress(Unavailable):  # it is then cut as if this process had died
                    await parts.store.write(tethers.cut, session_id, ENDED)

        # Both are shielded, so that no cancellation leaves a request stored and not closed.
        begun = asyncio.create_task(begin())
        try:
            yield Exchange(self._access, await asyncio.shield(begun))
        finally:
            await asyncio.shield(end())


async def _turn_down(tx: Transaction, approval_ids: list[str]) -> list[str]:
    """Returns the questions that the creator of their task, who was asked too, may yet answer."""
    left = []
    for id in approval_ids:
        asker = await tx.lock((await tx.approval(id)).session_id)
        approval = await tx.approval(id)
        if approval.state != "pending":
            continue
        if approval.kind == "approval":
            await approvals.decide(tx, id, "deny", NO_APPROVALS, ())
        elif asker.mode == "task" and asker.parent_id and (await tx.lock(asker.parent_id)).run:
            left.append(id)
        else:
            await questions.dismiss(tx, id, NO_ANSWERS)
    return left
