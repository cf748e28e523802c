"""What a sandboxed command sees of the disk."""

import enum
import functools
import os
import pwd
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from wakeful.repository.names import escaped, is_env_file, is_personal
from wakeful.schema.config import Sandbox
from wakeful.tools import survey
from wakeful.tools.base import Workspace
from wakeful.tools.paths import READ_ONLY, real_path
from wakeful.tools.placeholders import is_placeholder
from wakeful.tools.survey import Repository

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt"),
    *("/nix/store", "/run/current-system", "/home/linuxbrew/.linuxbrew", "/sys/devices/system/cpu"),
)
TOOLCHAINS = (
    *(".pyenv", ".local/bin", ".local/lib", ".local/share/uv/python", ".local/share/uv/tools"),
    *(".local/share/pipx/venvs", ".local/pipx/venvs", ".virtualenvs", ".cache/pypoetry/virtualenvs"),
    *("miniconda3", "anaconda3", "miniforge3", ".conda/envs"),
    *(".nvm", ".volta", ".bun/bin", ".deno/bin", ".local/share/fnm", ".local/share/pnpm"),
    *(".cargo/bin", ".cargo/registry", ".rustup", "go/bin", "go/pkg/mod"),
    *(".sdkman/candidates", ".m2/repository", ".rbenv", ".asdf", ".local/share/mise"),
)
"""In the home folder. Where a tool keeps its login beside its programs, only the programs are named."""

_TOOLCHAIN_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "NVM_DIR", "JAVA_HOME", "RUSTUP_HOME", "GOROOT")
_CREDENTIALS = (".npmrc", ".condarc", ".netrc", "pip.conf", "credentials", "credentials.toml")
_SPARE_HOME = Path("/run/home")

_private_in_etc = functools.cache(lambda: survey.private_in("/etc"))


class Access(enum.Enum):
    READ = enum.auto()
    WRITE = enum.auto()
    HIDDEN = enum.auto()
    """A file that can't be opened, or an empty read-only folder."""
    PRIVATE = enum.auto()
    """An empty folder that lasts for one command."""


