"""A git worktree and branch for a session. Work that isn't merged is never deleted.

In the state folder, `worktrees/NAME` is the checkout and `worktrees/NAME.json` its record. The record is written first
and the folder is renamed into place last, so whatever a crash interrupts can be done again.
"""

import asyncio
import contextlib
import hashlib
import os
import re
import shutil
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from wakeful.errors import InvalidInput
from wakeful.repository.git import Git, GitError, fields
from wakeful.repository.handover import commit_leftovers, describe, shown, unfinished_operation
from wakeful.repository.names import is_rebuilt
from wakeful.repository.status import SUBMODULE, read_status
from wakeful.schema.worktree import Worktree

PREFIX = "wakeful/"
AT_ONCE = 4
NOT_MERGED = "not merged"

# In a sandbox the folder is hidden, so `git gc` there would take an unlocked worktree for gone, and drop it.
_LOCK = ("--lock", "--reason", "remove it with `wakeful worktrees --prune`")


class Worktrees:
    def __init__(self, workspace: Path, state_dir: Path) -> None:
        self._workspace = workspace.resolve()
        self._folder = state_dir.resolve() / "worktrees"
        self._git = Git.of(self._workspace, self._folder.parent)
        self._common_dir: Path | None = None
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._registry = asyncio.Lock()  # `git worktree add` trips over another's half-written files
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def create(self, key: str, label: str, parent: Worktree | None) -> Worktree:
        """From the HEAD of `parent`, else of the workspace. The same `key` gives the same worktree."""
        words = "-".join(re.findall(r"[a-z0-9]+", label.lower()))[:40].rstrip("-") or "agent"
        path = self._folder / f"{words}-{hashlib.sha256(key.encode()).hexdigest()[:10]}"
        try:
            async with self._lock(path), self._slots:
                worktree = _read_record(path) or await self._plan(path, parent)
                await self._put_back(worktree, worktree.base)
        except (GitError, OSError) as error:
            raise InvalidInput(f"A git worktree can't be made: {shown(str(error), 800)}.", "isolation") from None
        return worktree

    async def ensure(self, worktree: Worktree) -> None:
        """Put it back if it is gone: from its branch, or from the workspace's HEAD if that is gone too."""
        try:
            async with self._lock(Path(worktree.path)):
                if await self._is_there(worktree):
                    await asyncio.to_thread(_mend, worktree, await self._git_dir(worktree))
                else:
                    async with self._slots:
                        await self._put_back(worktree, None)
        except (GitError, OSError) as error:
            reason = shown(str(error), 800)
            raise InvalidInput(f"The worktree of {worktree.branch} can't be put back: {reason}.") from None

    async def report(self, worktree: Worktree) -> str:
        """Commit what is uncommitted, and say in a few lines what the branch holds."""
        path = Path(worktree.path)
        async with self._lock(path), self._slots:
            try:
                await self._put_back(worktree, None)
                git = await self._inside(worktree)
                remarks = await commit_leftovers(git, await self._git_dir(worktree), worktree.branch)
            except (GitError, OSError) as error:
                remarks = [f"Uncommitted work, if any, is still in {shown(str(path), 800)}: {shown(str(error), 800)}."]
            try:
                lines = await describe(self._git, worktree.branch, (_read_record(path) or worktree).base)
            except (GitError, OSError) as error:
                lines = [f"Branch {worktree.branch} can't be read: {shown(str(error), 800)}."]
        return "\n".join(lines + remarks)

    def all(self) -> list[Worktree]:
        records = (_read_record(record.with_suffix("")) for record in sorted(self._folder.glob("*.json")))
        return [record for record in records if record]

    async def reason_to_keep(self, worktree: Worktree) -> str | None:
        """What removing it would lose."""
        async with self._lock(Path(worktree.path)), self._slots:
            try:
                return await self._reason_to_keep(worktree, await self._tip(worktree))
            except (GitError, OSError) as error:
                return f"can't be checked: {shown(str(error))}"

    async def remove_if_merged(self, worktree: Worktree) -> bool:
        """Remove the folder and the branch, if nothing would be lost."""
        path, ref = Path(worktree.path), f"refs/heads/{worktree.branch}"
        async with self._lock(path), self._slots:
            try:
                tip = await self._tip(worktree)
                if await self._reason_to_keep(worktree, tip):
                    return False
                draft = self._draft(path)
                await _remove(draft)
                if path.exists():
                    path.rename(draft)  # half a folder would look like uncommitted deletions
                async with self._registry:
                    await _remove(await self._git_dir(worktree))
                    if tip:
                        await self._git.run("update-ref", "--no-deref", "-d", ref, tip)
                await _remove(draft)
                _record(path).unlink(missing_ok=True)
            except (GitError, OSError):
                return False
        return True

    async def _reason_to_keep(self, worktree: Worktree, tip: str | None) -> str | None:
        path = Path(worktree.path)
        if tip and not await self._is_merged(tip):
            return NOT_MERGED
        git_dir = await self._git_dir(worktree)
        users = (await self._git.run("worktree", "list", "--porcelain")).split("\n")
        at = None
        for line in users:
            at = line.removeprefix("worktree ") if line.startswith("worktree ") else at
            if line == f"branch refs/heads/{worktree.branch}" and at != path.as_posix():
                return "checked out elsewhere"
        if not path.exists():
            return None
        if not git_dir.exists():
            return "unknown to git"
        git = await self._inside(worktree)
        if operation := unfinished_operation(git_dir):
            return f"unfinished {operation}"
        status = await read_status(git, "--ignored=matching")
        if not status.commit or not await self._is_merged(status.commit):
            return NOT_MERGED
        if status.changed or not all(map(is_rebuilt, status.untracked)):
            return "uncommitted changes"
        if not all(map(is_rebuilt, status.ignored)):
            return "ignored files"
        for entry in fields(await git.run("ls-files", "-z", "--stage", "-v")):
            inner = entry.partition("\t")[2]
            if entry[0] != "H" and os.path.lexists(path / inner):
                return "files that git is told not to check"
            if entry.startswith(SUBMODULE, 2) and any((path / inner).iterdir()):
                return "a nested repository"
        return None

    async def _tip(self, worktree: Worktree) -> str | None:
        return await self._git.commit_of(f"refs/heads/{worktree.branch}")

    async def _is_merged(self, commit: str) -> bool:
        """Into a branch of the user's. Another of ours won't do: each would vouch for the other."""
        resolved = "--format=%(if)%(symref)%(then)%(symref)%(else)%(refname)%(end)"
        refs = await self._git.run("for-each-ref", resolved, f"--contains={commit}", "refs/heads")
        return any(not ref.startswith(f"refs/heads/{PREFIX}") for ref in refs.splitlines())

    async def _plan(self, path: Path, parent: Worktree | None) -> Worktree:
        await self._find_repository()
        prefix = await self._git.run("rev-parse", "--show-prefix")
        if parent is None:
            base = await self._git.commit_of("HEAD")
        elif await self._is_there(parent):
            base = await (await self._inside(parent)).commit_of("HEAD")
        else:
            base = await self._tip(parent) or await self._git.commit_of("HEAD")
        if base is None:
            raise GitError("the repository has no commit yet. Make one, or do without `isolation`")
        if await self._git.ask("cat-file", "-e", f"{base}:{prefix}") is None:
            raise GitError(f"nothing in {self._workspace} is committed. Commit it, or do without `isolation`")
        worktree = Worktree(str(path), str(path / prefix), PREFIX + path.name, base)
        await asyncio.to_thread(_write_record, worktree)
        return worktree

    async def _put_back(self, worktree: Worktree, base: str | None) -> None:
        if await self._is_there(worktree):
            return
        path, git_dir, ref = Path(worktree.path), await self._git_dir(worktree), f"refs/heads/{worktree.branch}"
        _refuse_links(git_dir, worktree.branch)
        if not await self._tip(worktree):
            base = base or await self._git.run("rev-parse", "--verify", "HEAD")
            await asyncio.to_thread(_write_record, msgspec.structs.replace(worktree, base=base))
            with contextlib.suppress(OSError):
                (git_dir.parent.parent / f"{ref}.lock").unlink()  # of a creation that was killed
            await self._git.run("update-ref", "--no-deref", ref, base, "")
        elif not _record(path).exists():
            await asyncio.to_thread(_write_record, worktree)
        draft = self._draft(path)
        await _remove(draft)
        async with self._registry:
            await _remove(git_dir)
            # Twice, to overrule git's memory of where the branch was checked out.
            await self._git.run("worktree", "add", "-f", "-f", "--no-checkout", *_LOCK, str(draft), worktree.branch)
        git = await self._git.at(draft, GIT_DIR=git_dir, GIT_WORK_TREE=draft).without_filters()
        if path.exists():  # Only git's side was lost, and the files may hold work.
            await git.run("read-tree", "HEAD")
            await _remove(draft)
        else:
            await git.run("read-tree", "--reset", "-u", "HEAD")
            draft.rename(path)
        await asyncio.to_thread(_mend, worktree, git_dir)

    async def _is_there(self, worktree: Worktree) -> bool:
        git_dir = await self._git_dir(worktree)
        return all(each.exists() for each in (Path(worktree.path), git_dir / "HEAD", git_dir / "index"))

    async def _inside(self, worktree: Worktree) -> Git:
        path, git_dir = Path(worktree.path), await self._git_dir(worktree)
        await asyncio.to_thread(_mend, worktree, git_dir)
        return await self._git.at(path, GIT_DIR=git_dir, GIT_WORK_TREE=path).without_filters()

    async def _git_dir(self, worktree: Worktree) -> Path:
        return await self._find_repository() / "worktrees" / Path(worktree.path).name

    async def _find_repository(self) -> Path:
        if self._common_dir is None:
            try:
                found = await self._git.run("rev-parse", "--path-format=absolute", "--git-common-dir")
            except GitError as error:
                if "not a git repository" not in str(error):
                    raise
                advice = "Run `git init` and commit, or do without `isolation`"
                raise GitError(f"{self._workspace} is not in a git repository. {advice}") from None
            self._common_dir = Path(found).resolve()
        return self._common_dir

    def _draft(self, path: Path) -> Path:
        """With the same name, from which git takes that of its own folder."""
        (self._folder / ".drafts").mkdir(parents=True, exist_ok=True)
        return self._folder / ".drafts" / path.name

    def _lock(self, path: Path) -> asyncio.Lock:
        return self._locks.setdefault(path.name, asyncio.Lock())


