"""Admits one executor to a state folder."""

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from wakeful.errors import ConfigError, StateLocked


@contextmanager
def hold_folder(folder: Path, within: Path | None = None) -> Iterator[None]:
    """The system drops the lock with the process, so there is never a stale one to clear."""
    lock = FileLock(folder / "lock", blocking=False)
    try:
        (within or folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise StateLocked(
            f"Another Wakeful runtime is using the state folder {folder}, and only one can at a time. "
            "Send to it through its API, stop it, or choose another folder with WAKEFUL_STATE_DIR."
        ) from None
    except OSError as error:
        raise ConfigError(f"Can't use {folder} as the state folder: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def hold_a_part(folder: Path) -> Iterator[Path]:
    """Where processes share a state folder: a part that no other has. A later one on this machine inherits it."""
    with ExitStack() as stack:
        for number in count(1):
            part = folder / "nodes" / f"{platform.node()}-{number}"
            with suppress(StateLocked):
                stack.enter_context(hold_folder(part, folder))
                break
        yield part
