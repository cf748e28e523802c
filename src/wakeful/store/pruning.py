"""The SQL of pruning. It walks tables by their keys, so that no everyday write pays for an index of its own."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from wakeful.schema.events import Image
from wakeful.schema.upkeep import KeptFor, OldTree
from wakeful.schema.worktree import Worktree
from wakeful.store.database import Row
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction

WINDOW = 100

_TREE = "(SELECT id FROM sessions WHERE root_id = :root)"
_MEMBER = "SELECT 1 FROM sessions WHERE root_id = :root AND"
_OPEN_WORK: dict[KeptFor, str] = {
    "daemon": f"SELECT 1 FROM schedules WHERE session_id IN {_TREE}",
    "question": "SELECT 1 FROM approvals WHERE state = 'pending' AND root_id = :root"
    f" UNION ALL {_MEMBER} question_id IS NOT NULL",
    "run": f"{_MEMBER} run IS NOT NULL",
    # Also one that it sent and no longer awaits, as the reply will need its mailbox.
    "request": f"SELECT 1 FROM requests WHERE settled_at IS NULL AND (session_id IN {_TREE} OR sender_id IN {_TREE})",
    "wait": f"SELECT 1 FROM waits WHERE (session_id IN {_TREE}) <> (helper_id IN {_TREE})",
    "mail": f"SELECT 1 FROM mail WHERE state = 'queued' AND NOT quiet AND session_id IN {_TREE}",
    "subscription": f"SELECT 1 FROM subscriptions WHERE task_id IN {_TREE} OR session_id IN {_TREE}",
}


def _exists(session_id: str) -> str:
    return f"EXISTS (SELECT 1 FROM sessions WHERE sessions.id = {session_id})"


Walk = Literal["sessions", "mail", "runs", "requests", "approvals", "idempotency_keys", "budgets", "profiles", "images"]
_COLUMNS: dict[Walk, str] = {
    "sessions": "id, parent_id IS NULL AND created_at < :before",
    "mail": f"id, trace_id, {_exists('mail.session_id')} OR {_exists('mail.sender_id')}",
    "runs": f"id, trace_id, {_exists('runs.session_id')}",
    "requests": "id, trace_id",
    "approvals": f"id, {_exists('approvals.session_id')}",
    "idempotency_keys": f"id, EXISTS (SELECT 1 FROM requests WHERE id = request_id AND {_exists('session_id')})",
    "budgets": "id, scope NOT IN ('day', 'token')",
    "profiles": "id",
    "images": "id, stored_at",
}


async def window(db: Queries, table: Walk, after: str, **params: Any) -> list[Row]:
    """The next rows of a table, with the columns that pruning decides by."""
    return await _window(db, table, _COLUMNS[table], after, **params)


async def _window(db: Queries, table: Walk, columns: str, after: str, **params: Any) -> list[Row]:
    sql = f"SELECT {columns} FROM {table} WHERE id > :after ORDER BY id LIMIT {WINDOW}"
    return await db.connection.fetch(sql, {"after": after, **params})


async def delete(tx: Transaction, table: Walk, ids: Sequence[str]) -> None:
    if ids:
        await tx.connection.execute(f"DELETE FROM {table} WHERE id = ANY(:ids)", {"ids": ids})
    if remembered := tx.connection.remembered:
        for id in ids:
            remembered.pop(id, None)


# Trees


class _Entry(msgspec.Struct):
    """What pruning reads of any event."""

    at: float = 0
    images: list[Image] = []


_decode_entry = msgspec.json.Decoder(_Entry).decode


async def tree(db: Queries, root_id: str) -> OldTree | None:
    """None if it is gone."""
    rows = await db.connection.fetch(
        "SELECT agent, id = root_id, (SELECT body FROM log WHERE session_id = sessions.id ORDER BY seq DESC LIMIT 1)"
        " FROM sessions WHERE root_id = :root",
        {"root": root_id},
    )
    if not rows:
        return None
    agent = next(agent for agent, is_root, _ in rows if is_root)
    return OldTree(root_id, agent, len(rows), max(_decode_entry(body).at for _, _, body in rows))


async def open_work(db: Queries, root_id: str) -> KeptFor | None:
    for kind, sql in _OPEN_WORK.items():
        if await db.column(f"{sql} LIMIT 1", root=root_id):
            return kind
    return None


async def worktrees(db: Queries, root_id: str) -> list[Worktree]:
    found = await db.column("SELECT worktree FROM sessions WHERE root_id = :root AND isolated", root=root_id)
    return [msgspec.json.decode(each, type=Worktree) for each in found]


async def lock_members(tx: Transaction, root_id: str) -> list[str]:
    ids = await tx.column("SELECT id FROM sessions WHERE root_id = :root ORDER BY id", root=root_id)
    for id in ids:
        await tx.connection.lock("sessions", id)
    return ids


async def delete_sessions(tx: Transaction, ids: list[str]) -> None:
    await tx.delete_waits(ids)
    await delete(tx, "sessions", ids)


# What sessions leave behind


async def trim(tx: Transaction, table: Literal["log", "outputs"], after: str) -> str | None:
    """Delete a few rows of the next session in the table, if that is gone. Returns where to go on, until the end."""
    [id] = await tx.column(f"SELECT min(session_id) FROM {table} WHERE session_id > :after", after=after)
    if id is None or await tx.column("SELECT 1 FROM sessions WHERE id = :id", id=id):
        return None if id is None else str(id)
    key, rows = ("seq", WINDOW) if table == "log" else ("call_id", 1)  # an output can have megabytes
    first = f"SELECT {key} FROM {table} WHERE session_id = :id ORDER BY {key} LIMIT {rows}"
    await tx.connection.execute(f"DELETE FROM {table} WHERE session_id = :id AND {key} IN ({first})", {"id": id})
    return after


async def replies_in_use(db: Queries, mail_ids: list[str]) -> set[str]:
    """One reply can answer the requests of several traces."""
    answers = await db.column("SELECT answers FROM mail WHERE id = ANY(:ids)", ids=mail_ids)
    ids = [id for each in answers for id in msgspec.json.decode(each)]
    return set(await db.column("SELECT reply_id FROM requests WHERE id = ANY(:ids)", ids=ids))


# What is shared: who uses budgets, profiles and images


class _Run(msgspec.Struct):
    budget_id: str


async def uses_by_sessions(db: Queries, after: str) -> list[tuple[str, list[str]]]:
    """The next sessions, each with its profile and budgets."""
    return [
        (
            id,
            [profile, *msgspec.json.decode(budgets), *([msgspec.json.decode(run, type=_Run).budget_id] if run else [])],
        )
        for id, profile, budgets, run in await _window(db, "sessions", "id, profile_id, budget_ids, run", after)
    ]


async def budgets_of_subscriptions(db: Queries) -> list[str]:
    return await db.column("SELECT DISTINCT budget_id FROM subscriptions")


async def uses_by_mail(db: Queries, after: str) -> list[tuple[str, list[str]]]:
    """The next mail, each with its budget and images."""
    return [
        (id, [budget, *(image.id for image in msgspec.json.decode(images or "[]", type=list[Image]))])
        for id, budget, images in await _window(db, "mail", "id, budget_id, images", after)
    ]


async def images_in_log(db: Queries, session_id: str, after: int) -> tuple[list[str], int]:
    """Those in the next events, and the number of the last of these."""
    rows = await db.connection.fetch(
        """SELECT seq, CASE WHEN body LIKE '%"images"%' THEN body END FROM log"""
        f" WHERE session_id = :id AND seq > :after ORDER BY seq LIMIT {WINDOW}",
        {"id": session_id, "after": after},
    )
    images = [image.id for _, body in rows if body for image in _decode_entry(body).images]
    return images, rows[-1][0] if rows else after


async def delete_image_if_unused(tx: Transaction, id: str, stored_at: float) -> None:
    """An image's id is its digest, so anybody who sends the same bytes brings it back into use."""
    sql = "DELETE FROM images WHERE id = :id AND stored_at = :stored_at"
    await tx.connection.execute(sql, {"id": id, "stored_at": stored_at})


async def delete_unused_profiles(tx: Transaction, ids: list[str]) -> None:
    await tx.connection.lock("profiles", "")
    in_use = "SELECT profile_id FROM sessions WHERE profile_id = ANY(:ids)"
    await tx.connection.execute(f"DELETE FROM profiles WHERE id = ANY(:ids) AND id NOT IN ({in_use})", {"ids": ids})
