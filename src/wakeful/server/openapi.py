"""The OpenAPI document. msgspec describes the same types that it parses and encodes, so the two can't drift."""

from collections import defaultdict
from typing import Any, get_args, get_origin

import msgspec

from wakeful import __version__
from wakeful.errors import Forbidden, InvalidInput, TooLarge, Unauthorized, Unavailable, WakefulError
from wakeful.schema.events import Event
from wakeful.schema.views import Changes
from wakeful.server import problems, sse
from wakeful.server.guard import PUBLIC_PATHS
from wakeful.server.routing import PATH_PARAMETER, Accepted, Route, Text

Json = dict[str, Any]
REFERENCE = "#/components/schemas/{name}"
ANY_ROUTE_RAISES = [InvalidInput, TooLarge, Unavailable, problems.ForeignHost, problems.ForeignOrigin]


def document(routes: list[Route]) -> Json:
    schemas = _Schemas()
    paths: defaultdict[str, Json] = defaultdict(dict)
    for route in routes:
        paths[route.path][route.method.lower()] = _operation(route, schemas)
    schemas.components["Event"] = schemas.of(Event)
    schemas.of(Changes)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Wakeful", "version": __version__},
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": schemas.components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


class _Schemas:
    def __init__(self) -> None:
        self.components: Json = {}

    def of(self, kind: Any) -> Json:
        [schema], components = msgspec.json.schema_components([kind], ref_template=REFERENCE)
        self.components.update(components)
        return schema


def _operation(route: Route, schemas: _Schemas) -> Json:
    operation: Json = {
        "operationId": route.function.__name__,
        "summary": route.function.__doc__,
        "parameters": _parameters(route, schemas),
        "responses": {**_successes(route, schemas), **_failures(route, schemas)},
    }
    if body := route.types.get("body"):
        required = any(field.required for field in msgspec.structs.fields(body))
        operation["requestBody"] = {"required": required, "content": {"application/json": {"schema": schemas.of(body)}}}
    if route.path in PUBLIC_PATHS:
        operation["security"] = []
    return operation


def _parameters(route: Route, schemas: _Schemas) -> list[Json]:
    found = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in PATH_PARAMETER.findall(route.path)
    ]
    for argument, place in (("query", "query"), ("headers", "header")):
        for field in msgspec.structs.fields(route.types[argument]) if argument in route.types else ():
            schema = schemas.of(field.type)
            described = {"description": schema.pop("description")} if "description" in schema else {}
            # A parameter can be left out, but it can't be null.
            if field.required:
                described["required"] = True
            else:
                schema = schema["anyOf"][0] if field.default is None else {**schema, "default": field.default}
            found.append({"name": field.encode_name, "in": place, **described, "schema": schema})
    return found


def _successes(route: Route, schemas: _Schemas) -> Json:
    returns = route.types["return"]
    if get_origin(returns) is sse.EventStream:
        name = "Changes" if get_args(returns) == (Changes,) else "Event"
        content = {"$ref": REFERENCE.format(name=name)}
        data = {"type": "string", "contentMediaType": "application/json", "contentSchema": content}
        fields = {"id": {"type": "string"}, "event": {"type": "string"}, "data": data}
        event = {"type": "object", "properties": fields, "required": ["data"]}
        return {"200": _response("Server-sent events. The schema is that of each one.", sse.MEDIA_TYPE, event)}
    if returns is Text:
        return {"200": _response("OK", "text/plain", {"type": "string"})}
    if get_origin(returns) is Accepted:
        return {"202": _response("Accepted", "application/json", schemas.of(get_args(returns)[0]))}
    if any(get_origin(option) is Accepted for option in get_args(returns)):
        schema = schemas.of(get_args(returns)[0])
        return {
            "200": _response("OK", "application/json", schema),
            "202": _response("Accepted", "application/json", schema),
        }
    return {"200": _response("OK", "application/json", schemas.of(returns))}


def _failures(route: Route, schemas: _Schemas) -> Json:
    kinds: list[type[WakefulError]] = [*ANY_ROUTE_RAISES, *route.raises]
    if route.path not in PUBLIC_PATHS:
        kinds += [Unauthorized, Forbidden]
    codes = defaultdict(list)
    for kind in kinds:
        codes[str(problems.status_of(kind))].append(f"`{kind.code}`")
    schema = schemas.of(problems.Problem)
    return {status: _response(" or ".join(codes[status]), problems.MEDIA_TYPE, schema) for status in sorted(codes)}


def _response(description: str, media_type: str, schema: Json) -> Json:
    return {"description": description, "content": {media_type: {"schema": schema}}}
