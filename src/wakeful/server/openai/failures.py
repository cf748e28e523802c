"""Errors in OpenAI's shape."""

import msgspec
from starlette.responses import Response

from wakeful import errors
from wakeful.errors import WakefulError
from wakeful.server.problems import status_of

_TYPES = {401: "authentication_error", 402: "insufficient_quota", 403: "permission_error", 429: "rate_limit_error"}
_PARAMS = {"history": "messages", "message": "messages", "images": "messages", "output_schema": "response_format"}


class ModelNotFound(errors.NotFound):
    code = "model_not_found"


class RunFailed(errors.ModelError):
    code = "run_failed"


class RunCancelled(errors.SessionClosed):
    code = "run_cancelled"


def error_body(error: WakefulError) -> bytes:
    status, field = status_of(type(error)), getattr(error, "field", None) or ""
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    param = _PARAMS.get(field, field) or None
    return msgspec.json.encode({"error": {"message": str(error), "type": kind, "param": param, "code": error.code}})


def error_response(error: WakefulError, headers: dict[str, str] | None = None) -> Response:
    """Left to themselves, the SDKs repeat every 409 and 5xx twice, and each repeat would be a whole team."""
    status = status_of(type(error))
    retry = isinstance(error, errors.Unavailable) or status == 429
    headers = {**(headers or {}), "x-should-retry": str(retry).lower()}
    if status == 401:
        headers["www-authenticate"] = "Bearer"
    return Response(error_body(error), status_code=status, media_type="application/json", headers=headers)
