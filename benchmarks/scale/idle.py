"""A database of 100 idle sessions, beside one of many. The many are copies of the 100, spread over the weeks before."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from functools import partial
from statistics import median
from typing import Any

from benchmarks.scale.node import Node, Row, answered, figure
from benchmarks.script import order
from benchmarks.stage import Outcome, Stage
from wakeful import Runtime

FEW, STEPS, REPEATS = 100, 2, 9
IDLE_SECONDS = 3
TABLES = ("sessions", "log", "runs", "mail", "requests", "budgets")
ERA_SECONDS = 2**32 / 1e6
"""For so long, new ids start with the same five digits. A copy has those of an earlier era."""
Query = Callable[[str], Awaitable[list[dict[str, Any]]]]


async def idle(sessions: int, postgres: str | None) -> AsyncIterator[Row]:
    yield ["Idle sessions", "SQLite", *(["PostgreSQL"] if postgres else [])]
    columns = [await _compare(sessions, url) for url in dict.fromkeys([None, postgres])]
    for label in columns[0][0]:
        yield [label, *(f"{figure(few[label])} → {figure(many[label])}" for few, many in columns)]


async def _compare(sessions: int, postgres: str | None) -> tuple[dict[str, float], dict[str, float]]:
    with Stage() as stage:
        start = partial(Node, stage, {"WAKEFUL_DATABASE_URL": postgres} if postgres else {})
        query = partial(_in_postgres, postgres) if postgres else partial(_in_sqlite, stage)
        if (left := -time.time() % ERA_SECONDS) < 60:
            await asyncio.sleep(left)
        era, node = int(time.time() / ERA_SECONDS), start()
        node.run(seed)
        node.stop()
        await query("CREATE TABLE eras (digits TEXT, age BIGINT)")
        eras = [f"('_{era - back:05x}', {int(back * ERA_SECONDS)})" for back in range(1, max(sessions // FEW, 2))]
        await query(f"INSERT INTO eras VALUES {', '.join(reversed(eras))}")
        for table in TABLES:
            await query(f"CREATE TABLE seed_{table} AS SELECT * FROM {table}")
        few = await _figures(start, query)
        for table in TABLES:
            await _multiply(query, table, f"_{era:05x}")
        if postgres:
            await query("ANALYZE")  # as autovacuum would have, while the tables grew
        return few, await _figures(start, query)


async def seed(runtime: Runtime) -> None:
    for _ in range(FEW):
        answered(await runtime.chat("worker", order("steps", STEPS), wait="final"))


async def _multiply(query: Query, table: str, digits: str) -> None:
    rows = await query(f"SELECT * FROM seed_{table}")

    def copied(column: str) -> str:
        if any(digits in str(row[column]) for row in rows):
            return f"replace({column}, '{digits}', digits)"
        return f"{column} - age" if column.endswith("_at") else column

    columns = ", ".join(map(copied, rows[0]))
    key = next(iter(rows[0]))
    await query(f"INSERT INTO {table} SELECT {columns} FROM eras CROSS JOIN seed_{table} WHERE {key} LIKE '%{digits}%'")


async def _in_sqlite(stage: Stage, sql: str) -> list[dict[str, Any]]:
    with closing(sqlite3.connect(stage.home / "state/wakeful.db", isolation_level=None)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql)]


async def _in_postgres(url: str, sql: str) -> list[dict[str, Any]]:
    import asyncpg

    connection = await asyncpg.connect(url, server_settings={"search_path": "wakeful"})
    try:
        return [dict(row) for row in await connection.fetch(sql)]
    finally:
        await connection.close()


async def _figures(start: Callable[[], Node], query: Query) -> dict[str, float]:
    [counts] = await query("SELECT (SELECT count(*) FROM sessions) AS sessions, count(*) AS log FROM log")
    began, node = time.perf_counter(), start()
    figures = {"Sessions": counts["sessions"], "Log rows": counts["log"]}
    figures["Start, ms"] = 1000 * (time.perf_counter() - began)
    figures["Its CPU, ms"] = 1000 * (cpu := node.cpu())
    await asyncio.sleep(IDLE_SECONDS)
    figures["Idle CPU, ms a second"] = 1000 * (node.cpu() - cpu) / IDLE_SECONDS
    figures |= node.run(listings)
    figures["Wake, ms"] = wake_ms(node)
    figures["Memory after all this, MiB"] = node.ask("gauges")["mib"]
    node.stop()
    return figures


def wake_ms(node: Node) -> float:
    """As in the `wake` row of `benchmarks/run`."""
    node.stage.take_calls()
    wakes = []
    for _ in range(2 * REPEATS + 1):
        node.run(wake)
        wakes.append(Outcome(0, 0, 0, node.stage.calls("wake", 1)).handoff_ms)
    return median(wakes)


async def wake(runtime: Runtime) -> None:
    answered(await runtime.chat("lead", order("wake", 1), wait="final"))


async def listings(runtime: Runtime) -> dict[str, float]:
    session = (await runtime.sessions(limit=1)).items[0]
    trace = (await runtime.traces(session.id)).items[0]
    calls = {
        "Sessions": runtime.sessions,
        "Newest roots": partial(runtime.sessions, roots=True, newest=True),
        "Active sessions": partial(runtime.sessions, active=True),
        "Streaming sessions": partial(runtime.sessions, streaming=True),
        "Children": partial(runtime.sessions, parent_id=session.id),
        "Traces": runtime.traces,
        "A session's traces": partial(runtime.traces, session.id),
        "Tasks": runtime.tasks.list,
        "Approvals": partial(runtime.approvals, state="all"),
        "Daemons": runtime.daemons.list,
        "Spend": runtime.spend,
        "Metrics": runtime.metrics.text,
        "Find": partial(runtime.find, session.id[:-2]),
        "A tree": partial(runtime.tree, session.id),
        "A trace": partial(runtime.trace, trace.id),
        "A transcript": partial(runtime.messages, session.id),
        "A mailbox": partial(runtime.mail, session.id),
        "An export": partial(runtime.upkeep.export_part, session.id),
        "A chat with the oldest session": partial(runtime.chat, "worker", "More.", session_id=session.id, wait="final"),
    }
    return {f"{label}, ms": median([await _ms(call) for _ in range(REPEATS)]) for label, call in calls.items()}


async def _ms(call: Callable[[], Awaitable[object]]) -> float:
    began = time.perf_counter()
    await call()
    return 1000 * (time.perf_counter() - began)
