"""Errors as HTTP responses (RFC 9457)."""

import logging
from http import HTTPStatus

import msgspec
from msgspec import Struct
from starlette.responses import Response

from wakeful import errors
from wakeful.errors import WakefulError

MEDIA_TYPE = "application/problem+json"
log = logging.getLogger("wakeful")


class ForeignHost(WakefulError):
    code = "foreign_host"


class ForeignOrigin(WakefulError):
    code = "foreign_origin"


class MethodNotAllowed(WakefulError):
    code = "method_not_allowed"


class HungUp(WakefulError):
    """The client is gone, so nobody reads the response."""

    code = "hung_up"


class WaitInterrupted(errors.Unavailable):
    """The request was stored, so it must be looked up later, not sent again."""

    code = "wait_interrupted"

    def __init__(self, cause: errors.Unavailable, request_id: str) -> None:
        super().__init__(f"The request is stored: see GET /requests/{request_id}. The wait for it ended: {cause}")
        self.request_id = request_id


STATUSES: dict[type[WakefulError], int] = {
    errors.InvalidInput: 400,
    errors.Unauthorized: 401,
    errors.BudgetSpent: 402,
    ForeignOrigin: 403,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    MethodNotAllowed: 405,
    errors.SessionClosed: 409,
    errors.AlreadyDecided: 409,
    errors.EditConflict: 409,
    errors.TooLarge: 413,
    ForeignHost: 421,
    errors.ConfigError: 422,
    errors.IdempotencyConflict: 422,
    errors.MailboxFull: 429,
    WakefulError: 500,
    errors.ModelError: 502,
    errors.StateLocked: 503,
    errors.Unavailable: 503,
}


class Problem(Struct, kw_only=True, omit_defaults=True):
    """An error. `code` is stable, and `detail` is for people."""

    status: int
    title: str
    code: str
    detail: str
    field: str | None = None
    request_id: str | None = None


def status_of(kind: type[WakefulError]) -> int:
    return next(STATUSES[base] for base in kind.__mro__ if base in STATUSES)


def problem(error: WakefulError, headers: dict[str, str] | None = None) -> Response:
    status = status_of(type(error))
    body = Problem(
        status=status,
        title=HTTPStatus(status).phrase,
        code=error.code,
        detail=str(error),
        field=getattr(error, "field", None),
        request_id=getattr(error, "request_id", None),
    )
    if isinstance(error, errors.Unauthorized):
        headers = {"WWW-Authenticate": "Bearer"}
    return Response(msgspec.json.encode(body), status_code=status, media_type=MEDIA_TYPE, headers=headers)


def known(error: Exception) -> WakefulError:
    if isinstance(error, WakefulError):
        return error
    log.error("An HTTP request failed unexpectedly", exc_info=error)
    return WakefulError("Something unexpected went wrong. The server's log has the cause.")
