"""Where sessions work, and what guards the work that is there already."""

import platform
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from wakeful.errors import ConfigError, InvalidInput
from wakeful.project.project import Project
from wakeful.schema.config import Agent
from wakeful.schema.records import Session
from wakeful.schema.worktree import Worktree
from wakeful.tools.base import Workspace

if TYPE_CHECKING:
    from wakeful.repository.snapshots import Snapshots
    from wakeful.repository.worktrees import Worktrees


CACHED_OWNERS = 1024


class Places:
    def __init__(self, workspace: Workspace) -> None:
        self.main = workspace
        self._owners = lru_cache(CACHED_OWNERS)(self._open)

    def of(self, owner: str | None, own_folder: bool) -> "Places":
        """Those of a session that has these fields."""
        return self._owners(owner) if owner and own_folder else self

    def _open(self, owner: str) -> "Places":
        from wakeful.execution.own_folder import OwnFolder

        return OwnFolder(self.main, owner)

    def workspace(self, worktree: Worktree | None) -> Workspace:
        return replace(self.main, root=Path(worktree.root), main_root=self.main.root) if worktree else self.main

    def folder(self, worktree: Worktree | None, base: Path, cwd: str) -> Path:
        """A working directory, from `base`. Both are relative to the worktree, or else to the workspace."""
        root = self.workspace(worktree).root
        try:
            folder = (root / base / cwd).resolve()
            usable = folder.is_relative_to(root) and folder.is_dir() and str(folder).isprintable()
        except (OSError, ValueError, RuntimeError):
            usable = False
        if not usable:
            raise InvalidInput(f"cwd {cwd[:200]!r} is not a folder inside the workspace, {root}.", "cwd")
        return folder.relative_to(root)

    def briefing(self, project: Project, agent: Agent, tools: list[str], worktree: Worktree | None, cwd: Path) -> str:
        return project.briefing(agent, tools, self.workspace(worktree).root, cwd)

    def check_present(self, session: Session) -> None:
        """Files aren't in the database, so another machine's session may have a folder that this one lacks."""
        root = self.of(session.owner, session.own_folder).main.root
        folder = Path(session.worktree.path).parent if session.worktree else root / session.cwd
        if not folder.is_dir():
            raise ConfigError(
                f"The session works in {folder}, and the machine {platform.node()} has no such folder. "
                "Every worker needs the same workspace and state folder, at the same paths."
            )

    @cached_property
    def worktrees(self) -> "Worktrees":
        from wakeful.repository.worktrees import Worktrees

        return Worktrees(self.main.root, self.main.state_dir)

    @cached_property
    def snapshots(self) -> "Snapshots":
        from wakeful.repository.snapshots import Snapshots

        return Snapshots(self.main.root, self.main.state_dir)
