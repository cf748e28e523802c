"""Work of a given size, written once for the library and for the HTTP client, which have the same methods."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.request import ProxyHandler, build_opener

from benchmarks.scale.node import answered, require
from benchmarks.script import order
from wakeful import Runtime
from wakeful.client import Client

Door = Runtime | Client
Costs = dict[str, tuple[float, float]]
"""By label: the measured process's CPU time and the elapsed time, in microseconds a unit."""


class Meter:
    def __init__(self, model_url: str, cpu: Callable[[], float] = time.process_time) -> None:
        self._mock, self._cpu = model_url.removesuffix("/v1"), cpu
        self.costs: Costs = {}

    @contextmanager
    def __call__(self, label: str, units: int) -> Iterator[None]:
        cpu, began = self._cpu(), time.perf_counter()
        yield
        seconds = time.perf_counter() - began
        self.costs[label] = 1e6 * (self._cpu() - cpu) / units, 1e6 * seconds / units

    def mock(self, path: str) -> Any:
        with build_opener(ProxyHandler({})).open(f"{self._mock}/{path}") as response:
            return json.load(response)

    def hold(self) -> None:
        self.mock("hold")
        self.mock("calls")

    async def model_calls(self, count: int) -> None:
        while (count := count - len(self.mock("calls"))) > 0:
            await asyncio.sleep(0.02)


async def in_process(runtime: Runtime, model_url: str, job: str, size: int) -> Costs:
    await JOBS[job][0](runtime, meter := Meter(model_url), size)
    return meter.costs


async def _ask(door: Door, agent: str, kind: str, size: int = 0) -> Any:
    return answered(await door.chat(agent, order(kind, size), wait="final"))


async def _count_pages(listing: Callable[..., Awaitable[Any]], *arguments: object) -> int:
    page = await listing(*arguments)
    count = len(page.items)
    while page.next:
        page = await listing(*arguments, cursor=page.next)
        count += len(page.items)
    return count


async def _export(door: Door, id: str, format: str) -> None:
    part = await door.upkeep.export_part(id, format=format, tree=True)
    while part.next:
        part = await door.upkeep.export_part(id, format=format, tree=True, cursor=part.next)


async def _replay(door: Door, session_id: str) -> int:
    return len([event async for event in door.events(session_id, tree=True, follow=False)])


async def chats(door: Door, meter: Meter, size: int) -> None:
    with meter("Chats at once", size):
        await asyncio.gather(*[_ask(door, "worker", "answer") for _ in range(size)])


async def history(door: Door, meter: Meter, size: int) -> None:
    with meter("Steps of one session", size):
        id = (await _ask(door, "worker", "steps", size)).session_id
    with meter("… its transcript", size):
        require(await _count_pages(door.messages, id) == 2 * size + 2, "a wrong transcript")
    with meter("… its events, replayed", size):
        require(await _replay(door, id) > 2 * size, "too few events")
    with meter("… its export", size):
        await _export(door, id, "markdown")


async def conversation(door: Door, meter: Meter, size: int) -> None:
    id = (await _ask(door, "worker", "answer")).session_id
    with meter("Turns of one conversation", size):
        for _ in range(size):
            answered(await door.chat("worker", "And then?", session_id=id, wait="final"))


async def _backlog(door: Door, meter: Meter, size: int, label: str, *, followup: bool) -> str:
    meter.hold()
    id = (await door.chat("worker", order("hold"), wait="none")).session_id
    await meter.model_calls(1)
    with meter(label, size):
        for _ in range(size):
            last = await door.chat("worker", "And this.", session_id=id, wait="none", followup=followup)
    with meter(f"… {'drained' if followup else 'read and answered'}", size):
        meter.mock("release")
        answered(await door.request(last.request_id, wait="final"))
    return id


async def mailbox(door: Door, meter: Meter, size: int) -> None:
    id = await _backlog(door, meter, size, "Messages to a busy session", followup=False)
    with meter("… listed", size):
        require(await _count_pages(door.mail, id) == size + 1, "a wrong list of mail")


async def followups(door: Door, meter: Meter, size: int) -> None:
    await _backlog(door, meter, size, "Followups queued", followup=True)


async def _inspect(door: Door, meter: Meter, request: Any, size: int) -> None:
    with meter("… its tree", size):
        require(len((await door.tree(request.session_id)).sessions) == size + 1, "a wrong tree")
    with meter("… its trace", size):
        require(len((await door.trace(request.trace_id)).sessions) == size + 1, "a wrong trace")
    with meter("… its events, replayed", size):
        require(await _replay(door, request.session_id) > size, "too few events")
    with meter("… its export", size):
        await _export(door, request.session_id, "markdown")


async def fan(door: Door, meter: Meter, size: int) -> None:
    with meter("Children of a blocking fan-out", size):
        request = await _ask(door, "lead", "fan", size)
    await _inspect(door, meter, request, size)


async def scatter(door: Door, meter: Meter, size: int) -> None:
    with meter("Children of an asynchronous fan-out", size):
        await _ask(door, "lead", "scatter", size)


async def chain(door: Door, meter: Meter, size: int) -> None:
    with meter("Levels of a deep tree", size):
        request = await _ask(door, "lead", "chain", size)
    await _inspect(door, meter, request, size)


async def cancel(door: Door, meter: Meter, size: int) -> None:
    for label, kind, count in ("Children cancelled", "brood", size), ("Levels cancelled", "chain", size // 5):
        meter.hold()
        request = await door.chat("lead", order(kind, count), wait="none")
        await meter.model_calls(count + 1)
        with meter(f"{label}{' (a fifth as many)' if kind == 'chain' else ''}", count):
            await door.cancel(request.session_id)
            require(not (await door.sessions(streaming=True)).items, "a session outlived the cancel")
        meter.mock("release")


async def tasks(door: Door, meter: Meter, size: int) -> None:
    with meter("Tasks", size):
        for task in await asyncio.gather(*[door.tasks.create("worker", order("answer")) for _ in range(size)]):
            answered(await door.request(task.request_id, wait="final"))


async def memories(door: Door, meter: Meter, size: int) -> None:
    with meter("Memories added", size):
        for number in range(size):
            await door.memory.add(f"Fact {number} of {size} is about topic{number % 20}.")
    with meter("… searched", size):
        require(await door.memory.search("fact about topic7"), "no memory was found")


async def message(door: Door, meter: Meter, size: int) -> None:
    text = order("answer") + ' a "é"\n..' * (size * 1000 // 9)
    with meter("Thousand characters of a message", size):
        answered(await door.chat("worker", text, wait="final"))


async def result(door: Door, meter: Meter, size: int) -> None:
    with meter("Thousand characters of a tool result", size):
        await _ask(door, "worker", "bulk", size * 1000)


async def chunks(door: Door, meter: Meter, size: int) -> None:
    with meter("Chunks of an answer", size):
        await _ask(door, "worker", "stream", size)


USUAL_SIZES = {chats: 50, history: 100, conversation: 50, mailbox: 100, followups: 100, fan: 100, scatter: 100}
USUAL_SIZES |= {chain: 20, cancel: 100, tasks: 50, memories: 50, message: 400, result: 1000, chunks: 2000}
JOBS = {job.__name__: (job, size) for job, size in USUAL_SIZES.items()}
