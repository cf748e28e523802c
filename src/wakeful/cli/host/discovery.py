"""How the commands that share a state folder find each other."""

import os
import platform
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from wakeful.errors import StateLocked
from wakeful.project.state import database_url
from wakeful.store.lock import hold_folder


class Server(msgspec.Struct):
    url: str
    pid: int
    folder: str | None = None
    """The one that it has locked: the state folder, or on PostgreSQL a part of it."""


def find_server(state_dir: Path) -> Server | None:
    """One on this machine."""
    if database_url():  # Any number share the folder, and `server.json` has only the last to start.
        servers = (_read(_mark(state_dir, pid, ".json")) for pid in serving_pids(state_dir))
        return next(filter(None, servers), None)
    if (server := _read(state_dir / "server.json")) is None:
        return None
    if server.folder and Path(server.folder) != state_dir:  # a cluster's, whose pid may be of another machine
        return server if is_lasting(state_dir, server.pid) else None
    try:
        if sys.platform != "win32":
            os.kill(server.pid, 0)  # A killed server leaves its file, and its port may be somebody else's by now.
    except OSError:
        return None
    try:
        with hold_folder(state_dir):  # Its server would have the folder, so the pid is somebody else's too.
            (state_dir / "server.json").unlink(missing_ok=True)
    except StateLocked:
        return server
    return None


def _read(path: Path) -> Server | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Server)
    except (OSError, msgspec.DecodeError):
        return None


@contextmanager
def as_one_of_several(state_dir: Path, url: str) -> Iterator[None]:
    """On PostgreSQL: tell this machine's commands where this server is."""
    path = _mark(state_dir, os.getpid(), ".json")
    path.write_bytes(msgspec.json.encode(Server(url, os.getpid())))
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def become_host(state_dir: Path) -> None:
    """Say that this process's server belongs to a `run`, and so will not come back once it is gone."""
    (state_dir / "host.pid").write_text(str(os.getpid()))


def leave_earlier_work(state_dir: Path) -> None:
    """Say that this process, which has just got the state folder, resumes nothing that was interrupted."""
    (state_dir / "host.since").write_text(str(time.time()))


def hosting_since(state_dir: Path) -> float:
    try:
        return float((state_dir / "host.since").read_text())
    except (OSError, ValueError):
        return 0


def is_host(state_dir: Path, server: Server) -> bool:
    try:
        return (state_dir / "host.pid").read_text() == str(server.pid) and not is_lasting(state_dir, server.pid)
    except FileNotFoundError:
        return False


def as_guest(state_dir: Path) -> AbstractContextManager[None]:
    """Ask the host to stay up."""
    return _holding(state_dir / f"guest-{uuid.uuid4().hex}.lock")


def has_guests(state_dir: Path) -> bool:
    return any(map(_is_held, state_dir.glob("guest-*.lock")))


def as_lasting(state_dir: Path) -> AbstractContextManager[None]:
    """Say that this process is a `wakeful serve`, which has the state folder or waits to get it."""
    return _holding(_mark(state_dir, os.getpid(), ".lock"))


def is_lasting(state_dir: Path, pid: int) -> bool:
    return pid in lasting_pids(state_dir)


def lasting_pids(state_dir: Path) -> list[int]:
    """This machine's servers, on either kind of database."""
    return _pids(state_dir, clustered=False) + _pids(state_dir, clustered=True)


def serving_pids(state_dir: Path) -> list[int]:
    """Those on the kind that this command uses."""
    return _pids(state_dir, clustered=bool(database_url()))


def _pids(state_dir: Path, *, clustered: bool) -> list[int]:
    prefix = _prefix(clustered)
    marks = {path.stem.removeprefix(prefix): path for path in state_dir.glob("serve*.lock")}
    return [int(pid) for pid, path in marks.items() if pid.isdigit() and _is_held(path)]


def _mark(state_dir: Path, pid: int, suffix: str) -> Path:
    return state_dir / f"{_prefix(bool(database_url()))}{pid}{suffix}"


def _prefix(clustered: bool) -> str:
    """In a folder that machines share, a pid means nothing without its machine."""
    return f"serve@{platform.node()}@" if clustered else "serve-"


@contextmanager
def _holding(path: Path) -> Iterator[None]:
    """A lock vouches for a process, because it ends with that process, however that ends."""
    try:
        with FileLock(path):
            yield
    finally:
        with suppress(OSError):
            path.unlink()


def _is_held(path: Path) -> bool:
    try:
        if path.exists():
            with FileLock(path, blocking=False), suppress(OSError):
                path.unlink()
    except Timeout:
        return True
    return False
