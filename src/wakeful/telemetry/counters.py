"""What this process has done, as plain numbers. Prometheus' library is imported by the first scrape."""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from wakeful.errors import ModelError
from wakeful.execution.probes import Probe
from wakeful.providers.base import Prompt
from wakeful.schema.events import ContextCompacted, ModelRetry, RunFinished, RunStarted, Step, Usage, UsageCharged
from wakeful.store.transaction import Transaction

WAKE_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

Series = defaultdict[tuple[str, ...], float]
"""By the values of the labels, which only settings and agent definitions can add to."""


class Counters(Probe):
    def __init__(self) -> None:
        self.runs: Series = defaultdict(float)
        self.tokens: Series = defaultdict(float)
        self.cost: Series = defaultdict(float)
        self.unpriced_tokens: Series = defaultdict(float)
        self.model_calls: Series = defaultdict(float)
        self.provider_errors: Series = defaultdict(float)
        self.wakes = [0] * (len(WAKE_BUCKETS) + 1)
        self.wake_seconds = 0.0

    async def observe(self, tx: Transaction) -> None:
        """It counts after the commit, since a transaction may be undone or run again."""
        for event in tx.events:
            if isinstance(event, (Step, UsageCharged, ContextCompacted)):
                tx.after_commit.append(partial(self._used, (await tx.lock(event.session_id)).agent, event.usage))
            elif isinstance(event, RunFinished):
                tx.after_commit.append(partial(self._finished, (await tx.lock(event.session_id)).agent, event.outcome))
            elif isinstance(event, RunStarted) and (run := (await tx.lock(event.session_id)).run):
                tx.after_commit.append(partial(self._woke, run.not_before))

    def _used(self, agent: str, usage: Usage) -> None:
        self.tokens[agent, "input"] += usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
        self.tokens[agent, "cache_read"] += usage.cache_read_tokens
        self.tokens[agent, "cache_write"] += usage.cache_write_tokens
        self.tokens[agent, "output"] += usage.output_tokens
        self.cost[agent,] += usage.cost_usd or 0
        self.unpriced_tokens[agent,] += usage.tokens if usage.cost_usd is None else 0

    def _finished(self, agent: str, outcome: str) -> None:
        self.runs[agent, outcome] += 1

    def _woke(self, due: float) -> None:
        seconds = max(time.time() - due, 0)
        self.wakes[bisect_left(WAKE_BUCKETS, seconds)] += 1
        self.wake_seconds += seconds

    @contextmanager
    def model_call(self, model: str, prompt: Prompt | None) -> Iterator[None]:
        self.model_calls[_provider(model),] += 1
        try:
            yield
        except ModelError as error:
            self.provider_errors[_provider(model), error.code] += 1
            raise

    def retried(self, model: str, retry: ModelRetry) -> None:
        self.provider_errors[_provider(model), "retried"] += 1


def _provider(model: str) -> str:
    return model.partition(":")[0].strip()
