"""Closes the trees whose caller went down with its process. Resumed, they would work beside the caller's retry."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from wakeful.core import stopping
from wakeful.errors import NotFound, Unavailable
from wakeful.store import tethers
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

MISSED_BEATS = 4
ORPHANED = "The process that was waiting for the answer has ended."


async def cut(tx: Transaction, session_id: str, reason: str) -> None:
    """Stop and close every session of the tree."""
    with suppress(NotFound):  # it was pruned
        await stopping.cancel(tx, session_id, reason, tree=True, close=True)
        for session in await tx.lock_tree(session_id):
            if not session.closed:
                await stopping.cancel(tx, session.id, reason, tree=False, close=True)
    await tethers.remove(tx, session_id)


async def cut_all(store: Store) -> None:
    """For a database that admits one process, as that starts."""
    await asyncio.gather(*(store.write(cut, id, ORPHANED) for id in await store.read(tethers.beats)))


@asynccontextmanager
async def watched(store: Store, held: set[str], added: asyncio.Event, silence_seconds: float) -> AsyncIterator[None]:
    """For a cluster: beat for the sessions in `held`, and cut those that nobody beats for.

    Once a look has found no tether, there is no other until `added` is set.
    """
    added.set()
    task = asyncio.create_task(_watch(store, held, added, silence_seconds / MISSED_BEATS), name="tethers")
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def _watch(store: Store, held: set[str], added: asyncio.Event, seconds: float) -> None:
    """It counts looks instead of comparing times, so that clocks needn't agree, and an outage cuts nobody."""
    misses: dict[tuple[str, int], int] = {}
    while True:
        if not misses:
            await added.wait()
        await asyncio.sleep(seconds)
        added.clear()
        try:
            if held:
                await store.write(tethers.beat, sorted(held))
            misses = {seen: misses.get(seen, -1) + 1 for seen in (await store.read(tethers.beats)).items()}
            for (session_id, _), count in misses.items():
                if count >= MISSED_BEATS:
                    await store.write(cut, session_id, ORPHANED)
        except Unavailable:
            misses = {}
            added.set()
