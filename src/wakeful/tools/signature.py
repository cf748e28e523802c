"""What a Python function looks like to a model: its parameters, their JSON schema, and its description."""

import functools
import inspect
import json
import re
import types
import typing
from collections.abc import Callable
from typing import Any

import msgspec

from wakeful.errors import ConfigError

Schema = dict[str, Any]

_ARGS_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*\n((?:[ \t]+.*\n|\n)+)", re.MULTILINE)
_ARGS_ENTRY = re.compile(r"(\w+)\s*(?:\(.*?\))?:(.*)", re.DOTALL)


def underlying(function: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    """The callable inside any partials, and the keywords that they fix."""
    fixed: set[str] = set()
    while isinstance(function, functools.partial):
        fixed.update(function.keywords)
        function = function.func
    return function, fixed


def body_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function whose code runs when `function` is called."""
    inner, _ = underlying(function)
    return inner if inspect.isroutine(inner) or inspect.isclass(inner) else type(inner).__call__


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters that a call fills in, with their annotations evaluated."""
    try:
        declared = inspect.signature(function).parameters.values()
    except ValueError:
        raise ConfigError("it has no signature; wrap it in a typed function") from None
    _, fixed = underlying(function)  # Hidden from the model: a partial is how a key or a client gets into a tool.
    namespace = getattr(inspect.unwrap(body_of(function)), "__globals__", {})
    return [_evaluated(parameter, namespace) for parameter in declared if parameter.name not in fixed]


def _evaluated(parameter: inspect.Parameter, namespace: dict[str, Any]) -> inspect.Parameter:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise ConfigError(f"it takes `{parameter}`, and a model can pass only named parameters")
    if parameter.annotation is parameter.empty:
        hint = "; for a method, use Tool(instance.method)" if parameter.name == "self" else ""
        raise ConfigError(f"parameter `{parameter.name}` has no type annotation{hint}")
    # One at a time, so that a return type imported only for type checkers does no harm.
    holder = types.SimpleNamespace(__annotations__={"hint": parameter.annotation})
    try:
        return parameter.replace(annotation=typing.get_type_hints(holder, namespace, include_extras=True)["hint"])
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise ConfigError(f"the type of parameter `{parameter.name}` can't be found in its module: {error}") from None


def documentation_of(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """The docstring without its `Args:` section, and what that section says of each parameter."""
    inner, _ = underlying(function)
    body = body_of(function)
    text = inspect.cleandoc(inner.__doc__ or (body.__doc__ if inspect.isfunction(body) else None) or "") + "\n"
    section = _ARGS_SECTION.search(text)
    if section is None:
        return text.strip(), {}
    entries = re.split(r"\n(?=\S)", inspect.cleandoc("\n" + section[1]))
    notes = {match[1]: " ".join(match[2].split()) for match in map(_ARGS_ENTRY.match, entries) if match}
    return (text[: section.start()] + text[section.end() :]).strip(), notes


def arguments_type(parameters: list[inspect.Parameter]) -> type[msgspec.Struct]:
    """A struct to parse a call into. What the call leaves out is UNSET, so the function's own default applies."""
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else msgspec.UNSET)
        for each in parameters
    ]
    return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)


def schema_of(
    parameters: list[inspect.Parameter], notes: dict[str, str], known: dict[str, Schema] | None = None
) -> Schema:
    """`known` has the schemas of the parameters whose types aren't msgspec's to describe."""
    properties = {}
    for parameter in parameters:
        try:
            whole = (
                dict(known[parameter.name])
                if known and parameter.name in known
                else msgspec.json.schema(parameter.annotation)
            )
            schema = _flat(whole, whole.pop("$defs", {}), ())
        except (TypeError, NameError) as error:
            kind = inspect.formatannotation(parameter.annotation)
            reason = str(error).partition(" - ")[0]
            raise ConfigError(f"parameter `{parameter.name}` has an unsupported type, {kind}: {reason}") from None
        if parameter.default is None or type(parameter.default) in (str, int, float, bool):
            schema = _without_null_default(schema | {"default": parameter.default})
        if parameter.name in notes and not _has_own_description(parameter.annotation):
            schema["description"] = notes[parameter.name]
        properties[parameter.name] = schema
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _has_own_description(annotation: Any) -> bool:
    return any(getattr(each, "description", None) for each in getattr(annotation, "__metadata__", ()))


def _flat(schema: Schema, definitions: dict[str, Schema], inside: tuple[str, ...]) -> Schema:
    """Inline references, which many providers reject, and drop what tells a model nothing."""
    schema = dict(schema)
    if "$ref" in schema:
        name = schema.pop("$ref").rpartition("/")[2]
        if name in inside:
            raise TypeError(f"{name} contains itself")
        return _flat(definitions[name] | schema, definitions, (*inside, name))
    for noise in ("title", "discriminator"):
        schema.pop(noise, None)
    if schema.get("required") == []:
        del schema["required"]
    if schema.get("maximum", 0) >= 1e15:  # a guard against overflow
        del schema["maximum"]
    if schema.get("additionalProperties") is False:
        del schema["additionalProperties"]
    if "enum" in schema and all(isinstance(value, str) for value in schema["enum"]):
        schema = {"type": "string"} | schema
    if "oneOf" in schema:  # of a tagged union, where it means the same as the keyword that providers know
        schema["anyOf"] = schema.pop("oneOf")
    for key in ("items", "additionalProperties", "propertyNames"):
        if isinstance(schema.get(key), dict):
            schema[key] = _flat(schema[key], definitions, inside)
    for key in ("anyOf", "prefixItems"):
        if key in schema:
            schema[key] = [_flat(each, definitions, inside) for each in schema[key]]
    for key in ("properties", "patternProperties"):
        if key in schema:
            schema[key] = {name: _flat(each, definitions, inside) for name, each in schema[key].items()}
    return _without_null_default(schema)


def _without_null_default(schema: Schema) -> Schema:
    """`X | None = None` is shown as an optional X. A null is still accepted."""
    if schema.get("default", ...) is not None:
        return schema
    rest = {key: value for key, value in schema.items() if key not in ("default", "anyOf")}
    choices = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    if len(choices) > 1:
        return {"anyOf": choices} | rest
    return choices[0] | rest if choices else rest


def outline(schema: Schema) -> str:
    """A schema's fields on one line, such as `path: string, limit?: integer`."""
    required = schema.get("required", ())
    fields = schema["properties"].items()
    return ", ".join(f"{name}{'' if name in required else '?'}: {_type_name(each)}" for name, each in fields)


def _type_name(schema: Schema) -> str:
    if "enum" in schema:
        return " | ".join(json.dumps(value, ensure_ascii=False) for value in schema["enum"])
    if "anyOf" in schema:
        return " | ".join(map(_type_name, schema["anyOf"]))
    if "properties" in schema:
        return f"{{{outline(schema)}}}"
    if isinstance(schema.get("items"), dict):
        return f"[{_type_name(schema['items'])}]"
    return str(schema.get("type", "any"))
