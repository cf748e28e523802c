"""Starts `wakeful` commands as forks of one process that has imported Wakeful, which is most of a command's time.

Each is a real process, with its own arguments, environment, folder, streams, signals and exit status.
"""

import asyncio
import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import selectors
import signal
import socket
import subprocess
import sys
import threading
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

LIBRARIES = ("uvloop", "genai_prices.data", "typer.rich_utils")
PACKAGES = ("cli", "client", "cluster", "engines", "execution", "providers", "repository", "runtime", "server", "tools")


async def python(*arguments, env, cwd, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL):
    """As `asyncio.create_subprocess_exec(sys.executable, ...)`, which any other program gets."""
    if arguments[:2] != ("-m", "wakeful") and not (arguments[0] == "-c" and "wakeful.cli" in arguments[1]):
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        return await asyncio.create_subprocess_exec(sys.executable, *arguments, env=env, cwd=cwd, **streams)
    order = json.dumps([arguments, env, cwd], default=os.fsdecode).encode() + b"\n"
    fork, (ours, theirs) = Fork(), socket.socketpair()
    with theirs, ExitStack() as given:
        streams = zip(("stdin", "stdout", "stderr"), (stdin, stdout, stderr), strict=True)
        descriptors = [await fork.connect(name, stream, given) for name, stream in streams]
        socket.send_fds(_parent(), [b"."], [theirs.fileno(), *descriptors])
    await fork.begin(ours, order)
    return fork


class Fork:
    """What the tests use of an `asyncio.subprocess.Process`."""

    stdin = stdout = stderr = returncode = None

    async def connect(self, name, stream, given):
        """Returns the descriptor that the process gets."""
        if stream == DEVNULL:
            return given.enter_context(Path(os.devnull).open("r+b")).fileno()
        if stream != PIPE:
            return stream if isinstance(stream, int) else stream.fileno()
        loop, (reading, writing) = asyncio.get_running_loop(), os.pipe()
        if name == "stdin":
            self.stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(writing, "wb"))
        else:
            setattr(self, name, reader := asyncio.StreamReader())
            await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(reading, "rb"))
        given.callback(os.close, theirs := reading if name == "stdin" else writing)
        return theirs

    async def begin(self, line, order):
        reader, writer = await asyncio.open_connection(sock=line)
        writer.write(order)
        self.pid = int(await reader.readline())

        async def end():
            self.returncode = int(await reader.readline())
            writer.close()

        self._ending = asyncio.create_task(end())

    async def wait(self):
        await asyncio.shield(self._ending)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _parent():
    ours, theirs = socket.socketpair()
    with theirs:
        # `sys.path` is passed on, so that the forks run the same Wakeful as the tests.
        env = {"LANG": "C.UTF-8", "PYTHONPATH": os.pathsep.join(sys.path)}
        process = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, env=env)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _import_wakeful():
    names = list(LIBRARIES)
    for name in PACKAGES:
        package = importlib.import_module(f"wakeful.{name}")
        names += [module.name for module in pkgutil.walk_packages(package.__path__, f"wakeful.{name}.")]
    for name in names:
        with suppress(Exception):  # a fork that needs it fails with the cause, and the others are spared
            importlib.import_module(name)
    typer = sys.modules["typer.main"]
    typer.get_command = cache(typer.get_command)  # it reads the signature of every command
    typer.get_command(sys.modules["wakeful.cli"].app)
    gc.freeze()


def _serve():
    """Returns only in a fork, with its order. Each line gets a fork's pid, and then its exit status."""
    orders, (bell, ringer), lines = socket.socket(fileno=os.dup(0)), socket.socketpair(), {}
    ringer.setblocking(False)
    signal.set_wakeup_fd(ringer.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    waiting = selectors.PollSelector()
    for each in (orders, bell):
        waiting.register(each, selectors.EVENT_READ)
    while True:
        if waiting.select()[0][0].fileobj is bell:
            bell.recv(4096)
            while lines and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with lines.pop(ended[0]) as line, suppress(OSError):
                    line.sendall(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))
            continue
        _, descriptors, _, _ = socket.recv_fds(orders, 1, 4)
        if not descriptors:
            os._exit(0)
        line, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        with line.makefile("rb") as file:
            order = json.loads(file.readline())
        if pid := os.fork():
            lines[pid] = line
        else:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            line.sendall(b"%d\n" % os.getpid())
            for each in (orders, bell, ringer, line, *lines.values()):
                each.close()
            for number, descriptor in enumerate(streams):
                os.dup2(descriptor, number)
        for descriptor in streams:
            os.close(descriptor)
        if not pid:
            return order


def _become(arguments, env, cwd):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.modules["wakeful.core.ids"]._random.seed()
    sys.modules["tempfile"].tempdir = None
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        errors, buffering = ("backslashreplace", 1) if name == "stderr" else ("surrogateescape", -1)
        stream = os.fdopen(number, "w" if number else "r", buffering, "utf-8", errors, closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    kind, program, *rest = arguments
    sys.argv = [kind, *rest]
    try:
        if kind == "-m":
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            exec(program, {"__name__": "__main__"})
    except SystemExit as end:
        with suppress(OSError, ValueError):  # with a stream that is broken, it ends the usual way
            _exit_quickly(end.code)
        raise


def _exit_quickly(code):
    """All that the interpreter does at its end, except to take its modules apart."""
    threading._shutdown()
    atexit._run_exitfuncs()
    if isinstance(code, str):
        print(code, file=sys.stderr)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(1 if isinstance(code, str) else code or 0)


if __name__ == "__main__":
    _import_wakeful()
    assert threading.active_count() == 1, "a fork would lack the other threads"
    _become(*_serve())
