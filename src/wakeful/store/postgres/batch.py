"""One PostgreSQL transaction, shared by the writes that were ready together.

A round trip costs more than most statements. So rows are locked for the whole batch at once, and a write is held back
until something reads its table, to go out with others of its kind.

Locks are waited for only in one order: sessions by id, budgets by id, then any other. One that is wanted out of turn is
tried, and if somebody has it, the batch starts again and takes it in its turn. So the rules may lock in any order.
"""

import re
from collections.abc import Awaitable, Callable, Iterable
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from wakeful.schema.records import Session
from wakeful.store.database import Params, Row
from wakeful.store.desk import Locked
from wakeful.store.postgres.link import Direct, Raw, translate
from wakeful.store.postgres.news import Totals
from wakeful.store.queries import Queries
from wakeful.store.tables import BUDGETS, SESSIONS

Sink = Callable[["Batch", list[Any]], Awaitable[None]]
CatchUp = Callable[[Queries, str, int], Awaitable[None]]
Key = tuple[bool, str]
"""Whether it is a budget's, and an id. Locks are waited for in this order."""

_PAST_ALL: Key = (True, "\U0010ffff")
_SEQS = "SELECT id, (SELECT max(seq) FROM log WHERE session_id = id) FROM unnest($1::text[]) AS id"
_TALLY = "UPDATE budgets SET tokens = tokens + $2, cost_usd = cost_usd + $3 WHERE id = $1 RETURNING tokens, cost_usd"


class Restart(BaseException):
    """Roll the batch back, and run it again. No rule's `except` may catch this."""


class _Write(NamedTuple):
    job: int
    sql: str
    rows: list[Row]


@cache
def _target(sql: str) -> str | None:
    """The one table that a write touches, if it is that simple."""
    found = re.match(r"(?:INSERT INTO|UPDATE|DELETE FROM) (\w+)", sql)
    return found[1] if found and "SELECT" not in sql else None


