"""Prints one model's entry in genai-prices, as a `prices.Listing`. It runs as a script, in a process of its own."""

import json
import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any


def find_listing(model: str, provider_id: str | None, url: str) -> dict[str, Any]:
    """By the provider's id, or else by its URL, or else, behind a gateway, by the model's name alone."""
    from genai_prices import Usage, calc_price

    attempts: list[dict[str, Any]] = [{"provider_id": provider_id}] if provider_id else [{"provider_api_url": url}, {}]
    for provider in attempts:
        with suppress(LookupError):
            found = calc_price(Usage(), model, **provider).model
            if isinstance(found.prices, list):
                rates = [_rates(entry.prices) | _period(entry.constraint) for entry in found.prices]
            else:
                rates = [_rates(found.prices)]
            return {"rates": rates, "context_window": found.context_window}
    return {}


def _rates(prices: Any) -> dict[str, Any]:
    uncached = _tiers(prices.input_mtok) or [(0, 0)]
    return {
        "input": uncached,
        "output": _tiers(prices.output_mtok) or [(0, 0)],
        "cache_read": _tiers(prices.cache_read_mtok) or uncached,
        "cache_write": _tiers(prices.cache_write_mtok) or uncached,
        "per_request": float(prices.requests_kcount or 0) / 1000,
    }


def _tiers(price: Any) -> list[tuple[int, float]]:
    if hasattr(price, "tiers"):
        return [(0, float(price.base)), *((tier.start, float(tier.price)) for tier in price.tiers)]
    return [] if price is None else [(0, float(price))]


def _period(constraint: Any) -> dict[str, Any]:
    if constraint is None:
        return {}
    if hasattr(constraint, "start_date"):
        return {"since": constraint.start_date.isoformat()}
    return {"hours": [_utc_clock(constraint.start_time), _utc_clock(constraint.end_time)]}


def _utc_clock(clock: time) -> str:
    moment = datetime.combine(date(2000, 1, 1), clock, clock.tzinfo or UTC)
    return moment.astimezone(UTC).time().isoformat()


if __name__ == "__main__":
    *query, paths = json.loads(sys.argv[1])
    sys.path += paths
    print(json.dumps(find_listing(*query)))
