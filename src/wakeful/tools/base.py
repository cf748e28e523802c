"""What a tool is, and what it is given."""

import asyncio
import copy
import functools
import inspect
import re
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, cast, overload

import msgspec

from wakeful.errors import ConfigError, InvalidInput
from wakeful.schema.checker import Checker
from wakeful.schema.config import Settings
from wakeful.schema.images import Image, ImageSource, load_images
from wakeful.schema.parse import parse_json
from wakeful.schema.people import ADMIN, Caller
from wakeful.schema.records import ToolSpec
from wakeful.tools import models, signature
from wakeful.tools.errors import ToolError as ToolError
from wakeful.tools.threads import in_thread

if TYPE_CHECKING:  # A default, which lets a bare `ToolContext` pass a strict check, is in `typing` from Python 3.13.
    from typing_extensions import TypeVar

    Deps = TypeVar("Deps", default=Any)
else:
    Deps = typing.TypeVar("Deps")

STORED = "(stored by the tool)"
"""Returned by a tool whose own transaction stores its result. Compare with `is`."""

NO_RESULT = "Done."

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what providers accept
_encode = msgspec.json.Encoder(enc_hook=models.plain).encode


@dataclass(frozen=True, slots=True)
class Workspace:
    """Where tools work."""

    root: Path
    state_dir: Path
    processes: asyncio.Semaphore
    """Held for as long as a child process runs."""
    checker: Checker = field(default_factory=Checker)
    settings: Callable[[], Settings] = Settings
    """Gives them as they are now."""
    main_root: Path | None = None
    """Where `root` is a session's own git worktree: the workspace that it was made from."""
    own_dir: Path | None = None
    """Where several processes share the state folder: this one's part of it."""
    caller: Caller = ADMIN
    """The owner of the session that works here, with its rights as they are at this call."""
    closed: tuple[Path, ...] = ()
    """Where `root` is an owner's own folder: the project's folders, which no command may see."""
    deps: object = field(default=None, repr=False)

    @property
    def scratch_dir(self) -> Path:
        return self.own_dir or self.state_dir


class ToolContext(msgspec.Struct, Generic[Deps], frozen=True):
    """Passed to a tool's parameter of this type, which the model doesn't see."""

    session_id: str
    trace_id: str
    call_id: str
    cwd: Path
    workspace: Workspace

    @property
    def owner(self) -> str | None:
        """The name of the token whose session this is. None for the project's own."""
        return self.workspace.caller.owner

    @property
    def deps(self) -> Deps:
        """What was given as `Runtime(deps=...)`. `ToolContext[Deps]` tells a type checker what that is."""
        return cast(Deps, self.workspace.deps)


class ToolOutput:
    """A tool's result that is more than text. The images are checked, and may be paths, bytes or base64."""

    def __init__(self, text: str = "", images: Sequence[ImageSource] = (), *, is_error: bool = False) -> None:
        self.images = load_images(images)
        # Some providers refuse an empty result, and some models are shown only its text.
        self.text = _text(text) or "\n".join(f"[{image.media_type}, {image.size:,} bytes]" for image in self.images)
        self.is_error = is_error


