"""A route is a typed function. Its annotations say both how a request is parsed and how the route is documented."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, get_type_hints
from urllib.parse import parse_qsl

import msgspec
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from wakeful.errors import InvalidInput, TooLarge, WakefulError
from wakeful.runtime import Runtime
from wakeful.schema.parse import has_more_values, parse, parse_json, shown
from wakeful.server.connection import has_body, header, read_body
from wakeful.server.guard import visitor_of
from wakeful.server.inputs import Input
from wakeful.server.problems import MethodNotAllowed, known, problem
from wakeful.server.sse import EventStream

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Awaitable[Any]])
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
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
    """

    method: Method
    path: str
    function: Callable[..., Awaitable[Any]]
    types: dict[str, Any]
    raises: tuple[type[WakefulError], ...]
    """Beyond the errors that any route can give."""

    async def respond(self, scope: Scope, receive: Receive, parts: dict[str, object]) -> ASGIApp:
        runtime, secret = visitor_of(scope)
        given = {**parts, "runtime": runtime, "secret": secret, "receive": receive, **scope["path_params"]}
        # Also where a route takes neither: an option put in the wrong place must not be ignored.
        given["query"] = parse(_query(scope), self.types.get("query", Input), strict=False)
        given["body"] = parse_json(await json_body(runtime, scope, receive) or b"{}", self.types.get("body", Input))
        if headers := self.types.get("headers"):
            given["headers"] = parse(_headers(scope, headers), headers, strict=False)
        return _response(await self.function(**{name: value for name, value in given.items() if name in self.types}))


@dataclass(frozen=True)
class Resource:
    """The ASGI application of one path."""

    methods: dict[str, Route]
    parts: dict[str, object]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            route = self.methods.get(scope["method"])
            response = await route.respond(scope, receive, self.parts) if route else self._no_route(scope["method"])
        except Exception as error:
            response = problem(known(error))
        await response(scope, receive, send)

    def _no_route(self, method: str) -> Response:
        allow = {"Allow": ", ".join(sorted([*self.methods, "OPTIONS"]))}
        if method == "OPTIONS":
            return Response(status_code=204, headers=allow)
        return problem(MethodNotAllowed("This route doesn't take that method."), allow)


class Routes(list[Route]):
    def add(self, method: Method, path: str, *raises: type[WakefulError]) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.append(Route(method, path, function, get_type_hints(function), raises))
            return function

        return register

    def resources(self, **parts: object) -> dict[str, Resource]:
        found: dict[str, Resource] = {}
        for route in self:
            found.setdefault(route.path, Resource({}, parts)).methods[route.method] = route
        return found


def _query(scope: Scope) -> dict[str, str]:
    given: dict[str, str] = {}
    for name, value in parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True):
        if name in given:
            raise InvalidInput(f"The query parameter {shown(name)} is given more than once.", name)
        given[name] = value
    return given


def _headers(scope: Scope, wanted: type[Input]) -> dict[str, str]:
    values = {name: header(scope, name.lower().encode()) for name in wanted.__struct_encode_fields__}
    return {name: value.decode("latin-1") for name, value in values.items() if value is not None}


async def json_body(runtime: Runtime, scope: Scope, receive: Receive) -> bytes:
    if not has_body(scope):
        return b""
    body = await read_body(scope, receive, runtime.settings.limits.body_bytes)
    if has_more_values(body, MAX_BODY_VALUES):
        raise TooLarge(f"The body has more than {MAX_BODY_VALUES:,} JSON values. Send data as text, in `message`.")
    return body


def _response(result: object) -> ASGIApp:
    if isinstance(result, EventStream):
        return result
    if isinstance(result, Text):
        return Response(result.content.encode(), headers={"content-type": result.media_type})
    status, content = (202, result.content) if isinstance(result, Accepted) else (200, result)
    return Response(msgspec.json.encode(content), status_code=status, media_type="application/json")
