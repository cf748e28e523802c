"""The web console's files. They hold no data, so they need no token."""

import asyncio
import hashlib
import re
from pathlib import Path

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from wakeful.errors import NotFound
from wakeful.server.connection import header
from wakeful.server.problems import MethodNotAllowed, problem

FOLDER = Path(__file__).parent.parent / "console"
PREFIX = "/console/"
# Not `mimetypes`, which believes the Windows registry, where a script is often text/plain.
MEDIA_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
}
# No part starts with a dot, so no name leads out of the folder.
_FILE_NAME = re.compile(r"([\w-][\w.-]*/)*[\w-][\w.-]*", re.ASCII)
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
HEADERS = {
    "content-security-policy": "; ".join(POLICY),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-cache",  # kept, but revalidated, so that an upgrade shows at once
}


def is_console(path: str) -> bool:
    return path == "/" or path.startswith(PREFIX)


async def console(scope: Scope, receive: Receive, send: Send) -> None:
    await (await _response(scope))(scope, receive, send)


async def _response(scope: Scope) -> Response:
    method = scope.get("method")
    if method not in ("GET", "HEAD"):
        return problem(MethodNotAllowed("The console's files can only be read."), {"Allow": "GET, HEAD"})
    name = "index.html" if scope["path"] == "/" else scope["path"].removeprefix(PREFIX)
    media_type = MEDIA_TYPES.get(Path(name).suffix)
    if not media_type or (body := await asyncio.to_thread(_read, name)) is None:
        return problem(NotFound("The console has no such file."))
    tag = f'"{hashlib.sha256(body).hexdigest()[:32]}"'
    headers = {**HEADERS, "etag": tag}
    if tag.encode() in (header(scope, b"if-none-match") or b""):
        return Response(status_code=304, headers=headers)
    return Response(body, headers={**headers, "content-type": media_type})


def _read(name: str) -> bytes | None:
    try:
        return (FOLDER / name).read_bytes() if _FILE_NAME.fullmatch(name) else None
    except OSError:
        return None
