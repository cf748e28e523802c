"""The routes of daemons."""

from wakeful.errors import ConfigError, NotFound
from wakeful.runtime import Runtime
from wakeful.schema.views import DaemonInfo, Page
from wakeful.server.routing import Routes

routes = Routes()


@routes.add("GET", "/daemons")
async def list_daemons(runtime: Runtime) -> Page[DaemonInfo]:
    """List the daemons, all on one page."""
    return Page(await runtime.daemons.list(), None)


@routes.add("POST", "/daemons/{name}/pause", NotFound, ConfigError)
async def pause_daemon(runtime: Runtime, name: str) -> DaemonInfo:
    """Start no more of a daemon's ticks."""
    return await runtime.daemons.pause(name)


@routes.add("POST", "/daemons/{name}/resume", NotFound, ConfigError)
async def resume_daemon(runtime: Runtime, name: str) -> DaemonInfo:
    """Have a daemon tick again."""
    return await runtime.daemons.resume(name)


@routes.add("POST", "/daemons/{name}/trigger", NotFound, ConfigError)
async def trigger_daemon(runtime: Runtime, name: str) -> DaemonInfo:
    """Have a daemon tick once, now or after the tick that is running."""
    return await runtime.daemons.trigger(name)
