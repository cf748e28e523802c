"""A SQLite database as a file: copying it, checking the copy, and putting one in another's place. All of it blocks."""

import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from wakeful.errors import InvalidInput, NotFound, StateLocked, Unavailable
from wakeful.store.sqlite import DATABASE_FILE, require_sqlite

_SIDECARS = ("-wal", "-shm", "-journal")
_TABLES_OF_EVERY_FORMAT = {"migrations", "sessions", "log", "runs", "mail", "requests", "waits", "budgets", "profiles"}


def back_up(state_dir: Path, target: Path, *, overwrite: bool = False) -> None:
    """It only reads, so it needs no lock and holds up no writer."""
    require_sqlite((3, 27), "A backup")  # for VACUUM INTO
    database = state_dir / DATABASE_FILE
    if not database.exists():
        raise NotFound(f"There is no database in {state_dir}, so there is nothing to back up.")
    check_target(target, overwrite=overwrite)
    if target.parent.samefile(state_dir):
        raise InvalidInput(f"A backup can't go in the state folder, {state_dir}. Choose another place.", "path")
    try:
        with _draft(target) as draft:
            _copy(database, draft)
            _check(draft)
            _sync(draft)
            try:
                target.touch(0o600, exist_ok=overwrite)  # claims the name, also on drives that have no hard links
            except FileExistsError:
                raise _taken(target) from None
            _move(draft, target)
    except (sqlite3.Error, OSError) as error:
        raise Unavailable(f"Can't back up {database} to {target}: {error}.") from None


def check_target(target: Path, *, overwrite: bool) -> None:
    if target.is_dir() or not target.parent.is_dir():
        raise InvalidInput(f"{target} must name a file, in a folder that exists.", "path")
    if os.path.lexists(target) and not overwrite:
        raise _taken(target)


def _taken(target: Path) -> InvalidInput:
    return InvalidInput(f"{target} exists. Choose another name, or overwrite it (--force).", "path")


@contextmanager
def checked_copy(backup: Path, state_dir: Path) -> Iterator[Path]:
    """A draft for `install`. The caller holds the folder."""
    if not backup.is_file():
        raise NotFound(f"There is no file {backup}.")
    try:
        _check(backup)
    except sqlite3.Error as error:
        raise InvalidInput(f"{backup} can't be restored: {error}. Nothing was changed.", "path") from None
    with _draft(state_dir / DATABASE_FILE) as draft:
        try:
            _copy(backup, draft)
        except sqlite3.Error as error:
            raise Unavailable(f"Can't copy {backup} to {state_dir}: {error}. Nothing was changed.") from None
        yield draft


def keep_revocations(draft: Path, state_dir: Path) -> None:
    """A restore must not let anybody or anything back in. `draft` is migrated; the old database may be past reading."""
    with closing(sqlite3.connect(draft.absolute().as_uri(), uri=True)) as connection, suppress(sqlite3.DatabaseError):
        connection.execute("ATTACH ? AS old", [f"{(state_dir / DATABASE_FILE).absolute().as_uri()}?mode=ro"])
        with connection:
            connection.execute("DELETE FROM main.grants WHERE rule NOT IN (SELECT rule FROM old.grants)")
        with connection:
            connection.execute("INSERT OR REPLACE INTO main.tokens SELECT * FROM old.tokens")


def install(draft: Path, state_dir: Path) -> Path | None:
    """Returns where the old database is kept. At every instant, the folder has that one or the new one, whole."""
    database, kept = state_dir / DATABASE_FILE, None
    _make_one_file(draft)
    _sync(draft)
    if database.exists():
        _make_one_file(database)
        folder = tempfile.mkdtemp(prefix=time.strftime("replaced-%Y%m%d-%H%M%S-", time.gmtime()), dir=state_dir)
        kept = Path(folder, DATABASE_FILE)
        for old in (database, *_sidecars(database)):
            if old.exists():
                kept.with_name(old.name).hardlink_to(old)
        _sync(kept.parent)
    _move(draft, database)
    return kept


@contextmanager
def _draft(target: Path) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(prefix=f"{target.name}.", suffix=".partial", dir=target.parent)  # mode 0600
    os.close(descriptor)
    try:
        yield Path(name)
    finally:
        for file in (Path(name), *_sidecars(Path(name))):
            file.unlink(missing_ok=True)


def _reading(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None))


def _copy(source: Path, draft: Path) -> None:
    """From one snapshot, and without the free pages."""
    with _reading(source) as connection:
        connection.execute("VACUUM INTO ?", [f"{draft.absolute().as_uri()}?mode=rw"])


def _check(path: Path) -> None:
    with _reading(path) as connection:
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if not tables >= _TABLES_OF_EVERY_FORMAT:
            raise sqlite3.DatabaseError("it is not a database of Wakeful's")
        [(finding,)] = connection.execute("PRAGMA integrity_check(1)")
        if finding != "ok":
            raise sqlite3.DatabaseError(f"it is damaged ({finding.splitlines()[-1]})")


def _make_one_file(database: Path) -> None:
    """After a crash, the latest commits are in the write-ahead log alone."""
    try:
        with closing(sqlite3.connect(database, isolation_level=None, timeout=0)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise StateLocked(f"Another program has {database} open. Close it, then restore.") from None
        if isinstance(error, sqlite3.OperationalError):  # anything else is damage, which is what a restore is for
            raise Unavailable(f"Can't set {database} aside: {error}. It was not replaced.") from None


def _move(draft: Path, target: Path) -> None:
    for stale in _sidecars(target):  # SQLite would apply them to the new file
        stale.unlink(missing_ok=True)
    draft.replace(target)
    _sync(target.parent)


def _sidecars(database: Path) -> list[Path]:
    return [database.with_name(database.name + suffix) for suffix in _SIDECARS]


def _sync(path: Path) -> None:
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
