"""What the tools that act on their own run are given."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from wakeful.core.sending import Blueprint
from wakeful.schema.config import Isolation, MemoryScope, Mode
from wakeful.schema.records import Progress, Session
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction
from wakeful.tools.base import ToolContext, ToolOutput

T = TypeVar("T")


class Child(Struct, frozen=True):
    """What a model asks of a spawn."""

    agent: str
    name: str | None
    mode: Mode
    cwd: str | None
    isolation: Isolation | None
    branch: str | None


class CallingRun(Protocol):
    store: Store
    asked: bool
    """Set by a call that has put a question to a person, so that the run ends after this step if it can."""

    @property
    def memory_scopes(self) -> tuple[MemoryScope, ...]: ...

    @property
    def output_limit(self) -> int: ...

    async def transact(self, work: Callable[[Transaction, Session, Progress], Awaitable[T]], /) -> T:
        """Run `work` with the session locked, unless the run has been stopped."""

    async def blueprint(self, call_id: str, child: Child) -> AbstractAsyncContextManager[Blueprint]:
        """For a child, which is to be created inside the block."""

    async def in_engine(self, call_id: str, arguments: dict[str, Any]) -> ToolOutput:
        """Have the engine make a call to a tool of its own."""

    async def load_tools(self, call_id: str, query: str) -> None:
        """Load the deferred tools that match, and store the call's result."""

    async def mail_before(self, deadline: float) -> bool:
        """Wait for mail that the run would read."""


class RunContext(ToolContext, frozen=True):
    run: CallingRun
