"""Looking across sessions: finding one, and listing traces."""

import re

from wakeful.core import wording
from wakeful.core.activity import start_of
from wakeful.errors import InvalidInput, NotFound
from wakeful.schema import views
from wakeful.schema.events import RequestState
from wakeful.schema.records import Request
from wakeful.store import overview
from wakeful.store.queries import Queries

LISTED_MATCHES = 8
_ID_START = re.compile(r"(?:(ses|trc)_)?([0-9a-f]*)")
_TRACE_STATES: dict[RequestState, views.TraceState] = {
    "queued": "waiting",
    "read": "waiting",
    "held": "waiting",
    "answered": "completed",
    "coalesced": "completed",
    "failed": "failed",
    "cancelled": "cancelled",
}


async def find(db: Queries, text: str) -> views.Found:
    ids = await _matches(db, text) if text.isprintable() else []
    if not ids:
        raise NotFound(f"There is no session or trace {text[:100]!r}.")
    if len(ids) > 1:
        agents = {session.id: f" ({session.agent})" for session in await db.sessions(ids)}
        listed = ", ".join(id + agents.get(id, "") for id in ids[:LISTED_MATCHES])
        more = " and older ones" if len(ids) > LISTED_MATCHES else ""
        raise InvalidInput(f"{text[:100]!r} is ambiguous. It fits {listed}{more}.", "text")
    return views.Found("trace" if ids[0].startswith("trc_") else "session", ids[0])


async def _matches(db: Queries, text: str) -> list[str]:
    """A name wins over the start of an id, but a whole id can't be taken for a name."""
    start, by_id = _ID_START.fullmatch(text), []
    for prefix, between in ("ses", overview.session_ids_between), ("trc", overview.trace_ids_between):
        if start and start[1] in (None, prefix):
            low = f"{prefix}_{start[2]}"
            by_id += await between(db, low, f"{low}g", LISTED_MATCHES + 1)
    return [text] if text in by_id else await overview.ids_named(db, text, LISTED_MATCHES + 1) or by_id


async def traces(db: Queries, session_id: str | None, cursor: str, limit: int) -> views.Page[views.TraceInfo]:
    session = None if session_id is None else await db.session(session_id)
    openers, more = await overview.opener_page(db, cursor, limit, session)
    requests = {request.id: request for request in await db.requests(opener.id for opener in openers)}
    at_work = await overview.sessions_at_work(db, [opener.trace_id for opener in openers])
    running = {run.trace_id for each in at_work if (run := each.active_run) and not run.paused}
    items = [
        views.TraceInfo(
            id=opener.trace_id,
            session_id=opener.session_id,
            agent=opener.agent,
            title=start_of(wording.tick_message(opener.preview) if opener.kind == "notice" else opener.preview),
            state="running" if opener.trace_id in running else await _state(db, opener, requests.get(opener.id)),
            created_at=opener.created_at,
        )
        for opener in openers
    ]
    return views.Page(items, openers[-1].id if more else None)


async def _state(db: Queries, opener: overview.Opener, request: Request | None) -> views.TraceState:
    """Of a trace in which nothing runs. A tick has no request."""
    if request:
        return "running" if request.state == "read" and await _is_served(db, request) else _TRACE_STATES[request.state]
    run = await overview.last_run_of(db, opener)
    return (run.outcome or "waiting") if run else "completed"


async def _is_served(db: Queries, request: Request) -> bool:
    """One that was read mid-run is served by a run of another trace."""
    run = (await db.session(request.session_id)).active_run
    return run is not None and not run.paused
