"""Copies a whole database between SQLite and PostgreSQL. Both have the same tables, made by the same migrations."""

import asyncio
import hashlib
import sqlite3
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec import msgpack

from wakeful.errors import ConfigError
from wakeful.store.database import Row
from wakeful.store.postgres.database import Postgres
from wakeful.store.postgres.link import Raw

BITE_BYTES = 8 * 2**20
_NO_HURRY = "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL enable_seqscan = on"
_OTHERS = """
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND application_name = 'wakeful' AND pid <> pg_backend_pid()
"""


class _Digest:
    """Of a table's rows, in any order."""

    def __init__(self) -> None:
        self.rows = self.sum = 0

    def add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self.rows += 1
            self.sum += int.from_bytes(hashlib.blake2b(msgpack.encode(tuple(row)), digest_size=16).digest())


async def into_postgres(file: Path, database: Postgres) -> dict[str, int]:
    """In one transaction, which commits only once every row has been read back. Returns the rows of each table."""
    counts = {}
    with closing(sqlite3.connect(file)) as source:
        async with database.alone() as raw, raw.transaction():
            await raw.execute(_NO_HURRY)
            await _require_unused(raw, _tables(source), database.address.name)
            for table, columns in _tables(source).items():
                sent, stored = _Digest(), _Digest()
                await raw.copy_records_to_table(table, records=_rows(source, table, columns, sent), columns=[*columns])
                async for rows in _bites(raw, table, columns):
                    stored.add(rows)
                if (sent.rows, sent.sum) != (stored.rows, stored.sum):
                    raise ConfigError(f"The table {table} didn't read back as it was written. Nothing was moved.")
                counts[table] = sent.rows
            await raw.execute(f"ANALYZE {', '.join(counts)}")
    return counts


async def out_of_postgres(database: Postgres, file: Path) -> None:
    """From one snapshot, into a SQLite database that is migrated and empty."""
    with closing(sqlite3.connect(file, check_same_thread=False)) as target:
        raw = await database.address.connect(command_timeout=None)
        try:
            async with raw.transaction(isolation="repeatable_read", readonly=True):
                await raw.execute(_NO_HURRY)
                for table, columns in _tables(target).items():
                    insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})"
                    async for rows in _bites(raw, table, columns):
                        await asyncio.to_thread(target.executemany, insert, rows)
        finally:
            raw.terminate()
        await asyncio.to_thread(target.commit)


def _tables(connection: sqlite3.Connection) -> dict[str, dict[str, str]]:
    """With each one's columns and their types."""
    own = "type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'migrations'"
    return {
        table: dict(connection.execute("SELECT name, type FROM pragma_table_info(?)", [table]))
        for (table,) in connection.execute(f"SELECT name FROM sqlite_master WHERE {own} ORDER BY name").fetchall()
    }


async def _require_unused(raw: Raw, tables: Iterable[str], name: str) -> None:
    if await raw.fetchval(_OTHERS):
        raise ConfigError(f"A Wakeful process is connected to {name}. Stop it, and start it again after the move.")
    for table in tables:
        if await raw.fetchval(f"SELECT EXISTS (SELECT FROM {table})"):
            raise ConfigError(f"{name} has Wakeful's data already, in the table {table}. Move to an empty database.")


def _rows(source: sqlite3.Connection, table: str, columns: dict[str, str], digest: _Digest) -> Iterator[list[Any]]:
    booleans = [kind == "BOOLEAN" for kind in columns.values()]
    for stored in source.execute(f"SELECT {', '.join(columns)} FROM {table}"):
        row = [bool(v) if is_boolean and v is not None else v for v, is_boolean in zip(stored, booleans, strict=True)]
        digest.add([row])
        yield row


async def _bites(raw: Raw, table: str, columns: Iterable[str]) -> AsyncIterator[list[Row]]:
    cursor, count = await raw.cursor(f"SELECT {', '.join(columns)} FROM {table}"), 8
    while rows := [tuple(row) for row in await cursor.fetch(count)]:
        yield [*rows]
        size = sum(len(value) for row in rows for value in row if type(value) is str)
        count = max(min(2 * count, 1000, count * BITE_BYTES // (size + 1)), 1)
