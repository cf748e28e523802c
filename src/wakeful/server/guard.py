"""Who may use the API. It wraps the whole application, so that no route can be left open by mistake."""

import hmac
import re

from litestar import Request
from litestar.types import ASGIApp, Receive, Scope, Send

from wakeful.errors import TooLarge, WakefulError
from wakeful.server.connection import declared_length, header
from wakeful.server.console import console, is_console
from wakeful.server.problems import ForeignHost, ForeignOrigin, Unauthorized, problem

LIFESPAN: str = "lifespan"  # The one kind of scope that no client sends.
PUBLIC_PATHS = frozenset({"/health", "/signin"})
PUBLIC_BODY_BYTES = 1024
# Any port, since a tunnel changes it. Any other name may be a web page's own, rebound to this machine.
LOOPBACK = re.compile(rb"(localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})?")


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    if not token:
        raise ValueError("The API's token must not be empty.")
    expected = token.encode()

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != LIFESPAN and (refusal := _refusal(scope, expected)):
            await problem(refusal).to_asgi_response(None, Request(scope))(scope, receive, send)
        elif scope["type"] != LIFESPAN and is_console(scope["path"]):
            await console(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guard


def _refusal(scope: Scope, token: bytes) -> WakefulError | None:
    host = (header(scope, b"host") or b"").lower()
    if not LOOPBACK.fullmatch(host):
        return ForeignHost("The Host header must name localhost, 127.0.0.1 or [::1].")
    origin = header(scope, b"origin")
    if origin is not None and origin.lower() != b"%b://%b" % (scope["scheme"].encode(), host):
        return ForeignOrigin("Pages of another origin may not use this API.")
    if scope["path"] in PUBLIC_PATHS or is_console(scope["path"]):
        if declared_length(scope) > PUBLIC_BODY_BYTES or header(scope, b"transfer-encoding"):
            return TooLarge(f"A route with no token takes a body with a Content-Length of up to {PUBLIC_BODY_BYTES:,}.")
        return None
    scheme, _, given = (header(scope, b"authorization") or b"").partition(b" ")
    if scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), token):
        return None
    return Unauthorized(
        "Send `Authorization: Bearer TOKEN`. "
        "The token is the server's WAKEFUL_TOKEN or, without that, in the file `token` in its state folder."
    )