def _mend(worktree: Worktree, git_dir: Path) -> None:
    """Undo what an agent may have done to the files that tell git where its repository and settings are."""
    _refuse_links(git_dir, worktree.branch)
    path, root = Path(worktree.path), Path(worktree.root)
    pointers = {  # Git spells paths with `/` on Windows too.
        path / ".git": f"gitdir: {git_dir.as_posix()}",
        git_dir / "gitdir": (path / ".git").as_posix(),
        git_dir / "commondir": "../..",
    }
    for file, target in pointers.items():
        content = os.fsencode(f"{target}\n")
        if file.is_dir() and not file.is_symlink():
            raise GitError(f"{file} has been replaced by a folder")
        if file.is_symlink() or not file.is_file() or file.stat().st_size > 8192 or file.read_bytes() != content:
            file.unlink(missing_ok=True)
            file.write_bytes(content)
    settings = git_dir / "config.worktree"
    if settings.exists() and settings.stat().st_size:
        settings.unlink()
    if os.path.realpath(root) != worktree.root:
        raise GitError(f"{root} has been replaced by a link")
    root.mkdir(parents=True, exist_ok=True)


def _refuse_links(git_dir: Path, branch: str) -> None:
    """Git would write through them, to wherever they lead."""
    common_dir = git_dir.parent.parent
    own = [Path(folder, name) for folder, folders, files in os.walk(git_dir) for name in folders + files]
    for path in (git_dir, common_dir / "refs/heads" / branch, common_dir / "logs/refs/heads" / branch, *own):
        if os.path.realpath(path) != str(path):
            raise GitError(f"{path} goes through a symbolic link")


async def _remove(folder: Path) -> None:
    if folder.exists():
        await asyncio.to_thread(shutil.rmtree, folder)


def _record(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def _read_record(path: Path) -> Worktree | None:
    try:
        return msgspec.json.decode(_record(path).read_bytes(), type=Worktree)
    except FileNotFoundError:
        return None


def _write_record(worktree: Worktree) -> None:
    record = _record(Path(worktree.path))
    record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with record.with_suffix(".draft").open("wb") as file:
        file.write(msgspec.json.encode(worktree))
        file.flush()
        os.fsync(file.fileno())
    record.with_suffix(".draft").replace(record)
