"""Confines a command with bubblewrap. What it sees of the disk is decided in `layout`."""

import contextlib
import functools
import os
import re
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wakeful.schema.config import Sandbox
from wakeful.tools import placeholders
from wakeful.tools.base import ToolContext, ToolError
from wakeful.tools.paths import real_path
from wakeful.tools.processes import FIRST_FREE_DESCRIPTOR, Command, environment
from wakeful.tools.survey import system_program
from wakeful.tools.threads import in_thread

if TYPE_CHECKING:
    from wakeful.tools.layout import Layout

MAX_MOUNTS = 2000
"""bubblewrap takes 9,000 arguments."""

_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--as-pid-1")
# Root needs no capability to write the kernel's settings.
_KERNEL = ("--dev", "/dev", "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys")

# The first process, whose end is the end of all. It stays in the keeper's process group, where a kill finds it at
# any moment. The command gets a session of its own, so that it can signal nothing outside. Neither has a terminal.
_INIT = """
printf %s "$1" >/run/git/config; printf %s "$2" >/run/git/ignore; shift 2
exec 3>&2 2>/dev/null
(exec "$@" 2>&3 3>&-)
exit $?
"""

_NO_NETWORK = re.compile(
    r"Network is unreachable|Could not resolve|failure in name resolution|Name or service not known|EAI_AGAIN"
    r"|ENETUNREACH|ENOTFOUND|dns error|Temporary failure resolving"
)
_READ_ONLY = re.compile(r"Read-only file system|EROFS|Device or resource busy|EBUSY")
_HIDDEN = re.compile(r"\.env\b.{0,100}Permission denied|(?:Permission denied|EACCES).{0,200}\.env\b")

_probing = threading.Lock()
_works: bool | None = None


async def available() -> bool:
    """Whether bubblewrap is on this system, and is allowed to start."""
    return await in_thread(_probe_once) if _works is None else _works


@contextlib.asynccontextmanager
async def confined(arguments: Sequence[str], context: ToolContext, settings: Sandbox) -> AsyncIterator[Command]:
    """The command that runs `arguments` in the sandbox. It must have ended before the block does."""
    from wakeful.tools.layout import Layout  # which Windows can't import

    context.cwd.stat()  # A missing folder is our error to report, not a failure of the command.
    context.workspace.state_dir.mkdir(parents=True, exist_ok=True)  # or it couldn't be hidden
    try:
        layout = await in_thread(Layout, context.workspace, settings)
    except subprocess.TimeoutExpired:
        raise ToolError("Nothing ran: looking through the workspace for files to protect took too long.") from None
    if len(layout.mounts) > MAX_MOUNTS:
        raise ToolError(f"Nothing ran: the sandbox protects up to {MAX_MOUNTS:,} paths, and the workspace has more.")
    with contextlib.ExitStack() as cleanup:
        cleanup.enter_context(placeholders.held(layout.guarded, context.workspace.scratch_dir))
        for link, target in layout.guarded_links.items():
            cleanup.enter_context(placeholders.restored(link, target))
        descriptors: list[int] = []
        mounts = list(_mounts(layout, descriptors, cleanup))
        variables = {name: value for name, value in environment().items() if not name.startswith("XDG_")}
        variables |= {name: os.environ[name] for name in settings.env if name in os.environ}
        variables |= {"HOME": str(layout.home), "TMPDIR": "/tmp", "GIT_CONFIG_GLOBAL": "/run/git/config"}
        # Set only inside: they could have bubblewrap itself load a library from the workspace.
        loader = [("--setenv", name, variables.pop(name)) for name in list(variables) if name.startswith("LD_")]
        command = [
            *(_program("bwrap"), *_ISOLATION, *["--share-net"] * settings.network),
            *(word for option in (*loader, *mounts) for word in option),
            *("--chdir", str(real_path(context.cwd)), "--", "/bin/sh", "-c", _INIT, "sandbox"),
            *(_git_config(layout.identity), layout.git_ignores, _program("setsid"), *arguments),
        ]
        yield Command(command, variables, descriptors)


def explanation(output: str, settings: Sandbox) -> str:
    """A line for the model, if the sandbox may be why a command failed."""
    end = output[-20_000:]
    if not settings.network and _NO_NETWORK.search(end):
        return "[The sandbox has no network. Only the user can change that, with `sandbox.network` in the settings.]\n"
    if _READ_ONLY.search(end):
        return (
            "[In the sandbox only the workspace and /tmp are writable, and not .wakeful, .claude, .mcp.json, "
            ".env files, or git's hooks and config. The user can add folders to `sandbox.write` in the settings.]\n"
        )
    return "[The sandbox hides .env files, which may hold secrets.]\n" if _HIDDEN.search(end) else ""


def _mounts(layout: "Layout", descriptors: list[int], cleanup: contextlib.ExitStack) -> Iterator[Sequence[str]]:
    from wakeful.tools.layout import Access

    sealed = [] if Path("/") in layout.mounts else ["/"]
    for path, access in sorted(layout.mounts.items()):
        bind = "--bind" if access is Access.WRITE else "--ro-bind"
        if access is Access.HIDDEN and not path.is_dir():
            yield "--ro-bind", "/dev/null", str(path)  # Devices can't be opened on such a mount.
        elif access in (Access.HIDDEN, Access.PRIVATE):
            yield "--tmpfs", str(path)
            sealed += [str(path)] * (access is Access.HIDDEN)
        elif layout.access(path.parent) is Access.WRITE:
            descriptors.append(_open(path, cleanup))
            yield f"{bind}-fd", str(descriptors[-1]), str(path)
        else:
            yield bind, str(path), str(path)
    for link, target in layout.links.items():
        if not layout.is_shown(link) and layout.links.keys().isdisjoint(link.parents):
            yield "--symlink", str(target), str(link)
    yield *_KERNEL, "--tmpfs", "/run/git"
    yield from (("--remount-ro", folder) for folder in sealed)


def _open(path: Path, cleanup: contextlib.ExitStack) -> int:
    """Another command could swap a link in, and have anything on the machine mounted in its place."""
    import fcntl

    opened = os.open(path, os.O_PATH)
    try:
        descriptor = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR)
    finally:
        os.close(opened)
    cleanup.callback(os.close, descriptor)
    if Path(f"/proc/self/fd/{descriptor}").readlink() != path:
        raise ToolError(f"Nothing ran: {path} moved while the sandbox was being set up. Try again.")
    return descriptor


def _git_config(identity: dict[str, str]) -> str:
    quoted = {key: re.sub(r'(["\\])', r"\\\1", value).replace("\n", " ") for key, value in identity.items()}
    lines = ["[core]", "excludesFile = /run/git/ignore", "[gc]", "auto = 0", "[user]"]
    return "\n".join([*lines, *(f'{key} = "{value}"' for key, value in quoted.items()), ""])


@functools.cache
def _program(name: str) -> str:
    return system_program(name) or f"/usr/bin/{name}"


def _probe_once() -> bool:
    global _works
    with _probing:
        if _works is None:
            _works = sys.platform == "linux" and _starts()
        return _works


def _starts() -> bool:
    root = os.open("/", os.O_RDONLY)
    options = (*_ISOLATION, "--ro-bind-fd", str(root), "/", *_KERNEL)
    command = (_program("bwrap"), *options, _program("setsid"), _program("find"), "/", "-prune")
    try:
        return subprocess.run(command, pass_fds=[root], capture_output=True, env={}, timeout=30).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
    finally:
        os.close(root)
