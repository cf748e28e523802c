"""The ASGI application."""

from collections.abc import Sequence

from litestar import Litestar
from litestar.types import ASGIApp, Receive, Scope, Send

from wakeful.runtime import Runtime
from wakeful.server.connection import draining
from wakeful.server.guard import guarded, is_openai
from wakeful.server.hosts import LOOPBACK, Hosts
from wakeful.server.problems import handle_exception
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
    """The API of a runtime that has been entered. Run it in the runtime's event loop, listening on `host`."""
    codes = codes or SignIn()
    runtime.metrics.enable()
    app = Litestar(
        [*(route.handler(token=token, codes=codes) for route in routes), mcp],
        exception_handlers={Exception: handle_exception},
        openapi_config=None,
        logging_config=None,
        debug=False,  # Left unset, this and the next are read from the environment.
        pdb_on_exception=False,
    )

    async def doors(scope: Scope, receive: Receive, send: Send) -> None:
        if is_openai(scope.get("path", "")):
            from wakeful.server.openai.app import handle

            await handle(scope, receive, send)
        else:
            await app(scope, receive, send)

    return draining(guarded(doors, runtime, token, Hosts(host, allowed_hosts)))
