"""The counters, and gauges from the database, in Prometheus' text format."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from wakeful.schema.records import Progress
from wakeful.store import telemetry as reads
from wakeful.store.queries import Queries
from wakeful.telemetry.counters import WAKE_BUCKETS, Counters, Series


async def render(db: Queries, counters: Counters) -> str:
    return generate_latest(_Scrape(counters, await reads.unfinished(db), await reads.queued_mail(db))).decode()


class _Scrape(Collector):
    def __init__(self, counters: Counters, unfinished: list[Progress], queued_mail: int) -> None:
        self._counters = counters
        self._states = Counter(map(_state, unfinished))
        self._queued_mail = queued_mail

    def collect(self) -> Iterator[Metric]:
        own = self._counters
        yield _counter("runs_finished", "Runs that have ended.", ["agent", "outcome"], own.runs)
        yield _counter("tokens", "Tokens used. The types don't overlap.", ["agent", "type"], own.tokens)
        yield _counter("cost_usd", "The cost of the tokens whose price is known.", ["agent"], own.cost)
        yield _counter("unpriced_tokens", "Tokens whose price is unknown.", ["agent"], own.unpriced_tokens)
        yield _counter("model_calls", "Model calls, each with its retries.", ["provider"], own.model_calls)
        yield _counter("provider_errors", "Failed attempts at a call.", ["provider", "kind"], own.provider_errors)
        yield HistogramMetricFamily(
            "wakeful_wake_latency_seconds",
            "From when a run was due until its start was committed.",
            buckets=list(zip([*(str(float(top)) for top in WAKE_BUCKETS), "+Inf"], accumulate(own.wakes), strict=True)),
            sum_value=own.wake_seconds,
        )
        runs = GaugeMetricFamily("wakeful_runs", "Unfinished runs, in the whole database.", labels=["state"])
        for state in ("running", "queued", "scheduled", "paused"):
            runs.add_metric([state], self._states[state])
        yield runs
        yield GaugeMetricFamily("wakeful_mail_queued", "Unread mail, in the whole database.", self._queued_mail)


def _counter(name: str, description: str, labels: Sequence[str], series: Series) -> Metric:
    family = CounterMetricFamily(f"wakeful_{name}", description, labels=labels)
    for values, total in sorted(series.items()):
        family.add_metric(values, total)
    return family


def _state(run: Progress) -> str:
    if run.paused:
        return "paused"
    if run.epoch:
        return "running"
    return "scheduled" if run.not_before > time.time() else "queued"
