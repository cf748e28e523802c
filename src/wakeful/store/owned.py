"""The store as one caller has it. Others' rows are left out below the queries, so that no query can forget to."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from wakeful.schema.people import Caller, Token
from wakeful.store import tokens
from wakeful.store.database import BY_OWNER, Connection, Near, Params, Row
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

P = ParamSpec("P")
T = TypeVar("T")
Owners = tuple[str | None, ...]
"""A token's name, None for the project itself, or both."""

# No index fits this, or a planner would walk all of an owner's rows to find one by its id.
_OURS = "coalesce({}.owner, :_unowned) = :_owner"


def _through(table: str, column: str) -> str:
    return f"EXISTS (SELECT 1 FROM {table} parent WHERE parent.id = own.{column} AND {_OURS.format('parent')})"


_RULES = {
    **dict.fromkeys(("sessions", "runs", "mail", "approvals", "memories", "memory_shelves"), _OURS.format("own")),
    **dict.fromkeys(("log", "outputs", "requests", "waits", "schedules"), _through("sessions", "session_id")),
    **dict.fromkeys(("memory_postings", "memory_terms"), _through("memory_shelves", "shelf")),
    "idempotency_keys": _through("mail", "request_id"),
    # These are read only by an id that one of the rows above holds.
    **dict.fromkeys(("profiles", "images"), "TRUE"),
    "budgets": "own.scope <> 'day'",
}
# Keywords are in capitals, and so an alias is any word in small letters.
_SOURCE = re.compile(r"\b((?i:FROM|JOIN))\s+(?!\(SELECT\b)([^\s),]+)(?: ([a-z]\w*))?(\s*,)?")


@cache
def confined(sql: str, *, walk: bool) -> str:
    """With each table replaced by the owner's rows of it."""

    def replace(source: re.Match[str]) -> str:
        keyword, table, alias, comma = source.groups()
        if table not in _RULES or comma:
            raise LookupError(f"No rule says which rows an owner may read in `{source[0]}`.")
        return f"{keyword} (SELECT * FROM {table} own WHERE {_RULES[table]}) {alias or table}"

    return _SOURCE.sub(replace, sql.replace(BY_OWNER, "owner = :_owner AND" if walk else ""))


class _Confined:
    """A `Connection` that only reads, and only the rows of `owners`."""

    remembered: dict[str, Any] | None = None

    def __init__(self, connection: Connection, owners: Owners) -> None:
        self._connection = connection
        name = owners[0] or ""
        self._params = {"_owner": name, "_unowned": name if None in owners else ""}
        self._walk = None not in owners

    async def fetch(self, sql: str, params: Params) -> list[Row]:
        return await self._connection.fetch(confined(sql, walk=self._walk), {**params, **self._params})

    async def fetch_page(self, sql: str, params: Params, limit: int) -> tuple[list[Row], bool]:
        return await self._connection.fetch_page(confined(sql, walk=self._walk), {**params, **self._params}, limit)

    async def execute(self, sql: str, params: Params) -> NoReturn:
        raise TypeError("A read can't write.")

    async def execute_rows(self, sql: str, rows: Iterable[Row]) -> NoReturn:
        raise TypeError("A read can't write.")

    async def lock(self, table: str, id: str) -> NoReturn:
        raise TypeError("A read can't lock.")

    async def tally(self, budget_id: str, tokens: int, cost_usd: float) -> NoReturn:
        raise TypeError("A read can't spend.")


class CallersStore(Store):
    """Each read and write first checks that the caller's token still holds. With no `owners`, it has every row."""

    def __init__(self, store: Store, caller: Caller, owners: Owners | None) -> None:
        self.database, self.feed, self.observers = store.database, store.feed, store.observers
        self._store, self._caller, self._owners = store, caller, owners

    def write_near(
        self, near: Near | None, work: Callable[..., Awaitable[T]], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> asyncio.Future[T]:
        async def as_caller(tx: Transaction) -> T:
            await self._check_token(tx)
            tx.by, tx.owners = self._caller.name, self._owners
            return await work(tx, *args, **kwargs)

        return self._store.write_near(near, as_caller, (), {})

    async def read(
        self, work: Callable[Concatenate[Queries, P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        async def as_caller(db: Queries) -> T:
            await self._check_token(db)
            return await work(Queries(_Confined(db.connection, self._owners)) if self._owners else db, *args, **kwargs)

        return await self._store.read(as_caller)

    async def _check_token(self, db: Queries) -> None:
        if isinstance(self._caller, Token):
            tokens.check_holds(self._caller, await tokens.get(db, self._caller.name))
