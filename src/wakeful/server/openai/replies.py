"""The response to a stored request, whole or as a stream."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

import msgspec
from starlette.types import Receive, Scope, Send

from wakeful.errors import WakefulError
from wakeful.schema.events import Usage
from wakeful.schema.views import Request
from wakeful.server import sse
from wakeful.server.connection import header
from wakeful.server.openai.failures import error_body, error_response
from wakeful.server.openai.request import Body

Json = dict[str, Any]
STATUS_HELD_SECONDS = 50.0
"""Common proxies give up after a minute of silence."""
CHUNK_CHARS = 2000
log = logging.getLogger("wakeful")


class Reply:
    media_type: str

    def __init__(self, scope: Scope, receive: Receive, send: Send, body: Body, request: Request) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._body, self._request = body, request
        self._ids = {
            "x-request-id": request.request_id,
            "wakeful-session-id": request.session_id,
            "wakeful-trace-id": request.trace_id,
        }
        self._patience = _patience(scope)
        self._begun = False

    async def _keep_sending(self, filler: bytes) -> None:
        while True:
            await self._write(filler)
            await asyncio.sleep(min(sse.KEEP_ALIVE_SECONDS, self._patience))

    async def _write(self, data: bytes, *, more: bool = True) -> None:
        if not self._begun:
            self._begun = True
            headers = {
                **self._ids,
                "content-type": self.media_type,
                "cache-control": "no-store",
                "x-accel-buffering": "no",  # or nginx keeps the keep-alives to itself
                "x-should-retry": "false",
            }
            encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
            await self._send({"type": "http.response.start", "status": 200, "headers": encoded})
        await self._send({"type": "http.response.body", "body": data, "more_body": more})

    def _encode(self, kind: str, **fields: Any) -> bytes:
        id, created = f"chatcmpl-{self._request.request_id}", int(self._request.created_at)
        return msgspec.json.encode({"id": id, "object": kind, "created": created, "model": self._body.model, **fields})


class Whole(Reply):
    media_type = "application/json"

    async def keep_alive(self) -> None:
        """JSON may start with blanks. The first one fixes the status, so it is put off."""
        await asyncio.sleep(min(STATUS_HELD_SECONDS, self._patience))
        await self._keep_sending(b"\n")

    async def answer(self, text: str, usage: Usage) -> None:
        message = {"role": "assistant", "content": text, "refusal": None}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
        await self._write(self._encode("chat.completion", choices=[choice], usage=_usage(usage)), more=False)

    async def fail(self, error: WakefulError) -> None:
        if not self._begun:
            await error_response(error, self._ids)(self._scope, self._receive, self._send)
            return
        # The response is left unfinished, since the SDKs would take any whole 200 for an answer.
        log.warning("The request %s failed after its status was sent. %s", self._request.request_id, error)
        await self._write(error_body(error))


class Stream(Reply):
    media_type = f"{sse.MEDIA_TYPE}; charset=utf-8"

    async def keep_alive(self) -> None:
        await self._write(self._opening())
        await self._keep_sending(b": keep-alive\n\n")

    async def answer(self, text: str, usage: Usage) -> None:
        if not self._begun:
            await self._write(self._opening())
        # In pieces, since some readers limit the length of a line.
        for at in range(0, len(text), CHUNK_CHARS):
            await self._write(self._delta({"content": text[at : at + CHUNK_CHARS]}))
        await self._write(self._delta({}, "stop"))
        if self._body.stream_options.include_usage:
            await self._write(self._chunk([], _usage(usage)))
        await self._write(sse.data_frame(b"[DONE]"), more=False)

    async def fail(self, error: WakefulError) -> None:
        await self._write(sse.data_frame(error_body(error)) + sse.data_frame(b"[DONE]"), more=False)

    def _opening(self) -> bytes:
        return self._delta({"role": "assistant", "content": ""})

    def _delta(self, delta: Json, finish_reason: str | None = None) -> bytes:
        return self._chunk([{"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}], None)

    def _chunk(self, choices: list[Json], usage: Json | None) -> bytes:
        counted = {"usage": usage} if self._body.stream_options.include_usage else {}
        return sse.data_frame(self._encode("chat.completion.chunk", choices=choices, **counted))


def _patience(scope: Scope) -> float:
    """The longest silence that is safe with this client. The official SDK says when it would give up."""
    with suppress(ValueError):
        if (timeout := float(header(scope, b"x-stainless-read-timeout") or b"")) > 0:
            return max(timeout / 2, 0.05)
    return float("inf")


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read_tokens},
    }
