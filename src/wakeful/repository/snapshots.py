"""A copy of the workspace's files from before a trace first changes anything, kept in the state folder."""

import asyncio
import json
import sqlite3
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wakeful.errors import Unavailable
from wakeful.repository import archive
from wakeful.repository.git import Git, GitError, run_program
from wakeful.repository.names import REBUILT
from wakeful.repository.status import ABSENT, SUBMODULE, Status
from wakeful.repository.survey import Survey, survey

_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class Limits:
    files: int = 200_000
    work_bytes: int = 2 * 2**30
    """Past this, or `files`, of uncommitted work, there is no snapshot."""
    committed_bytes: int = 2**29
    """Past this, or `files`, of unchanged files, they are left to git."""
    kept: int = 1000
    kept_bytes: int = 8 * 2**30


@dataclass(frozen=True, slots=True)
class Snapshot:
    name: str
    """A trace's id, or an undo's."""
    number: int
    is_undo: bool
    taken: float
    work: int
    """How many files were uncommitted."""
    whole: bool
    """Whether it has the unchanged files too."""
    commit: str | None
    branch: str | None
    staged: dict[str, str]
    branches: dict[str, str] = field(default_factory=dict)
    """Where each of the user's was."""


class Snapshots:
    def __init__(self, workspace: Path, state_dir: Path, limits: Limits | None = None) -> None:
        self.workspace, self._state_dir = workspace.resolve(), state_dir.resolve()
        self._folder = self._state_dir / "snapshots"
        self.database = str(self._folder / "snapshots.db")
        self.git = Git.of(self.workspace, self._state_dir)
        self._limits = limits or Limits()
        self._taken: dict[str, None] = {}
        self._waiting: list[str] = []
        self._turn = asyncio.Lock()

    async def take(self, trace_id: str) -> None:
        """Return once the trace has a snapshot on disk. Raises Unavailable, with the reason, if it can't have one."""
        if trace_id in self._taken:
            return
        self._waiting.append(trace_id)
        try:
            async with self._turn:
                if trace_id not in self._taken:
                    await self._take_for(list(dict.fromkeys(self._waiting)))
        except (GitError, OSError, sqlite3.Error) as error:
            raise Unavailable(
                f"Nothing may change the workspace until it is saved in {self._folder} for `wakeful undo`: {error}."
            ) from None
        finally:
            self._waiting.remove(trace_id)

    async def _take_for(self, trace_ids: list[str]) -> None:
        """Traces that wait together have changed nothing yet, so one snapshot serves them all."""
        if new := await asyncio.to_thread(self._without_snapshot, trace_ids):
            await self.save(new, await self.survey())
        if len(self._taken) > _REMEMBERED:
            self._taken.clear()
        self._taken |= dict.fromkeys(trace_ids)

    def _without_snapshot(self, names: list[str]) -> list[str]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with archive.connect(self.database) as database:
            query = "SELECT 1 FROM names WHERE name = ?"
            return [name for name in names if not database.execute(query, (name,)).fetchone()]

    def all(self) -> list[Snapshot]:
        """Newest first."""
        if not Path(self.database).exists():
            return []
        with archive.connect(self.database) as database:
            rows = database.execute(
                "SELECT git, name, number, is_undo, taken, work, whole FROM names JOIN snapshots ON snapshot = number "
                "ORDER BY number DESC, name DESC"
            )
            return [Snapshot(*row, **json.loads(git)) for git, *row in rows]

    async def survey(self) -> Survey:
        found = await survey(self.git, self._folder / "empty.git")
        if own := self._own_prefix():
            found.work = [path for path in found.work if not path.startswith(own)]
            found.left_out.append(own.removesuffix("/"))
        return found

    async def branches(self) -> dict[str, str]:
        listed = await self.git.ask("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        pairs = (line.split(" ") for line in (listed or "").split("\n") if line)
        return {name: commit for name, commit in pairs if not name.startswith("wakeful/")}

    def _own_prefix(self) -> str | None:
        """Where the workspace contains the state folder: what its paths start with."""
        inside = (each for each in (self._state_dir, self._folder) if self.workspace in each.parents)
        return next((f"{each.relative_to(self.workspace).as_posix()}/" for each in inside), None)

    async def save(self, names: Sequence[str], found: Survey, *, is_undo: bool = False) -> None:
        status = found.status or Status()
        entries = (entry.split() for entry in status.staged.values())
        staged = "".join(f"{name}\n" for mode, name in entries if mode not in (ABSENT, SUBMODULE))
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            pack = Path(scratch, "staged.pack")
            if staged:
                with pack.open("wb") as file:
                    packing = ("pack-objects", "--quiet", "--stdout", "--window=0")
                    await self.git.run(*packing, input=staged.encode(), into=file)
            order = {
                "database": self.database,
                "workspace": str(self.workspace),
                "left_out": found.left_out,
                "limits": asdict(self._limits),
                "names": names,
                "is_undo": is_undo,
                "work": found.work,
                "tracked": found.tracked,
                "unknown": found.unknown,
                "skipped": [".git", *REBUILT],
                "staged": str(pack) if staged else None,
                "git": {
                    "commit": status.commit,
                    "branch": status.branch,
                    "staged": status.staged,
                    "branches": await self.branches() if found.status else {},
                },
            }
            command = [sys.executable, "-I", "-S", "-X", "utf8", archive.__file__]
            await run_program(command, self._folder, self.git.variables, json.dumps(order).encode())
