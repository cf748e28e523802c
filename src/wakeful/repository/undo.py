"""Brings a snapshot's files back, having saved all that they replace. It moves no branch."""

import asyncio
import os
import shutil
import sqlite3
import stat
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from wakeful.errors import InvalidInput, NotFound, Unavailable
from wakeful.repository import archive
from wakeful.repository.archive import STAGED, File, Folder
from wakeful.repository.git import GitError, terminated
from wakeful.repository.snapshots import Snapshot, Snapshots
from wakeful.repository.status import Status
from wakeful.repository.survey import Survey


@dataclass(slots=True)
class Undone:
    now: Status | None
    """The repository as it was found."""
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    """Uncommitted files that the snapshot doesn't have, which stay."""
    passed_over: list[str] = field(default_factory=list)
    """Committed files that differ, and stay since HEAD has moved."""
    lost_branches: dict[str, str] = field(default_factory=dict)
    """Those that were deleted since, and where each was."""
    saved_as: str | None = None
    """The snapshot that undoes this."""


def choose(snapshots: list[Snapshot], prefix: str | None) -> Snapshot:
    """By default the latest trace's, so that an undo made twice is made once."""
    if prefix is None:
        if latest := next((each for each in snapshots if not each.is_undo), None):
            return latest
        raise NotFound("There is no snapshot: no agent has written a file or run a command in this workspace.")
    found = [each for each in snapshots if each.name == prefix]
    found = found or [each for each in snapshots if each.name.startswith(prefix)]
    if not found:
        raise NotFound(f"No snapshot's id starts with {prefix!r}. See `wakeful undo --list`.")
    if len(found) > 1:
        raise InvalidInput(f"The ids of {len(found)} snapshots start with {prefix!r}. See `wakeful undo --list`.")
    return found[0]


async def undo(snapshots: Snapshots, snapshot: Snapshot, *, everything: bool = False) -> Undone:
    found = await snapshots.survey()
    now = found.status
    moved = bool(now and now.commit and now.commit != snapshot.commit)
    undone = Undone(now)
    if now:
        present = await snapshots.branches()
        undone.lost_branches = {name: commit for name, commit in snapshot.branches.items() if name not in present}
    files = await asyncio.to_thread(_plan, snapshots, snapshot, found, undone, everything or not moved)
    index = _index_changes(snapshot, now, moved) if now else {}
    undone.staged = sorted(index)
    if not (undone.restored or undone.removed or index):
        return undone

    name = f"undo_{os.urandom(4).hex()}"
    found.work += undone.restored + undone.removed  # which git may ignore by now
    try:
        await snapshots.save([name], found, is_undo=True)
    except (GitError, OSError) as error:
        raise Unavailable(f"Nothing was changed, since the present files can't be saved first: {error}.") from None
    undone.saved_as = name
    try:
        pack = await asyncio.to_thread(_write, snapshots, files, undone)
        if index and pack:
            await snapshots.git.run("unpack-objects", "-q", input=pack)
        if index:
            git = await snapshots.git.without_filters()
            lines = terminated(f"{entry}\t{path}" for path, entry in index.items())
            await git.run("update-index", "-z", "--index-info", input=lines)
    except (GitError, OSError) as error:
        advice = f"Run it again once that is mended, or go back with `wakeful undo {name}`"
        raise Unavailable(f"The undo stopped part of the way: {error}. {advice}.") from None
    return undone


def _index_changes(snapshot: Snapshot, now: Status, moved: bool) -> dict[str, str]:
    unstaged = {} if moved else {path: now.committed[path] for path in now.staged}
    wanted = unstaged | snapshot.staged
    return {path: entry for path, entry in wanted.items() if now.staged.get(path) != entry}


def _plan(snapshots: Snapshots, snapshot: Snapshot, found: Survey, undone: Undone, everything: bool) -> dict[str, File]:
    with archive.connect(snapshots.database) as database:
        files = archive.files_of(database, snapshot.number)
    folder, removed = Folder(str(snapshots.workspace)), set()
    for path, file in sorted(files.items()):
        if path == STAGED or _is_same(folder, path, file):
            continue
        if not (everything or file.is_work):
            undone.passed_over.append(path)
        elif not file.mode:
            removed.add(path)
        else:
            undone.restored.append(path)
            removed.update(_in_the_way(folder, path))
    undone.removed = sorted(removed)
    new = {path for path in found.work if path not in files and path not in removed}
    undone.added = sorted(path for path in new if folder.status(path)) if snapshot.whole else []
    return files


def _is_same(folder: Folder, path: str, file: File) -> bool:
    status = folder.status(path)
    mode = status.st_mode if status and archive.is_saved(status) else 0
    if mode != file.mode:
        return False
    return not mode or archive.digest_of(archive.read(f"{folder.root}/{path}", mode)) == file.digest


def _in_the_way(folder: Folder, path: str) -> list[str]:
    """The files of a folder that stands where `path` was, or the file or link that stands for one of its folders."""
    if folder.is_folder(path):
        return list(folder.walk(path))
    parents = map(str, PurePosixPath(path).parents[:-1])
    return [parent for parent in parents if not folder.is_folder(parent) and folder.status(parent)]


def _write(snapshots: Snapshots, files: dict[str, File], undone: Undone) -> bytes:
    """Returns the pack of staged contents."""
    for path in undone.removed:
        (snapshots.workspace / path).unlink(missing_ok=True)
    with archive.connect(snapshots.database) as database:
        for path in undone.restored:
            _write_file(database, snapshots.workspace / path, files[path])
        return b"".join(archive.content(database, files[STAGED].digest)) if STAGED in files else b""


def _write_file(database: sqlite3.Connection, target: Path, file: File) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)  # only empty folders are left in it
    draft = target.with_name(f".wakeful-{os.urandom(4).hex()}")
    try:
        if stat.S_ISLNK(file.mode):
            draft.symlink_to(os.fsdecode(b"".join(archive.content(database, file.digest))))
        else:
            with draft.open("xb") as output:
                draft.chmod(stat.S_IMODE(file.mode))
                output.writelines(archive.content(database, file.digest))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
