"""The rows that use each runtime as a library. A step is one model call, with the tool calls that it asks for."""

from collections.abc import Collection
from statistics import median

from benchmarks.contenders import WAKEFUL, Contender
from benchmarks.plan import Figures, Sizes
from benchmarks.stage import Probe, Stage

WARM_UP_STEPS = 5
PROCESSES = (("step", "handoff", "wake", "fan-out", "chunk"), ("long-step",), ("throughput", "memory"))
"""Rows that share a process. The large ones have their own, so that no other row pays for their garbage."""


def measure(contender: Contender, rows: Collection[str], sizes: Sizes) -> Figures:
    with Stage() as stage:
        probe = Probe(stage, contender)
        yield "start", probe.do("steps", 0).ended - probe.started
        probe.do("steps", WARM_UP_STEPS)
        for row in rows:
            if row in JOBS:
                yield row, JOBS[row](probe, sizes)
        if "throughput" in rows or "memory" in rows:
            yield from crowd(probe, sizes)


def crowd(probe: Probe, sizes: Sizes) -> Figures:
    job = "steps", sizes.session_steps, sizes.sessions
    batches = [probe.do(*job)]
    yield "memory", probe.resident_mib()  # now, as a faster runtime goes on to more sessions
    if batches[0].seconds < sizes.seconds:
        batches += sizes.repeat(lambda: probe.do(*job))
    yield "throughput", median(batch.calls_per_second for batch in batches)


def _cpu_ms_per_step(probe: Probe, sizes: Sizes, history: int) -> float:
    return sizes.typical(lambda: 1000 * probe.do("steps", history).cpu_seconds / (history + 1))


def _handoff_ms(probe: Probe, sizes: Sizes, kind: str) -> float:
    probe.do(kind, 1)
    return sizes.typical(lambda: probe.do(kind, 1).handoff_ms, at_least=sizes.samples)


def _fan_out_ms(probe: Probe, sizes: Sizes) -> float:
    probe.do("fan", 1)
    return sizes.typical(lambda: 1000 * probe.do("fan", sizes.fan_out).seconds)


def _cpu_us_per_chunk(probe: Probe, sizes: Sizes) -> float:
    return sizes.typical(lambda: 1e6 * probe.do("stream", sizes.chunks).cpu_seconds / sizes.chunks)


JOBS = {
    "step": lambda probe, sizes: _cpu_ms_per_step(probe, sizes, sizes.history),
    "long-step": lambda probe, sizes: _cpu_ms_per_step(probe, sizes, sizes.long_history),
    "handoff": lambda probe, sizes: _handoff_ms(probe, sizes, "fan"),
    # Only Wakeful's parents can go idle. The others wait through the same pause, which cools the CPU's caches alike.
    "wake": lambda probe, sizes: _handoff_ms(probe, sizes, "wake" if probe.contender is WAKEFUL else "wait"),
    "fan-out": _fan_out_ms,
    "chunk": _cpu_us_per_chunk,
}
