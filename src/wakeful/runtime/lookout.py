"""Ends the waits and streams of a token that no longer holds, whichever process changed it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from wakeful.errors import Forbidden, Unauthorized, Unavailable
from wakeful.schema.people import Token
from wakeful.store import tokens
from wakeful.store.store import Store

LOOK_SECONDS = 1.0


class Lookout:
    """One read serves them all, and there is none while no named token waits."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: dict[Callable[[], None], Token] = {}
        self._task: asyncio.Task[None] | None = None

    def add(self, end: Callable[[], None], token: Token) -> None:
        self._held[end] = token
        self._task = self._task or asyncio.create_task(self._keep_looking())

    def discard(self, end: Callable[[], None]) -> None:
        if self._held.pop(end, None) and not self._held and self._task:
            self._task.cancel()
            self._task = None

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            await self.look()

    async def look(self) -> None:
        if not (held := list(self._held.items())):
            return
        with suppress(Unavailable):
            found = await self._store.read(tokens.named, {token.name for _, token in held})
            now = {token.name: token for token in found}
            for end, token in held:
                try:
                    tokens.check_holds(token, now[token.name])
                except (Unauthorized, Forbidden):
                    end()
