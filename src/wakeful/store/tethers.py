"""The sessions that last only while a process holds on to them."""

from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction


async def add(tx: Transaction, session_id: str) -> None:
    tx.tethered = True
    await tx.connection.execute("INSERT INTO tethers VALUES (:id, 0)", {"id": session_id})


async def beat(tx: Transaction, session_ids: list[str]) -> None:
    sql = "UPDATE tethers SET beats = beats + 1 WHERE session_id = ANY(:ids)"
    await tx.connection.execute(sql, {"ids": session_ids})


async def beats(db: Queries) -> dict[str, int]:
    return {row[0]: row[1] for row in await db.connection.fetch("SELECT session_id, beats FROM tethers", {})}


async def remove(tx: Transaction, session_id: str) -> None:
    await tx.connection.execute("DELETE FROM tethers WHERE session_id = :id", {"id": session_id})
