"""The routes of memory."""

from typing import Annotated

from msgspec import Meta

from wakeful.errors import ConfigError, EditConflict, InvalidInput, NotFound
from wakeful.runtime import Runtime
from wakeful.schema.config import MemoryScope, Positive
from wakeful.schema.memory import MemoryEntry
from wakeful.schema.views import Page
from wakeful.server.inputs import Input, PageQuery
from wakeful.server.routing import Routes

routes = Routes()

Owner = Annotated[str | None, Meta(description="The agent whose own memory is meant.")]
_VERSION = Meta(description="That of the entry as you read it. If it has changed since, the status is 409.")


class MemoryQuery(PageQuery):
    query: Annotated[str | None, Meta(description="Words to search for. The one page has the best match first.")] = None
    scope: MemoryScope | None = None
    agent: Owner = None


class NewMemoryBody(Input):
    content: str
    scope: MemoryScope | None = None
    agent: Owner = None


class MemoryEditBody(Input):
    content: str
    version: Annotated[Positive, _VERSION]


class VersionQuery(Input):
    version: Annotated[Positive | None, _VERSION] = None


@routes.add("GET", "/memory")
async def list_memory(runtime: Runtime, query: MemoryQuery) -> Page[MemoryEntry]:
    """List memory entries, oldest first, or search them."""
    if query.query is None:
        return await runtime.memory.list(scope=query.scope, agent=query.agent, limit=query.limit, cursor=query.cursor)
    if query.cursor is not None:
        raise InvalidInput("A search has one page, so it takes no `cursor`. Raise `limit` instead.", "cursor")
    return Page(await runtime.memory.search(query.query, scope=query.scope, agent=query.agent, limit=query.limit), None)


@routes.add("POST", "/memory", NotFound, ConfigError)
async def add_memory(runtime: Runtime, body: NewMemoryBody) -> MemoryEntry:
    """Add an entry, by default to the project's memory. The same text again gives the same entry."""
    return await runtime.memory.add(body.content, scope=body.scope, agent=body.agent)


@routes.add("GET", "/memory/{id}", NotFound)
async def get_memory(runtime: Runtime, id: str) -> MemoryEntry:
    """Get a memory entry."""
    return await runtime.memory.get(id)


@routes.add("PUT", "/memory/{id}", NotFound, EditConflict)
async def edit_memory(runtime: Runtime, id: str, body: MemoryEditBody) -> MemoryEntry:
    """Replace a memory entry's text."""
    return await runtime.memory.edit(id, body.content, version=body.version)


@routes.add("DELETE", "/memory/{id}", NotFound, EditConflict)
async def delete_memory(runtime: Runtime, id: str, query: VersionQuery) -> MemoryEntry:
    """Delete a memory entry, and get it as it was."""
    return await runtime.memory.delete(id, version=query.version)
