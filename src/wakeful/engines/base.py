"""The seam between an engine and the runtime."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol

from wakeful.providers.base import Listener, Prompt
from wakeful.schema.events import Step, ToolResult
from wakeful.tools.base import ToolError, ToolOutput

OwnTools = Callable[[str, dict[str, Any]], Awaitable[ToolOutput]]
"""Makes a permitted call to one of the engine's own tools, given its id and arguments."""


class NotBegun(ToolError):
    """The engine could not start a call to a tool of its own."""

    def __init__(self) -> None:
        super().__init__("Not run, because the process that was to run it has been replaced. Make the same call again.")


class Host(Protocol):
    """One run. To stop it, the host cancels the engine's task."""

    @property
    def model(self) -> str:
        """`PROVIDER:MODEL`."""

    @property
    def prompt(self) -> Prompt: ...

    @property
    def cwd(self) -> Path: ...

    @property
    def early_results(self) -> Mapping[str, ToolResult]:
        """By call id, what is in so far during `call_tools`."""

    @property
    def waiting(self) -> bool:
        """In `call_tools`, only for other sessions or for a person. No tool of the engine's own is running."""

    @property
    def ended(self) -> bool:
        """A recorded step has ended the run."""

    async def read_mail(self) -> None:
        """Move waiting mail into the prompt. Call it before every model call."""

    def model_call(self) -> AbstractAsyncContextManager[Listener]:
        """Wait for budget and capacity, or raise at a limit or a full window. Record the step before leaving."""

    async def record(self, step: Step) -> None:
        """Store a step, and send the replies that it makes due."""

    async def call_tools(self, own: OwnTools | None = None) -> None:
        """Make the latest step's calls, and return once the prompt has all their results."""


class Engine(Protocol):
    async def run(self, host: Host) -> None:
        """Take steps until the run has ended. The prompt ends with mail or tool results, also after a crash."""
