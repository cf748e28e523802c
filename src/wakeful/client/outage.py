"""How long a call goes on trying while its server is away."""

import asyncio
import logging
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wakeful.errors import Unavailable

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 2.0
STEADY_SECONDS = 1.0
"""A connection that fails sooner hasn't ended an outage, or a server that only hangs up would be tried for ever."""
log = logging.getLogger("wakeful.client")


class Interrupted(Unavailable):
    """It may pass. The server may have acted on the call."""


class Unreached(Interrupted):
    """No connection was made."""


class Outage:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._pause = FIRST_PAUSE_SECONDS
        self._answered: float | None = None
        self.began: float | None = None

    def note_answer(self) -> None:
        self._answered = time.monotonic()

    @contextmanager
    def bearing(self, kind: type[Interrupted], advice: str = "") -> Iterator[None]:
        """Swallow a failure of this kind, until the outage has lasted too long."""
        try:
            yield
        except Interrupted as error:
            if not (self._seconds and isinstance(error, kind)):
                raise Unavailable(str(error)) from error.__cause__
            now, answered, self._answered = time.monotonic(), self._answered, None
            if self.began is None or (answered is not None and now - answered > STEADY_SECONDS):
                self.began, self._pause = now, FIRST_PAUSE_SECONDS
                log.info("%s Trying again for up to %g s.", error, self._seconds)
            elif now - self.began >= self._seconds:
                raise Unavailable(f"{error} Gave up after {self._seconds:g} s. {advice}".strip()) from error.__cause__

    async def pause(self) -> None:
        """Of a random length, so that a server's clients don't all come back at once."""
        await asyncio.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
