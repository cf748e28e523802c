"""Connections, and the SQL that is written once for both databases."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeAlias
from urllib.parse import urlsplit

import asyncpg

from wakeful.errors import ConfigError, Unavailable
from wakeful.store.database import PAGE_CHARS, Params, Row

Raw: TypeAlias = "asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]"

SCHEMA = "wakeful"
STALL_SECONDS = 5
"""A process that sits on a transaction for this long is taken to be frozen, and loses it."""
OPTIONS: dict[str, Any] = {
    "timeout": 10,
    "command_timeout": 60,
    "statement_cache_size": 500,
    "max_cached_statement_lifetime": 0,
    "server_settings": {
        "application_name": "wakeful",
        "search_path": SCHEMA,
        "default_transaction_isolation": "read committed",
        "idle_in_transaction_session_timeout": f"{STALL_SECONDS}s",
        "jit": "off",
        # Plans are kept, and one that was made while a table was small must not scan it once it is large.
        "enable_seqscan": "off",
    },
}
LOST = (
    OSError,  # timeouts too
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,  # a failover has made it a standby
    asyncpg.InvalidAuthorizationSpecificationError,
)
"""What says that the server is out of reach for now, and not that a statement is wrong."""


class Address:
    """A URL, which may have a password, and so is never shown."""

    def __init__(self, url: str) -> None:
        self.url = url.strip()
        try:
            parts = urlsplit(self.url)
        except ValueError:
            raise ConfigError("The database's URL is malformed. Percent-encode what its password has.") from None
        if parts.scheme not in ("postgresql", "postgres"):
            raise ConfigError("The database's URL must start with postgresql://. For SQLite, give none.")
        unclear = "@" in parts.path + parts.query + parts.fragment  # so the password might end anywhere
        self.name = ("" if unclear else parts.netloc.rpartition("@")[2] + parts.path) or "PostgreSQL"

    async def connect(self, **options: Any) -> "asyncpg.Connection[asyncpg.Record]":
        raw: asyncpg.Connection[asyncpg.Record] = await asyncpg.connect(self.url, **OPTIONS | options)
        return raw

    def unavailable(self, error: BaseException, consequence: str = "") -> Unavailable:
        return Unavailable(f"Can't reach the database {self.name}: {str(error) or type(error).__name__}.{consequence}")


@cache
def translate(sql: str) -> tuple[str, Callable[[Params], list[Any]]]:
    """With numbered parameters; and what puts named values in their order."""
    names = list(dict.fromkeys(re.findall(r"(?<!:):(\w+)", sql)))
    sql = re.sub(r"(?<!:):(\w+)", lambda name: f"${names.index(name[1]) + 1}", sql)
    if re.search(r"\b(CREATE|ALTER) TABLE\b", sql):  # so that text sorts as it does in SQLite and in Python
        sql = re.sub(r"\bTEXT\b", 'TEXT COLLATE "C"', sql)
    return sql, lambda params: [params[name] for name in names]


class Direct:
    """Runs each statement as it comes."""

    remembered: dict[str, Any] | None = None

    def __init__(self, raw: Raw) -> None:
        self.raw = raw

    async def execute(self, sql: str, params: Params) -> None:
        sql, in_order = translate(sql)
        await self.raw.execute(sql, *in_order(params))

    async def execute_rows(self, sql: str, rows: Iterable[Row]) -> None:
        await self.raw.executemany(translate(sql)[0], rows)

    async def fetch(self, sql: str, params: Params) -> list[Row]:
        sql, in_order = translate(sql)
        rows: list[Any] = await self.raw.fetch(sql, *in_order(params))
        return rows

    async def fetch_page(self, sql: str, params: Params, limit: int) -> tuple[list[Row], bool]:
        """In growing bites, since a page of large rows may be far more than is wanted."""
        rows: list[Row] = []
        chars, bite = 0, min(32, limit + 1)
        while True:
            window = {**params, "bite": bite, "skipped": len(rows)}
            found = await Direct.fetch(self, f"{sql} LIMIT :bite OFFSET :skipped", window)
            for row in found:
                if len(rows) == limit or chars > PAGE_CHARS:
                    return rows, True
                rows.append(row)
                chars += sum(len(value) for value in row if type(value) is str)
            if len(found) < bite:
                return rows, False
            fitting = (PAGE_CHARS - chars) * len(rows) // max(chars, 1)
            bite = max(min(limit - len(rows), 8 * len(rows), fitting), 0) + 1

    async def lock(self, table: str, id: str) -> None:
        raise NotImplementedError("Only a batch takes locks.")

    async def tally(self, budget_id: str, tokens: int, cost_usd: float) -> None:
        raise NotImplementedError("Only a batch spends.")
