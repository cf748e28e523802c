"""The database, seen from outside the runtime."""

import json
import sqlite3
from contextlib import closing

from tests.postgres import rows, tables


def sql(path, statement, *values):
    """On an SQLite file."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return [row[0] for row in connection.execute(statement, values)]


def filled_tables(state_dir):
    probes = (f"SELECT '{table}' WHERE EXISTS (SELECT 1 FROM {table})" for table in tables(state_dir) - {"budgets"})
    sql = " UNION ".join([*probes, "SELECT 'budgets' FROM budgets WHERE scope <> 'day'"])
    return {table for (table,) in rows(state_dir, sql)}


def lengthen(state_dir, session_id, turns):
    """Add turns to a log, as old as its first event."""
    [(first,)] = rows(state_dir, "SELECT body FROM log WHERE session_id = $1 AND seq = 1", session_id)
    turn = {"type": "mail.read", "session_id": session_id, "at": json.loads(first)["at"], "mail_id": None}
    rows(
        state_dir,
        """WITH RECURSIVE added(seq, number) AS (
            SELECT max(seq) + 1, 1 FROM log WHERE session_id = $1
            UNION ALL SELECT seq + 1, number + 1 FROM added WHERE number < $2
        )
        INSERT INTO log SELECT $1, seq, TRUE, CAST($3 AS TEXT) || ',"seq":' || seq || '}' FROM added""",
        session_id,
        turns,
        json.dumps({**turn, "content": "x" * 300}, separators=(",", ":")).removesuffix("}"),
    )
