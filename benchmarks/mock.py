"""A Chat Completions endpoint that costs next to nothing, and records each call. It prints its port.

`wakeful.testing` checks every request and would be the slowest part of a run, so it isn't used here.
A session's first message is an order (`script.order`):

    steps/N      N calls of `work`, one a step, and then the answer
    stream/N     the answer, in N chunks
    fan/N        N children in one step, each with `answer`; the parent waits for them, and then answers
    wait/1       the same for one child, with `slow`
    wake/1       one child, with `late`; the parent goes idle, and answers when it is woken
    answer/0     the answer
    slow/0       the answer, after a pause
    late/0       the answer, a pause after the parent was told to go idle
    scatter/N    N children in one step, each with `answer`; the parent goes idle until all have answered
    chain/N      one child with `chain/N-1`; `chain/0` is as `hold`
    brood/N      as `fan`, with `hold`
    hold/0       the answer. From `GET /hold` to `GET /release` it is held back, as are those of `steps`
    drip/N       the answer, with two more chunks a second for as long as `hold` is held, and up to N seconds more
    bulk/N       one call of `bulk`, for a result of N characters, and then the answer

The Responses and Messages APIs are spoken too, for `steps` alone.

Usage: python -m benchmarks.mock LATENCY_SECONDS
"""

import asyncio
import itertools
import random
import re
import sys
import time
from functools import cache, partial
from typing import Any

import httptools
import msgspec
import uvloop
from msgspec.json import encode

from benchmarks.script import ANSWER, MODEL, PROOF, order, raise_file_limit

PAUSE_SECONDS = 0.02
DRIP_SECONDS = 0.5
CHILDREN = {"fan": "answer", "wait": "slow", "wake": "late", "scatter": "answer", "brood": "hold"}
ORDER = re.compile(rb"order/([a-z]+)/(\d+)")
# A response is rendered once. These are then replaced by numbers of the same width, so that its lengths stay right.
SERIAL, STEP = "<serial-no>", 987654321
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
WAITING = ("I", " will", " wait", ".")
FRAMING_CHUNKS = 3
"""The role, the finish reason and the usage."""


class Call(msgspec.Struct, array_like=True, gc=False):
    kind: str
    proofs: int
    """How many tool results and children's answers it carried."""
    streamed: bool
    process: str
    """Its `X-Process` header."""
    received: float
    answered: float = 0


class _Message(msgspec.Struct, gc=False):
    role: str


class _Request(msgspec.Struct, gc=False):
    messages: list[_Message]
    stream: bool | None = None


def _whole(body: bytes, status: bytes = b"200 OK") -> bytes:
    return b"HTTP/1.1 %s\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s" % (status, len(body), body)


def _completion(kind: str, choices: list[dict[str, Any]], **more: Any) -> bytes:
    return encode({"id": f"chatcmpl-{SERIAL}", "object": kind, "created": 1, "model": MODEL, "choices": choices} | more)


def _stream(deltas: list[dict[str, Any]], reason: str) -> bytes:
    deltas[0]["role"] = "assistant"
    kind = "chat.completion.chunk"
    events = [_completion(kind, [{"index": 0, "delta": delta, "finish_reason": None}]) for delta in deltas]
    events.append(_completion(kind, [{"index": 0, "delta": {}, "finish_reason": reason}]))
    events += [_completion(kind, [], usage=USAGE), b"[DONE]"]
    frames = [b"data: %s\n\n" % event for event in events]
    head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
    return head + b"".join(b"%x\r\n%s\r\n" % (len(frame), frame) for frame in [*frames, b""])


@cache
def _text(words: tuple[str, ...], streamed: bool, chunks: int = 0) -> bytes:
    if not streamed:
        choice = {"index": 0, "message": {"role": "assistant", "content": "".join(words)}, "finish_reason": "stop"}
        return _whole(_completion("chat.completion", [choice], usage=USAGE))
    padding = [" more"] * (chunks - len(words) - FRAMING_CHUNKS)
    return _stream([{"content": piece} for piece in ["", *words, *padding]], "stop")


@cache
def _tool_calls(name: str, arguments: str, count: int) -> bytes:
    deltas = []
    for index in range(count):
        opening = {"id": f"call_{SERIAL}_{index}", "type": "function", "function": {"name": name, "arguments": ""}}
        halves = [{"function": {"arguments": half}} for half in (arguments[:5], arguments[5:])]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in (opening, *halves)]
    return _stream(deltas, "tool_calls")


def _delegation(message: str, count: int, body: bytes, *, blocking: bool = True) -> bytes:
    if b'"agent_spawn"' not in body:
        return _tool_calls("hand_over", encode({"message": message}).decode(), count)
    arguments = {"agent": "child", "initial_message": {"message": message, "async_inform": not blocking}}
    return _tool_calls("agent_spawn", encode(arguments).decode(), count)


def _in_other_api(path: bytes, body: bytes) -> bytes:
    from wakeful.testing import anthropic, responses, say, use

    wire = anthropic.AnthropicWire() if path == b"/v1/messages" else responses.ResponsesWire()
    done, wanted = body.count(PROOF.encode()), int(ORDER.findall(body)[0][1])
    events = wire.stream(use("work", step=done) if done < wanted else say("".join(ANSWER)), done)
    return _whole(events).replace(b"application/json", b"text/event-stream", 1)


