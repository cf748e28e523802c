"""What one caller has of a runtime. The way to the store is through a scope, so no method can forget to name one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from wakeful.errors import ConfigError, Forbidden
from wakeful.runtime.parts import Parts
from wakeful.schema.config import Mode
from wakeful.schema.people import Caller, Scope, Share, Token
from wakeful.store.owned import CallersStore, Owners
from wakeful.store.store import Store


@dataclass(frozen=True, slots=True)
class Access:
    parts: Parts
    caller: Caller

    def store(self, *any_of: Scope, share: Share | None = None) -> Store:
        """It has the caller's own rows and, if the caller has that `share`, the project's."""
        self.caller.require(*any_of)
        owners: Owners | None = None
        if (owner := self.caller.owner) is not None:
            shared = share is not None and self.caller.has(share)
            owners = (owner,) if not shared else (None,) if share == "memory" else (owner, None)
        return CallersStore(self.parts.store, self.caller, owners)

    def check_model(self, model: str | None, agent: str, mode: Mode) -> None:
        """Any other might be dearer than the admin meant to pay for, or have no price to count."""
        if not model or self.caller.owner is None or model in self.caller.models:
            return
        roster = self.parts.roster
        definition = roster.agent(agent, mode)[0]
        try:
            own = roster.usable_models(None, definition)
        except ConfigError:
            own = []
        if model not in own:
            choices = ", ".join(dict.fromkeys([*own, *self.caller.models])) or "none"
            raise Forbidden(f"The token {self.caller.name} may not choose that model. Its choices are: {choices}.")

    @contextmanager
    def ending(self, end: Callable[[], None]) -> Iterator[None]:
        """For a wait or a stream: `end` is called at the shutdown, or once the caller's token no longer holds."""
        self.parts.at_shutdown.add(end)
        if isinstance(self.caller, Token):
            self.parts.lookout.add(end, self.caller)
        try:
            yield
        finally:
            self.parts.at_shutdown.discard(end)
            self.parts.lookout.discard(end)
