"""Tells this process of events as they are committed, so that nothing polls."""

from collections.abc import Callable

from wakeful.schema.events import Event, RequestUpdated

Subscriber = Callable[[Event], None]


class Feed:
    """A topic is a session's id, or a request's. Subscribers are called in the log's order, and must not block."""

    def __init__(self) -> None:
        self._subscribers: dict[str, tuple[Subscriber, ...]] = {}
        """Tuples, since a subscriber may change them as it is called."""
        self.watchers: tuple[Callable[[str], None], ...] = ()
        """Each is given the id of every session whose log grows. With "", any may have."""

    def subscribe(self, topic: str, subscriber: Subscriber) -> None:
        self._subscribers[topic] = (*self._subscribers.get(topic, ()), subscriber)

    def view(self, session_id: str) -> None:
        """A subscriber wants the session's live events, wherever it runs."""

    def unsubscribe(self, topic: str, subscriber: Subscriber) -> None:
        if others := tuple(each for each in self._subscribers.pop(topic, ()) if each != subscriber):
            self._subscribers[topic] = others

    def publish(self, event: Event) -> None:
        for subscriber in self._subscribers.get(event.session_id, ()):
            subscriber(event)
        if self.watchers and event.seq:
            self.changed(event.session_id)
        if isinstance(event, RequestUpdated):
            for subscriber in self._subscribers.get(event.request_id, ()):
                subscriber(event)

    def changed(self, session_id: str) -> None:
        for watcher in self.watchers:
            watcher(session_id)
