"""The snapshots' database, and the program that adds one to it.

A process does the saving, since a thread would have to win the interpreter back from a busy event loop after each of
its many system calls. It imports only the standard library, to start quickly.
"""

# Paths are strings: there are too many to make a Path of each.
# ruff: noqa: PTH115, PTH116

import contextlib
import hashlib
import json
import os
import sqlite3
import stat
import sys
import time
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

CHUNK_BYTES = 2**22
STAGED = ".git/staged"
"""Where a snapshot keeps a pack of the staged files' contents. No file to save can have this name."""

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS snapshots (number INTEGER PRIMARY KEY AUTOINCREMENT, taken REAL, work INTEGER,
    whole INTEGER, git TEXT);
CREATE TABLE IF NOT EXISTS names (name TEXT PRIMARY KEY, snapshot INTEGER, is_undo INTEGER);
-- A row stands for a file in every snapshot from `since` to just before `until`, so an unchanged file costs nothing.
CREATE TABLE IF NOT EXISTS files (path BLOB, mode INTEGER, digest BLOB, is_work INTEGER, stamp TEXT,
    since INTEGER, until INTEGER);
CREATE TABLE IF NOT EXISTS chunks (digest BLOB, position INTEGER, data BLOB, PRIMARY KEY (digest, position));
COMMIT;
"""


class File(NamedTuple):
    mode: int
    """0 for a file that was known to be absent."""
    digest: bytes
    is_work: bool


class Refused(Exception):
    pass


def connect(path: str) -> contextlib.closing[sqlite3.Connection]:
    database = sqlite3.connect(path, timeout=300, isolation_level=None)
    try:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'chunks'").fetchone():
            database.executescript(_SCHEMA)
    except sqlite3.Error:
        database.close()
        raise
    return contextlib.closing(database)


def files_of(database: sqlite3.Connection, number: int) -> dict[str, File]:
    query = "SELECT path, mode, digest, is_work FROM files WHERE since <= :n AND (until IS NULL OR until > :n)"
    return {os.fsdecode(path): File(*rest) for path, *rest in database.execute(query, {"n": number})}


def content(database: sqlite3.Connection, digest: bytes) -> Iterator[bytes]:
    for (data,) in database.execute("SELECT data FROM chunks WHERE digest = ? ORDER BY position", (digest,)):
        yield data


class Folder:
    """Reads files without following a link."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._real = {"": True}

    def status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self.root}/{path}") if self.is_folder(path.rpartition("/")[0]) else None
        except FileNotFoundError:
            return None

    def is_folder(self, path: str) -> bool:
        if path not in self._real:
            status = self.status(path)
            self._real[path] = status is not None and stat.S_ISDIR(status.st_mode)
        return self._real[path]

    def walk(self, start: str, skipped: Container[str] = (), left_out: Container[str] = ()) -> Iterator[str]:
        """Without the folders whose names are `skipped`, and the paths that are `left_out`."""
        pending = [start]
        while pending:
            folder = pending.pop()
            for entry in list(os.scandir(f"{self.root}/{folder}")):
                path = f"{folder}/{entry.name}" if folder else entry.name
                if path in left_out:
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    yield path
                elif entry.name not in skipped:
                    pending.append(path)


def is_saved(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)


def read(path: str, mode: int) -> Iterator[bytes]:
    if stat.S_ISLNK(mode):
        yield os.fsencode(os.readlink(path))
        return
    flags = os.O_RDONLY
    for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"):
        flags |= getattr(os, name, 0)
    descriptor = os.open(path, flags)
    try:
        left = os.fstat(descriptor).st_size  # a log may grow for ever
        while left and (data := os.read(descriptor, min(left, CHUNK_BYTES))):
            left -= len(data)
            yield data
    finally:
        os.close(descriptor)


