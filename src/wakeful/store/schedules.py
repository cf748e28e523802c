"""Daemons, and the runs that are their next ticks."""

from wakeful.schema.records import Progress, Run, Schedule, Session
from wakeful.store.queries import Queries
from wakeful.store.tables import RUNS, SCHEDULES
from wakeful.store.transaction import Transaction


async def every(db: Queries) -> list[Schedule]:
    return await db.select(SCHEDULES, "ORDER BY agent")


async def of(db: Queries, agent: str) -> Schedule | None:
    return next(iter(await db.select(SCHEDULES, "WHERE agent = :agent", agent=agent)), None)


async def last_tick(db: Queries, schedule: Schedule) -> Run | None:
    return next(iter(await db.select(RUNS, "WHERE id = :id", id=schedule.last_run_id)), None)


async def tick_notice(db: Queries, session_id: str, trace_id: str) -> list[str]:
    """The id of the mail that began the tick, alone."""
    sql = "SELECT id FROM mail WHERE trace_id = :trace_id AND session_id = :session_id ORDER BY position LIMIT 1"
    return await db.column(sql, trace_id=trace_id, session_id=session_id)


async def date_run(tx: Transaction, run: Progress) -> None:
    await tx.connection.execute("UPDATE runs SET created_at = :now WHERE id = :id", {"now": tx.now, "id": run.id})


async def drop_run(tx: Transaction, session: Session, run: Progress) -> None:
    session.run = None
    await tx.connection.execute("DELETE FROM runs WHERE id = :id", {"id": run.id})
