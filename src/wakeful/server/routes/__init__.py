"""The routes. Each one's docstring is its summary in the OpenAPI document."""

from typing import Any, Literal

from msgspec import Struct

from wakeful.server.openapi import document
from wakeful.server.routes import daemons, memory, overview, sessions, signin, tasks, upkeep
from wakeful.server.routing import Routes

routes = Routes()


class Health(Struct):
    status: Literal["ok"]


@routes.add("GET", "/health")
async def health() -> Health:
    """Check that the server is up."""
    return Health("ok")


@routes.add("GET", "/openapi.json")
async def get_openapi() -> dict[str, Any]:
    """Get this document."""
    return document(routes)


for family in (sessions, overview, tasks, daemons, memory, upkeep, signin):
    routes += family.routes
