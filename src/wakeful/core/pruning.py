"""Removes old trees. A tree's sessions go in one transaction, and `orphans` then clears away what they leave."""

import asyncio
from collections.abc import Awaitable, Callable

from wakeful.core import orphans
from wakeful.schema.upkeep import OldTree, Pruned
from wakeful.schema.worktree import Worktree
from wakeful.store import pruning
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

LISTED_TREES = 1000
SESSIONS_AT_ONCE = 50
"""Small trees share a transaction, up to about this many sessions."""


async def prune(
    store: Store, before: float, holds_work: Callable[[Worktree], Awaitable[object]], *, dry_run: bool
) -> Pruned:
    """Remove the trees whose last event was before `before`, and that have no open work."""
    report, due = Pruned(dry_run=dry_run), list[OldTree]()

    async def remove_due() -> None:
        for tree in due if dry_run else await store.write(_remove, [tree.id for tree in due], before):
            _count(report, tree)
        due.clear()

    async for rows in orphans.walk(store, pruning.window, "sessions", before=before):
        for root_id in (id for id, is_old_root in rows if is_old_root):
            await asyncio.sleep(0)
            if (tree := await store.read(_examine, root_id, before)) is None:
                continue
            for worktree in [] if tree.kept_for else await store.read(pruning.worktrees, root_id):
                if await holds_work(worktree):
                    tree.kept_for = "worktree"
                    break
            if tree.kept_for:
                _count(report, tree)
                continue
            due.append(tree)
            if sum(tree.sessions for tree in due) >= SESSIONS_AT_ONCE:
                await remove_due()
    await remove_due()
    if not dry_run:
        await orphans.sweep(store)
    return report


async def _examine(db: Queries, root_id: str, before: float) -> OldTree | None:
    """None unless it is old."""
    tree = await pruning.tree(db, root_id)
    if tree is None or tree.last_active_at >= before:
        return None
    tree.kept_for = await pruning.open_work(db, root_id)
    return tree


async def _remove(tx: Transaction, root_ids: list[str], before: float) -> list[OldTree]:
    """Looks again under the locks: mail either came first and saves its tree, or finds no session."""
    old = []
    for root_id in root_ids:
        ids = await pruning.lock_members(tx, root_id)
        if tree := await _examine(tx, root_id, before):
            old.append(tree)
            if not tree.kept_for:
                await pruning.delete_sessions(tx, ids)
    return old


def _count(report: Pruned, tree: OldTree) -> None:
    if tree.kept_for:
        report.kept += 1
    else:
        report.trees += 1
        report.sessions += tree.sessions
    if (report.kept if tree.kept_for else report.trees) <= LISTED_TREES:
        report.listed.append(tree)
