"""Waiting for a time of day."""

import asyncio
import time
from contextlib import suppress

GLANCE_SECONDS = 60.0
"""The event loop's timers stand still while the machine sleeps, so a long wait looks at the clock this often."""


async def wait_until(event: asyncio.Event, deadline: float | None) -> None:
    """Until the event is set, or `time.time()` has reached the deadline."""
    if deadline is None:
        await event.wait()
        return
    while not event.is_set() and (left := deadline - time.time()) > 0:
        with suppress(TimeoutError):
            async with asyncio.timeout(min(max(left, 0.001), GLANCE_SECONDS)):
                await event.wait()
