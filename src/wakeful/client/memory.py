"""`Client.memory`: the methods of `Runtime.memory`."""

from functools import partial

from wakeful.client.connection import Connection, given
from wakeful.schema.config import MemoryScope
from wakeful.schema.memory import MATCHES, MemoryEntry, checked_content, checked_query
from wakeful.schema.memory_export import Format, document
from wakeful.schema.views import Page


class Memory:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call

    async def add(self, content: str, *, scope: MemoryScope | None = None, agent: str | None = None) -> MemoryEntry:
        body = given(content=checked_content(content), scope=scope, agent=agent)
        return await self._call(MemoryEntry, "POST", ("memory",), json=body)

    async def get(self, id: str) -> MemoryEntry:
        return await self._call(MemoryEntry, "GET", ("memory", id))

    async def edit(self, id: str, content: str, *, version: int) -> MemoryEntry:
        body = {"content": checked_content(content), "version": version}
        return await self._call(MemoryEntry, "PUT", ("memory", id), json=body)

    async def delete(self, id: str, *, version: int | None = None) -> MemoryEntry:
        return await self._call(MemoryEntry, "DELETE", ("memory", id), params=given(version=version))

    async def search(
        self, query: str, *, scope: MemoryScope | None = None, agent: str | None = None, limit: int = MATCHES
    ) -> list[MemoryEntry]:
        params = given(query=checked_query(query), scope=scope, agent=agent, limit=limit)
        # With no time limit, since the first search after an upgrade may have to rebuild the index.
        return (await self._call(Page[MemoryEntry], "GET", ("memory",), slow=True, params=params)).items

    async def export(
        self, format: Format = "markdown", *, scope: MemoryScope | None = None, agent: str | None = None
    ) -> str:
        return await document(partial(self.list, scope=scope, agent=agent), format)

    async def list(
        self, *, scope: MemoryScope | None = None, agent: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> Page[MemoryEntry]:
        params = given(scope=scope, agent=agent, limit=limit, cursor=cursor)
        return await self._call(Page[MemoryEntry], "GET", ("memory",), params=params)
