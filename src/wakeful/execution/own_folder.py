"""The folder of an owner with whom the workspace isn't shared. It is in the state folder, which no other tool sees."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from wakeful.errors import InvalidInput, Unavailable
from wakeful.execution.places import Places
from wakeful.project.instructions import MAX_CHARS
from wakeful.project.project import Project
from wakeful.project.state import INSTRUCTION_FILES
from wakeful.repository.snapshots import Snapshots
from wakeful.schema.config import Agent
from wakeful.schema.worktree import Worktree
from wakeful.tools.base import ToolError, Workspace
from wakeful.tools.paths import Scope


class OwnFolder(Places):
    """`people/NAME` has the owner's `workspace`, and beside that its `snapshots`."""

    def __init__(self, projects: Workspace, owner: str) -> None:
        self._home = projects.state_dir / "people" / owner
        super().__init__(replace(projects, root=self._home / "workspace", closed=(projects.root, *projects.closed)))

    def _make(self) -> None:
        """Only for a new session: a node that lacks the folder of one that exists must say so."""
        try:
            self.main.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Unavailable(f"Can't make the folder of {self._home.name}: {error.strerror}.") from None

    def folder(self, worktree: Worktree | None, base: Path, cwd: str) -> Path:
        self._make()
        return super().folder(worktree, base, cwd)

    def briefing(self, project: Project, agent: Agent, tools: list[str], worktree: Worktree | None, cwd: Path) -> str:
        self._make()
        common = project.briefing(agent, tools, self.main.root, cwd, instructions=False)
        return "\n\n".join(filter(None, [common, *self._instructions(cwd)]))

    def _instructions(self, cwd: Path) -> list[str]:
        """Read as the file tools read, since the owner's commands can make links, and swap them in at any moment."""
        scope, room, pages = Scope(self.main.root, self.main.state_dir, self.main.root), MAX_CHARS, []
        for folder in reversed((cwd, *cwd.parents)):
            for name in (str(folder / each) for each in INSTRUCTION_FILES[:2]):
                with suppress(OSError, ToolError), scope.open(scope.readable(name), name) as file:
                    if text := file.read(room).decode(errors="replace").strip()[:room]:
                        pages.append(f'<instructions file="{name}">\n{text}\n</instructions>')
                        room -= len(text)
                    break
        return pages

    @cached_property
    def worktrees(self) -> NoReturn:
        """Git would run outside the sandbox, where a link in the owner's repository could lead it to another's."""
        raise InvalidInput("A git worktree can't be made: this owner's folder is not a repository.", "isolation")

    @cached_property
    def snapshots(self) -> Snapshots:
        snapshots = Snapshots(self.main.root, self._home)
        snapshots.git = snapshots.git.at(PATH="")  # for the same reason, they do without git
        return snapshots
