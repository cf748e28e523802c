"""A session's open business, kept beside its remembered row so that the rules seldom have to ask the database."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from wakeful.schema.records import Mail, Request, Session, Wait
from wakeful.store.database import Row
from wakeful.store.queries import Queries

MAX_UNREAD, MAX_MAIL_CHARS = 100, 10_000
_ON_DESKS = (Mail, Request, Wait)


class Desk(Struct):
    """Each is by id, oldest first. A desk starts with its session, and is given up once it can't be kept whole."""

    unread: dict[str, Mail] = {}
    requests: dict[str, Request] = {}
    waits: dict[str, Wait] = {}

    def put(self, record: Mail | Request | Wait) -> bool:
        """Take a record as it has just been stored. False: the desk is to be given up."""
        if isinstance(record, Wait):
            self.waits[record.request_id] = record
        elif isinstance(record, Request):
            if record.settled_at is None:
                self.requests[record.id] = record
            else:
                self.requests.pop(record.id, None)
        elif record.state != "queued":
            self.unread.pop(record.id, None)
        else:
            self.unread[record.id] = record
            # Which followups are in play is for the queries to say.
            return not record.followup and len(self.unread) <= MAX_UNREAD and len(record.text) <= MAX_MAIL_CHARS
        return True


class Locked(Struct):
    session: Session
    stored: Row
    """Its changeable columns, as the database has them."""
    desk: Desk | None = None


class DeskQueries(Queries):
    """Answers from a locked session's desk, if it has one, and else from the database."""

    _sessions: dict[str, Locked]
    _remembered: dict[str, Any]

    def _desk(self, session_id: str) -> Desk | None:
        locked = self._sessions.get(session_id)
        return locked.desk if locked else None

    def _put_on_desk(self, record: object) -> None:
        if isinstance(record, _ON_DESKS) and record.session_id:
            desk = self._desk(record.session_id)
            if not (desk and desk.put(record)):
                self._drop_desk(record.session_id)

    def _drop_desk(self, session_id: str) -> None:
        if locked := self._sessions.get(session_id) or self._remembered.get(session_id):
            locked.desk = None

    async def unread_mail(self, session_id: str) -> list[Mail]:
        desk = self._desk(session_id)
        return [*desk.unread.values()] if desk else await super().unread_mail(session_id)

    async def open_requests(self, session_id: str) -> list[Request]:
        desk = self._desk(session_id)
        return [*desk.requests.values()] if desk else await super().open_requests(session_id)

    async def waits(self, session_id: str) -> list[Wait]:
        desk = self._desk(session_id)
        return [*desk.waits.values()] if desk else await super().waits(session_id)

    async def waits_for(self, session_id: str, request_ids: list[str]) -> list[Wait]:
        if desk := self._desk(session_id):
            return [desk.waits[id] for id in sorted(request_ids) if id in desk.waits]
        return await super().waits_for(session_id, request_ids)

    async def blocked_waits(self, session_id: str) -> list[Wait]:
        if desk := self._desk(session_id):
            return [wait for wait in desk.waits.values() if wait.call_id]
        return await super().blocked_waits(session_id)

    async def awaited(self, session_id: str, *, besides: Collection[str] = (), owner: str = "") -> str | None:
        if (desk := self._desk(session_id)) and not owner:
            return next((id for id, wait in desk.waits.items() if not wait.settled_by and id not in besides), None)
        return await super().awaited(session_id, besides=besides, owner=owner)
