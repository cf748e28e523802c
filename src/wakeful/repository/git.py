"""Runs git, outside any sandbox, on files that agents can write: so git must start no program that they could name."""

import asyncio
import contextlib
import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import BinaryIO, Self

from wakeful.errors import WakefulError

TIMEOUT_SECONDS = 600

_PROGRAM = "git.exe" if sys.platform == "win32" else "git"
_INHERITED = ("HOME", "XDG_CONFIG_HOME", "EMAIL", "TMPDIR", "SYSTEMROOT", "USERPROFILE")
_VARIABLES = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",  # `status` would rewrite the index
    "GIT_ALLOW_PROTOCOL": "none",  # a partial clone would fetch
    "GIT_NO_REPLACE_OBJECTS": "1",
}
_OPTIONS = (
    "--no-pager",
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.fsmonitor="),
    *("-c", "submodule.recurse=false"),
)


class GitError(WakefulError):
    code = "git_error"


class Unfinished(GitError):
    """Git gave no answer, which is not a no."""


class NoGit(Unfinished):
    pass


@dataclass(frozen=True, slots=True)
class Git:
    folder: Path
    variables: Mapping[str, str] = field(repr=False)
    filters: frozenset[str] = frozenset()
    """The configured filters, none of which runs."""

    @classmethod
    def of(cls, workspace: Path, state_dir: Path) -> Self:
        # An activated virtual environment puts a folder that agents can write first on the PATH.
        folders = [
            each
            for each in os.get_exec_path()
            if Path(each).is_absolute() and not any(map(Path(each).resolve().is_relative_to, (workspace, state_dir)))
        ]
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return cls(workspace, {**inherited, **_VARIABLES, "PATH": os.pathsep.join(folders)})

    def at(self, folder: Path | None = None, **variables: str | Path) -> Self:
        added = {name: str(value) for name, value in variables.items()}
        return replace(self, folder=folder or self.folder, variables={**self.variables, **added})

    async def without_filters(self) -> Self:
        """Needed for whatever reads or writes files. A filter may well be a script in the repository."""
        keys = fields(await self.run("config", "-z", "--name-only", "--list"))
        names = {key[len("filter.") :].rpartition(".")[0] for key in keys if key.startswith("filter.")}
        off = [f"filter.{name}.{key}" for name in names for key in ("clean", "smudge", "process", "required")]
        variables = {"GIT_CONFIG_COUNT": str(len(off))}
        for number, key in enumerate(off):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
        return replace(self.at(None, **variables), filters=frozenset(names))

    async def run(self, *arguments: str, input: bytes = b"", into: BinaryIO | None = None) -> str:
        """The output, without its last newline."""
        # Each is named whole, since on Windows `which` looks for a bare name in the current folder first.
        candidates = (str(Path(each, _PROGRAM)) for each in self.variables["PATH"].split(os.pathsep) if each)
        program = next(filter(shutil.which, candidates), None)
        if program is None:
            raise NoGit("git isn't installed, or isn't on the PATH")
        try:
            output = await run_program([program, *_OPTIONS, *arguments], self.folder, self.variables, input, into)
        except ChildProcessError as error:
            raise GitError(f"git {arguments[0]}: {error}") from None
        except OSError as error:
            raise Unfinished(f"git {arguments[0]}: {error}") from None
        return os.fsdecode(output).removesuffix("\n")

    async def ask(self, *arguments: str) -> str | None:
        """For commands that say no by failing."""
        try:
            return await self.run(*arguments)
        except Unfinished:
            raise
        except GitError:
            return None

    async def commit_of(self, name: str) -> str | None:
        return await self.ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")

    async def contains(self, commit: str, ancestor: str) -> bool:
        return await self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None


async def run_program(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], input: bytes, into: BinaryIO | None = None
) -> bytes:
    """The output, or a ChildProcessError with the program's complaint, or another OSError."""
    stdin = PIPE if input else DEVNULL
    try:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=variables, stdin=stdin, stdout=into or PIPE, stderr=PIPE, start_new_session=True
        )
    except OSError as error:
        raise OSError(f"it can't be started in {folder}: {error.strerror}") from None
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            output, complaint = await process.communicate(input or None)
    except TimeoutError:
        raise TimeoutError(f"it took more than {TIMEOUT_SECONDS} seconds") from None
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.terminate()  # on which git removes its lock files
            await process.communicate()
    if process.returncode:
        text = " ".join(complaint[-600:].decode(errors="replace").split())
        raise ChildProcessError(text.removeprefix("fatal: ").rstrip(".") or f"exit status {process.returncode}")
    return output or b""


def fields(output: str) -> list[str]:
    return output.split("\0")[:-1]


def terminated(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))
