"""The reads behind listings. Each costs what it returns, however many sessions are idle and however long their logs."""

from typing import NamedTuple

import msgspec

from wakeful.schema.approvals import Approval
from wakeful.schema.events import MailKind, RunOutcome, Step, StoredEvent, Turn
from wakeful.schema.records import Run, Session
from wakeful.store.database import BY_OWNER
from wakeful.store.queries import Queries
from wakeful.store.tables import APPROVALS, RUNS, SESSIONS, decode_event, decode_turn

_WITH_RUN = "SELECT session_id FROM runs WHERE finished_at IS NULL"
_AWAITING = "SELECT session_id FROM waits WHERE settled_by IS NULL"
_OPENS_TRACE = "sender_id IS NULL AND kind <> 'reply' AND hops = 0"


class _Glimpse(msgspec.Struct):
    """What a listing wants of an event."""

    at: float = 0
    preview: str = ""


_glimpse = msgspec.json.Decoder(_Glimpse).decode


class SessionFilter(NamedTuple):
    parent_id: str | None = None
    roots: bool = False
    streaming: bool = False
    active: bool = False
    newest: bool = False


class History(NamedTuple):
    first_message: str = ""
    updated_at: float = 0
    trace_id: str | None = None
    """This and `outcome` are those of its latest finished run."""
    outcome: RunOutcome | None = None


class Awaited(NamedTuple):
    session_id: str
    helper_id: str
    helper_name: str
    call_id: str | None
    deadline: float | None


class Opener(NamedTuple):
    """The mail that began a trace: an outside request, or a tick's notice."""

    id: str
    kind: MailKind
    trace_id: str
    session_id: str
    agent: str
    created_at: float
    preview: str


class Charge(NamedTuple):
    run_id: str
    agent: str
    created_at: float
    tokens: int
    cost_usd: float
    unpriced_tokens: int


# Sessions


async def session_page(db: Queries, cursor: str, limit: int, only: SessionFilter) -> tuple[list[Session], bool]:
    """It may have sessions whose status doesn't fit, such as a daemon that has a run only for its next tick."""
    conditions = ["id < :cursor" if only.newest and cursor else "id > :cursor"]
    if only.parent_id is not None:
        conditions.append("parent_id = :parent_id")
    if only.roots:
        conditions.append("parent_id IS NULL")
    if only.streaming or only.active:
        conditions.append(f"id IN ({_WITH_RUN})" if only.streaming else f"id IN ({_WITH_RUN} UNION {_AWAITING})")
    walk = BY_OWNER if only.parent_id is None and not (only.streaming or only.active) else ""
    clauses = f"WHERE {walk} {' AND '.join(conditions)} ORDER BY id {'DESC' if only.newest else ''}"
    return await db.select_page(SESSIONS, clauses, limit, cursor=cursor, parent_id=only.parent_id)


async def histories(db: Queries, session_ids: list[str]) -> dict[str, History]:
    rows = await db.connection.fetch(
        "SELECT s.id,"
        " (SELECT body FROM log WHERE session_id = s.id"
        "  AND seq = (SELECT min(position) FROM mail WHERE session_id = s.id)),"
        " (SELECT body FROM log WHERE session_id = s.id ORDER BY seq DESC LIMIT 1),"
        " r.trace_id, r.outcome FROM sessions s LEFT JOIN runs r"
        " ON r.id = (SELECT max(id) FROM runs WHERE session_id = s.id AND finished_at IS NOT NULL)"
        " WHERE s.id = ANY(:ids)",
        {"ids": session_ids},
    )
    return {
        id: History(_glimpse(first or "{}").preview, _glimpse(last or "{}").at, trace_id, outcome)
        for id, first, last, trace_id, outcome in rows
    }


async def awaited(db: Queries, session_ids: list[str]) -> list[Awaited]:
    """The open requests that these sessions have sent to others."""
    rows = await db.connection.fetch(
        "SELECT w.session_id, w.helper_id, coalesce(s.instance_name, s.agent), w.call_id, w.deadline"
        " FROM waits w JOIN sessions s ON s.id = w.helper_id"
        " WHERE w.session_id = ANY(:ids) AND w.settled_by IS NULL ORDER BY w.session_id, w.request_id",
        {"ids": session_ids},
    )
    return [Awaited(*row) for row in rows]


async def pending_approvals(db: Queries, ids: list[str]) -> list[Approval]:
    found = await db.select(APPROVALS, "WHERE id = ANY(:ids) ORDER BY id", ids=ids) if ids else []
    return [approval for approval in found if approval.state == "pending"]


async def turns_from(db: Queries, session_id: str, step_seq: int) -> tuple[Step | None, list[Turn]]:
    """A session's latest step, and the turns after it."""
    sql = "SELECT body FROM log WHERE session_id = :id AND seq >= :seq AND is_turn ORDER BY seq"
    turns = [decode_turn(body) for body in await db.column(sql, id=session_id, seq=step_seq)]
    return (turns[0], turns[1:]) if turns and isinstance(turns[0], Step) else (None, [])


