"""Budgets while runs draw on them: what is reserved for calls in flight, and the wall clock."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from wakeful.core import budget as budgets
from wakeful.core import stopping
from wakeful.errors import BudgetSpent, Unavailable
from wakeful.execution import tenancy
from wakeful.execution.headroom import allow_files_for
from wakeful.execution.lease import Lease
from wakeful.schema.config import BudgetOverride, DailyBudget
from wakeful.schema.events import Usage
from wakeful.schema.records import Budget
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

HEARTBEAT_SECONDS = 30
"""How often the clock is stored when no step does it. A crash forgets at most this much."""
OUTPUT_ALLOWANCE_TOKENS = 16_000
"""Reserved for each call. A team's calls can all turn long at once, and the short ones before give no warning."""
DEAR_OUTPUT_RATE = 30 / 1e6
"""US dollars a token, assumed until a model's price is known."""
INPUT_SHARE, CACHED_SHARE = 1 / 5, 1 / 50
"""What other tokens usually cost beside an output token, as a provider's figure is one sum."""


class Meter:
    """One budget. Amounts come in pairs: tokens, and US dollars."""

    def __init__(self, budget: Budget, meters: "Meters") -> None:
        self.budget = budget
        self._meters = meters
        self.leases: set[Lease] = set()
        self._working: set[Lease] = set()
        self._busy_since = self._idle_since = time.time()
        self.alarm: asyncio.TimerHandle | None = None
        self.watched = False
        """The alarm is set for the limit, and not just for a heartbeat."""
        self.calls = 0
        self._reserved_tokens = self._reserved_cost = 0.0
        self._underestimate = (0.0, 0.0)
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()

    @property
    def idle(self) -> bool:
        """B1: the clock stands while every run only waits, since what they wait for may be paused."""
        return not self._working

    @property
    def busy_since(self) -> float:
        """The time from then until now is what the clock has run, and the store doesn't have yet."""
        if self._working:
            return self._busy_since
        return time.time() - max(self._idle_since - max(self._busy_since, self.budget.clocked_at), 0)

    def set_working(self, lease: Lease, working: bool) -> None:
        if working:
            self._busy_since = self.busy_since
            self._working.add(lease)
        elif lease in self._working:
            self._working.remove(lease)
            self._idle_since = time.time()

    async def charge(self, tx: Transaction, tokens: int, cost: float) -> Budget:
        stored = await tx.lock_budget(self.budget.id)
        budgets.add_usage(stored, tokens, cost, self.busy_since, tx.now)
        tx.after_commit.append(partial(self.hear, stored.tokens, stored.cost_usd, stored.wall_seconds, tx.now))
        return stored

    async def tally(self, tx: Transaction, tokens: int, cost: float) -> None:
        """For the day's budget, which has no clock, and which every process would wait for if it were locked."""
        if tokens or cost:
            await tx.connection.tally(self.budget.id, tokens, cost)
            if not self._meters.clustered:  # else it hears the total, which has everybody's spending
                tx.after_commit.append(partial(self._add, tokens, cost))

    def _add(self, tokens: int, cost: float) -> None:
        self.budget.tokens += tokens
        self.budget.cost_usd += cost

    def hear(self, tokens: int, cost: float, wall_seconds: float, clocked_at: float) -> None:
        """Its stored totals. They only grow, so those of several writers may come in any order."""
        budget = self.budget
        if tokens >= budget.tokens and wall_seconds >= budget.wall_seconds:
            budget.tokens, budget.cost_usd = tokens, cost
            budget.wall_seconds, budget.clocked_at = wall_seconds, clocked_at

    def learn(self, extra_tokens: float, extra_cost: float) -> None:
        """A call used this much more than was reserved, so others may too."""
        tokens, cost = self._underestimate
        if tokens or cost or extra_tokens > 0 or extra_cost > 0:
            self._underestimate = max(extra_tokens, 0.95 * tokens), max(extra_cost, 0.95 * cost)

    def covers(self, tokens: float, cost: float) -> bool:
        """B1: one call may always try. More run at once only as far as the remainder covers them all."""
        if not self.calls:
            return True
        budget, limits = self.budget, self.budget.limits
        tokens += self._reserved_tokens + (self.calls + 1) * self._underestimate[0]
        cost += self._reserved_cost + (self.calls + 1) * self._underestimate[1]
        workers = self._meters.workers  # the others' calls aren't known here, so each keeps to its share
        return (limits.max_tokens is None or budget.tokens + workers * tokens <= limits.max_tokens) and (
            limits.max_cost_usd is None or budget.cost_usd + workers * cost <= limits.max_cost_usd
        )

    async def wait_until_it_covers(self, tokens: float, cost: float) -> None:
        async with self._line:
            while not self.covers(tokens, cost):
                self._freed.clear()
                await self._freed.wait()

    def reserve(self, tokens: float, cost: float) -> None:
        self.calls += 1
        self._reserved_tokens += tokens
        self._reserved_cost += cost

    def release(self, tokens: float, cost: float) -> None:
        self.calls -= 1
        self._reserved_tokens -= tokens
        self._reserved_cost -= cost
        self._freed.set()


