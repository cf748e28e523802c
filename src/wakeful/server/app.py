"""The ASGI application."""

from litestar import Litestar
from litestar.types import ASGIApp

from wakeful.runtime import Runtime
from wakeful.server.connection import draining
from wakeful.server.guard import guarded
from wakeful.server.problems import handle_exception
from wakeful.server.routes import routes
from wakeful.server.signin import SignIn


def create_app(runtime: Runtime, token: str, codes: SignIn | None = None) -> ASGIApp:
    """The API of a runtime that has been entered. Run it in the runtime's event loop."""
    codes = codes or SignIn()
    app = Litestar(
        [route.handler(runtime, token=token, codes=codes) for route in routes],
        exception_handlers={Exception: handle_exception},
        openapi_config=None,
        logging_config=None,
        debug=False,  # Left unset, this and the next are read from the environment.
        pdb_on_exception=False,
    )
    return draining(guarded(app, token))
