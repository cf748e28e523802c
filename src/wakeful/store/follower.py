"""An event stream: the log so far, then live."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator

from wakeful.schema.events import ChildSpawned, Event, Step, size_of, without_image_data
from wakeful.store.queries import Queries
from wakeful.store.store import Store

PAGE_EVENTS = 500
BUFFER_CHARS = 2**20


class Follower:
    """Publishing to it never waits. If its reader falls behind, it drops what it holds and rereads the log."""

    def __init__(self, store: Store, *, tree: bool) -> None:
        self._store = store
        self._tree = tree
        self._cursors: dict[str, int] = {}
        self._stepped_at: dict[str, float] = {}
        self._behind: dict[str, None] = {}
        self._buffer: deque[Event] = deque()
        self._buffered_chars = 0
        self._news = asyncio.Event()
        self._caught_up = self._ended = False

    def end(self) -> None:
        self._ended = True
        self._news.set()

    async def events(self, session_id: str, after: int, *, follow: bool) -> AsyncGenerator[Event, None]:
        await self._store.read(Queries.session, session_id)
        after = min(after, await self._store.read(Queries.last_seq, session_id))
        try:
            self._watch(session_id, after)
            for id in await self._store.read(Queries.tree_ids, session_id) if self._tree else []:
                self._watch(id)
            self._behind = dict.fromkeys(self._cursors)
            while not self._ended and (follow or self._behind):
                for event in await self._next_events():
                    if self._advance(event):
                        yield event
        finally:
            for id in self._cursors:
                self._store.feed.unsubscribe(id, self._push)

    def _watch(self, session_id: str, after: int = 0) -> bool:
        if session_id in self._cursors:
            return False
        self._cursors[session_id] = after
        self._store.feed.subscribe(session_id, self._push)
        self._store.feed.view(session_id)
        return True

    def _push(self, event: Event) -> None:
        if self._tree and isinstance(event, ChildSpawned):
            self._watch(event.child_id)
        self._buffer.append(without_image_data(event))
        self._buffered_chars += size_of(event)
        if self._buffered_chars > BUFFER_CHARS and not self._caught_up:
            self._take_buffer()
            self._behind = dict.fromkeys(self._cursors)
        self._news.set()

    def _take_buffer(self) -> deque[Event]:
        taken, self._buffer, self._buffered_chars = self._buffer, deque(), 0
        return taken

    async def _next_events(self) -> list[Event]:
        if self._behind:
            session_id = next(iter(self._behind))
            del self._behind[session_id]
            page, more = await self._store.read(Queries.log_page, session_id, self._cursors[session_id], PAGE_EVENTS)
            if more:
                self._behind[session_id] = None
            await asyncio.sleep(0)  # a long log must not keep the event loop to itself
            return [*page]
        if self._buffer:
            return [*self._take_buffer()]
        self._news.clear()
        self._caught_up = True  # so what comes in one burst is taken next, however large
        try:
            await self._news.wait()
        finally:
            self._caught_up = False
        return []

    def _advance(self, event: Event) -> bool:
        """Whether `event` is the reader's next."""
        id = event.session_id
        if not event.seq:
            return event.at > self._stepped_at.get(id, 0)  # else the whole step has been sent already
        if event.seq > self._cursors[id] + 1:
            self._behind[id] = None
        if event.seq != self._cursors[id] + 1:
            return False
        self._cursors[id] = event.seq
        if isinstance(event, Step):
            self._stepped_at[id] = event.at
        elif self._tree and isinstance(event, ChildSpawned) and self._watch(event.child_id):
            self._behind[event.child_id] = None
        return True
