"""The routes of upkeep. A backup has none: it would let a caller write files where the server can."""

from typing import Annotated

from msgspec import Meta

from wakeful.errors import NotFound
from wakeful.runtime import Runtime
from wakeful.schema.upkeep import ExportFormat, ExportPart, Pruned
from wakeful.server.inputs import Input
from wakeful.server.routing import Routes

routes = Routes()


class PruneBody(Input):
    older_than: Annotated[str, Meta(description="How long a tree must have been still, as in `30d` or `12h`.")]
    dry_run: Annotated[bool, Meta(description="Only say what would be removed.")] = False


class ExportQuery(Input):
    format: ExportFormat = "markdown"
    cursor: Annotated[str | None, Meta(description="The `next` of the part before.")] = None


class SessionExportQuery(ExportQuery):
    tree: Annotated[bool, Meta(description="With all its descendants.")] = False


@routes.add("POST", "/prune")
async def prune(runtime: Runtime, body: PruneBody) -> Pruned:
    """Remove for good the old trees that have no open work."""
    return await runtime.upkeep.prune(body.older_than, dry_run=body.dry_run)


@routes.add("GET", "/sessions/{id}/export", NotFound)
async def export_session(runtime: Runtime, id: str, query: SessionExportQuery) -> ExportPart:
    """Get a session as a document, a part at a time."""
    return await runtime.upkeep.export_part(id, format=query.format, tree=query.tree, cursor=query.cursor)


@routes.add("GET", "/traces/{id}/export", NotFound)
async def export_trace(runtime: Runtime, id: str, query: ExportQuery) -> ExportPart:
    """Get a trace and its sessions as a document, a part at a time."""
    return await runtime.upkeep.export_part(id, format=query.format, cursor=query.cursor)