@cache
def _words(sql: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", sql))


class Batch(Direct):
    def __init__(self, raw: Raw, wanted: set[Key], catch_up: CatchUp) -> None:
        """`wanted` is what `lock_wanted` takes, and gains what a restart is for."""
        super().__init__(raw)
        self.remembered = self._records = dict[str, Any]()
        self._wanted = wanted
        self._catch_up = catch_up
        self._held: set[Key] = set()
        self._last: Key = (False, "")
        self._likely_budgets: set[str] = set()
        self._writes: dict[str, list[_Write]] = {}
        self._gathered: list[tuple[int, Sink, Any]] = []
        self._job = 0
        self._job_has_written = False
        self.news: list[Any] = []
        """For the other processes."""

    # Jobs

    @property
    def is_full(self) -> bool:
        """Locks other than sessions' and budgets' have no order among themselves, so only one job may take any."""
        return self._last == _PAST_ALL

    def next_job(self) -> None:
        self._job, self._job_has_written = self._job + 1, False

    def undo_job(self) -> bool:
        """Whether that could be done, which it can't once the server has any of its writes."""
        held_back: list[list[Any]] = [*self._writes.values(), self._gathered]
        for items in held_back:
            while items and items[-1][0] == self._job:
                items.pop()
        return not self._job_has_written

    def gather(self, sink: Sink, item: Any) -> None:
        """Before the commit, `sink` is called once with all that was gathered for it."""
        self._gathered.append((self._job, sink, item))

    async def finish(self) -> None:
        await self._flush(list(self._writes))
        sinks: dict[Sink, list[Any]] = {}
        for _, sink, item in self._gathered:
            sinks.setdefault(sink, []).append(item)
        for sink in sorted(sinks, key=lambda sink: sink is _add_up):
            await sink(self, sinks[sink])

    # Statements

    async def execute(self, sql: str, params: Params) -> None:
        await self.execute_rows(sql, [translate(sql)[1](params)])

    async def execute_rows(self, sql: str, rows: Iterable[Row]) -> None:
        if table := _target(sql):
            self._writes.setdefault(table, []).append(write := _Write(self._job, sql, list(rows)))
            if sql in (SESSIONS.insert, BUDGETS.insert):  # nobody else sees a new row, so it is as good as locked
                self._held.update((table == "budgets", row[0]) for row in write.rows)
        else:
            await self._flush_for(sql)
            self._job_has_written = True
            await super().execute_rows(sql, rows)

    async def fetch(self, sql: str, params: Params) -> list[Row]:
        await self._flush_for(sql)
        if sql.endswith("FOR NO KEY UPDATE"):
            self._last = _PAST_ALL
        return await super().fetch(sql, params)

    async def fetch_page(self, sql: str, params: Params, limit: int) -> tuple[list[Row], bool]:
        await self._flush_for(sql)
        return await super().fetch_page(sql, params, limit)

    async def _flush_for(self, sql: str) -> None:
        await self._flush(_words(sql) & self._writes.keys())

    async def _flush(self, tables: Iterable[str]) -> None:
        for table in sorted(tables):
            writes = self._writes.pop(table)
            self._job_has_written |= any(write.job == self._job for write in writes[-1:])
            for sql, alike in groupby(writes, lambda write: write.sql):
                rows = [row for write in alike for row in write.rows]
                if sql in (SESSIONS.update, BUDGETS.update):  # each has the whole state, so only a row's last counts
                    rows = list({row[-1]: row for row in rows}.values())
                elif sql.endswith("DO NOTHING"):  # each waits for whoever is inserting the same key
                    rows.sort(key=lambda row: row[0])
                if rows:
                    await super().execute_rows(sql, rows)

    async def tally(self, budget_id: str, tokens: int, cost_usd: float) -> None:
        self.gather(_add_up, (budget_id, tokens, cost_usd))

    # Locks

    async def lock_wanted(self) -> None:
        await self._lock(False, [id for is_budget, id in self._wanted if not is_budget])
        await self._lock(True, [id for is_budget, id in self._wanted if is_budget])

    async def lock(self, table: str, id: str) -> None:
        is_budget = table == "budgets"
        if not is_budget and table != "sessions":
            # Inserting a row that is there already locks no row, but does lock the table against this.
            self._last = _PAST_ALL
            await self.raw.execute(f"LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE")
        elif (is_budget, id) not in self._held and id.isprintable():
            others = self._likely_budgets if is_budget and not self._last[0] else ()
            await self._lock(is_budget, list({id, *others}))

    async def _lock(self, is_budget: bool, ids: list[str]) -> None:
        if not ids:
            return
        select = BUDGETS.select if is_budget else SESSIONS.select
        in_turn = (is_budget, min(ids)) > self._last
        sql = f"{select} WHERE id = ANY(:ids) ORDER BY id FOR NO KEY UPDATE {'' if in_turn else 'SKIP LOCKED'}"
        rows = await super().fetch(sql, {"ids": ids})  # no write that is held back is to a row that isn't locked
        if len(rows) < len(ids) and not in_turn and len(rows) < len(await self._existing(select, ids)):
            self._wanted |= self._held | {(is_budget, id) for id in ids}
            raise Restart
        keys = [(is_budget, row[0]) for row in rows]
        self._held.update(keys)
        self._last = max([self._last, *keys])
        if is_budget:
            self._records |= {row[0]: BUDGETS.load(row) for row in rows}
        elif rows:
            await self._remember({row[0]: SESSIONS.load(row) for row in rows})

    async def _existing(self, select: str, ids: list[str]) -> list[Row]:
        return await super().fetch(f"{select} WHERE id = ANY(:ids)", {"ids": ids})

    async def _remember(self, sessions: dict[str, Session]) -> None:
        # A statement of its own: the one that waited for the locks sees the log as it was before the wait.
        for id, seq in await self.raw.fetch(_SEQS, list(sessions)):
            session = sessions[id]
            session.seq = seq or 0
            self._records[id] = Locked(session, SESSIONS.changes(session))
            if run := session.active_run:
                self._likely_budgets.update((run.budget_id, *session.budget_ids))
            await self._catch_up(Queries(self), id, session.seq)


async def _add_up(batch: Batch, items: list[tuple[str, int, float]]) -> None:
    """Every process spends from the day's budget, so its row is locked last, and for the commit alone."""
    for id in sorted({id for id, _, _ in items}):
        _, tokens, costs = zip(*(item for item in items if item[0] == id), strict=True)
        if totals := await batch.raw.fetchrow(_TALLY, id, sum(tokens), sum(costs)):
            batch.news.append(Totals(id, totals[0], totals[1]))
