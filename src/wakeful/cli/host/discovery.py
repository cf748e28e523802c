"""How the commands that share a state folder find each other."""

import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from wakeful.errors import StateLocked
from wakeful.store.lock import hold_folder


class Server(msgspec.Struct):
    url: str
    pid: int


def find_server(state_dir: Path) -> Server | None:
    try:
        server = msgspec.json.decode((state_dir / "server.json").read_bytes(), type=Server)
        if sys.platform != "win32":
            os.kill(server.pid, 0)  # A killed server leaves its file, and its port may be somebody else's by now.
    except (OSError, msgspec.DecodeError):
        return None
    try:
        with hold_folder(state_dir):  # Its server would have the folder, so the pid is somebody else's too.
            (state_dir / "server.json").unlink(missing_ok=True)
    except StateLocked:
        return server
    return None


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
    return _holding(state_dir / f"serve-{os.getpid()}.lock")


def is_lasting(state_dir: Path, pid: int) -> bool:
    return _is_held(state_dir / f"serve-{pid}.lock")


def lasting_pids(state_dir: Path) -> list[int]:
    return [int(path.stem.removeprefix("serve-")) for path in state_dir.glob("serve-*.lock") if _is_held(path)]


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
