"""Notifications that have yet to be delivered."""

from collections.abc import Iterable

from msgspec import Struct

from wakeful.store.queries import Queries
from wakeful.store.tables import Table
from wakeful.store.transaction import Transaction


class Notification(Struct):
    id: str
    endpoint: str
    """A digest, since a URL may hold a secret."""
    body: str
    """JSON, as it is signed and sent."""
    due_at: float
    """Its next attempt. While one is under way, the end of that one's lease."""
    failures: int = 0


_OUTBOX = Table("outbox", Notification, mutable="due_at")


async def add(tx: Transaction, notifications: Iterable[Notification]) -> None:
    await tx.connection.execute_rows(_OUTBOX.insert, map(_OUTBOX.row, notifications))


async def next_due(queries: Queries, endpoint: str) -> float | None:
    [due_at] = await queries.column("SELECT min(due_at) FROM outbox WHERE endpoint = :endpoint", endpoint=endpoint)
    return None if due_at is None else float(due_at)


async def claim(tx: Transaction, endpoint: str, limit: int, lease_seconds: float) -> list[Notification]:
    """Take those that are due. If their holder dies, they fall due again when the lease ends."""
    clauses = "WHERE endpoint = :endpoint AND due_at <= :now ORDER BY due_at, id LIMIT :limit FOR NO KEY UPDATE"
    claimed = await tx.select(_OUTBOX, clauses, endpoint=endpoint, now=tx.now, limit=limit)
    for notification in claimed:
        notification.due_at = tx.now + lease_seconds
    await tx.connection.execute_rows(_OUTBOX.update, map(_OUTBOX.changes, claimed))
    return claimed


async def give_back(tx: Transaction, claimed: Notification, delay: float, failures: int) -> None:
    """Does nothing if another process has claimed it since."""
    await tx.connection.execute(
        "UPDATE outbox SET due_at = :due_at, failures = :failures WHERE id = :id AND due_at = :lease",
        {"id": claimed.id, "lease": claimed.due_at, "due_at": tx.now + delay, "failures": failures},
    )


async def remove(tx: Transaction, id: str) -> None:
    await tx.connection.execute("DELETE FROM outbox WHERE id = :id", {"id": id})


async def remove_strays(tx: Transaction, endpoints: list[str], age_seconds: float) -> None:
    """Those that have long been due, to none of `endpoints`."""
    await tx.connection.execute(
        "DELETE FROM outbox WHERE due_at < :before AND NOT (endpoint = ANY(:endpoints))",
        {"before": tx.now - age_seconds, "endpoints": endpoints},
    )
