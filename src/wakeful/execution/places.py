"""Where sessions work, and what guards the work that is there already."""

import platform
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from wakeful.errors import ConfigError, InvalidInput
from wakeful.schema.records import Session
from wakeful.schema.worktree import Worktree
from wakeful.tools.base import Workspace

if TYPE_CHECKING:
    from wakeful.repository.snapshots import Snapshots
    from wakeful.repository.worktrees import Worktrees


class Places:
    def __init__(self, workspace: Workspace) -> None:
        self.main = workspace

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

    def check_present(self, session: Session) -> None:
        """Files aren't in the database, so another machine's session may have a folder that this one lacks."""
        folder = Path(session.worktree.path).parent if session.worktree else self.main.root / session.cwd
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
