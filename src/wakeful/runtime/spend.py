"""Spend by agent and day."""

import asyncio
import time
from collections.abc import AsyncIterator

from msgspec import to_builtins
from msgspec.structs import replace

from wakeful.core import budget
from wakeful.schema.config import BudgetOverride, DailyBudget
from wakeful.schema.people import Caller
from wakeful.schema.views import DaySpend, SpendReport, SpendRow
from wakeful.store import overview
from wakeful.store.queries import Queries
from wakeful.store.store import Store

DAY_SECONDS = 86_400
PAGE_RUNS = 1000


async def report(store: Store, days: int, daily_budget: DailyBudget, caller: Caller) -> SpendReport:
    if caller.owner is not None:
        own = BudgetOverride(max_tokens=caller.max_tokens, max_cost_usd=caller.max_cost_usd)
        daily_budget = replace(daily_budget, **to_builtins(own))
    now = time.time()
    since = (now // DAY_SECONDS - days + 1) * DAY_SECONDS
    by_day: dict[tuple[float, str], SpendRow] = {}
    async for charges in _charges(store, since):
        for charge in charges:
            if charge.created_at >= since and charge.agent and (charge.tokens or charge.cost_usd):
                key = charge.created_at // DAY_SECONDS, charge.agent
                if not (row := by_day.get(key)):
                    row = by_day[key] = SpendRow(0, 0.0, 0, _day(charge.created_at), charge.agent)
                row.tokens += charge.tokens
                row.cost_usd += charge.cost_usd
                row.unpriced_tokens += charge.unpriced_tokens
    rows = [by_day[key] for key in sorted(by_day)]
    today = DaySpend(0, 0.0, sum(row.unpriced_tokens for row in rows if row.day == _day(now)), _day(now))
    for counted in await store.read(Queries.budgets, [budget.for_day(now, caller.owner).id]):
        today.tokens, today.cost_usd = counted.tokens, counted.cost_usd
    return SpendReport(rows, today, daily_budget)


async def _charges(store: Store, since: float) -> AsyncIterator[list[overview.Charge]]:
    after = f"run_{int(since * 1e6):013x}"  # as in `new_id`
    yield await store.read(overview.ticks_planned_before, after)
    while page := await store.read(overview.charge_page, after, PAGE_RUNS):
        yield page
        after = page[-1].run_id
        await asyncio.sleep(0)


def _day(at: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(at))
