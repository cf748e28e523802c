"""The reads that runs and listings share. A feature with tables of its own has a module beside this one."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from wakeful.errors import NotFound
from wakeful.schema.approvals import Approval
from wakeful.schema.events import Image, StoredEvent
from wakeful.schema.records import Budget, Mail, Profile, Request, Run, Session, Wait
from wakeful.store.database import BY_OWNER, Connection
from wakeful.store.tables import APPROVALS, BUDGETS, MAIL, REQUESTS, RUNS, SESSIONS, WAITS, R, Table, decode_event

_OPEN = "session_id = :session_id AND settled_at IS NULL"
# As the index `open_requests` has it. A queued followup is in lane 1 if it is from outside, and else in lane 2.
_LANE = "CASE WHEN NOT followup OR state <> 'queued' THEN 0 WHEN sender_id IS NULL THEN 1 ELSE 2 END"


def _first_in(lane: int, condition: str = "TRUE") -> str:
    among = f"{_OPEN} AND {_LANE} = {lane} AND {condition}"
    return f"SELECT (SELECT id FROM requests WHERE {among} ORDER BY position LIMIT 1)"


# M4: of a queue of followups, only the first from outside and the first from a session can affect the next run.
_IN_PLAY = f"SELECT id FROM requests WHERE {_OPEN} AND {_LANE} = 0 UNION ALL {_first_in(1)} UNION ALL {_first_in(2)}"
_IN_PLAY_IN_ORDER = f"WHERE id IN ({_IN_PLAY}) ORDER BY position"
_UNREAD = (
    "WHERE id IN (SELECT id FROM mail WHERE session_id = :session_id AND state = 'queued'"
    f" AND CASE WHEN followup AND NOT quiet THEN 1 ELSE 0 END = 0 UNION ALL {_first_in(1)} UNION ALL {_first_in(2)})"
    " ORDER BY position"
)
_OLDEST = f"{_first_in(0)} UNION ALL {_first_in(1)} UNION ALL {_first_in(2)}"
_OLDEST_FROM_OUTSIDE = f"{_first_in(0, 'sender_id IS NULL')} UNION ALL {_first_in(1)}"


def missing(record: type, id: str) -> NotFound:
    return NotFound(f"There is no {record.__name__.lower()} {id[:100]!r}.")


class Queries:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    async def select(self, table: Table[R], clauses: str, **params: Any) -> list[R]:
        return [table.load(row) for row in await self.connection.fetch(f"{table.select} {clauses}", params)]

    async def select_page(self, table: Table[R], clauses: str, limit: int, **params: Any) -> tuple[list[R], bool]:
        rows, more = await self.connection.fetch_page(f"{table.select} {clauses}", params, limit)
        return [table.load(row) for row in rows], more

    async def select_one(self, table: Table[R], id: str, clauses: str = "WHERE id = :id") -> R:
        # Ids come from users and models, and a database can't be asked about just any string.
        if id.isprintable() and (found := await self.select(table, clauses, id=id)):
            return found[0]
        raise missing(table.record, id)

    async def column(self, sql: str, **params: Any) -> list[Any]:
        return [value for (value,) in await self.connection.fetch(sql, params)]

    # Sessions and runs

    async def session(self, id: str) -> Session:
        return await self.select_one(SESSIONS, id)

    async def sessions(self, ids: Iterable[str]) -> list[Session]:
        return await self.select(SESSIONS, "WHERE id = ANY(:ids) ORDER BY id", ids=list(ids))

    async def sessions_named(self, root_id: str, name: str) -> list[Session]:
        clauses = "WHERE root_id = :root_id AND coalesce(instance_name, agent) = :name"
        return await self.select(SESSIONS, clauses, root_id=root_id, name=name) if name.isprintable() else []

    async def child_ids(self, parent_ids: list[str]) -> list[str]:
        return await self.column("SELECT id FROM sessions WHERE parent_id = ANY(:ids) ORDER BY id", ids=parent_ids)

    async def tree_ids(self, session_id: str) -> list[str]:
        """A session and its descendants, parents first."""
        ids, level = [], [session_id]
        while level:
            ids += level
            level = await self.child_ids(level)
        return ids

    async def profile(self, id: str) -> Profile:
        [body] = await self.column("SELECT body FROM profiles WHERE id = :id", id=id)
        return msgspec.json.decode(body, type=Profile)

    async def ids_with_a_run(self) -> list[str]:
        return await self.column("SELECT session_id FROM runs WHERE finished_at IS NULL")

    async def runs_of_trace(self, trace_id: str) -> list[Run]:
        return await self.select(RUNS, "WHERE trace_id = :trace_id ORDER BY id", trace_id=trace_id)

    # The log

    async def last_seq(self, session_id: str) -> int:
        [seq] = await self.column("SELECT max(seq) FROM log WHERE session_id = :id", id=session_id)
        return int(seq or 0)

    async def log_page(
        self, session_id: str, after: int, limit: int, *, turns_only: bool = False
    ) -> tuple[list[StoredEvent], bool]:
        turns = "AND is_turn" if turns_only else ""
        sql = f"SELECT body FROM log WHERE session_id = :session_id AND seq > :after {turns} ORDER BY seq"
        rows, more = await self.connection.fetch_page(sql, {"session_id": session_id, "after": after}, limit)
        return [decode_event(body) for (body,) in rows], more

    async def output(self, session_id: str, call_id: str) -> str | None:
        sql = "SELECT text FROM outputs WHERE session_id = :session_id AND call_id = :call_id"
        found = await self.column(sql, session_id=session_id, call_id=call_id) if call_id.isprintable() else []
        return msgspec.json.decode(found[0], type=str) if found else None

    async def with_data(self, images: list[Image]) -> list[Image]:
        """The images that mail or the log names, fit for a prompt."""
        sql = "SELECT id, data FROM images WHERE id = ANY(:ids)"
        data = {row[0]: row[1] for row in await self.connection.fetch(sql, {"ids": [image.id for image in images]})}
        return [replace(image, data=data[image.id]) for image in images]

    # Mail

    async def mail(self, id: str) -> Mail:
        return await self.select_one(MAIL, id)

    async def mail_page(self, session_id: str, after: int, limit: int) -> tuple[list[Mail], bool]:
        clauses = "WHERE session_id = :session_id AND position > :after ORDER BY position"
        return await self.select_page(MAIL, clauses, limit, session_id=session_id, after=after)

    async def trace_mail_page(self, trace_id: str, after: str, limit: int) -> tuple[list[Mail], bool]:
        clauses = "WHERE trace_id = :trace_id AND id > :after ORDER BY id"
        if not trace_id.isprintable():
            return [], False
        return await self.select_page(MAIL, clauses, limit, trace_id=trace_id, after=after)

    async def unread_mail(self, session_id: str) -> list[Mail]:
        """But for followups that stand behind another."""
        return await self.select(MAIL, _UNREAD, session_id=session_id)

    async def request(self, id: str) -> Request:
        return await self.select_one(REQUESTS, id)

    async def requests(self, ids: Iterable[str]) -> list[Request]:
        return await self.select(REQUESTS, "WHERE id = ANY(:ids)", ids=list(ids))

    async def open_requests(self, session_id: str) -> list[Request]:
        """But for followups that stand behind another."""
        return await self.select(REQUESTS, _IN_PLAY_IN_ORDER, session_id=session_id)

    async def all_open_requests(self, session_id: str) -> list[Request]:
        return await self.select(REQUESTS, f"WHERE {_OPEN} ORDER BY position", session_id=session_id)

    async def oldest_open_request(self, session_id: str, *, outside: bool = False) -> Request | None:
        clauses = f"WHERE id IN ({_OLDEST_FROM_OUTSIDE if outside else _OLDEST}) ORDER BY position LIMIT 1"
        return next(iter(await self.select(REQUESTS, clauses, session_id=session_id)), None)

    async def request_for_key(self, key: str) -> tuple[str, str] | None:
        """The id and fingerprint of the request that an idempotency key was used for."""
        sql = "SELECT request_id, fingerprint FROM idempotency_keys WHERE id = :key"
        rows = await self.connection.fetch(sql, {"key": key})
        return (rows[0][0], rows[0][1]) if rows else None

    # Waits

    async def waits(self, session_id: str) -> list[Wait]:
        return await self.select(WAITS, "WHERE session_id = :session_id ORDER BY request_id", session_id=session_id)

    async def waits_for(self, session_id: str, request_ids: list[str]) -> list[Wait]:
        clauses = "WHERE session_id = :session_id AND request_id = ANY(:ids) ORDER BY request_id"
        return await self.select(WAITS, clauses, session_id=session_id, ids=request_ids)

    async def blocked_waits(self, session_id: str) -> list[Wait]:
        clauses = "WHERE session_id = :session_id AND call_id IS NOT NULL ORDER BY request_id"
        return await self.select(WAITS, clauses, session_id=session_id)

    async def awaited(self, session_id: str, *, besides: Collection[str] = (), owner: str = "") -> str | None:
        """Some open request that the session awaits an answer to, and that belongs to `owner` if one is given."""
        found = await self.column(
            "SELECT request_id FROM waits WHERE session_id = :session_id AND settled_by IS NULL"
            " AND owners LIKE :owner LIMIT :limit",
            session_id=session_id,
            owner=f"%{owner}%",
            limit=len(besides) + 1,
        )
        return next((id for id in found if id not in besides), None)

    async def ids_awaiting(self, session_ids: list[str]) -> set[str]:
        sql = "SELECT DISTINCT session_id FROM waits WHERE session_id = ANY(:ids) AND settled_by IS NULL"
        return set(await self.column(sql, ids=session_ids))

    # Approvals

    async def approval(self, id: str) -> Approval:
        return await self.select_one(APPROVALS, id)

    async def approval_page(
        self, after: str, limit: int, *, pending: bool, session_ids: list[str] | None
    ) -> tuple[list[Approval], bool]:
        clauses = f"WHERE {BY_OWNER} id > :after" + (" AND state = 'pending'" if pending else "")
        if session_ids is not None:
            clauses += " AND session_id = ANY(:ids)"
        return await self.select_page(APPROVALS, f"{clauses} ORDER BY id", limit, after=after, ids=session_ids)

    async def pending_approvals(self) -> list[Approval]:
        return await self.select(APPROVALS, "WHERE state = 'pending' ORDER BY id")

    async def ids_asking(self) -> list[str]:
        """A session's id for each pending approval."""
        return await self.column("SELECT session_id FROM approvals WHERE state = 'pending'")

    async def unused_approvals(self, session_id: str) -> list[Approval]:
        return await self.select(APPROVALS, "WHERE session_id = :id AND NOT used", id=session_id)

    async def grants(self) -> list[str]:
        return sorted(msgspec.json.decode(rule, type=str) for rule in await self.column("SELECT rule FROM grants"))

    # Budgets

    async def budgets(self, ids: list[str]) -> list[Budget]:
        return await self.select(BUDGETS, "WHERE id = ANY(:ids) ORDER BY id", ids=ids)
