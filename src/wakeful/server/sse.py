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
# JSON and SSE allow these as they are, but clients that use Python's `splitlines` would cut the event there.
LINE_BREAK_ESCAPES = {character.encode(): b"\\u%04x" % ord(character) for character in "\x85\u2028\u2029"}


@dataclass(frozen=True)
class EventStream(Generic[T]):
    """An ASGI response. It takes the next event only when the client has room for it."""

    events: AsyncGenerator[T, None]
    session_id: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(data: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": more})

        async def keep_alive() -> None:
            while True:
                await write(b": keep-alive\n\n")
                await asyncio.sleep(KEEP_ALIVE_SECONDS)

        await send({"type": "http.response.start", "status": 200, "headers": HEADERS})
        comments = asyncio.create_task(keep_alive())
        try:
            # A client that is still there continues from `Last-Event-ID`, or learns then why it can't.
            with suppress(HungUp, Unavailable, Unauthorized, Forbidden):
                async with aclosing(self.events), while_connected(receive):
                    async for event in self.events:
                        await write(self._frame(event))
        finally:
            comments.cancel()
        await write(b"", more=False)

    def _frame(self, event: Event | Changes) -> bytes:
        data = msgspec.json.encode(event)
        for line_break, escape in LINE_BREAK_ESCAPES.items():
            data = data.replace(line_break, escape)
        if isinstance(event, Changes):
            return b"data: %b\n\n" % data
        # An id is a place in this session's log, so live events and those of descendants have none.
        id_line = b"id: %d\n" % event.seq if event.seq and event.session_id == self.session_id else b""
        return b"%bevent: %b\ndata: %b\n\n" % (id_line, event.type.encode(), data)
