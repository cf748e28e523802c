"""What a call costs, when the provider doesn't say, and how much a model can read."""

import asyncio
import logging
import os
import sys
from contextlib import suppress
from datetime import UTC, date, datetime, time
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec
from msgspec import Struct

from wakeful.providers.catalog import Endpoint
from wakeful.schema.events import Usage

logger = logging.getLogger(__name__)

LOOKUP_SCRIPT = Path(__file__).with_name("price_lookup.py")
LOOKUP_SECONDS = 30

Tiers = list[tuple[int, float]]
"""Dollars per million tokens, each for prompts longer than so many tokens. The last that applies is for all tokens."""


class Rates(Struct, kw_only=True):
    input: Tiers
    output: Tiers
    cache_read: Tiers
    cache_write: Tiers
    per_request: float = 0
    since: date | None = None
    hours: tuple[time, time] | None = None
    """In UTC."""

    def applies(self, now: datetime) -> bool:
        if self.hours is not None:
            (start, end), clock = self.hours, now.time()
            return start <= clock < end if start <= end else not end <= clock < start
        return self.since is None or self.since <= now.date()

    def cost(self, usage: Usage) -> float:
        def rate(tiers: Tiers) -> float:
            return next((price for above, price in reversed(tiers) if usage.input_tokens > above), tiers[0][1])

        uncached = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
        per_million = (
            uncached * rate(self.input)
            + usage.cache_read_tokens * rate(self.cache_read)
            + usage.cache_write_tokens * rate(self.cache_write)
            + usage.output_tokens * rate(self.output)
        )
        return self.per_request + per_million / 1e6


class Listing(Struct):
    rates: list[Rates] = []
    context_window: int | None = None
    why_unpriced: str = "it isn't listed"


_Query = tuple[str, str | None, str]
_listed: dict[_Query, Listing] = {}  # the installed price list doesn't change while the process lives


class Prices:
    """Importing the price list takes half a second and 100 MB, so a child process does it, once for each model."""

    def __init__(self) -> None:
        self._lookups: dict[_Query, asyncio.Task[Listing]] = {}
        self._warned: set[str] = set()
        self._children = asyncio.Semaphore(2)

    def prepare(self, endpoint: Endpoint) -> None:
        """Start the lookup that `cost` will need, if any."""
        if not endpoint.free and endpoint.model not in endpoint.settings.prices:
            self._lookup(endpoint)

    async def cost(self, endpoint: Endpoint, usage: Usage, now: datetime | None = None) -> float | None:
        if price := endpoint.settings.prices.get(endpoint.model):
            return Rates(
                input=[(0, price.input)],
                output=[(0, price.output)],
                cache_read=[(0, price.input if price.cache_read is None else price.cache_read)],
                cache_write=[(0, price.input if price.cache_write is None else price.cache_write)],
            ).cost(usage)
        if endpoint.free:
            return 0.0
        listing = await asyncio.shield(self._lookup(endpoint))  # other runs wait for it too
        if not (listed := listing.rates):
            self._warn(endpoint, listing.why_unpriced)
            return None
        now = now or datetime.now(UTC)
        return next((rates for rates in reversed(listed) if rates.applies(now)), listed[0]).cost(usage)

    async def context_window(self, endpoint: Endpoint) -> int | None:
        """A local server's is what it was started with, which no list knows."""
        return None if endpoint.free else (await asyncio.shield(self._lookup(endpoint))).context_window

    async def close(self) -> None:
        lookups, self._lookups = self._lookups.values(), {}
        for lookup in lookups:
            lookup.cancel()
        await asyncio.gather(*lookups, return_exceptions=True)

    def _lookup(self, endpoint: Endpoint) -> asyncio.Task[Listing]:
        url = endpoint.base_url
        query = endpoint.model, endpoint.price_id, f"{url.scheme}://{url.netloc}{url.path}"
        if query not in self._lookups:
            self._lookups[query] = asyncio.create_task(self._find(query))
        return self._lookups[query]

    async def _find(self, query: _Query) -> Listing:
        try:
            if query not in _listed:
                async with self._children, asyncio.timeout(LOOKUP_SECONDS):
                    _listed[query] = msgspec.json.decode(await _ask_child(query), type=Listing)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            return Listing(why_unpriced=f"the lookup failed: {str(error) or type(error).__name__}")
        return _listed[query]

    def _warn(self, endpoint: Endpoint, reason: str) -> None:
        if endpoint.name not in self._warned:
            self._warned.add(endpoint.name)
            logger.warning(
                "No price is known for %s, as %s. To count its cost, set providers.%s.prices.",
                endpoint.name,
                reason,
                endpoint.provider,
            )


async def _ask_child(query: _Query) -> bytes:
    # Isolated mode keeps the current folder, which agents write to, off the child's path. It also drops the user's
    # site-packages and PYTHONPATH, where the package may be, so the child is told of those.
    here = Path.cwd()
    paths = [path for path in sys.path if Path(path).is_absolute() and Path(path).resolve() != here]
    environment = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
    arguments = sys.executable, "-I", str(LOOKUP_SCRIPT), msgspec.json.encode([*query, paths]).decode()
    child = await asyncio.create_subprocess_exec(*arguments, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, env=environment)
    try:
        output, errors = await child.communicate()
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()
        raise
    if child.returncode:
        raise OSError(errors.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {child.returncode}")
    return output