class Layout:
    """Made anew for each command, off the event loop. Paths are real, and the longest one that applies decides."""

    def __init__(self, workspace: Workspace, settings: Sandbox) -> None:
        self.mounts: dict[Path, Access] = {Path("/tmp"): Access.PRIVATE, Path("/var/tmp"): Access.PRIVATE}
        self.links: dict[Path, Path] = {}
        """Other spellings of what is mounted."""
        self.guarded: dict[Path, bytes | None] = {}
        """What must exist to be protected, and the content of its placeholder. None stands for a folder."""
        self.guarded_links: dict[Path, Path] = {}
        self.identity: dict[str, str] = {}
        self.git_ignores = ""

        self._root, self._state = real_path(workspace.root), real_path(workspace.state_dir)
        self._home = real_path(Path.home())
        repository = None if workspace.closed else Repository.around(self._root)
        if repository and repository.top != self._root and self._home.is_relative_to(repository.top):
            repository = None  # A repository of dotfiles is no part of the project.
        self._repository = repository
        projects = self._show_projects(workspace)
        personal = self._hide_home()
        self._show_system(settings)
        for folder in workspace.closed:
            self._close(real_path(folder))
        self._hide(self._state)
        self._pin_parents(self._state)
        self._guard_workspace()
        self._guard_found(survey.notable(projects, [*personal, self._state]))
        if not workspace.closed:  # they are those of whoever runs the server
            self._read_git_settings()
        self.home = self._home if self.mounts.get(self._home) is Access.PRIVATE else _SPARE_HOME
        self.mounts[self.home] = Access.PRIVATE

    def access(self, path: Path) -> Access | None:
        return next((self.mounts[each] for each in (path, *path.parents) if each in self.mounts), None)

    def is_shown(self, path: Path) -> bool:
        return self.access(path) in (Access.READ, Access.WRITE)

    def _show_projects(self, workspace: Workspace) -> list[Path]:
        """Git would take the rest of a repository for deleted, and a worktree uses the main workspace's venv."""
        around = [self._repository.top] if self._repository else []
        around += [workspace.main_root] if workspace.main_root else []
        for folder in around:
            self._show(folder, Access.READ)
        self._show(workspace.root, Access.WRITE)
        if self._repository:
            self.mounts[self._repository.common] = Access.WRITE
        shown = {self._root, *map(real_path, around)}
        return [each for each in shown if each.is_relative_to(self._state) or shown.isdisjoint(each.parents)]

    def _hide_home(self) -> list[Path]:
        if not self.is_shown(self._home):
            if self._home.parent != self._home:
                self._show(Path.home(), Access.PRIVATE)
            return []
        personal = [entry for entry in self._home.iterdir() if is_personal(entry.name)]
        for entry in personal:
            if entry.is_symlink() and self.access(self._home) is Access.WRITE:
                self.guarded_links[entry] = entry.readlink()
            if not self._root.is_relative_to(real_path(entry)) and not is_placeholder(entry):
                self._hide(real_path(entry))
        self._pin_parents(self._home / ".profile")
        return personal

    def _show_system(self, settings: Sandbox) -> None:
        for folder in map(Path, SYSTEM):
            if folder.exists():
                self._show(folder, Access.READ)
        if settings.network and (resolver := real_path("/etc/resolv.conf")).exists():
            self.mounts[resolver] = Access.READ
        for path in _private_in_etc():
            self._hide(path)
        for folder in self._toolchains():
            if self._is_outside(folder) and not self.is_shown(real_path(folder)):
                self._show(folder, Access.READ)
                for name in _CREDENTIALS:
                    self._hide(real_path(folder / name))
        for names, access in ((settings.read, Access.READ), (settings.write, Access.WRITE)):
            for name in names:
                folder = Path(os.path.normpath(self._root / os.path.expanduser(name)))  # noqa: PTH111 - never raises
                if self._is_outside(folder) and not real_path(folder).is_relative_to(self._state):
                    self._show(folder, access)

    def _toolchains(self) -> Iterator[Path]:
        homes = {Path.home(), *(Path(user.pw_dir) for user in _own_account())}
        yield from (home / name for home in homes for name in TOOLCHAINS)
        for named in (sys.base_prefix, *filter(None, map(os.environ.get, _TOOLCHAIN_VARIABLES))):
            if not any(real_path(home / ".local").is_relative_to(real_path(named)) for home in homes):
                yield Path(named).absolute()

    def _may_be_planted(self, path: Path) -> bool:
        """Whether a command could have made it a link to something that it mustn't see."""
        return any(
            self.access(real_path(step)) is Access.WRITE and not self._is_fixed(step, path) for step in path.parents
        )

    def _is_fixed(self, parent: Path, path: Path) -> bool:
        return real_path(parent) / path.relative_to(parent).parts[0] in self.mounts

    def _is_outside(self, folder: Path) -> bool:
        return os.path.exists(folder) and not self._may_be_planted(folder)  # noqa: PTH110 - never raises

    def _guard_workspace(self) -> None:
        for name in READ_ONLY:
            if name != ".git" or not (self._root / name / "HEAD").exists():
                self._guard(self._root / name)
        for folder in survey.own_code(self._root):
            self._guard(folder)
        if repository := self._repository:
            self._guard_git(repository.common)
            if repository.admin != repository.common:
                self.mounts[repository.admin] = Access.WRITE
                self._guard(repository.admin / "config.worktree", b"")
                links = (repository.admin / "commondir", repository.admin / "gitdir")
                for file in (*links, repository.common / "HEAD", repository.common / "index"):
                    if file.exists():
                        self._guard(file, b"")

    def _guard_git(self, main: Path) -> None:
        for folder in (main, *survey.submodule_folders(main / "modules")):
            self._guard(folder / "config", b"")
            self._guard(folder / "config.worktree", b"")
            self._guard(folder / "commondir", b"./\n")  # It would have git take hooks and config from elsewhere.
            self._guard(folder / "worktrees")
            self._guard_hooks(folder / "hooks")

    def _guard_hooks(self, folder: Path) -> None:
        self._guard(folder)
        for hook in survey.linked_hooks(folder):
            self._guard(hook, b"")

    def _guard_found(self, found: list[Path]) -> None:
        secrets = [path for path in found if is_env_file(path.name) and os.path.isfile(path)]  # noqa: PTH113
        # Git can show these anyway, and couldn't commit or stash beside them if they were hidden.
        committed = self._repository.committed(secrets) if self._repository else set()
        for path in set(secrets) - committed:
            self._hide(real_path(path))
        for path in found:
            if path.name == ".git" and os.path.exists(path / "HEAD"):  # noqa: PTH110
                self._guard_git(path)
            elif path.name in READ_ONLY and not is_placeholder(path):
                self._guard(path, pinned=path.name == ".git")
            elif _is_socket_or_closed(path):
                self._hide(path)

    def _read_git_settings(self) -> None:
        top = self._repository.top if self._repository else self._root
        git = survey.GitSettings(top, self._repository)
        self.identity = git.identity
        for folder in git.hooks:
            self._guard_hooks(folder)
        for file in git.includes:
            self._guard(file, b"")
        # So that `git add -A` and `git clean` pass over what they could neither read nor remove.
        odd = [path for path, access in self.mounts.items() if access is Access.HIDDEN]
        odd += [path for path in self.guarded if is_placeholder(path) or not os.path.lexists(path)]
        lines = [f"/{escaped(str(path.relative_to(top)))}" for path in odd if path.is_relative_to(top)]
        own = "" if self._may_be_planted(git.ignores) else survey.text_of(git.ignores)
        self.git_ignores = "\n".join([own.replace("\0", ""), *lines, ""])

    def _show(self, folder: Path, access: Access) -> None:
        target = real_path(folder)
        if access is not Access.READ or self.access(target) is not access:
            self.mounts[target] = access
        if target != folder:
            self.links[folder.absolute()] = target

    def _hide(self, path: Path) -> None:
        if self.is_shown(path) and os.path.lexists(path):
            self.mounts[path] = Access.HIDDEN

    def _close(self, folder: Path) -> None:
        """It may lie in a system folder such as /opt, and have a toolchain in it."""
        for path in [path for path in self.mounts if path.is_relative_to(folder) and path != self._root]:
            if self.mounts[path] is not Access.PRIVATE:
                del self.mounts[path]
        self._hide(folder)

    def _guard(self, given: Path, content: bytes | None = None, *, pinned: bool = True) -> None:
        """Make a path read-only, whether or not it exists."""
        for step in (given, *given.parents):
            if os.path.islink(step) and self.access(parent := real_path(step.parent)) is Access.WRITE:  # noqa: PTH114
                self.guarded_links[parent / step.name] = step.readlink()
        path = real_path(given)
        while not os.path.lexists(path.parent) or (path.parent != self._root and is_placeholder(path.parent)):
            path, content = path.parent, None
        if self.access(path) is Access.WRITE and not path.is_symlink() and path.parent.is_dir():
            self.mounts[path] = Access.READ
            self.guarded[path] = content
            if pinned:
                self._pin_parents(path)

    def _pin_parents(self, path: Path) -> None:
        """A mount point can't be renamed. Any other folder could be moved away, and a lookalike put in its place."""
        for parent in path.parents:
            if self.access(parent) is Access.WRITE:
                self.mounts[parent] = Access.WRITE


def _own_account() -> list[pwd.struct_passwd]:
    try:
        return [pwd.getpwuid(os.getuid())]
    except KeyError:
        return []


def _is_socket_or_closed(path: Path) -> bool:
    """A command could open up a closed folder, and read the .env files that couldn't be found in it."""
    try:
        mode = path.lstat().st_mode
    except OSError:
        return False
    return stat.S_ISSOCK(mode) or (stat.S_ISDIR(mode) and mode & 0o500 != 0o500)
