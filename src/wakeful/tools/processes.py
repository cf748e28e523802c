"""Runs commands so that nothing they start outlives the call, or this process."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from wakeful.tools import placeholders, sweep
from wakeful.tools.threads import in_thread

if sys.platform != "win32":
    import fcntl

KEPT_BYTES = 2**20
"""Of each end of a command's output."""

FIRST_FREE_DESCRIPTOR = 20
"""The shell that keeps a command uses lower ones."""

PASSED_VARIABLES = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "SYSTEMROOT", "USERPROFILE"),
    *("LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "LD_LIBRARY_PATH"),
    *("SSL_CERT_DIR", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "NVM_DIR", "JAVA_HOME"),
    *("CARGO_HOME", "RUSTUP_HOME", "GOPATH", "GOROOT"),
)
_UNATTENDED = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0"}

_RECORDS = "processes"
_DRAIN_SECONDS = 0.25

# Leads the command's process group. Its standard input is the lifeline: a socket whose other end only we hold, so
# that it closes however we die. Its standard error is the record that `reap` reads. The command gets neither.
# It stays until it is killed, which keeps the group's id from being reused while anything might signal it.
_KEEPER = """
python=$1 sweep=$2; shift 2
echo $$ >&2
exec 3<&0 4>&2 </dev/null 2>/dev/null
signals='HUP INT QUIT PIPE TERM'
watch() {
    exec >/dev/null
    read -r _ <&3
    "$python" -I -S "$sweep" $$
    kill -s KILL 0
}
trap '' $signals
watch &
trap : $signals  # caught now, since the command would inherit ignoring them
"$@" 2>&1 3<&- 4>&-
status=$?
trap '' $signals
kill -s KILL $!; wait $!  # or it is left a zombie where no init collects orphans
echo $status >&3
watch
"""


@dataclass(frozen=True, slots=True)
class Outcome:
    status: int | None
    """None if it ran out of time. 128 + N if signal N ended it."""
    output: str


def environment(*further: str) -> dict[str, str]:
    """What a child process is given: an allow-list, since any other variable may hold a key."""
    return {name: os.environ[name] for name in (*PASSED_VARIABLES, *further) if name in os.environ} | _UNATTENDED


@dataclass(frozen=True, slots=True)
class Command:
    arguments: Sequence[str]
    variables: Mapping[str, str]
    descriptors: Sequence[int] = ()
    """Passed on. Each is at least FIRST_FREE_DESCRIPTOR."""


def open_lifeline(folder: str | Path) -> BinaryIO:
    os.mkfifo(path := Path(folder, "lifeline"))
    return path.open("r+b", buffering=0)


def on_lifeline(folder: str | Path, *command: str) -> list[str]:
    """`command`, under the launcher that ends it once what `open_lifeline(folder)` gave is closed.

    For programs that live long. `run` has a shell do the same job, since Python is too slow to start for each command.
    """
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py")), str(folder), *command]


async def run(command: Command, *, cwd: Path, state_dir: Path, timeout_seconds: float) -> Outcome:
    """Run a command to its end. However the call ends, whatever the command started ends with it."""
    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as cleanup:
        record = state_dir / _RECORDS / os.urandom(8).hex()
        cleanup.callback(record.unlink, missing_ok=True)
        keeper, lifeline = _start(command, cwd, record)
        cleanup.enter_context(lifeline)
        try:
            assert keeper.stdout is not None
            output = _Output(cleanup.enter_context(keeper.stdout).fileno())
            cleanup.callback(output.stop)
            status = None
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout_seconds):
                    report = await loop.sock_recv(lifeline, 16)
                status = int(report or 128 + 9)  # Only SIGKILL stops the keeper from reporting.
            # Not for long: a background process may hold the pipe for ever.
            await asyncio.wait([output.ended], timeout=_DRAIN_SECONDS if status is not None else 0)
        finally:
            sweep.end_group(keeper.pid)
            await in_thread(_finish, keeper)
        return Outcome(status, output.text())


def reap(state_dir: Path) -> None:
    """End the commands that a killed runtime left behind. Call it only while holding the state folder's lock."""
    for record in (state_dir / _RECORDS).glob("*"):
        with record.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                # Only the keeper holds this lock. So it is alive, and the id is not some newer process's.
                if leader := file.read().strip():
                    sweep.await_ends(sweep.end_all(int(leader)))
        record.unlink()
    placeholders.clear(state_dir)


def _start(command: Command, cwd: Path, record: Path) -> tuple[subprocess.Popen[bytes], socket.socket]:
    record.parent.mkdir(parents=True, exist_ok=True)
    ours, theirs = socket.socketpair()
    try:
        with theirs, record.open("xb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, "wakeful", sys.executable, sweep.__file__, *command.arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=file,
                cwd=cwd,
                env=command.variables,
                pass_fds=command.descriptors,
                start_new_session=True,
            )
    except BaseException:
        ours.close()
        raise
    ours.setblocking(False)
    return keeper, ours


def _finish(keeper: subprocess.Popen[bytes]) -> None:
    sweep.await_ends(sweep.end_all(keeper.pid))
    keeper.wait()


class _Output:
    """Reads a pipe as it fills, and keeps its start and its end."""

    def __init__(self, pipe: int) -> None:
        self._loop = asyncio.get_running_loop()
        self._pipe = pipe
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        self.ended: asyncio.Future[None] = self._loop.create_future()
        os.set_blocking(pipe, False)
        self._loop.add_reader(pipe, self._read)

    def stop(self) -> None:
        self._loop.remove_reader(self._pipe)

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes of output left out]\n".encode() if self._dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")

    def _read(self) -> None:
        try:
            chunk = os.read(self._pipe, 2**16)
        except BlockingIOError:
            return
        if not chunk:
            self.stop()
            self.ended.set_result(None)
        room = KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = max(0, len(self._tail) - KEPT_BYTES)
        self._dropped += excess
        del self._tail[:excess]
