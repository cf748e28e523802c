"""What telemetry adds to a step. Run `python -m tests.telemetry.measure`.

The figure is the CPU time of the runtime's process, with its threads. The model and the collector have their own.
"""

import asyncio
import logging
import multiprocessing
import os
import statistics
import tempfile
import time
from pathlib import Path

import uvloop
from aiohttp import web

from wakeful import Agent, Runtime
from wakeful.telemetry.formats import JsonFormatter
from wakeful.testing import ScriptedModel, say, use_all

ROUNDS, RUNS, STEPS = 21, 15, 20


async def nothing() -> str:
    """Does nothing."""
    return "ok"


async def discard(request):
    await request.read()
    return web.Response()


async def serve_peers(pipe):
    app = web.Application(client_max_size=2**26)
    app.router.add_post("/v1/traces", discard)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    go_on, end = use_all([("nothing", {})], cost_usd=0.0001), say("Done.", cost_usd=0.0001)
    async with ScriptedModel() as model:
        model.always("lead", lambda call: go_on if call.steps < STEPS - 1 else end)
        pipe.send((model.providers, model.name, f"http://127.0.0.1:{runner.addresses[0][1]}"))
        await asyncio.Event().wait()


def peers(pipe):
    asyncio.run(serve_peers(pipe))


async def microseconds(mode, providers, model, collector):
    os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = collector if mode == "traces" else ""
    logging.getLogger("wakeful").setLevel(logging.INFO if mode == "info" else logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        agents = [Agent(name="lead", tools=[nothing])]
        runtime = Runtime(
            agents=agents, providers=providers, model=model, workspace=folder, state_dir=Path(folder, "s")
        )
        if mode == "metrics":
            runtime.metrics.enable()
        async with runtime:
            await runtime.chat("lead", "Warm up.")
            start = time.process_time()
            for _ in range(RUNS):
                assert (await runtime.chat("lead", "go")).content == "Done."
            await asyncio.sleep(0.3)  # for the last batch
            return (time.process_time() - start) / RUNS / STEPS * 1e6


def main():
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=peers, args=(theirs,), daemon=True).start()
    addresses = ours.recv()
    handler = logging.FileHandler(os.devnull)
    handler.setFormatter(JsonFormatter())
    logging.root.addHandler(handler)
    modes = ("off", "metrics", "info", "traces")
    rounds = [{mode: uvloop.run(microseconds(mode, *addresses)) for mode in modes} for _ in range(ROUNDS)]
    for mode in modes:
        added = statistics.median(each[mode] - each["off"] for each in rounds)
        print(f"{mode:8} {statistics.median(each[mode] for each in rounds):6.0f} µs a step, {added:+.0f}")


if __name__ == "__main__":
    main()
