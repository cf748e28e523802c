"""The routes. Each one's docstring is its summary in the OpenAPI document."""

from typing import Any, Literal

from msgspec import Struct

from wakeful.errors import Unavailable
from wakeful.runtime import Runtime
from wakeful.server.openapi import document
from wakeful.server.routes import daemons, memory, metrics, overview, sessions, signin, tasks, tokens, upkeep
from wakeful.server.routing import Routes

routes = Routes()


class Health(Struct):
    status: Literal["ok"]


@routes.add("GET", "/health")
async def health() -> Health:
    """Check that the server is up."""
    return Health("ok")


@routes.add("GET", "/ready")
async def ready(runtime: Runtime) -> Health:
    """Check that the server can take work."""
    if not await runtime.is_ready():
        raise Unavailable("The server is shutting down, or its database is away.")
    return Health("ok")


@routes.add("GET", "/openapi.json")
async def get_openapi() -> dict[str, Any]:
    """Get this document."""
    return document(routes)


for family in (sessions, overview, tasks, daemons, memory, metrics, upkeep, tokens, signin):
    routes += family.routes
