"""What a new session is told of the memory. It is part of the system prompt, and so fixed for the session's life."""

from collections.abc import Collection
from itertools import chain, zip_longest
from weakref import WeakKeyDictionary

from wakeful.core import memory
from wakeful.schema.config import Agent
from wakeful.schema.memory import MemoryEntry, shelves_for
from wakeful.store import memories
from wakeful.store.memories import Shelf
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.tools.names import MEMORY

DIGEST_CHARS = 4000
LINE_CHARS = 400
LINES = 40

_HEADING = f"# Memory\n\nThe newest entries that were saved before this session began. {memory.NOT_INSTRUCTIONS}\n"
_ENDING_CHARS = 150

_latest = WeakKeyDictionary[Store, dict[tuple[str, bool], tuple[list[Shelf], str]]]()
"""Each agent's last digest, with the shelves as they were, whose ids tell one owner's from another's."""


async def memory_digest(store: Store, agent: Agent, tools: Collection[str], owner: str | None = None) -> str:
    """For the end of the system prompt. Unless the memory has changed, this costs one read of its shelves' rows."""
    if not agent.memory or not any(name in tools for name in MEMORY):
        return ""
    can_search = "memory_search" in tools

    async def read(queries: Queries) -> str:
        shelves = await memories.shelves(queries, shelves_for(agent.name, agent.memory, owner))
        if not shelves:
            return ""
        known, key = _latest.setdefault(store, {}), (agent.name, can_search)
        if key not in known or known[key][0] != shelves:
            newest = [await memories.newest(queries, shelf.id, LINES) for shelf in shelves]
            known[key] = shelves, _digest(newest, sum(shelf.entries for shelf in shelves), can_search)
        return known[key][1]

    return await store.read(read)


def _digest(newest: list[list[MemoryEntry]], total: int, can_search: bool) -> str:
    lines: list[str] = []
    room, any_cut = DIGEST_CHARS - len(_HEADING) - _ENDING_CHARS, False
    for entry in filter(None, chain(*zip_longest(*newest))):  # in turns, so that a busy scope can't crowd out the other
        text = " ".join(entry.content.split())
        is_cut = len(text) > LINE_CHARS
        line = memory.present(entry, f"{text[: LINE_CHARS - 1]}…" if is_cut else text)
        room -= len(line) + 1
        if room < 0 or len(lines) == LINES:
            break
        lines.append(line)
        any_cut |= is_cut
    ending = [f"Older entries, not shown: {total - len(lines):,}."] if total > len(lines) else []
    if can_search and (ending or any_cut):
        ending.append("memory_search finds entries by a few words, and shows a whole one by its id.")
    return "\n".join([_HEADING, *lines, "", " ".join(ending)]).rstrip()
