"""Mixed work at a gentle rate, while the server's memory, file handles and WAL are sampled."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing

import aiohttp

from benchmarks.scale.node import Node, Row, answered, complete, spawn_over_mcp
from benchmarks.script import order
from benchmarks.stage import Stage
from wakeful.client import Client

ROUND_SECONDS = 0.6
SAMPLES = 10


async def soak(minutes: float) -> AsyncIterator[Row]:
    yield ["Minute", "Rounds", "Memory, MiB", "File handles", "WAL, MiB", "asyncio tasks", "CPU a round, ms"]
    with Stage() as stage:
        node = Node(stage)
        async with node.client() as client, node.http() as http:
            began, total = time.monotonic(), 0
            for sample in range(1, SAMPLES + 1):
                rounds, cpu = 0, node.cpu()
                while not rounds or time.monotonic() < began + 60 * minutes * sample / SAMPLES:
                    await asyncio.gather(_round(client, http), asyncio.sleep(ROUND_SECONDS))
                    stage.take_calls()
                    rounds += 1
                now, total = node.ask("gauges"), total + rounds
                levels = [now[name] for name in ("mib", "files", "wal_mib", "tasks")]
                yield [(time.monotonic() - began) / 60, total, *levels, 1000 * (now["cpu"] - cpu) / rounds]


async def _round(client: Client, http: aiohttp.ClientSession) -> None:
    async with aclosing(client.watch()) as changes:
        await anext(changes)
        steps = answered(await client.chat("worker", order("steps", 8), wait="final"))
        await anext(changes)
    answered(await client.chat("worker", "Again.", session_id=steps.session_id, wait="final"))
    team = answered(await client.chat("lead", order("fan", 5), wait="final"))
    answered(await client.chat("lead", order("wake", 1), wait="final"))
    stopped = await client.chat("worker", order("slow"), wait="none")
    async with aclosing(client.events(stopped.session_id, tree=True)) as events:
        await anext(events)
        await client.cancel(stopped.session_id)
    await client.tasks.create("worker", order("stream", 100))
    await complete(http, order("stream", 100), stream=True)
    await spawn_over_mcp(http, "worker", order("steps", 1))
    await client.sessions(newest=True, limit=20)
    await client.messages(steps.session_id)
    await client.trace(team.trace_id)
    await client.close(team.session_id)
