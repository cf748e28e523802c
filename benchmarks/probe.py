"""The measured process: one runtime, which does a job for each line of standard input and reports its cost.

Usage: python -m benchmarks.probe ADAPTER MODEL_URL OPTIONS_AS_JSON

An adapter is a module with `async def agents(url, **options)`, which returns a `Chat` for each of `worker`, whose
tool is `script.work`, and `lead`, whose tool hands a message to a child. It may have a `run` to replace asyncio's.
"""

import asyncio
import importlib
import json
import os
import sys
import time
from types import ModuleType
from typing import Any, TextIO

from benchmarks.script import PROOF


async def serve(adapter: ModuleType, url: str, options: dict[str, Any], reports: TextIO) -> None:
    agents = await adapter.agents(url, **options)
    # The read blocks the loop on purpose: work that a runtime leaves for later is charged to its next job.
    for line in sys.stdin:
        if (job := json.loads(line)) is None:
            print("null", file=reports, flush=True)
            await asyncio.Future()  # From here on it is a cluster's worker.
        chat = agents[job["agent"]]
        began, cpu_before = time.perf_counter(), time.process_time()
        answers = await asyncio.gather(*[chat(job["message"]) for _ in range(job["sessions"])])
        cost = {"seconds": time.perf_counter() - began, "cpu_seconds": time.process_time() - cpu_before}
        if wrong := [answer for answer in answers if PROOF not in str(answer)]:
            sys.exit(f"{len(wrong)} wrong answers, such as {wrong[0]!r}")
        print(json.dumps(cost), file=reports, flush=True)


if __name__ == "__main__":
    reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a runtime prints goes to the log.
    adapter = importlib.import_module(sys.argv[1])
    getattr(adapter, "run", asyncio.run)(serve(adapter, sys.argv[2], json.loads(sys.argv[3]), reports))
