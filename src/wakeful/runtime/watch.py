"""Tells any number of readers which sessions have changed, from one read. With no reader, it does nothing."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from itertools import chain

from wakeful.core import reports
from wakeful.errors import Unavailable
from wakeful.runtime.access import Access
from wakeful.runtime.parts import Parts
from wakeful.schema.views import Changes, SessionInfo

REST_SECONDS = 0.05
REST_PER_READ = 4
"""Watching takes at most a fifth of the time, however busy the sessions are."""
SESSIONS_PER_READ = 100
MOST_UNSENT = 10_000
log = logging.getLogger("wakeful")


class _Reader:
    """One that falls behind gets only the latest of each session."""

    def __init__(self, owner: str | None) -> None:
        self._owner = owner
        self.news = asyncio.Event()
        self.ended = False
        self._unsent: dict[str, SessionInfo] = {}
        self.resync()

    def add(self, sessions: list[SessionInfo]) -> None:
        self._unsent.update((session.id, session) for session in sessions if self._owner in (None, session.owner))
        if self._unsent:
            self.news.set()
        if len(self._unsent) > MOST_UNSENT:
            self.resync()

    def resync(self) -> None:
        self._unsent, self._resync = {}, True
        self.news.set()

    def end(self) -> None:
        self.ended = True
        self.news.set()

    def take(self) -> Changes:
        changes = Changes(list(self._unsent.values()), self._resync)
        self._unsent, self._resync = {}, False
        self.news.clear()
        return changes


class Watch:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._readers: dict[str | None, set[_Reader]] = {}
        """By the root of the tree that they watch, so that a change costs nothing to those of other trees."""
        self._changed: set[str] = set()
        self._sending: set[str] = set()
        """A send that blocks adds only to its recipient's log, so these are read again with the next change."""
        self._reading: asyncio.Task[None] | None = None

    async def changes(self, access: Access, root_id: str | None) -> AsyncGenerator[Changes, None]:
        self._parts.check_accepting()
        feed, reader = self._parts.store.feed, _Reader(access.caller.owner)
        await access.store("read").read(reports.sessions_by_id, [])  # refuses a token that no longer holds
        if not self._readers:
            feed.watchers += (self._note,)
        self._readers.setdefault(root_id, set()).add(reader)
        try:
            with access.ending(reader.end):
                while self._parts.accepting and await reader.news.wait() and not reader.ended:
                    yield reader.take()
        finally:
            self._readers[root_id].remove(reader)
            if not self._readers[root_id]:
                del self._readers[root_id]
            if not self._readers:
                feed.watchers = tuple(watcher for watcher in feed.watchers if watcher != self._note)
                self._changed.clear()
                self._sending.clear()

    def _note(self, session_id: str) -> None:
        self._changed.add(session_id)
        if not self._reading:
            self._reading = asyncio.create_task(self._read_changes())

    async def _read_changes(self) -> None:
        try:
            while self._changed and self._parts.accepting:
                changed, self._changed = self._changed, set()
                await asyncio.sleep(max(REST_SECONDS, await self._tell(changed) * REST_PER_READ))
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.exception("Can't describe the sessions that changed")
            for reader in chain.from_iterable(self._readers.values()):
                reader.end()  # rather than let it miss a change unawares
        finally:
            self._reading = None

    async def _tell(self, changed: set[str]) -> float:
        """Returns how long the reads took."""
        if "" in changed:
            for reader in chain.from_iterable(self._readers.values()):
                reader.resync()
            return 0
        ids, seconds = sorted(changed | self._sending), 0.0  # by age, so parents come first
        self._sending = set()
        for start in range(0, len(ids), SESSIONS_PER_READ):
            began = time.perf_counter()
            sessions = await self._parts.store.read(reports.sessions_by_id, ids[start : start + SESSIONS_PER_READ])
            seconds += time.perf_counter() - began
            self._sending.update(each.id for each in sessions if any(t.name == "agent_message" for t in each.tools))
            self._hand_out(sessions)
            await asyncio.sleep(0)
        return seconds

    def _hand_out(self, sessions: list[SessionInfo]) -> None:
        by_root: dict[str | None, list[SessionInfo]] = {None: sessions}
        for session in sessions:
            by_root.setdefault(session.root_id, []).append(session)
        for root_id, changed in by_root.items():
            for reader in self._readers.get(root_id, ()):
                reader.add(changed)
