"""Clears away the rows that no session leads to, a few at a time.

It keeps no notes in the database: rows go before those that they point at, and the next sweep finds what a crash left.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, Literal, TypeVar

from wakeful.store import pruning
from wakeful.store.database import Row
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
    images = {id: at async for rows in walk(store, pruning.window, "images") for id, at in rows}

    # In the order in which a budget is handed on, from a run to a subscription to mail, so that it can't slip past.
    used: set[str] = set()
    async for rows in walk(store, pruning.uses_by_sessions):
        for session_id, ids in rows:
            used.update(ids, await _images_in_log(store, session_id) if images else ())
    used.update(await store.read(pruning.budgets_of_subscriptions))
    async for rows in walk(store, pruning.uses_by_mail):
        used.update(id for _, ids in rows for id in ids)

    for at in range(0, len(budgets), pruning.WINDOW):
        await _delete(store, "budgets", [id for id in budgets[at : at + pruning.WINDOW] if id not in used])
        await asyncio.sleep(0)
    unused = [id for id in profiles if id not in used]
    for at in range(0, len(unused), pruning.WINDOW):
        await store.write(pruning.delete_unused_profiles, unused[at : at + pruning.WINDOW])
        await asyncio.sleep(0)
    for id in images.keys() - used:
        await store.write(pruning.delete_image_if_unused, id, images[id])
        await asyncio.sleep(0)


async def _images_in_log(store: Store, session_id: str) -> list[str]:
    found: list[str] = []
    read_to, last = -1, 0
    while last > read_to:
        read_to = last
        images, last = await store.read(pruning.images_in_log, session_id, read_to)
        found += images
        await asyncio.sleep(0)
    return found
