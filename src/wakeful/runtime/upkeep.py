"""`Runtime.upkeep`, and `restore`, which needs the runtime stopped."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from pathlib import Path

from wakeful.core import export, pruning, recovery
from wakeful.execution.dispatcher import LocalDispatcher
from wakeful.runtime.access import Access
from wakeful.runtime.paths import absolute
from wakeful.schema.config import Settings
from wakeful.schema.parse import parse
from wakeful.schema.upkeep import ExportFormat, ExportOptions, ExportPart, Pruned, Restored, age_in_seconds
from wakeful.schema.worktree import Worktree
from wakeful.store import backup
from wakeful.store.lock import hold_folder
from wakeful.store.sqlite import Sqlite
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction
from wakeful.tools.threads import in_thread

RESTORED = "It was restored from a backup, so what it does next may have been done already."


class Upkeep:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._parts = access.parts

    async def backup(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the database, as it is at one instant, to a checked file. Work goes on meanwhile."""
        database, target = self._access.store("admin").database, Path(path).expanduser()
        if isinstance(database, Sqlite):
            await in_thread(backup.back_up, self._parts.roster.workspace.state_dir, target, overwrite=overwrite)
        else:
            from wakeful.runtime import moving

            await moving.back_up(database, target, overwrite=overwrite)

    async def prune(self, older_than: str, *, dry_run: bool = False) -> Pruned:
        """Remove for good the trees that have no open work, and have been still for `older_than`, as in `30d`."""
        store, before = self._access.store("admin"), time.time() - age_in_seconds(older_than)
        self._parts.check_accepting()
        pruned = await pruning.prune(store, before, self._holds_work, dry_run=dry_run)
        if pruned.trees and not dry_run:
            store.feed.changed("")
        return pruned

    async def _holds_work(self, worktree: Worktree) -> str | None:
        return await self._parts.roster.places.worktrees.reason_to_keep(worktree)

    async def export(self, id: str, *, format: ExportFormat = "markdown", tree: bool = False) -> AsyncIterator[str]:
        """A session, with `tree` its descendants too, or a trace. Joined, the texts are one document."""
        part = await self.export_part(id, format=format, tree=tree)
        yield part.text
        while part.next:
            await asyncio.sleep(0)
            part = await self.export_part(id, format=format, tree=tree, cursor=part.next)
            yield part.text

    async def export_part(
        self, id: str, *, format: ExportFormat = "markdown", tree: bool = False, cursor: str | None = None
    ) -> ExportPart:
        options = parse({"id": id, "format": format, "tree": tree, "cursor": cursor}, ExportOptions)
        return await self._access.store("read").read(export.part, options)


async def restore(path: str | Path, state_dir: str | Path, *, resume: bool = False) -> Restored:
    """Make a backup the database of a state folder. Its unfinished runs are paused, unless `resume` is set."""
    folder = absolute(state_dir)
    async with AsyncExitStack() as stack:
        stack.enter_context(hold_folder(folder))
        draft = await asyncio.to_thread(stack.enter_context, backup.checked_copy(Path(path).expanduser(), folder))
        database = Sqlite(draft)
        try:
            store = Store(database, LocalDispatcher(ticks=False), Settings)
            await store.migrate()
            paused = [] if resume else await store.write(_pause_all)
        finally:
            await database.close()
        backup.keep_revocations(draft, folder)
        replaced = backup.install(draft, folder)
    return Restored(paused, str(replaced) if replaced else None)


async def _pause_all(tx: Transaction) -> list[str]:
    root_ids = set()
    for id in await tx.ids_with_a_run():
        session = await tx.lock(id)
        if run := session.active_run:
            root_ids.add(session.root_id)
            if not run.paused:
                recovery.pause(tx, session, run, RESTORED)
    return sorted(root_ids)
