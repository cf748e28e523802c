"""Who may use the API. It wraps the whole application, so that no route can be left open by mistake."""

import hmac
from typing import NamedTuple, cast

from starlette.types import ASGIApp, Receive, Scope, Send

from wakeful.errors import TooLarge, Unauthorized, Unavailable, WakefulError
from wakeful.runtime import Runtime
from wakeful.schema.people import NOBODY, SECRET_PREFIX
from wakeful.server.connection import declared_length, header
from wakeful.server.console import console, is_console
from wakeful.server.hosts import Hosts
from wakeful.server.problems import ForeignHost, ForeignOrigin, problem

PROBES = frozenset({"/health", "/ready"})
PUBLIC_PATHS = PROBES | {"/signin"}
PUBLIC_BODY_BYTES = 1024
_VISITOR = "wakeful.visitor"


class Visitor(NamedTuple):
    runtime: Runtime
    """Acting as whoever sent the request. It is the only one that a route gets."""
    secret: str


def visitor_of(scope: Scope) -> Visitor:
    return cast(Visitor, scope[_VISITOR])


def guarded(app: ASGIApp, runtime: Runtime, token: str, hosts: Hosts) -> ASGIApp:
    if not token:
        raise ValueError("The API's token must not be empty.")

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            _check_site(scope, hosts)
            scope[_VISITOR] = await _identify(scope, runtime, token)
            handle = console if is_console(scope["path"]) else app
        except WakefulError as refusal:
            handle = _refuse(scope, refusal)
        await handle(scope, receive, send)

    return guard


def is_openai(path: str) -> bool:
    return f"{path}/".startswith("/v1/")


def _refuse(scope: Scope, error: WakefulError) -> ASGIApp:
    if is_openai(scope["path"]):
        from wakeful.server.openai.failures import error_response

        return error_response(error)
    return problem(error)


def _check_site(scope: Scope, hosts: Hosts) -> None:
    host = (header(scope, b"host") or b"").decode("latin-1").lower()
    if not hosts.admit(host, any_address=scope["path"] in PROBES):
        raise ForeignHost("The Host header must name localhost, 127.0.0.1, [::1] or one of the server's allowed hosts.")
    origin = header(scope, b"origin")
    if origin is not None and not hosts.admit_origin(origin.decode("latin-1").lower(), scope["scheme"], host):
        raise ForeignOrigin("Pages of another origin may not use this API.")


async def _identify(scope: Scope, runtime: Runtime, token: str) -> Visitor:
    if scope["path"] in PUBLIC_PATHS or is_console(scope["path"]):
        if declared_length(scope) > PUBLIC_BODY_BYTES or header(scope, b"transfer-encoding"):
            raise TooLarge(f"A route with no token takes a body with a Content-Length of up to {PUBLIC_BODY_BYTES:,}.")
        return Visitor(runtime.acting_as(NOBODY), "")
    scheme, _, given = (header(scope, b"authorization") or b"").partition(b" ")
    if scheme.lower() == b"bearer":
        if hmac.compare_digest(given.strip(), token.encode()):
            return Visitor(runtime, token)
        if (secret := given.strip().decode("latin-1")).startswith(SECRET_PREFIX):
            try:
                return Visitor(runtime.acting_as(await runtime.tokens.authenticate(secret)), secret)
            except Unavailable:  # whose text has the database's address
                raise Unavailable("The token can't be checked now. Try again.") from None
    raise Unauthorized(
        "Send `Authorization: Bearer TOKEN`, with a token that an admin has made for you. "
        "The admin's is the server's WAKEFUL_TOKEN or, without that, in the file `token` in its state folder."
    )