class Model:
    def __init__(self, latency: float) -> None:
        self.calls: list[Call] = []
        self.released = asyncio.Event()
        self.released.set()
        self._latency = latency
        self._serials = itertools.count()
        self._decode = msgspec.json.Decoder(_Request).decode
        self._idle_parents = asyncio.Semaphore(0)
        self._writes_in_a_turn = asyncio.Semaphore(10)  # as libuv accepts only one connection in each
        self._tasks: set[asyncio.Task[None]] = set()

    def take(self, body: bytes, process: str, transport: asyncio.WriteTransport) -> None:
        received = time.perf_counter()
        request, found = self._decode(body), ORDER.search(body)
        assert found, "the request has no order"
        call = Call(found[1].decode(), body.count(PROOF.encode()), bool(request.stream), process, received)
        response = self._respond(call, int(found[2]), request, body)
        response = response.replace(SERIAL.encode(), b"%0*d" % (len(SERIAL), next(self._serials)))
        self.calls.append(call)
        if self._latency or call.kind in ("slow", "late"):
            send = self._send_later
        elif call.kind == "drip":
            send = partial(self._drip, random.uniform(0, int(found[2])))
        elif not self.released.is_set() and (call.kind in ("hold", "steps") or found[0] == b"order/chain/0"):
            send = self._send_on_release
        else:
            self._send(call, response, transport)
            return
        self._tasks.add(task := asyncio.create_task(send(call, response, transport)))
        task.add_done_callback(self._tasks.discard)

    def _respond(self, call: Call, size: int, request: _Request, body: bytes) -> bytes:
        results = sum(message.role == "tool" for message in request.messages)
        if call.kind == "steps" and results < size:
            # Each step has other arguments, or a runtime might take the session for a stuck one.
            return _tool_calls("work", f'{{"step":{STEP}}}', 1).replace(b"%d" % STEP, b"%d" % (STEP - results))
        if call.kind in CHILDREN and not results:
            return _delegation(order(CHILDREN[call.kind]), size, body, blocking=call.kind not in ("wake", "scatter"))
        if call.kind == "chain" and size and not results:
            return _delegation(order("chain", size - 1), 1, body)
        if call.kind == "bulk" and not results:
            return _tool_calls("bulk", f'{{"size":{size}}}', 1)
        if call.kind == "scatter" and call.proofs < size:
            return _text(WAITING, call.streamed)
        if call.kind == "wake" and not call.proofs:
            self._idle_parents.release()
            return _text(WAITING, call.streamed)
        return _text(ANSWER, call.streamed, size if call.kind == "stream" else 0)

    async def _send_later(self, call: Call, response: bytes, transport: asyncio.WriteTransport) -> None:
        if call.kind == "late":
            await self._idle_parents.acquire()
        await asyncio.sleep(self._latency or PAUSE_SECONDS)
        self._send(call, response, transport)

    async def _send_on_release(self, call: Call, response: bytes, transport: asyncio.WriteTransport) -> None:
        await self.released.wait()
        self._send(call, response, transport)

    async def _drip(self, seconds: float, call: Call, response: bytes, transport: asyncio.WriteTransport) -> None:
        opening, word, rest = re.split(rb"(?<=\n\n\r\n)", response, maxsplit=2)
        transport.write(opening)
        while not self.released.is_set() or (seconds := seconds - DRIP_SECONDS) > 0:
            async with self._writes_in_a_turn:
                transport.write(word)
                await asyncio.sleep(0)
            await asyncio.sleep(DRIP_SECONDS)
        self._send(call, rest, transport)

    def _send(self, call: Call, response: bytes, transport: asyncio.WriteTransport) -> None:
        call.answered = time.perf_counter()  # Not after the write, which can hand the core to the reader.
        if not transport.is_closing():  # as it is after a cancel
            transport.write(response)


class Connection(asyncio.Protocol):
    """`GET /calls` gives the calls since it was last asked."""

    def __init__(self, model: Model) -> None:
        self._model, self._parser = model, httptools.HttpRequestParser(self)

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_begin(self) -> None:
        self._path, self._process, self._body = b"", "", bytearray()

    def on_url(self, url: bytes) -> None:
        self._path += url

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"x-process":
            self._process = value.decode()

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        if self._path == b"/v1/chat/completions":
            self._model.take(bytes(self._body), self._process, self._transport)
        elif self._path in (b"/v1/responses", b"/v1/messages"):
            self._transport.write(_in_other_api(self._path, bytes(self._body)))
        elif self._path in (b"/hold", b"/release"):
            (self._model.released.clear if self._path == b"/hold" else self._model.released.set)()
            self._transport.write(_whole(b"{}"))
        elif self._path == b"/calls":
            self._transport.write(_whole(encode(self._model.calls)))
            self._model.calls.clear()
        else:
            self._transport.write(_whole(b"{}", b"404 Not Found"))


async def main(latency: float) -> None:
    model = Model(latency)
    server = await asyncio.get_running_loop().create_server(lambda: Connection(model), "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    raise_file_limit()
    uvloop.run(main(float(sys.argv[1])))
