"""`Runtime.memory`."""

from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from wakeful.core import memory, recall
from wakeful.runtime.access import Access
from wakeful.schema.arguments import last_id
from wakeful.schema.config import MemoryScope, Positive
from wakeful.schema.memory import MATCHES, MemoryEntry, checked_content, checked_query, chosen_shelf
from wakeful.schema.memory_export import Format, document
from wakeful.schema.parse import parse
from wakeful.schema.people import Scope
from wakeful.schema.views import Page
from wakeful.store import memories
from wakeful.store.store import Store


class _Options(Struct):
    id: str = ""
    version: Positive = 1
    limit: Annotated[int, Meta(ge=1, le=1000)] = MATCHES


class Memory:
    """A person's view. `scope="project"` or `agent=NAME` chooses one memory, and reads cover all of them by default."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._owner = None if access.caller.has("memory") else access.caller.owner

    def _store(self, scope: Scope) -> Store:
        return self._access.store(scope, share="memory")

    async def add(self, content: str, *, scope: MemoryScope | None = None, agent: str | None = None) -> MemoryEntry:
        """By default to the project's memory. If the text is there already, that entry is returned."""
        store = self._store("chat")
        chosen_shelf(scope, agent)
        if agent is not None:
            self._access.parts.roster.project.agent(agent)  # no session would ever see the memory of a mistyped name
        return await store.write(memory.add, agent, checked_content(content), owner=self._owner)

    async def get(self, id: str) -> MemoryEntry:
        parse({"id": id}, _Options)
        return (await self._store("read").read(memory.find, id)).entry

    async def edit(self, id: str, content: str, *, version: int) -> MemoryEntry:
        """`version` is that of the entry as you read it. If it has changed since, the edit is refused."""
        parse({"id": id, "version": version}, _Options)
        store, content = self._store("chat"), checked_content(content)
        await store.read(memory.find, id)  # it is the caller's
        return await store.write(memory.edit, id, content, version)

    async def delete(self, id: str, *, version: int | None = None) -> MemoryEntry:
        """Returns what was deleted. With `version`, an entry that has changed since is kept, as in `edit`."""
        parse({"id": id} if version is None else {"id": id, "version": version}, _Options)
        store = self._store("chat")
        await store.read(memory.find, id)  # it is the caller's
        return await store.write(memory.delete, id, version=version)

    async def search(
        self, query: str, *, scope: MemoryScope | None = None, agent: str | None = None, limit: int = MATCHES
    ) -> list[MemoryEntry]:
        """The best match first."""
        parse({"limit": limit}, _Options)
        shelf = chosen_shelf(scope, agent, self._owner)
        return await recall.search(self._store("read"), [shelf] if shelf else None, checked_query(query), limit)

    async def export(
        self, format: Format = "markdown", *, scope: MemoryScope | None = None, agent: str | None = None
    ) -> str:
        return await document(partial(self.list, scope=scope, agent=agent), format)

    async def list(
        self, *, scope: MemoryScope | None = None, agent: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> Page[MemoryEntry]:
        """Oldest first."""
        after, shelf = last_id(cursor, limit, "mem_"), chosen_shelf(scope, agent, self._owner)
        entries, more = await self._store("read").read(memories.page, shelf, after, limit)
        return Page(entries, entries[-1].id if more else None)
