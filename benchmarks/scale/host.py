"""The measured process: a runtime with its HTTP server. It does a job for each line of standard input.

Usage: python -m benchmarks.scale.host MODEL_URL OPTIONS_AS_JSON
"""

import asyncio
import json
import sys
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import uvloop

from benchmarks.script import MODEL, PROMPT, bulk, work
from wakeful import Agent, Provider, Runtime, Settings
from wakeful.schema.config import Limits, TraceBudget
from wakeful.server.serve import serving

CAP = 100_000
TICK_SECONDS = 0.01


class Lag:
    """How late a timer fires. Each tick that a stall swallowed counts, as a request arriving then would have waited."""

    def __init__(self) -> None:
        self._delays: list[float] = []
        self._task = asyncio.create_task(self._tick())

    async def _tick(self) -> None:
        while True:
            due = time.perf_counter() + TICK_SECONDS
            await asyncio.sleep(TICK_SECONDS)
            late = max(time.perf_counter() - due, 0)
            self._delays += [late - missed * TICK_SECONDS for missed in range(int(late / TICK_SECONDS) + 1)]

    def stop(self) -> dict[str, float]:
        self._task.cancel()
        delays = sorted(self._delays) or [0]
        return {"p99": 1000 * delays[len(delays) * 99 // 100], "worst": 1000 * delays[-1]}


def gauges(runtime: Runtime) -> dict[str, float]:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return {
        "cpu": time.process_time(),
        "mib": int(status["VmRSS"].split()[0]) / 1024,
        "peak_mib": int(status["VmHWM"].split()[0]) / 1024,
        "files": len(list(Path("/proc/self/fd").iterdir())),
        "wal_mib": sum(file.stat().st_size for file in runtime.state_dir.glob("*-wal")) / 2**20,
        "tasks": len(asyncio.all_tasks()),
    }


def team(url: str, api: str = "chat", model_calls: int = Limits().model_calls) -> Runtime:
    define = partial(Agent, prompt=PROMPT, model=f"mock:{MODEL}", max_iterations=CAP, context_window=10**9)
    tools = {"worker": [work, bulk], "lead": ["agent_spawn"], "child": ["agent_spawn"]}
    budget = TraceBudget(max_sessions=CAP, max_hops=CAP, max_spawn_depth=CAP)
    return Runtime(
        agents=[define(name=name, tools=tools[name]) for name in tools],
        providers={"mock": Provider(api=api, base_url=url.removesuffix("/v1") if api == "anthropic" else url)},
        settings=Settings(limits=Limits(model_calls=model_calls), budget=budget),
    )


async def main(url: str, options: dict[str, Any]) -> None:
    commands = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(commands), sys.stdin)
    async with team(url, **options) as runtime, serving(runtime, 0) as base_url:
        print(json.dumps(base_url), flush=True)
        async for line in commands:
            match json.loads(line):
                case ["gauges"]:
                    answer = gauges(runtime)
                case ["watch lag"]:
                    answer, lag = None, Lag()
                case ["lag"]:
                    answer = lag.stop()
                case [module, function, *arguments]:
                    answer = await getattr(import_module(module), function)(runtime, *arguments)
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1], json.loads(sys.argv[2])))
