"""`Client.upkeep`."""

from collections.abc import AsyncIterator

from wakeful.client.connection import Connection, query_of
from wakeful.schema.upkeep import ExportFormat, ExportPart, Pruned


class Upkeep:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def prune(self, older_than: str, *, dry_run: bool = False) -> Pruned:
        body = {"older_than": older_than, "dry_run": dry_run}
        return await self._connection.call(Pruned, "POST", ("prune",), slow=True, json=body)

    async def export(self, id: str, *, format: ExportFormat = "markdown", tree: bool = False) -> AsyncIterator[str]:
        part = await self.export_part(id, format=format, tree=tree)
        yield part.text
        while part.next:
            part = await self.export_part(id, format=format, tree=tree, cursor=part.next)
            yield part.text

    async def export_part(
        self, id: str, *, format: ExportFormat = "markdown", tree: bool = False, cursor: str | None = None
    ) -> ExportPart:
        query = query_of(format=format, cursor=cursor)
        if id.startswith("trc_"):
            return await self._connection.call(ExportPart, "GET", ("traces", id, "export"), params=query)
        query |= query_of(tree=tree)
        return await self._connection.call(ExportPart, "GET", ("sessions", id, "export"), params=query)
