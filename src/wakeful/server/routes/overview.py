"""The routes that look across sessions."""

from wakeful.errors import NotFound
from wakeful.runtime import Runtime
from wakeful.schema.views import Changes, Found, Page, SpendReport, TraceInfo
from wakeful.server.inputs import FindQuery, SpendQuery, TracesQuery, WatchQuery
from wakeful.server.routing import Routes
from wakeful.server.sse import EventStream

routes = Routes()


@routes.add("GET", "/watch")
async def watch_sessions(runtime: Runtime, query: WatchQuery) -> EventStream[Changes]:
    """Stream the sessions that change."""
    return EventStream(runtime.watch(root_id=query.root_id))


@routes.add("GET", "/find", NotFound)
async def find(runtime: Runtime, query: FindQuery) -> Found:
    """Get the session or trace that an id, the start of one, or a name stands for."""
    return await runtime.find(query.text)


@routes.add("GET", "/traces", NotFound)
async def list_traces(runtime: Runtime, query: TracesQuery) -> Page[TraceInfo]:
    """List traces, newest first."""
    return await runtime.traces(query.session_id, limit=query.limit, cursor=query.cursor)


@routes.add("GET", "/spend")
async def get_spend(runtime: Runtime, query: SpendQuery) -> SpendReport:
    """Get what each agent has spent on each day."""
    return await runtime.spend(query.days)
