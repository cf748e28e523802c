"""The client's end of a request: its headers, its body, and whether it is still there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakeful.errors import TooLarge
from wakeful.server.problems import HungUp

DRAIN_SECONDS = 5


def header(scope: Scope, name: bytes) -> bytes | None:
    values = [value for key, value in scope["headers"] if key == name]
    return b", ".join(values) if values else None


def has_body(scope: Scope) -> bool:
    return bool(header(scope, b"transfer-encoding") or declared_length(scope))


def declared_length(scope: Scope) -> int:
    return int(header(scope, b"content-length") or 0)


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    declared, size, chunks = declared_length(scope), 0, []
    while max(declared, size) <= limit:
        message = await receive()
        if message["type"] != "http.request":
            raise HungUp
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if size <= limit and not message.get("more_body"):
            return b"".join(chunks)
    raise TooLarge(f"The body is larger than {limit:,} bytes. The setting `limits.body_bytes` raises the limit.")


@asynccontextmanager
async def while_connected(receive: Receive) -> AsyncIterator[None]:
    """Cancel the block, and raise `HungUp`, if the client goes away. Only waiting belongs in it, never work."""

    async def watch() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if deadline.expired():
            raise HungUp from None
        raise


def draining(app: ASGIApp) -> ASGIApp:
    """Send an early refusal at once, but discard the rest of the request before closing.

    Closing with data unread resets the connection, and a client that writes before it reads would never learn why.
    """

    async def drained(scope: Scope, receive: Receive, send: Send) -> None:
        unread = has_body(scope)

        async def receive_and_note() -> Message:
            nonlocal unread
            message = await receive()
            unread = bool(message.get("more_body"))
            return message

        async def send_and_drain(message: Message) -> None:
            if unread and message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"connection", b"close")]
            elif unread and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with suppress(TimeoutError):
                    async with asyncio.timeout(DRAIN_SECONDS):
                        while unread:
                            await receive_and_note()
                message = {**message, "body": b""}
            await send(message)

        await (app(scope, receive_and_note, send_and_drain) if unread else app(scope, receive, send))

    return drained
