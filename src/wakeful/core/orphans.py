"""Clears away the rows that no session leads to, a few at a time.

It keeps no notes in the database: rows go before those that they point at, and the next sweep finds what a crash left.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, Literal, TypeVar

from wakeful.store import pruning
from wakeful.store.database import Row
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

R = TypeVar("R", bound=Row)
SLICE_SECONDS = 0.003


async def sweep(store: Store) -> None:
    for table in ("idempotency_keys", "approvals"):
        async for rows in walk(store, pruning.window, table):
            await _delete(store, table, [id for id, has_session in rows if not has_session])
    for name in ("outputs", "log"):
        after: str | None = ""
        while after is not None:
            after = await store.write(_trim, name, after)
            await asyncio.sleep(0)
    await _sweep_traces(store)
    await _sweep_shared(store)


async def walk(
    store: Store, window: Callable[..., Awaitable[list[R]]], *args: Any, after: str = "", **params: Any
) -> AsyncIterator[list[R]]:
    """A table's rows, by their first column. Other work gets its turn between windows."""
    while rows := await store.read(window, *args, after, **params):
        yield rows
        after = rows[-1][0]
        await asyncio.sleep(0)


async def _delete(store: Store, table: pruning.Walk, ids: Sequence[str]) -> None:
    if ids:
        await store.write(pruning.delete, table, ids)


async def _trim(tx: Transaction, table: Literal["log", "outputs"], after: str) -> str | None:
    deadline = time.perf_counter() + SLICE_SECONDS
    place = await pruning.trim(tx, table, after)
    while place is not None and time.perf_counter() < deadline:
        place = await pruning.trim(tx, table, place)
    return place


async def _sweep_traces(store: Store) -> None:
    """A trace keeps its mail, requests and runs while any session of it is left. With none, nothing can add to it."""
    alive, dead = set[str](), set[str]()
    for table in ("mail", "runs"):
        async for rows in walk(store, pruning.window, table):
            for _, trace_id, has_session in rows:
                if has_session:
                    alive.add(trace_id)
                    dead.discard(trace_id)
                elif trace_id not in alive:
                    dead.add(trace_id)
    for name in ("requests", "runs", "mail") if dead else ():
        async for rows in walk(store, pruning.window, name):
            ids = [row[0] for row in rows if row[1] in dead]
            in_use = await store.read(pruning.replies_in_use, ids) if name == "mail" else ()
            await _delete(store, name, [id for id in ids if id not in in_use])


async def _sweep_shared(store: Store) -> None:
    budgets = [id async for rows in walk(store, pruning.window, "budgets") for id, prunable in rows if prunable]
    profiles = [id async for rows in walk(store, pruning.window, "profiles") for (id,) in rows]
    images = [id async for rows in walk(store, pruning.window, "images") for (id,) in rows]
    uses = await store.read(_Uses.begin)

    # In the order in which a budget is handed on, from a run to a subscription to mail, so that it can't slip past.
    async for rows in walk(store, pruning.uses_by_sessions):
        uses.ids.update(id for _, ids in rows for id in ids)
        uses.unread_logs += [id for id, _ in rows] if images else []
    uses.ids.update(await store.read(pruning.budgets_of_subscriptions))
    while await store.read(uses.read_on):
        await asyncio.sleep(0)

    for at in range(0, len(budgets), pruning.WINDOW):
        await _delete(store, "budgets", [id for id in budgets[at : at + pruning.WINDOW] if id not in uses.ids])
        await asyncio.sleep(0)
    unused = [id for id in profiles if id not in uses.ids]
    for at in range(0, len(unused), pruning.WINDOW):
        await store.write(pruning.delete_unused_profiles, unused[at : at + pruning.WINDOW])
        await asyncio.sleep(0)
    unused = [id for id in images if id not in uses.ids]
    if unused:
        await store.read(uses.find_new_turns)
        while await store.read(uses.read_on):  # so that the transactions have little left to read
            await asyncio.sleep(0)
    for id in unused:
        await store.write(uses.delete_image_if_unused, id)
        await asyncio.sleep(0)


class _Uses:
    """The ids that sessions, mail and logs name. It only ever learns, so a transaction that is undone does no harm."""

    def __init__(self, latest_run_id: str, running: list[str]) -> None:
        self.ids: set[str] = set()
        self.unread_logs: list[str] = []
        self._read_to: dict[str, int] = {}
        self._mail_read_to = ""
        self._latest_run_id, self._running = latest_run_id, running

    @classmethod
    async def begin(cls, db: Queries) -> "_Uses":
        return cls(await pruning.latest_run_id(db), await db.ids_with_a_run())

    async def read_on(self, db: Queries) -> bool:
        """One window more. False if nothing was left."""
        if self.unread_logs:
            session_id = self.unread_logs[-1]
            after = self._read_to.get(session_id, 0)
            images, self._read_to[session_id] = await pruning.images_in_log(db, session_id, after)
            self.ids.update(images)
            if self._read_to[session_id] == after:
                self.unread_logs.pop()
            return True
        mail = await pruning.uses_by_mail(db, self._mail_read_to)
        for mail_id, ids in mail:
            self._mail_read_to = mail_id
            self.ids.update(ids)
        return bool(mail)

    async def find_new_turns(self, db: Queries) -> None:
        """Only a run adds images to a log."""
        since = self._latest_run_id
        self._latest_run_id = await pruning.latest_run_id(db)
        self.unread_logs += {*self._running, *await pruning.ids_with_a_run_after(db, since)}
        self._running = await db.ids_with_a_run()

    async def delete_image_if_unused(self, tx: Transaction, id: str) -> None:
        """An image's id is its digest, so anybody who sends the same bytes brings it back into use."""
        await pruning.lock_image(tx, id)
        await self.find_new_turns(tx)
        while await self.read_on(tx):
            pass
        if id not in self.ids:
            await pruning.delete(tx, "images", [id])
