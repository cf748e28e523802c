"""Searches memory by BM25, in short reads with a turn of the event loop between them."""

import asyncio
import heapq
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from functools import cache, partial

from wakeful.core import memory
from wakeful.schema import words
from wakeful.schema.memory import MemoryEntry
from wakeful.store import memories
from wakeful.store.database import Row
from wakeful.store.store import Store

QUERY_TERMS = 32
POSTINGS_AT_ONCE = 2000
REINDEXED_AT_ONCE = 50


async def search(store: Store, shelf_ids: Sequence[str] | None, query: str, limit: int) -> list[MemoryEntry]:
    """The best matches on those shelves, or else on all; of equals, the newest. An id finds its entry."""
    named = await store.read(memories.filed, query)
    if named and (shelf_ids is None or named.shelf in shelf_ids):
        return [named.entry]
    await _update_index(store)
    shelves, terms = await store.read(memories.shelves, shelf_ids), words.terms(query)
    found_on, having = {}, Counter[str]()
    for shelf in shelves:
        found_on[shelf.id] = await store.read(memories.entries_by_term, shelf.id, terms)
        having.update(found_on[shelf.id])
        await asyncio.sleep(0)
    if not having:
        return []
    entries = sum(shelf.entries for shelf in shelves)
    average_length = sum(shelf.length for shelf in shelves) / entries
    rarest = sorted(having, key=lambda term: (having[term], term))[:QUERY_TERMS]

    ranked: list[tuple[float, MemoryEntry]] = []
    for shelf_id, present in found_on.items():
        # A writer may have raised a term's count since the shelves were counted.
        rarities = {term: words.rarity(min(having[term], entries), entries) for term in rarest if term in present}
        scores = await _best(store, shelf_id, rarities, average_length, limit)
        found = await store.read(memories.at_versions, shelf_id, list(scores))
        ranked += [(scores[entry.version], entry) for entry in found]
    ranked.sort(key=lambda each: (each[0], each[1].updated_at, each[1].version), reverse=True)
    return [entry for _, entry in ranked[:limit]]


async def _best(
    store: Store, shelf: str, rarities: dict[str, float], average_length: float, limit: int
) -> dict[int, float]:
    """Scores by version. `rarities` has the rarest term first.

    A term adds less than its rarity. Once the terms that are left can't lift an unseen entry among the best, they are
    looked up only for the entries that still have a chance, which spares reading the long lists of common words.
    """
    weight = cache(partial(words.weight, average_length=average_length))
    scores: dict[int, float] = {}
    for done, (term, rarity) in enumerate(rarities.items()):
        needed = _lowest_of_best(scores, limit) - sum(list(rarities.values())[done:])
        if needed > 0:
            scores = {version: score for version, score in scores.items() if score >= needed}
        async for postings in _postings(store, shelf, term, list(scores) if needed > 0 else None):
            for version, uses, length in postings:
                scores[version] = scores.get(version, 0) + rarity * weight(uses, length)
            await asyncio.sleep(0)
    lowest = _lowest_of_best(scores, limit)
    best = sorted((version for version, score in scores.items() if score >= lowest), reverse=True)
    return {version: scores[version] for version in heapq.nlargest(limit, best, key=scores.__getitem__)}


def _lowest_of_best(scores: dict[int, float], limit: int) -> float:
    return heapq.nlargest(limit, scores.values())[-1] if len(scores) >= limit else 0


async def _postings(store: Store, shelf: str, term: str, among: list[int] | None) -> AsyncIterator[list[Row]]:
    if among is None:
        after = 0
        while postings := await store.read(memories.postings_after, shelf, term, after, POSTINGS_AT_ONCE):
            yield postings
            after = postings[-1][0]
    else:
        for start in range(0, len(among), POSTINGS_AT_ONCE):
            yield await store.read(memories.postings_among, shelf, term, among[start : start + POSTINGS_AT_ONCE])


async def _update_index(store: Store) -> None:
    while ids := await store.read(memories.indexed_before, memory.INDEX_FORMAT, REINDEXED_AT_ONCE):
        await asyncio.gather(*(store.write(memory.index_again, id) for id in ids))
