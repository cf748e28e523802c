"""What a slow disk does to SQLite's figures. It needs a C compiler, for `slow_sync.c`."""

import asyncio
import subprocess
import time
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.scale.idle import wake_ms
from benchmarks.scale.node import Node, Row, answered
from benchmarks.script import order
from benchmarks.stage import Invalid, Stage
from wakeful import Runtime

DELAY_MS = 5


async def disk() -> AsyncIterator[Row]:
    yield ["Syncs", "A step, ms", "Its CPU, ms", "Steps/s of 200 sessions", "Wake, ms"]
    for label, slow in ("This disk's", False), (f"{DELAY_MS} ms longer", True):
        with Stage() as stage:
            node = Node(stage, {"LD_PRELOAD": _shim(stage.home), "SYNC_DELAY_US": f"{DELAY_MS}000"} if slow else {})
            node.run(steps, 1, 20)
            (seconds, cpu), (crowded, _) = node.run(steps, 1, 100), node.run(steps, 200, 10)
            yield [label, 1000 * seconds, 1000 * cpu, 1 / crowded, wake_ms(node)]


def _shim(folder: Path) -> str:
    library = str(folder / "slow_sync.so")
    try:
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("slow_sync.c")], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Invalid(f"The row `disk` needs a C compiler: {error}") from None
    return library


async def steps(runtime: Runtime, sessions: int, size: int) -> tuple[float, float]:
    """The elapsed and CPU seconds for each model call."""
    began, cpu, calls = time.perf_counter(), time.process_time(), sessions * (size + 1)
    chats = [runtime.chat("worker", order("steps", size), wait="final") for _ in range(sessions)]
    for request in await asyncio.gather(*chats):
        answered(request)
    return (time.perf_counter() - began) / calls, (time.process_time() - cpu) / calls
