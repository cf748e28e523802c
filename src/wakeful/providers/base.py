"""What a model is given, and what it reports while it works."""

from typing import Protocol

from wakeful.providers.catalog import Endpoint
from wakeful.schema.config import Effort
from wakeful.schema.events import LiveEvent, Step, Turn
from wakeful.schema.records import ToolSpec


class Prompt(Protocol):
    """A session, as a model sees it."""

    @property
    def agent(self) -> str: ...

    @property
    def session_id(self) -> str: ...

    @property
    def system(self) -> str: ...

    @property
    def effort(self) -> Effort | None:
        """How hard to reason. None leaves it to the provider."""

    @property
    def tools(self) -> tuple[ToolSpec, ...]:
        """The same object for as long as the list is unchanged."""

    @property
    def turns(self) -> list[Turn]:
        """Each step is followed by one result for each of its calls, in the calls' order.

        A list only ever grows: compaction makes a new one.
        """


class Listener(Protocol):
    def show(self, event: LiveEvent) -> None:
        """Pass a live event to the session's viewers."""

    async def wasted(self) -> None:
        """An attempt that the provider had accepted, and so may bill, was thrown away.

        Raises if the budget doesn't cover another one.
        """


class Model(Protocol):
    """One model, for one prompt, so that each turn is encoded once."""

    @property
    def endpoint(self) -> Endpoint: ...

    async def complete(self, prompt: Prompt, listener: Listener) -> Step:
        """Make one model call, with retries, and raise `ModelError` if they don't help. Cancelling hangs up."""
