"""What the store needs of a database."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from msgspec import Struct

T = TypeVar("T")
Row = Sequence[Any]
Params = Mapping[str, Any]
Near = tuple[str, str]
"""The root of the tree that a write is for, and the session that it locks first."""
PAGE_CHARS = 8 * 2**20
BY_OWNER = "/* by owner */"
"""Before a listing's conditions, it has an owner's listing walk that owner's index. It is for speed alone."""


class Connection(Protocol):
    """Runs SQL with `:named` parameters."""

    remembered: dict[str, Any] | None
    """Records that transactions leave for later ones, by id, for as long as nobody else can write them."""

    async def execute(self, sql: str, params: Params) -> None: ...

    async def execute_rows(self, sql: str, rows: Iterable[Row]) -> None:
        """Once for each row, whose values are in the order in which `sql` first names its parameters."""

    async def fetch(self, sql: str, params: Params) -> list[Row]: ...

    async def fetch_page(self, sql: str, params: Params, limit: int) -> tuple[list[Row], bool]:
        """Up to `limit` rows, or fewer once they hold `PAGE_CHARS` of text; and whether more follow."""

    async def lock(self, table: str, id: str) -> None:
        """Keep other writers off a row of `sessions` or `budgets`, which may then be in `remembered`.

        Any other table is locked whole, once those inserting into it have committed.
        """

    async def tally(self, budget_id: str, tokens: int, cost_usd: float) -> None:
        """Add to a budget without locking it first."""


class Job(Struct):
    work: Callable[[Connection], Awaitable[Any]]
    committed: Callable[[], None]
    future: asyncio.Future[Any]
    near: Near | None
    result: Any = None
    error: Exception | None = None

    def finish(self) -> None:
        if self.error is None:
            self.committed()
        if self.future.cancelled():
            return
        if self.error is None:
            self.future.set_result(self.result)
        else:
            self.future.set_exception(self.error)


class Database(Protocol):
    async def migrate(self) -> None: ...

    def write(
        self, work: Callable[[Connection], Awaitable[T]], committed: Callable[[], None], near: Near | None
    ) -> asyncio.Future[T]:
        """Run `work` as one durable transaction, whether or not the future is awaited or cancelled.

        `committed` is called in commit order. `work` may be run again, so it changes nothing but the database.
        """

    async def read(self, work: Callable[[Connection], Awaitable[T]]) -> T:
        """Run `work` on one snapshot."""

    async def close(self) -> None:
        """Finish the writes that were submitted, and disconnect."""
