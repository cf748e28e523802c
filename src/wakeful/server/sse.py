"""Streams of server-sent events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec
from starlette.types import Receive, Scope, Send

from wakeful.errors import Forbidden, Unauthorized, Unavailable
from wakeful.schema.events import Event
from wakeful.schema.views import Changes
from wakeful.server.connection import while_connected
from wakeful.server.problems import HungUp

T = TypeVar("T", bound=Event | Changes)
MEDIA_TYPE = "text/event-stream"
HEADERS = [(b"content-type", f"{MEDIA_TYPE}; charset=utf-8".encode()), (b"cache-control", b"no-store")]
KEEP_ALIVE_SECONDS = 15.0
BATCH_BYTES = 2**16
# JSON and SSE allow these as they are, but clients that use Python's `splitlines` would cut the event there.
LINE_BREAK_ESCAPES = {character.encode(): b"\\u%04x" % ord(character) for character in "\x85\u2028\u2029"}
_frames: dict[int, tuple[object, bytes]] = {}
"""By the event's `id`. Holding the event keeps that from being given to another."""


@dataclass(frozen=True)
class EventStream(Generic[T]):
    """An ASGI response. It takes more events only when the client has room for them."""

    events: AsyncGenerator[T, None]
    session_id: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": HEADERS})
        body = _Body(send)
        helpers = [asyncio.create_task(each) for each in (body.keep_alive(), body.keep_flushing())]
        try:
            # A client that is still there continues from `Last-Event-ID`, or learns then why it can't.
            with suppress(HungUp, Unavailable, Unauthorized, Forbidden):
                async with aclosing(self.events), while_connected(receive):
                    async for event in self.events:
                        await body.write(self._id_line(event) + _shared_frame(event))
            await body.flush(more=False)
        finally:
            for helper in helpers:
                helper.cancel()

    def _id_line(self, event: Event | Changes) -> bytes:
        """An id is a place in this session's log, so live events and those of descendants have none."""
        if isinstance(event, Changes) or not event.seq or event.session_id != self.session_id:
            return b""
        return b"id: %d\n" % event.seq


class _Body:
    """What is written in one turn of the event loop is sent at once, since a send costs far more than an event."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._unsent = bytearray()
        self._due, self._sending = asyncio.Event(), asyncio.Lock()

    async def write(self, data: bytes) -> None:
        self._unsent += data
        self._due.set()
        if len(self._unsent) >= BATCH_BYTES:
            await self.flush()

    async def flush(self, *, more: bool = True) -> None:
        async with self._sending:
            self._due.clear()
            data, self._unsent = bytes(self._unsent), bytearray()
            if data or not more:
                await self._send({"type": "http.response.body", "body": data, "more_body": more})

    async def keep_flushing(self) -> None:
        while await self._due.wait():
            await self.flush()

    async def keep_alive(self) -> None:
        while True:
            await self.write(b": keep-alive\n\n")
            await asyncio.sleep(KEEP_ALIVE_SECONDS)


def data_frame(data: bytes) -> bytes:
    if not data.isascii():
        for line_break, escape in LINE_BREAK_ESCAPES.items():
            data = data.replace(line_break, escape)
    return b"data: %b\n\n" % data


def _shared_frame(event: Event | Changes) -> bytes:
    """All viewers get the same object in the same turn of the event loop, so the first encodes it for the rest."""
    if (known := _frames.get(id(event))) is None:
        name_line = b"" if isinstance(event, Changes) else b"event: %b\n" % event.type.encode()
        asyncio.get_running_loop().call_soon(_frames.pop, id(event), None)
        known = _frames[id(event)] = event, name_line + data_frame(msgspec.json.encode(event))
    return known[1]