class Meters:
    def __init__(self, store: Store, *, clustered: bool) -> None:
        self.clustered = clustered
        self._store = store
        self._meters: dict[str, Meter] = {}
        self._day: Meter | None = None
        self._daily: DailyBudget | None = None
        self._day_ends = 0.0
        self._allowances = WeakValueDictionary[str, Meter]()
        """Tokens' daily budgets, each for as long as a run holds it."""
        self._heartbeats: set[asyncio.Task[None]] = set()
        self.workers = 1
        self._slots = (0, asyncio.Semaphore())
        self.output_rates: dict[str, float | None] = {}
        """By model, the highest price of an output token so far. None: its calls have no price."""

    def hear(self, budget_id: str, *totals: Any) -> None:
        day = self._day if self._day and self._day.budget.id == budget_id else None
        if meter := day or self._meters.get(budget_id) or self._allowances.get(budget_id):
            meter.hear(*totals)

    def share(self, model: str, prompt: Usage) -> tuple[float, float]:
        """What to reserve for a call."""
        rate = self.output_rates.get(model, DEAR_OUTPUT_RATE) or 0
        prompt_cost = prompt.tokens * rate * INPUT_SHARE if prompt.cost_usd is None else prompt.cost_usd
        return prompt.tokens + OUTPUT_ALLOWANCE_TOKENS, prompt_cost + OUTPUT_ALLOWANCE_TOKENS * rate

    def assumed_cost(self, day: Meter, model: str, usage: Usage) -> float:
        """What a token's cost cap counts for a call with no price. Its owner could cancel each before it shows one."""
        if usage.cost_usd is not None or day.budget.scope != "token" or day.budget.limits.max_cost_usd is None:
            return 0.0
        rate = self.output_rates.get(model)
        return _weight(usage) * (DEAR_OUTPUT_RATE if rate is None else rate)

    def learn_price(self, model: str, usage: Usage) -> None:
        if usage.cost_usd is None:
            self.output_rates[model] = None
            return
        self.output_rates[model] = max(self.output_rates.get(model) or 0, usage.cost_usd / max(_weight(usage), 1))

    def slots(self, limit: int) -> asyncio.Semaphore:
        """Capacity for model calls."""
        if self._slots[0] != limit:
            allow_files_for(limit)
            self._slots = (limit, asyncio.Semaphore(limit))
        return self._slots[1]

    def today(self, daily: DailyBudget) -> Meter | None:
        """None until `open_day`."""
        if self._day is None or time.time() >= self._day_ends:
            return None
        if daily is not self._daily:
            self._daily = daily
            self._day.budget.limits = BudgetOverride(max_tokens=daily.max_tokens, max_cost_usd=daily.max_cost_usd)
        return self._day

    async def open_day(self, lease: Lease) -> None:
        now = time.time()
        stored = await lease.write(Transaction.ensure_budget, budgets.for_day(now))
        if self._day is None or self._day.budget.id < stored.id:
            self._day, self._daily = Meter(stored, self), None
        self._day_ends = (now // 86400 + 1) * 86400

    async def allowance(self, lease: Lease) -> Meter:
        """Today's budget of the run's owner, with the limits that its token has now."""
        today = budgets.for_day(time.time(), lease.claim.session.owner)
        token, found = await self._store.read(tenancy.rights_and_spend, lease.claim.session, today.id)
        stored = found or await lease.write(Transaction.ensure_budget, today)
        meter = self._allowances.get(today.id) or self._allowances.setdefault(today.id, Meter(stored, self))
        if self.clustered:
            meter.hear(stored.tokens, stored.cost_usd, 0, 0)
        meter.budget.limits = BudgetOverride(max_tokens=token.max_tokens, max_cost_usd=token.max_cost_usd)
        return meter

    def join(self, lease: Lease, budget: Budget) -> Meter:
        meter = self._meters.get(budget.id) or self._meters.setdefault(budget.id, Meter(budget, self))
        meter.leases.add(lease)
        self.set_working(lease, meter, True)
        return meter

    def set_working(self, lease: Lease, meter: Meter, working: bool) -> None:
        meter.set_working(lease, working)
        if working and not meter.watched:
            self._set_alarm(meter)

    def leave(self, lease: Lease, meter: Meter) -> None:
        meter.leases.remove(lease)
        meter.set_working(lease, False)
        if not meter.leases:
            del self._meters[meter.budget.id]
            if meter.alarm:
                meter.alarm.cancel()

    def _set_alarm(self, meter: Meter, at_least: float = 0.001) -> None:
        limit = meter.budget.limits.max_wall_seconds
        if limit is not None and meter.leases:
            if meter.alarm:
                meter.alarm.cancel()
            meter.watched = not meter.idle
            left = max(limit - meter.budget.wall_seconds, at_least) if meter.watched else HEARTBEAT_SECONDS
            meter.alarm = asyncio.get_running_loop().call_later(min(left, HEARTBEAT_SECONDS), self._ring, meter)

    def _ring(self, meter: Meter) -> None:
        task = asyncio.create_task(self._heartbeat(meter))
        self._heartbeats.add(task)
        task.add_done_callback(self._heartbeats.discard)

    async def _heartbeat(self, meter: Meter) -> None:
        with suppress(Unavailable):
            await self._store.write(self._store_clock, meter)
        self._set_alarm(meter, at_least=0.05)

    async def _store_clock(self, tx: Transaction, meter: Meter) -> None:
        """B1: the wall clock stops a run in mid-call."""
        if not await _any_is_ours(tx, meter.leases):
            return
        try:
            budgets.check_clock(await meter.charge(tx, 0, 0))
        except BudgetSpent as error:
            leases = sorted(meter.leases, key=lambda lease: lease.session_id)
            stopped = [(lease, await tx.lock(lease.session_id)) for lease in leases]
            for lease, session in reversed(stopped):  # helpers first, or their errors would wake their parents again
                if lease.claim.live_run(session):
                    await stopping.fail(tx, session, str(error))


def _weight(usage: Usage) -> float:
    """In output tokens."""
    cached = usage.cache_read_tokens
    return usage.output_tokens + (usage.input_tokens - cached) * INPUT_SHARE + cached * CACHED_SHARE


async def _any_is_ours(tx: Transaction, leases: set[Lease]) -> bool:
    """A process that was frozen may not know yet that its runs were taken over. Locking a session tells it."""
    for lease in list(leases):
        await tx.lock(lease.session_id)
        if not lease.superseded:
            return True
    return False
