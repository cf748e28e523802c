"""What a run measures: its rows, their sizes, and the figures that each row gives."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any, TypeVar

T = TypeVar("T")
Figures = Iterator[tuple[str, float]]
"""What a trial gives: values, by the name of their figure."""


def _size(default: float, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True)
class Sizes:
    history: int = _size(20, "tool steps in a session of `step`")
    long_history: int = _size(200, "tool steps in a session of `long-step`")
    sessions: int = _size(200, "sessions at once in `throughput`, `memory`, `cluster-steps` and `cluster-scale`")
    session_steps: int = _size(10, "tool steps in each of those, but for `cluster-scale`, which has one")
    fan_out: int = _size(50, "children in `fan-out`")
    chunks: int = _size(1000, "chunks in the answer of `chunk`")
    samples: int = _size(30, "the fewest samples of a latency in a round")
    seconds: float = _size(1.0, "how long a round keeps repeating each job")
    workers: int = _size(3, "workers that `cluster-scale` compares with one")
    model_calls: int = _size(4, "each worker's `limits.model_calls` in `cluster-scale`")
    model_seconds: float = _size(0.1, "how long the model takes in `cluster-scale`")

    def repeat(self, sample: Callable[[], T], at_least: int = 1) -> list[T]:
        """As many samples as there is time for."""
        deadline = time.monotonic() + self.seconds
        values = [sample() for _ in range(at_least)]
        while time.monotonic() < deadline:
            values.append(sample())
        return values

    def typical(self, sample: Callable[[], float], at_least: int = 1) -> float:
        return median(self.repeat(sample, at_least))


@dataclass(frozen=True)
class Figure:
    name: str
    label: str
    """With the names of sizes in braces."""
    unit: str
    part_of: str = ""
    """The row that gives it, if that has another name."""
    against: str = ""
    """The peers' figure that it is compared with, if that has another name."""

    @property
    def row(self) -> str:
        return self.part_of or self.name

    @property
    def more_is_better(self) -> bool:
        return self.unit in ("steps/s", "x")


FIGURES = (
    Figure("step", "CPU per step, {history} steps of history", "ms"),
    Figure("long-step", "CPU per step, {long_history} steps of history", "ms"),
    Figure("throughput", "{sessions} sessions at once", "steps/s"),
    Figure("fan-out", "Fan-out to {fan_out} children", "ms"),
    Figure("handoff", "Child's answer to a waiting parent", "ms"),
    Figure("wake", "The same to an idle parent (others wait)", "ms"),
    Figure("chunk", "CPU per streamed chunk", "µs"),
    Figure("start", "Process start to first reply", "s"),
    Figure("memory", "Memory after {sessions} sessions", "MiB"),
    Figure("http", "HTTP chat round trip", "ms"),
    Figure("http-health", "Server start to health check", "s", part_of="http"),
    Figure("http-ready", "Server start to first chat answered", "s", part_of="http"),
    Figure("cluster-steps", "{sessions} sessions on PostgreSQL (peers: local)", "steps/s", against="throughput"),
    Figure("cluster-wake", "Child's answer to an idle parent in another process", "ms"),
    Figure("cluster-one", "One worker, limit {model_calls}, calls of {model_seconds} s", "steps/s", "cluster-scale"),
    Figure("cluster-many", "{workers} such workers", "steps/s", part_of="cluster-scale"),
    Figure("cluster-scale", "Work of {workers} workers over that of one", "x"),
)
ROWS = tuple(dict.fromkeys(figure.row for figure in FIGURES))
CLUSTER_ROWS = tuple(row for row in ROWS if row.startswith("cluster-"))
LIBRARY_ROWS = tuple(row for row in ROWS if row not in ("http", *CLUSTER_ROWS))
