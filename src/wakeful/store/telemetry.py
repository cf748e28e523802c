"""The reads behind spans and gauges. None is made in a transaction that writes."""

from math import inf

import msgspec

from wakeful.schema.records import Mail, Progress, Run
from wakeful.store.queries import Queries
from wakeful.store.tables import MAIL, RUNS

# A run that is stopped before it starts has no span, and one with a step has started.
_WITH_A_SPAN = "trace_id = :trace_id AND id <> :id AND (finished_at IS NULL OR steps > 0)"


async def run(db: Queries, id: str) -> Run:
    return await db.select_one(RUNS, id)


async def cause_of(db: Queries, run: Run) -> Mail | None:
    """The mail that started the run, or else the one that brought it into its trace."""
    read = "WHERE session_id = :session_id AND trace_id = :trace_id AND read_at < :end"
    params = {"session_id": run.session_id, "trace_id": run.trace_id, "end": run.finished_at or inf}
    for which in ("created_at <= :at AND read_at >= :at ORDER BY position DESC", "read_at >= :at ORDER BY position"):
        if found := await db.select(MAIL, f"{read} AND {which} LIMIT 1", **params, at=run.created_at):
            return found[0]
    return None


async def sender_of(db: Queries, mail: Mail, besides: Run) -> Run | None:
    """The run that sent it: its sender's latest by then. Machines' clocks differ, so a later one will do."""
    clauses = f"WHERE {_WITH_A_SPAN} AND session_id = :sender ORDER BY id"
    runs = await db.select(RUNS, clauses, trace_id=mail.trace_id, id=besides.id, sender=mail.sender_id)
    return next((each for each in reversed(runs) if each.created_at <= mail.created_at), runs[0] if runs else None)


async def first_before(db: Queries, run: Run) -> Run | None:
    """The first run that its session had in its trace, or else the first of the trace."""
    clauses = f"WHERE {_WITH_A_SPAN} AND id < :id ORDER BY session_id <> :session_id, id LIMIT 1"
    found = await db.select(RUNS, clauses, trace_id=run.trace_id, id=run.id, session_id=run.session_id)
    return found[0] if found else None


async def finished_since(db: Queries, trace_id: str, moment: float) -> list[Run]:
    clauses = "WHERE trace_id = :trace_id AND finished_at >= :moment AND steps > 0 ORDER BY id"
    return await db.select(RUNS, clauses, trace_id=trace_id, moment=moment)


async def unfinished(db: Queries) -> list[Progress]:
    sql = "SELECT run FROM sessions WHERE id IN (SELECT session_id FROM runs WHERE finished_at IS NULL)"
    return [msgspec.json.decode(run, type=Progress) for run in await db.column(sql)]


async def queued_mail(db: Queries) -> int:
    [count] = await db.column("SELECT count(*) FROM mail WHERE state = 'queued'")
    return int(count)
