"""A feed that also has what other processes commit, and still gives each session's events once, in order."""

from collections.abc import Callable

from wakeful.schema.events import Event, LiveEvent, MailRead, RequestUpdated, ToolResult
from wakeful.store.feed import Feed, Subscriber
from wakeful.store.queries import Queries


class SharedFeed(Feed):
    def __init__(self) -> None:
        super().__init__()
        self._published: dict[str, int] = {}
        """The latest event of each session that has subscribers, once it has had one."""
        self.viewed: set[str] = set()
        self.on_view: Callable[[str], None] = lambda _: None
        self.on_live: Callable[[LiveEvent], None] = lambda _: None

    @property
    def topics(self) -> list[str]:
        return list(self._subscribers)

    def view(self, session_id: str) -> None:
        self.viewed.add(session_id)
        self.on_view(session_id)

    def unsubscribe(self, topic: str, subscriber: Subscriber) -> None:
        super().unsubscribe(topic, subscriber)
        if topic not in self._subscribers:
            self._published.pop(topic, None)
            self.viewed.discard(topic)

    def publish(self, event: Event) -> None:
        if isinstance(event, LiveEvent):
            self.on_live(event)
        elif event.session_id in self._subscribers:
            if event.seq <= self._published.get(event.session_id, 0):
                return
            self._published[event.session_id] = event.seq
        super().publish(event)

    def pass_on(self, event: LiveEvent | RequestUpdated) -> None:
        """Another process's, to a session's viewers or a request's followers."""
        for subscriber in self._subscribers.get(getattr(event, "request_id", event.session_id), ()):
            subscriber(event)

    async def catch_up(self, db: Queries, session_id: str, last_seq: int) -> None:
        """With the session locked, so that what is appended next follows all that its subscribers have had."""
        if self._published.get(session_id, last_seq) < last_seq:
            await self.read_on(db, session_id, last_seq)

    def lacks(self, session_id: str, seq: int) -> bool:
        return session_id in self._subscribers and self._published.get(session_id, 0) < seq

    async def read_on(self, db: Queries, session_id: str, first_seq: int) -> None:
        """`first_seq` is where to start if the subscribers have had nothing yet."""
        more = True
        while more and session_id in self._subscribers:
            events, more = await db.log_page(session_id, self._published.get(session_id, first_seq - 1), 500)
            for event in events:
                if isinstance(event, MailRead | ToolResult) and event.images:  # a transcript needs their data
                    event.images = await db.with_data(event.images)
                self.publish(event)
