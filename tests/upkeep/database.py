"""The database as a file, seen from outside the runtime."""

import sqlite3
from contextlib import closing


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return [row[0] for row in connection.execute(statement, values)]


def filled_tables(state_dir):
    path = state_dir / "wakeful.db"
    tables = sql(path, "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'migrations'")
    filled = {table for table in tables if sql(path, f"SELECT 1 FROM {table}")}
    return filled if sql(path, "SELECT 1 FROM budgets WHERE scope <> 'day'") else filled - {"budgets"}


def lengthen(state_dir, session_id, turns):
    """Add turns to a log, as old as its first event."""
    sql(
        state_dir / "wakeful.db",
        """WITH RECURSIVE new(seq) AS (
            SELECT max(seq) + 1 FROM log WHERE session_id = ?1 UNION ALL SELECT seq + 1 FROM new LIMIT ?2
        )
        INSERT INTO log SELECT ?1, new.seq, TRUE, json_object(
            'type', 'mail.read', 'session_id', ?1, 'seq', new.seq, 'at', json_extract(body, '$.at'), 'mail_id', NULL,
            'content', printf('%.300c', 'x')
        ) FROM new, log WHERE session_id = ?1 AND log.seq = 1""",
        session_id,
        turns,
    )
