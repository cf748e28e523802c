"""Tasks, and who has subscribed to them."""

from wakeful.schema.records import Session, Subscription
from wakeful.store.database import BY_OWNER
from wakeful.store.queries import Queries
from wakeful.store.tables import SESSIONS, SUBSCRIPTIONS
from wakeful.store.transaction import Transaction


async def page(
    db: Queries, after: str, limit: int, *, closed: bool | None, newest: bool = False
) -> tuple[list[Session], bool]:
    which = {None: "", True: "AND closed", False: "AND NOT closed"}[closed]
    past, order = "<" if newest and after else ">", "DESC" if newest else ""
    return await db.select_page(
        SESSIONS, f"WHERE {BY_OWNER} mode = 'task' AND id {past} :after {which} ORDER BY id {order}", limit, after=after
    )


async def subscribe(tx: Transaction, subscription: Subscription) -> None:
    """A session's latest wish replaces its earlier one."""
    await tx.connection.execute_rows(
        f"{SUBSCRIPTIONS.insert} ON CONFLICT (task_id, session_id) DO UPDATE SET trace_id = excluded.trace_id,"
        " budget_id = excluded.budget_id, hops = excluded.hops, quiet = FALSE",
        [SUBSCRIPTIONS.row(subscription)],
    )


async def subscriber_ids(db: Queries, task_id: str) -> list[str]:
    return await db.column("SELECT session_id FROM subscriptions WHERE task_id = :id ORDER BY session_id", id=task_id)


async def take_subscriptions(tx: Transaction, task_id: str) -> list[Subscription]:
    found = await tx.select(SUBSCRIPTIONS, "WHERE task_id = :id ORDER BY session_id", id=task_id)
    await tx.connection.execute("DELETE FROM subscriptions WHERE task_id = :id", {"id": task_id})
    return found


async def quieten_subscriptions(tx: Transaction, session_ids: list[str]) -> None:
    await tx.connection.execute(
        "UPDATE subscriptions SET quiet = TRUE WHERE session_id = ANY(:ids)", {"ids": session_ids}
    )
