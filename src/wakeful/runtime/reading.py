"""The methods of `Runtime` that read sessions, traces and spend."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing

from wakeful.core import overview, reports
from wakeful.errors import NotFound
from wakeful.runtime import spend
from wakeful.runtime.access import Access
from wakeful.runtime.watch import SESSIONS_PER_READ, Watch
from wakeful.schema.arguments import LogPaging, Period, Search, last_id, position
from wakeful.schema.config import Settings
from wakeful.schema.events import Event, StoredEvent
from wakeful.schema.parse import parse
from wakeful.schema.people import Caller
from wakeful.schema.views import (
    Changes,
    Found,
    Message,
    Page,
    Receipt,
    SessionInfo,
    SpendReport,
    Trace,
    TraceInfo,
    Tree,
)
from wakeful.store.follower import Follower
from wakeful.store.overview import SessionFilter
from wakeful.store.store import Store


class Reading(ABC):
    caller: Caller
    _watch: Watch

    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @property
    @abstractmethod
    def _access(self) -> Access: ...

    @property
    def _store(self) -> Store:
        return self._access.store("read")

    async def sessions(
        self,
        *,
        parent_id: str | None = None,
        roots: bool = False,
        active: bool = False,
        streaming: bool = False,
        newest: bool = False,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page[SessionInfo]:
        """Oldest first, or `newest`. `roots` have no parent, `streaming` ones run, `active` ones also wait or pause."""
        only = SessionFilter(parent_id, roots, streaming, active, newest)
        return await self._store.read(reports.sessions, last_id(cursor, limit, "ses_"), limit, only)

    def watch(self, *, root_id: str | None = None) -> AsyncGenerator[Changes, None]:
        """The sessions that change, as they are now: all, or those that have this `root_id`.

        The first has `resync`: load listings after it to miss nothing.
        """
        self.caller.require("read")
        return self._watch.changes(self._access, root_id)

    async def find(self, text: str) -> Found:
        """The one session or trace that has this id, an id that starts so, or this instance name."""
        parse({"text": text}, Search)
        return await self._store.read(overview.find, text)

    async def session(self, session_id: str) -> SessionInfo:
        return await self._store.read(reports.session, session_id)

    async def tree(self, session_id: str) -> Tree:
        tree = await self._store.read(reports.tree, session_id)
        await self._add_detail(tree.sessions)
        return tree

    async def _add_detail(self, outlines: list[SessionInfo]) -> None:
        """The statuses are of one moment. The rest is read in parts, so that a large tree stalls nobody."""
        for first in range(0, len(outlines), SESSIONS_PER_READ):
            if first:
                await asyncio.sleep(0)
            await self._store.read(reports.add_detail, outlines[first : first + SESSIONS_PER_READ])

    async def messages(self, session_id: str, *, limit: int = 100, cursor: str | None = None) -> Page[Message]:
        """A session's transcript."""
        return await self._store.read(reports.messages, session_id, position(cursor, limit), limit)

    async def log(self, session_id: str, before: int | None = None, limit: int = 200) -> Page[StoredEvent]:
        """A session's stored events, newest first. The page's `next`, as a number, is the next one's `before`."""
        parse({"before": before, "limit": limit}, LogPaging)
        return await self._store.read(reports.log, session_id, before, limit)

    async def mail(self, session_id: str, *, limit: int = 100, cursor: str | None = None) -> Page[Receipt]:
        """The mail sent to a session."""
        return await self._store.read(reports.mail, session_id, position(cursor, limit), limit)

    async def receipt(self, mail_id: str) -> Receipt:
        return await self._store.read(reports.receipt, mail_id)

    async def spend(self, days: int = 30) -> SpendReport:
        """By agent and UTC day, for the last `days`, today included."""
        parse({"days": days}, Period)
        return await spend.report(self._store, days, self.settings.daily_budget, self.caller)

    async def traces(
        self, session_id: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> Page[TraceInfo]:
        """Newest first. With `session_id`, those that began there or, for a helper, those that it worked for."""
        return await self._store.read(overview.traces, session_id, last_id(cursor, limit, ("req_", "msg_")), limit)

    async def trace(self, trace_id: str) -> Trace:
        page = await self._store.read(reports.trace_mail, trace_id, "")
        mail = page.items
        while page.next:
            await asyncio.sleep(0)
            page = await self._store.read(reports.trace_mail, trace_id, page.next)
            mail += page.items
        if not mail:
            raise NotFound(f"There is no trace {trace_id[:100]!r}.")
        trace = await self._store.read(reports.trace, trace_id, mail)
        await self._add_detail(trace.sessions)
        return trace

    async def events(
        self, session_id: str, *, after: int = 0, tree: bool = False, follow: bool = True
    ) -> AsyncGenerator[Event, None]:
        """A session's stored events past `after`, then live ones. With `tree`, all its descendants' too."""
        self._access.parts.check_accepting()
        follower = Follower(self._store, tree=tree)
        with self._access.ending(follower.end):
            async with aclosing(follower.events(session_id, max(after, 0), follow=follow)) as events:
                async for event in events:
                    yield event
