"""Parameters of Pydantic's types. It is imported only for a tool that has one, whose module has imported it already."""

import dataclasses
import inspect
import sys
import typing
from contextlib import suppress
from typing import Any

import msgspec

from wakeful.errors import ConfigError, InvalidInput
from wakeful.schema.parse import dotted, shown

MOST_PROBLEMS = 10


class Model:
    """The schema and the validation of one parameter."""

    def __init__(self, parameter: inspect.Parameter) -> None:
        from pydantic import TypeAdapter

        self._name = parameter.name
        try:
            self._adapter = TypeAdapter(parameter.annotation)
            self.schema = self._adapter.json_schema()
        except Exception as error:
            reason = str(error).partition("\n")[0]
            raise ConfigError(f"parameter `{self._name}` has a type with no JSON schema: {reason}") from None

    def load(self, value: Any) -> Any:
        from pydantic import ValidationError

        try:
            return self._adapter.validate_json(msgspec.json.encode(value))  # a strict model takes dates only as JSON
        except ValidationError as error:
            problems = error.errors()[:MOST_PROBLEMS]
            said = (f"{shown(dotted((self._name, *each['loc'])))}: {each['msg']}" for each in problems)
            raise InvalidInput("; ".join(said)) from None


def models_of(parameters: list[inspect.Parameter]) -> dict[str, Model]:
    if "pydantic" not in sys.modules:
        return {}
    for each in parameters:
        if _is_pydantics(each.default) and not hasattr(each.default, "__pydantic_validator__"):
            raise ConfigError(f"parameter `{each.name}` has a Field as its default; write Annotated[TYPE, Field(...)]")
    return {each.name: Model(each) for each in parameters if _needs_pydantic(each.annotation, ())}


def plain(value: Any) -> Any:
    """What stands in JSON for a value that msgspec doesn't know."""
    serializer = getattr(type(value), "__pydantic_serializer__", None)
    return serializer.to_python(value, mode="json") if serializer else str(value)


def _is_pydantics(thing: Any) -> bool:
    kind = thing if isinstance(thing, type) else type(thing)
    return kind.__module__.partition(".")[0] in ("pydantic", "pydantic_core", "annotated_types")


def _needs_pydantic(kind: Any, inside: tuple[Any, ...]) -> bool:
    if hasattr(kind, "__pydantic_validator__") or _is_pydantics(kind):
        return True
    parts = list(typing.get_args(kind))
    if isinstance(kind, type) and kind not in inside and (dataclasses.is_dataclass(kind) or typing.is_typeddict(kind)):
        with suppress(NameError):  # which making its schema reports
            parts += typing.get_type_hints(kind, include_extras=True).values()
    return any(_needs_pydantic(part, (*inside, kind)) for part in parts)
