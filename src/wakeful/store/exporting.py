"""The reads that only an export needs."""

from wakeful.store.queries import Queries


async def sessions_of_trace(db: Queries, trace_id: str) -> list[str]:
    return await db.column(
        "SELECT id FROM sessions WHERE id IN (SELECT session_id FROM runs WHERE trace_id = :id"
        " UNION SELECT session_id FROM mail WHERE trace_id = :id)",
        id=trace_id,
    )


async def replies_to_outside(db: Queries, trace_id: str) -> list[str]:
    return await db.column("SELECT id FROM mail WHERE trace_id = :id AND session_id IS NULL ORDER BY id", id=trace_id)
