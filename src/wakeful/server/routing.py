"""A route is a typed function. Its annotations say both how a request is parsed and how the route is documented."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, get_type_hints

import msgspec
from litestar import MediaType, Request
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Method

from wakeful.errors import InvalidInput, TooLarge, WakefulError
from wakeful.runtime import Runtime
from wakeful.schema.parse import has_more_values, parse, parse_json, shown
from wakeful.server.connection import has_body, header, read_body
from wakeful.server.guard import visitor_of
from wakeful.server.inputs import Input
from wakeful.server.sse import EventStream

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Awaitable[Any]])
PATH_PARAMETER = re.compile(r"\{(\w+)\}")
MAX_BODY_VALUES = 100_000


@dataclass(frozen=True)
class Accepted(Generic[T]):
    """A 202: the work goes on."""

    content: T


@dataclass(frozen=True)
class Text:
    content: str
    media_type: str


@dataclass(frozen=True)
class Route:
    """The function takes any of `receive`, `query`, `headers`, `body`, the path's parameters, the app's parts, and
    the caller's `runtime` and `secret`.

    Litestar would parse these itself, but without the spellings, limits and messages that `parse` gives all input.
    """

    method: Method
    path: str
    function: Callable[..., Awaitable[Any]]
    types: dict[str, Any]
    raises: tuple[type[WakefulError], ...]
    """Beyond the errors that any route can give."""

    def handler(self, **parts: object) -> HTTPRouteHandler:
        async def handle(request: Request[Any, Any, Any]) -> ASGIApp:
            return _response(await self.function(**await self._arguments(request, parts)))

        path = PATH_PARAMETER.sub(r"{\1:str}", self.path)
        return HTTPRouteHandler(path, http_method=self.method, status_code=200)(handle)

    async def _arguments(self, request: Request[Any, Any, Any], parts: dict[str, object]) -> dict[str, Any]:
        runtime, secret = visitor_of(request.scope)
        known = {**parts, "runtime": runtime, "secret": secret, "receive": request.receive, **request.path_params}
        # Also where a route takes neither: an option put in the wrong place must not be ignored.
        known["query"] = parse(_query(request), self.types.get("query", Input), strict=False)
        known["body"] = parse_json(await json_body(runtime, request) or b"{}", self.types.get("body", Input))
        if headers := self.types.get("headers"):
            known["headers"] = parse(_headers(request, headers), headers, strict=False)
        return {name: value for name, value in known.items() if name in self.types}


class Routes(list[Route]):
    def add(self, method: Method, path: str, *raises: type[WakefulError]) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.append(Route(method, path, function, get_type_hints(function), raises))
            return function

        return register


def _query(request: Request[Any, Any, Any]) -> dict[str, str]:
    given = request.query_params.dict()
    for name, values in given.items():
        if len(values) > 1:
            raise InvalidInput(f"The query parameter {shown(name)} is given more than once.", name)
    return {name: values[0] for name, values in given.items()}


def _headers(request: Request[Any, Any, Any], wanted: type[Input]) -> dict[str, str]:
    values = {name: header(request.scope, name.lower().encode()) for name in wanted.__struct_encode_fields__}
    return {name: value.decode("latin-1") for name, value in values.items() if value is not None}


async def json_body(runtime: Runtime, request: Request[Any, Any, Any]) -> bytes:
    if not has_body(request.scope):
        return b""
    body = await read_body(request.scope, request.receive, runtime.settings.limits.body_bytes)
    if has_more_values(body, MAX_BODY_VALUES):
        raise TooLarge(f"The body has more than {MAX_BODY_VALUES:,} JSON values. Send data as text, in `message`.")
    return body


def _response(result: object) -> ASGIApp:
    if isinstance(result, EventStream):
        return result
    if isinstance(result, Text):
        return ASGIResponse(body=result.content.encode(), headers={"content-type": result.media_type})
    status, content = (202, result.content) if isinstance(result, Accepted) else (200, result)
    return ASGIResponse(body=msgspec.json.encode(content), status_code=status, media_type=MediaType.JSON)
