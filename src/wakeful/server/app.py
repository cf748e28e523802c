"""The ASGI application."""

from collections.abc import Sequence

from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from wakeful.errors import NotFound
from wakeful.runtime import Runtime
from wakeful.server.connection import draining
from wakeful.server.guard import guarded, is_openai
from wakeful.server.hosts import LOOPBACK, Hosts
from wakeful.server.problems import problem
from wakeful.server.routes import routes
from wakeful.server.routes.mcp import mcp
from wakeful.server.signin import SignIn


def create_app(
    runtime: Runtime,
    token: str,
    codes: SignIn | None = None,
    *,
    host: str = LOOPBACK,
    allowed_hosts: Sequence[str] = (),
) -> ASGIApp:
    """A runtime's API. Run it while the runtime is entered, in the same event loop, listening on `host`.

    It may be mounted under a prefix of another application, whose host names are then the `allowed_hosts`.
    """
    runtime.metrics.enable()
    resources = routes.resources(token=token, codes=codes or SignIn())
    router = Router([Route(*each) for each in resources.items()], redirect_slashes=False, default=_no_route)

    async def doors(scope: Scope, receive: Receive, send: Send) -> None:
        path = "/" + "/".join(filter(None, scope["path"].split("/")))
        handle = _openai if is_openai(scope["path"]) else mcp if path == "/mcp" else router
        await handle({**scope, "path": path}, receive, send)

    api = draining(guarded(doors, runtime, token, Hosts(host, allowed_hosts)))

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # A router with no routes answers the lifespan, and closes a WebSocket.
        await (api(_unmounted(scope), receive, send) if scope["type"] == "http" else Router()(scope, receive, send))

    return app


def _unmounted(scope: Scope) -> Scope:
    """The prefix is taken off once, here, so that the guard and the routes can't disagree about a path."""
    path, prefix = scope["path"], scope.get("root_path", "")
    if f"{path}/".startswith(f"{prefix}/"):
        path = path.removeprefix(prefix) or "/"
    return {**scope, "path": path, "root_path": "", "path_params": {}}


async def _no_route(scope: Scope, receive: Receive, send: Send) -> None:
    await problem(NotFound("There is no such route. GET /openapi.json lists them."))(scope, receive, send)


async def _openai(scope: Scope, receive: Receive, send: Send) -> None:
    from wakeful.server.openai.app import handle

    await handle(scope, receive, send)
