"""One run's spending: admission before each model call, and the charge after it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from wakeful.core import budget as budgets
from wakeful.execution.lease import Lease
from wakeful.execution.meters import Meter, Meters
from wakeful.schema.config import Settings
from wakeful.schema.events import Usage, UsageCharged
from wakeful.schema.records import Budget, Session
from wakeful.store.transaction import Transaction

Price = Callable[[Usage], Awaitable[float | None]]


class Tab:
    def __init__(self, meters: Meters, lease: Lease) -> None:
        self._meters = meters
        self._lease = lease
        self.waits = 0
        self._joined: list[Meter] = []
        self._days: list[Meter] = []
        """The project's and, if the session has an owner, the token's."""
        self._all: list[Meter] = []
        self._reserved = (0.0, 0.0)
        self._reserved_on: list[Meter] = []
        self._slot: asyncio.Semaphore | None = None
        self._model = ""

    def __enter__(self) -> "Tab":
        self.draw_on(self._lease.claim.budgets)
        return self

    def __exit__(self, *_: object) -> None:
        self.draw_on([])

    def draw_on(self, stored: list[Budget]) -> None:
        joined = [self._meters.join(self._lease, budget) for budget in stored]
        for meter in self._joined:
            if meter not in joined:
                self._meters.leave(self._lease, meter)
        self._joined = joined
        self._all = [*joined, *self._days]

    async def open_day(self, settings: Settings) -> None:
        while (day := self._meters.today(settings.daily_budget)) is None:
            await self._meters.open_day(self._lease)
        days = [day, await self._meters.allowance(self._lease)] if self._lease.claim.session.owner else [day]
        if days != self._days:
            self._days, self._all = days, [*self._joined, *days]

    def check(self) -> None:
        for meter in self._all:
            budgets.check_spend(meter.budget)

    async def admit(self, model: str, prompt: Usage, settings: Settings, price: Price) -> None:
        """Take a share of every budget, and a slot, for one model call. `release` gives them back."""
        meters, waited, self._model = self._all, False, model
        self.check()
        if model not in self._meters.output_rates and any(meter.calls for meter in meters):
            # The price list is slow to load, and a call that runs alone needs no price to be let in.
            if (listed := await price(Usage(output_tokens=1000))) is not None:
                self._meters.learn_price(model, Usage(output_tokens=1000, cost_usd=listed))
            waited = True
        tokens, cost = self._meters.share(model, prompt)
        while short := [meter for meter in meters if not meter.covers(tokens, cost)]:
            await short[0].wait_until_it_covers(tokens, cost)
            tokens, cost = self._meters.share(model, prompt)
            waited = True
        self._reserved, self._reserved_on = (tokens, cost), meters
        for meter in meters:
            meter.reserve(tokens, cost)
        try:
            slots = self._meters.slots(settings.limits.model_calls)
            waited |= slots.locked()
            await slots.acquire()
            self._slot = slots
            if self._meters.output_rates.get(model, 0) is None and await price(Usage()) is None:
                budgets.check_priced((meter.budget for meter in meters), model)
            if waited:
                self.check()
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        for meter in self._reserved_on:
            meter.release(*self._reserved)
        if self._slot:
            self._slot.release()
        self._reserved_on, self._slot = [], None

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """The run adds nothing to its budgets' clocks meanwhile."""
        self._count_waits(+1)
        try:
            yield
        finally:
            self._count_waits(-1)

    def _count_waits(self, change: int) -> None:
        self.waits += change
        for meter in self._joined:
            self._meters.set_working(self._lease, meter, not self.waits)

    def output_cost(self, model: str, tokens: int) -> float:
        return tokens * (self._meters.output_rates.get(model) or 0)

    def learn(self, model: str, usage: Usage) -> None:
        self._meters.learn_price(model, usage)
        for meter in self._all:
            meter.learn(usage.tokens - self._reserved[0], (usage.cost_usd or 0) - self._reserved[1])

    def charge(self, usage: Usage) -> Callable[[Transaction], Awaitable[Session]]:
        """A transaction that needs no live run: what was spent was spent."""
        meters, days, model = self._joined, self._days, self._model

        async def work(tx: Transaction) -> Session:
            session = await tx.lock(self._lease.session_id)
            if self._lease.superseded:  # whoever took the run over has charged an estimate
                return session
            await budgets.charge(tx, session, self._lease.run_id, usage)
            for meter in meters:
                await meter.charge(tx, usage.tokens, usage.cost_usd or 0.0)
            for day in days:
                await day.tally(tx, usage.tokens, usage.cost_usd or self._meters.assumed_cost(day, model, usage))
            return session

        return work

    def charge_aborted(self, usage: Usage) -> Callable[[Transaction], Awaitable[None]]:
        charge = self.charge(usage)

        async def work(tx: Transaction) -> None:
            session = await charge(tx)
            if not self._lease.superseded:
                tx.append(session, UsageCharged(usage=usage))

        return work
