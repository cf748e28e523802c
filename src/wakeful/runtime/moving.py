"""Moving a project's data from SQLite to PostgreSQL, and a backup the other way."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from wakeful.errors import NotFound
from wakeful.runtime.paths import absolute
from wakeful.store import backup, transfer
from wakeful.store.database import Database
from wakeful.store.lock import hold_folder
from wakeful.store.postgres.database import Postgres
from wakeful.store.sqlite import DATABASE_FILE, MOVED_FILE, Sqlite


async def migrate_to(url: str, state_dir: str | Path) -> dict[str, int]:
    """Copy a state folder's database, whole, to an empty PostgreSQL one, and verify it. Returns each table's rows.

    The file is kept, and is marked so that no runtime continues its work a second time.
    """
    folder = absolute(state_dir)
    if not (folder / DATABASE_FILE).exists():
        raise NotFound(f"There is no database in {folder}, so there is nothing to move.")
    async with AsyncExitStack() as stack:
        stack.enter_context(hold_folder(folder))
        target = Postgres(url)
        stack.push_async_callback(target.close)
        await target.migrate()
        await _migrate(folder / DATABASE_FILE)
        mark = folder / MOVED_FILE
        was_moved = mark.exists()
        mark.touch()  # first, as a crash may come right after the commit
        try:
            counts = await transfer.into_postgres(folder / DATABASE_FILE, target)
        except Exception:
            if not was_moved:
                mark.unlink()
            raise
        return counts


async def back_up(database: Database, target: Path, *, overwrite: bool) -> None:
    """A backup is a SQLite file, whichever database it is of."""
    assert isinstance(database, Postgres)
    backup.check_target(target, overwrite=overwrite)
    with tempfile.TemporaryDirectory(prefix=f"{target.name}.", suffix=".partial", dir=target.parent) as folder:
        await _migrate(Path(folder, DATABASE_FILE))
        await transfer.out_of_postgres(database, Path(folder, DATABASE_FILE))
        await asyncio.to_thread(backup.back_up, Path(folder), target, overwrite=overwrite)


async def _migrate(file: Path) -> None:
    database = Sqlite(file)
    try:
        await database.migrate()
    finally:
        await database.close()
