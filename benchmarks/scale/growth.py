"""Each kind of work at a usual size and at ten times that. A cost per unit that rises is work that grows too fast."""

import asyncio
import resource
from collections.abc import AsyncIterator, Collection
from contextlib import ExitStack
from functools import partial

from benchmarks.scale import jobs
from benchmarks.scale.jobs import JOBS, Costs, Meter
from benchmarks.scale.node import Node, Row, answered, complete, figure, require, spawn_over_mcp
from benchmarks.script import PROOF, order
from benchmarks.stage import Stage
from wakeful.client import Client

MODEL_CALLS = 2000
"""So that every child of the largest fan-out can be held in its call."""
CPU, ELAPSED = 0, 1


def _pair(usual: Costs, large: Costs, label: str, clock: int = CPU) -> str:
    return f"{figure(usual[label][clock])} → {figure(large[label][clock])}"


async def _in_process(node: Node, job: str, size: int) -> Costs:
    return node.run(jobs.in_process, node.stage.model_url, job, size)


async def _over_http(node: Node, job: str, size: int) -> Costs:
    async with node.client() as client:
        await JOBS[job][0](client, meter := Meter(node.stage.model_url, node.cpu), size)
    return meter.costs


async def features(only: Collection[str], postgres: str | None) -> AsyncIterator[Row]:
    on_postgres = ["Library on PostgreSQL", "The same, elapsed"] if postgres else []
    yield ["CPU µs for each of", "Sizes", "Library", "HTTP", *on_postgres]
    with ExitStack() as stack:
        start = partial(Node, model_calls=MODEL_CALLS)
        doors = [partial(door, start(stack.enter_context(Stage()))) for door in (_in_process, _over_http)]
        if postgres:
            variables = {"WAKEFUL_DATABASE_URL": postgres}
            doors.append(partial(_in_process, start(stack.enter_context(Stage()), variables)))
        for job in only:
            size = JOBS[job][1]
            costs = [[await door(job, each) for each in (size // 4, size, 10 * size)][1:] for door in doors]
            for label in costs[0][0]:
                elapsed = [_pair(*costs[-1], label, ELAPSED)] if postgres else []
                yield [label, f"{size:,} → {10 * size:,}", *(_pair(*each, label) for each in costs), *elapsed]


async def doors() -> AsyncIterator[Row]:
    yield ["CPU µs for each of", "Sizes", "Cost"]
    for api in ("chat", "responses", "anthropic"):
        with Stage() as stage:
            node = Node(stage, api=api)
            usual, large = [await _in_process(node, "history", size) for size in (10, 100, 1000)][1:]
            yield [f"Steps of one session, on the `{api}` API", "100 → 1,000", _pair(usual, large, next(iter(usual)))]
    with Stage() as stage:
        node = Node(stage)
        usual, large = [await _other_doors(node, size) for size in (5, 50, 500)][1:]
        for label in usual:
            yield [label, "50 → 500", _pair(usual, large, label)]


async def _other_doors(node: Node, size: int) -> Costs:
    meter = Meter(node.stage.model_url, node.cpu)
    async with node.http() as http, node.client() as client:
        with meter("MCP: calls at once", size):
            await asyncio.gather(*[spawn_over_mcp(http, "worker", order("answer")) for _ in range(size)])
        with meter("MCP: children of a fan-out", size):
            await spawn_over_mcp(http, "lead", order("fan", size))
        with meter("OpenAI endpoint: requests at once", size):
            await asyncio.gather(*[complete(http, order("answer")) for _ in range(size)])
        with meter("OpenAI endpoint: turns of a history", size):
            await complete(http, order("answer"), *["Yes.", "And then?"] * size)
        with meter("OpenAI endpoint: ten streamed chunks", size):
            await complete(http, order("stream", 10 * size), stream=True)
        with meter("Event stream: children of a followed fan-out", size):
            team = await client.chat("lead", order("fan", size), wait="none")
            await _follow(client, team.session_id)
        answered(await client.request(team.request_id, wait="final"))
    commands = Meter(node.stage.model_url, lambda: node.cpu() + _children_cpu())
    for arguments in ("run", "lead", order("fan", size)), ("trace", team.trace_id), ("export", team.trace_id):
        with commands(f"`wakeful {arguments[0]}`, its start included: children of a fan-out", size):
            printed = node.command(*arguments)
        require(PROOF in printed or arguments[0] == "trace", f"`wakeful {arguments[0]}` printed no answer")
    return meter.costs | commands.costs


async def _follow(client: Client, session_id: str) -> None:
    events = client.events(session_id, tree=True)
    async for event in events:
        if event.type == "run.finished" and event.session_id == session_id:
            await events.aclose()


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