def digest_of(chunks: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for data in chunks:
        digest.update(data)
    return digest.digest()


def _store(database: sqlite3.Connection, path: str, status: os.stat_result) -> bytes:
    """Reads the file once, so that the digest is that of the stored bytes even if it is being written."""
    insert = "INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)"
    if status.st_size <= CHUNK_BYTES:
        data = next(read(path, status.st_mode), b"")
        digest = digest_of([data])
        database.execute(insert, (digest, 0, data))
        return digest
    running = hashlib.sha256()
    for position, data in enumerate(read(path, status.st_mode)):
        running.update(data)
        database.execute(insert, (b"", position, data))
    database.execute("UPDATE OR IGNORE chunks SET digest = ? WHERE digest = x''", (running.digest(),))
    database.execute("DELETE FROM chunks WHERE digest = x''")
    return running.digest()


def _measure(
    folder: Folder, paths: Iterable[str], most_files: int, most_bytes: int
) -> dict[str, os.stat_result | None]:
    found, size = {}, 0
    for path in paths:
        if path in found:
            continue
        status = folder.status(path)
        if status and status.st_mode & stat.S_ISVTX and not status.st_size:
            continue  # the sandbox's placeholder for a protected file, there only while a command runs
        found[path] = status = status if status and is_saved(status) else None
        size += status.st_size if status else 0
        if len(found) > most_files:
            raise Refused(f"there are more than {most_files:,} uncommitted files, such as {path!r}")
        if size > most_bytes:
            largest = max(found, key=lambda each: getattr(found[each], "st_size", 0))
            raise Refused(f"uncommitted files take more than {most_bytes / 2**20:,.0f} MiB, such as {largest!r}")
    return found


def save(database: sqlite3.Connection, order: dict[str, Any]) -> None:
    folder, limits = Folder(order["workspace"]), order["limits"]

    def listed() -> Iterator[str]:
        yield from order["work"]
        for start in order["unknown"]:
            yield from folder.walk(start, order["skipped"], set(order["left_out"]))

    work = _measure(folder, listed(), limits["files"], limits["work_bytes"])
    try:
        clean = (path for path in order["tracked"] if path not in work)
        committed, whole = _measure(folder, clean, limits["files"], limits["committed_bytes"]), True
    except Refused:
        committed, whole = {}, False

    database.execute("BEGIN IMMEDIATE")
    row = (time.time(), len(work), whole, json.dumps(order["git"]))
    number = database.execute("INSERT INTO snapshots VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
    names = [(name, number, order["is_undo"]) for name in order["names"]]
    database.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", names)
    sources = {path: (f"{folder.root}/{path}", status) for path, status in (committed | work).items()}
    if order["staged"]:
        sources[STAGED] = (order["staged"], os.stat(order["staged"]))
    _record(database, number, sources, work)
    if not order["is_undo"]:  # which might drop the very snapshot that it is about to restore
        _drop_oldest(database, number, limits)
    database.execute("COMMIT")


def _record(
    database: sqlite3.Connection,
    number: int | None,
    sources: dict[str, tuple[str, os.stat_result | None]],
    work: dict[str, Any],
) -> None:
    query = "SELECT path, rowid, stamp, mode, digest, is_work FROM files WHERE until IS NULL"
    previous = {os.fsdecode(row[0]): row[1:] for row in database.execute(query)}
    settled = time.time_ns() - 2 * 10**9  # A file changed since may change again, with no change in its times.
    for path, (source, status) in sources.items():
        row, old_stamp, *old = previous.get(path, (None, None))
        mode, digest, stamp = 0, b"", ""
        if status:
            mode, stamp = status.st_mode, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
            try:
                digest = old[1] if stamp == old_stamp else _store(database, source, status)
            except FileNotFoundError:
                database.execute("DELETE FROM chunks WHERE digest = x''")
                continue
            changed = max(status.st_ctime_ns, status.st_mtime_ns)  # On Windows, the first is when it was created.
            stamp = stamp if changed < settled else ""
        new = [mode, digest, path in work]
        if new != old:
            values = (os.fsencode(path), *new, stamp, number)
            database.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, NULL)", values)
            continue
        del previous[path]
        if stamp != old_stamp:
            database.execute("UPDATE files SET stamp = ? WHERE rowid = ?", (stamp, row))
    database.executemany("UPDATE files SET until = ? WHERE rowid = ?", [(number, old[0]) for old in previous.values()])


def _drop_oldest(database: sqlite3.Connection, newest: int | None, limits: dict[str, int]) -> None:
    size = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
    while True:
        oldest, count = database.execute("SELECT min(number), count(*) FROM snapshots").fetchone()
        (used,) = database.execute(size + "pragma_page_size").fetchone()
        if oldest == newest or (count <= limits["kept"] and used <= limits["kept_bytes"]):
            return
        database.execute("DELETE FROM snapshots WHERE number = ?", (oldest,))
        database.execute("DELETE FROM names WHERE snapshot = ?", (oldest,))
        if database.execute("DELETE FROM files WHERE until <= ?", (oldest + 1,)).rowcount:
            database.execute("DELETE FROM chunks WHERE digest NOT IN (SELECT digest FROM files)")


if __name__ == "__main__":
    order = json.load(sys.stdin)
    try:
        with connect(order["database"]) as database:
            save(database, order)
    except (Refused, PermissionError) as error:
        sys.exit(f"{error}. Have git ignore what needn't be saved (.gitignore), or commit it, or move it away")
    except (OSError, sqlite3.Error) as error:
        sys.exit(str(error))