async def log_before(db: Queries, session_id: str, before: int, limit: int) -> tuple[list[StoredEvent], bool]:
    sql = "SELECT body FROM log WHERE session_id = :id AND seq < :before ORDER BY seq DESC"
    rows, more = await db.connection.fetch_page(sql, {"id": session_id, "before": before}, limit)
    return [decode_event(body) for (body,) in rows], more


# Finding


async def ids_named(db: Queries, name: str, limit: int) -> list[str]:
    """A daemon goes by its agent's name."""
    sql = f"SELECT id FROM sessions WHERE {BY_OWNER} instance_name = :name ORDER BY id DESC LIMIT :limit"
    daemons = await db.column("SELECT session_id FROM schedules WHERE agent = :name", name=name)
    return list(dict.fromkeys(daemons + await db.column(sql, name=name, limit=limit)))


async def session_ids_between(db: Queries, low: str, high: str, limit: int) -> list[str]:
    sql = f"SELECT id FROM sessions WHERE {BY_OWNER} id >= :low AND id < :high ORDER BY id DESC LIMIT :limit"
    return await db.column(sql, low=low, high=high, limit=limit)


async def trace_ids_between(db: Queries, low: str, high: str, limit: int) -> list[str]:
    sql = (
        f"SELECT DISTINCT trace_id FROM mail WHERE {BY_OWNER} trace_id >= :low AND trace_id < :high"
        " ORDER BY trace_id DESC LIMIT :limit"
    )
    return await db.column(sql, low=low, high=high, limit=limit)


# Traces


async def opener_page(db: Queries, cursor: str, limit: int, session: Session | None) -> tuple[list[Opener], bool]:
    """Newest first, from before the mail `cursor`. A root's began in it, and a helper's are those it worked for."""
    order, before = "substr(m.id, 5)", "substr(:cursor, 5)"
    conditions = [_OPENS_TRACE if session else f"{BY_OWNER} {_OPENS_TRACE}"]
    if session and session.parent_id:
        conditions.append("m.trace_id IN (SELECT trace_id FROM mail WHERE session_id = :id)")
    elif session:
        conditions.append("m.session_id = :id")
        order, before = "m.position", "(SELECT position FROM mail WHERE id = :cursor)"
    if cursor:
        conditions.append(f"{order} < {before}")
    rows, more = await db.connection.fetch_page(
        "SELECT m.id, m.kind, m.trace_id, m.session_id, (SELECT agent FROM sessions WHERE id = m.session_id),"
        " m.created_at, (SELECT body FROM log WHERE session_id = m.session_id AND seq = m.position)"
        f" FROM mail m WHERE {' AND '.join(conditions)}"
        f" AND EXISTS (SELECT 1 FROM sessions WHERE id = m.session_id) ORDER BY {order} DESC",
        {"cursor": cursor, "id": session and session.id},
        limit,
    )
    return [Opener._make((*row[:-1], _glimpse(row[-1] or "{}").preview)) for row in rows], more


async def sessions_at_work(db: Queries, trace_ids: list[str]) -> list[Session]:
    """Those with an unfinished run in one of the traces."""
    return await db.select(SESSIONS, f"WHERE id IN ({_WITH_RUN} AND trace_id = ANY(:ids))", ids=trace_ids)


async def last_run_of(db: Queries, opener: Opener) -> Run | None:
    clauses = "WHERE trace_id = :trace_id AND session_id || '' = :id ORDER BY id DESC LIMIT 1"  # by the trace's index
    return next(iter(await db.select(RUNS, clauses, trace_id=opener.trace_id, id=opener.session_id)), None)


# Spend

_CHARGES = (
    "SELECT r.id, (SELECT agent FROM sessions WHERE id = r.session_id), r.created_at, r.tokens, r.cost_usd,"
    " r.unpriced_tokens, r.finished_at, r.session_id FROM runs r"
)


async def charge_page(db: Queries, after: str, limit: int) -> list[Charge]:
    """What runs have spent, in the order of their ids."""
    return await _charges(db, f"WHERE {BY_OWNER} r.id > :after ORDER BY r.id LIMIT :limit", after=after, limit=limit)


async def ticks_planned_before(db: Queries, run_id: str) -> list[Charge]:
    """A tick gets its id when it is planned, so each daemon may have one that began long after that."""
    finished = "SELECT max(id) FROM runs WHERE session_id = d.session_id AND finished_at IS NOT NULL AND id < :id"
    clauses = (
        f"WHERE r.id < :id AND r.id IN (SELECT ({finished}) FROM schedules d UNION SELECT last_run_id FROM schedules)"
    )
    return await _charges(db, clauses, id=run_id)


async def _charges(db: Queries, clauses: str, **params: object) -> list[Charge]:
    rows = await db.connection.fetch(f"{_CHARGES} {clauses}", params)
    unfinished = await db.sessions(session_id for *_, finished_at, session_id in rows if finished_at is None)
    live = {run.id: (run.tokens, run.cost_usd, run.unpriced_tokens) for each in unfinished if (run := each.run)}
    return [Charge._make((*row[:3], *live.get(row[0], row[3:6]))) for row in rows]
