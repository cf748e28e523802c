"""Many at once: sessions that stream, viewers of one stream, and children of one parent."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable

import aiohttp

from benchmarks.scale.jobs import Meter
from benchmarks.scale.node import Node, Row, answered, require
from benchmarks.script import order
from benchmarks.stage import Stage
from wakeful import Runtime

SESSIONS, VIEWERS, CHILDREN = 5000, 500, 1000
RAMP_SECONDS, STREAM_SECONDS = 5, 5
STEPS_VIEWED = 100


async def crowds() -> AsyncIterator[Row]:
    yield ["At once", "Seconds", "CPU seconds", "Peak MiB", "Loop lag p99, ms", "Worst lag, ms"]
    streaming = f"{SESSIONS:,} sessions streaming"
    yield await _row(
        f"{streaming}, begun over {RAMP_SECONDS} s", lambda node: _streaming_in_process(node, RAMP_SECONDS)
    )
    yield await _row(f"{streaming}, begun and ended in one instant", lambda node: _streaming_in_process(node, 0))
    yield await _row(f"{streaming}, for HTTP requests sent over {2 * RAMP_SECONDS} s", _streaming_over_http)
    yield await _row(f"{VIEWERS} viewers of a session's {STEPS_VIEWED} steps", _viewers)
    yield await _row(f"A blocking fan-out of {CHILDREN:,}", lambda node: _fan_out(node, "fan"))
    yield await _row(f"An asynchronous fan-out of {CHILDREN:,}", lambda node: _fan_out(node, "scatter"))


async def _row(label: str, load: Callable[[Node], Awaitable[None]]) -> Row:
    with Stage() as stage:
        node = Node(stage, model_calls=SESSIONS)
        async with node.client() as client:
            answered(await client.chat("lead", order("fan", 1), wait="final"))
        stage.take_calls()
        node.ask("watch lag")
        cpu, began = node.cpu(), time.perf_counter()
        await load(node)
        seconds, lag, gauges = time.perf_counter() - began, node.ask("lag"), node.ask("gauges")
        return [label, seconds, gauges["cpu"] - cpu, gauges["peak_mib"], lag["p99"], lag["worst"]]


async def _arrivals(chat: Callable[[str], Awaitable[object]], seconds: int) -> None:
    """The sessions begin over so many seconds, and end over as many."""
    began = time.monotonic()
    async with asyncio.TaskGroup() as chats:
        for number in range(SESSIONS):
            chats.create_task(chat(order("drip", seconds)))
            if (early := began + seconds * number / SESSIONS - time.monotonic()) > 0:
                await asyncio.sleep(early)


async def stream(runtime: Runtime, seconds: int) -> None:
    async def chat(message: str) -> None:
        answered(await runtime.chat("worker", message, wait="final"))

    await _arrivals(chat, seconds)


async def _streaming_in_process(node: Node, seconds: int) -> None:
    await _while_streaming(node, asyncio.to_thread(node.run, stream, seconds))


async def _streaming_over_http(node: Node) -> None:
    async def chat(message: str) -> None:
        async with http.post("/agents/worker/chat", json={"message": message, "wait": "final"}) as answer:
            require((await answer.json())["state"] == "answered", "a request wasn't answered")

    async with node.http() as http:
        await _while_streaming(node, _arrivals(chat, 2 * RAMP_SECONDS))


async def _while_streaming(node: Node, chats: Awaitable[object]) -> None:
    """No answer ends until all have been streaming for a while."""

    async def release() -> None:
        await meter.model_calls(SESSIONS)
        await asyncio.sleep(STREAM_SECONDS)
        meter.mock("release")

    (meter := Meter(node.stage.model_url)).hold()
    await asyncio.gather(chats, release())


async def _viewers(node: Node) -> None:
    async def view(response: aiohttp.ClientResponse) -> None:
        seen = bytearray()
        async with response:
            while b"event: run.finished" not in seen[-2000:]:
                require(piece := await response.content.readany(), "a stream ended early")
                seen += piece
        require(seen.count(b"event: chat.iteration") == STEPS_VIEWED + 1, "a viewer missed a step")

    async with node.http() as http, node.client() as client:
        node.stage.tell_mock("hold")
        id = (await client.chat("worker", order("steps", STEPS_VIEWED), wait="none")).session_id
        responses = await asyncio.gather(*[http.get(f"/sessions/{id}/events") for _ in range(VIEWERS)])
        node.stage.tell_mock("release")
        await asyncio.gather(*map(view, responses))


async def _fan_out(node: Node, kind: str) -> None:
    async with node.client() as client:
        answered(await client.chat("lead", order(kind, CHILDREN), wait="final"))