class Tool:
    """A typed function, sync or async, that a model can call. Calling the tool itself calls the function."""

    spec: ToolSpec
    repeatable: bool
    """Safe to run again after a crash."""
    exclusive: bool
    """Runs alone, and in order, among the calls of a step."""
    _deps: object = None

    def __init__(
        self, function: Callable[..., Any], name: str | None = None, repeatable: bool = False, exclusive: bool = False
    ) -> None:
        if isinstance(function, Tool):
            name = name or function.spec.name
            function = function.function
        if not callable(function):
            raise ConfigError(f"{function!r} can't be a tool: it is not a function")
        inner, _ = signature.underlying(function)
        if name is None:
            name = getattr(inner, "__name__", type(inner).__name__)
        functools.update_wrapper(self, function, updated=())
        self.function: Callable[..., Any] = function
        self.repeatable = repeatable
        self.exclusive = exclusive
        try:
            self._describe(name)
        except ConfigError as error:
            raise ConfigError(f"`{name}` can't be a tool: {error}") from None

    def _describe(self, name: str) -> None:
        if not _NAME.fullmatch(name):
            raise ConfigError("a name is 1 to 64 ASCII letters, digits, `_` or `-`; give one with Tool(name=...)")
        body = signature.body_of(self.function)
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise ConfigError("it yields, and a tool returns one result")
        parameters = signature.parameters_of(self.function)
        self._is_async = inspect.iscoroutinefunction(body)
        self._injected = [each.name for each in parameters if _is_context(each.annotation)]
        self._positional = [each for each in parameters if each.kind is each.POSITIONAL_ONLY]
        visible = [each for each in parameters if each.name not in self._injected]
        description, notes = signature.documentation_of(self.function)
        self._models = models.models_of(visible)
        schemas = {name: model.schema for name, model in self._models.items()}
        self.spec = ToolSpec(name, description, signature.schema_of(visible, notes, schemas))
        self._arguments = signature.arguments_type(
            [each.replace(annotation=Any) if each.name in self._models else each for each in visible]
        )

    def with_deps(self, deps: object) -> Self:
        """A copy, since several runtimes may have the same tool."""
        bound = copy.copy(self)
        bound._deps = deps
        return bound

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<Tool {self._usage}>"

    @property
    def _usage(self) -> str:
        return f"{self.spec.name}({signature.outline(self.spec.parameters)})"

    def parse(self, arguments: str) -> dict[str, Any]:
        """Those that a model gave. `arguments` is JSON, as it wrote it."""
        try:
            parsed = parse_json(arguments.strip() or "{}", self._arguments, strict=False)
            named = {key: value for key, value in msgspec.structs.asdict(parsed).items() if value is not msgspec.UNSET}
            return named | {key: model.load(named[key]) for key, model in self._models.items() if key in named}
        except InvalidInput as error:
            raise ToolError(
                f"Wrong arguments, so nothing ran: {error}\nCall it again with one JSON object that fits {self._usage}"
            ) from None

    async def run(self, arguments: str, context: ToolContext) -> str | ToolOutput:
        named = self.parse(arguments)
        if self._injected and self._deps is not None:
            context = msgspec.structs.replace(context, workspace=replace(context.workspace, deps=self._deps))
        for name in self._injected:
            named[name] = context
        positional = [named.pop(each.name, each.default) for each in self._positional] if self._positional else ()
        try:
            if self._is_async:
                result = await self.function(*positional, **named)
            else:
                result = await in_thread(self.function, *positional, **named)
                if inspect.isawaitable(result):  # an async function behind a plain decorator
                    result = await result
        except SystemExit as error:  # as from argparse; it would stop the event loop, and every session with it
            raise ToolError(f"The tool exited: {error}") from None
        return _text(result) if isinstance(result, str) else _output(result)


@overload
def tool(
    function: Callable[..., Any], /, *, name: str | None = None, repeatable: bool = False, exclusive: bool = False
) -> Tool: ...
@overload
def tool(
    *, name: str | None = None, repeatable: bool = False, exclusive: bool = False
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    repeatable: bool = False,
    exclusive: bool = False,
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """`Tool` as a decorator: `@tool`, or `@tool(repeatable=True)`."""
    make = functools.partial(Tool, name=name, repeatable=repeatable, exclusive=exclusive)
    return make if function is None else make(function)


def _is_context(annotation: Any) -> bool:
    origin = typing.get_origin(annotation)
    if origin in (typing.Annotated, typing.Union, types.UnionType):
        return any(map(_is_context, typing.get_args(annotation)))
    kind = origin or annotation
    return isinstance(kind, type) and issubclass(kind, ToolContext)


def _output(result: Any) -> str | ToolOutput:
    if isinstance(result, ToolOutput):
        return result
    parts = result if isinstance(result, list | tuple) else [result]
    if images := [part for part in parts if isinstance(part, Image)]:
        return ToolOutput("\n".join(_text(part) for part in parts if not isinstance(part, Image)), images)
    return _text(result)


def _text(result: Any) -> str:
    if isinstance(result, str):
        return str(result)  # the same object, unless it is of a subclass
    if result is None:
        return NO_RESULT
    try:
        return _encode(result).decode()
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError):
        return str(result)
