"""The rows on PostgreSQL. Each trial makes a database of its own on the given server, and drops it."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from benchmarks.contenders import WAKEFUL
from benchmarks.library import WARM_UP_STEPS, crowd
from benchmarks.plan import Figures, Sizes
from benchmarks.stage import Invalid, Probe, Stage

TRIES_PER_WAKE = 100


def describe(server: str) -> str:
    version, fsync, commit = (
        _ask(server, f"SHOW {name}") for name in ("server_version", "fsync", "synchronous_commit")
    )
    return f"{version}, fsync {fsync}, synchronous_commit {commit}"


def steps(server: str, sizes: Sizes) -> Figures:
    with database(server) as url, Stage() as stage:
        probe = Probe(stage, WAKEFUL, url)
        probe.do("steps", WARM_UP_STEPS)
        yield "cluster-steps", dict(crowd(probe, sizes))["throughput"]


def wake(server: str, sizes: Sizes) -> Figures:
    """The queue decides where a run goes, so wakes are made until enough of them have crossed between processes."""
    with database(server) as url, Stage() as stage:
        client = _cluster(stage, url, workers=2)
        client.do("steps", WARM_UP_STEPS, sessions=10)
        crossings: list[float] = []
        for _ in range(tries := TRIES_PER_WAKE * sizes.samples):
            outcome = client.do("wake", 1)
            if outcome.child.process != outcome.calls[-1].process:
                crossings.append(outcome.handoff_ms)
            if len(crossings) == sizes.samples:
                yield "cluster-wake", median(crossings)
                return
        raise stage.failure(f"only {len(crossings)} of {tries} wakes crossed between processes")


def scale(server: str, sizes: Sizes) -> Figures:
    one, many = _rate(server, sizes, 1), _rate(server, sizes, sizes.workers)
    yield from {"cluster-one": one, "cluster-many": many, "cluster-scale": many / one}.items()


def _rate(server: str, sizes: Sizes, workers: int) -> float:
    """From the first request to the last answer, so an uneven share of the work counts against it."""
    with database(server) as url, Stage(latency=sizes.model_seconds) as stage:
        client = _cluster(stage, url, workers, model_calls=sizes.model_calls)
        client.do("steps", 1, sessions=workers * sizes.model_calls)
        return client.do("steps", 1, sizes.sessions).calls_per_second


def _cluster(stage: Stage, url: str, workers: int, **options: object) -> Probe:
    """Starts the workers, and returns a further process that only sends requests."""
    for worker in [Probe(stage, WAKEFUL, url, signed=True, **options) for _ in range(workers)]:
        worker.become_worker()
    return Probe(stage, WAKEFUL, url, execute=False)


@contextmanager
def database(server: str) -> Iterator[str]:
    name = f"wakeful_benchmark_{secrets.token_hex(6)}"
    _ask(server, f"CREATE DATABASE {name}")
    try:
        parts = urlsplit(server)
        yield f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}"
    finally:
        _ask(server, f"DROP DATABASE {name} WITH (FORCE)")


def _ask(server: str, statement: str) -> Any:
    import asyncpg  # an extra, which the other rows do without

    async def ask() -> Any:
        connection = await asyncpg.connect(server)
        try:
            return await connection.fetchval(statement)
        finally:
            await connection.close()

    try:
        return asyncio.run(ask())
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        raise Invalid(f"PostgreSQL: {error}") from None
