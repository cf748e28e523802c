"""What a budget allows (rules B1 to B3), and how usage is charged to it."""

import time
from collections.abc import Iterable

import msgspec

from wakeful.core.ids import new_id
from wakeful.errors import BudgetSpent
from wakeful.schema.config import BudgetOverride
from wakeful.schema.events import Usage
from wakeful.schema.records import Budget, Progress, Session
from wakeful.store.transaction import Transaction

_SCOPES = {
    "trace": (
        "this request's budget",
        "send a request with a higher budget_override.{0}, or set budget.{0} in the settings, "
        "which is the most that a request can ask for over MCP or with a token that isn't an admin's",
    ),
    "subtree": (
        "the budget set when this agent or an ancestor was spawned",
        "spawn anew with a higher budget_override.{0}",
    ),
    "day": ("the project's daily budget, which starts anew at midnight UTC", "set daily_budget.{0} in the settings"),
    "token": ("this token's daily budget, which starts anew at midnight UTC", "ask an admin"),
}


def of_run(session: Session, run: Progress) -> list[str]:
    return [run.budget_id, *session.budget_ids]


def for_day(now: float, owner: str | None = None) -> Budget:
    """Its limits aren't stored: they are those of the settings or of the owner's token, at each moment."""
    id = time.strftime("day_%Y-%m-%d", time.gmtime(now))
    return Budget(id, "day", BudgetOverride()) if owner is None else Budget(f"{id}_{owner}", "token", BudgetOverride())


def tightened(override: BudgetOverride, defaults: BudgetOverride) -> BudgetOverride:
    """B2: each limit that it names, but none above its default."""
    named = msgspec.to_builtins(override).items()
    return BudgetOverride(**{key: min(n, n if (most := getattr(defaults, key)) is None else most) for key, n in named})


async def for_request(tx: Transaction, session: Session, override: BudgetOverride | None) -> str:
    """B2: the budget of an outside request."""
    if override in (None, BudgetOverride()) and (shared := await _of_open_work(tx, session)):
        return shared
    return await open_for_trace(tx, new_id("bud"), session, override)


async def open_for_trace(tx: Transaction, id: str, session: Session, override: BudgetOverride | None) -> str:
    named = msgspec.to_builtins(override) if override else {}
    limits = BudgetOverride(**{**msgspec.structs.asdict(tx.settings.budget), **named})
    await tx.insert(Budget(id, "trace", limits, session.depth))
    return id


async def _of_open_work(tx: Transaction, session: Session) -> str | None:
    if run := session.active_run:
        return run.budget_id
    if request := await tx.oldest_open_request(session.id):
        return request.budget_id
    if awaited := await tx.awaited(session.id):
        return (await tx.mail(awaited)).budget_id
    return None


async def for_child(tx: Transaction, parent: Session, run: Progress, override: BudgetOverride | None) -> list[str]:
    """Count a spawn against every budget above it, and return the budgets that the child carries.

    The child's own can only tighten, because the others still apply.
    """
    for id in of_run(parent, run):
        budget = await tx.lock_budget(id)
        budget.sessions += 1
        _check(budget, "max_spawn_depth", parent.depth + 1 - budget.base_depth, "The new agent would be at depth {}")
        _check(budget, "max_sessions", budget.sessions, "The new agent would make {} sessions")
    if override is None:
        return parent.budget_ids
    budget = Budget(new_id("bud"), "subtree", override, parent.depth + 1)
    await tx.insert(budget)
    return [*parent.budget_ids, budget.id]


async def next_hop(tx: Transaction, session: Session, run: Progress) -> int:
    """B3: the hop count of what this run sends."""
    for budget in await tx.budgets(of_run(session, run)):
        _check(budget, "max_hops", run.hops + 1, "Not sent: this message would be hop {} of a chain of messages")
    return run.hops + 1


def _check(budget: Budget, key: str, wanted: int, what: str) -> None:
    limit = getattr(budget.limits, key)
    if limit is not None and wanted > limit:
        raise _refusal(budget, key, what.format(wanted), f"{limit:,}")


def check_spend(budget: Budget) -> None:
    limits = budget.limits
    if limits.max_tokens is not None and budget.tokens >= limits.max_tokens:
        raise _refusal(budget, "max_tokens", f"Budget spent: {budget.tokens:,} tokens used", f"{limits.max_tokens:,}")
    if limits.max_cost_usd is not None and budget.cost_usd >= limits.max_cost_usd:
        raise _refusal(
            budget, "max_cost_usd", f"Budget spent: ${budget.cost_usd:.4f} used", f"${limits.max_cost_usd:g}"
        )
    check_clock(budget)


def check_clock(budget: Budget) -> None:
    limit = budget.limits.max_wall_seconds
    if limit is not None and budget.wall_seconds >= limit:
        raise _refusal(budget, "max_wall_seconds", f"Budget spent: {budget.wall_seconds:.1f} s used", f"{limit:g}")


def check_priced(budgets: Iterable[Budget], model: str) -> None:
    """A cost cap that somebody asked for can't be kept with a model of unknown price."""
    if any(budget.scope != "day" and budget.limits.max_cost_usd is not None for budget in budgets):
        provider, _, name = model.partition(":")
        raise BudgetSpent(
            f"The price of {model} is unknown, so max_cost_usd can't be kept. "
            f'Set providers.{provider}.prices."{name}" in the settings, or use max_tokens instead.'
        )


def _refusal(budget: Budget, key: str, what: str, limit: str) -> BudgetSpent:
    where, remedy = _SCOPES[budget.scope]
    return BudgetSpent(f"{what}, and {key} is {limit} in {where}. To raise it, {remedy.format(key)}.")


async def charge(tx: Transaction, session: Session, run_id: str, usage: Usage) -> None:
    """Add usage to a run and its session."""
    tokens, cost = usage.tokens, usage.cost_usd or 0.0
    unpriced = tokens if usage.cost_usd is None else 0
    accounts: list[Session | Progress] = [session]
    if session.run and session.run.id == run_id:
        accounts.append(session.run)
    elif tokens:
        await tx.charge_finished_run(run_id, tokens, cost, unpriced)
    for account in accounts:
        account.tokens += tokens
        account.cost_usd += cost
        account.unpriced_tokens += unpriced


def add_usage(budget: Budget, tokens: int, cost_usd: float, busy_since: float, now: float) -> None:
    """With the time since `busy_since` that isn't counted yet."""
    budget.tokens += tokens
    budget.cost_usd += cost_usd
    budget.wall_seconds += max(now - max(busy_since, budget.clocked_at), 0)
    budget.clocked_at = now
