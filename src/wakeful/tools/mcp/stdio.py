"""Carries messages to and from a server that we start.

The SDK's own stdio transport leaves a server running when we are killed, and reads lines of any length.
"""

import asyncio
import contextlib
import shutil
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Callable
from pathlib import Path

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from wakeful.errors import ConfigError
from wakeful.schema.mcp import McpServer
from wakeful.schema.parse import shown
from wakeful.tools import processes

MAX_MESSAGE_BYTES = 32 * 2**20

_GRACE_SECONDS = 1
_KILL_SECONDS = 2

Streams = tuple[MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]]
Note = Callable[[bytes], None]


@contextlib.asynccontextmanager
async def connect(config: McpServer, root: Path, note: Note) -> AsyncIterator[Streams]:
    """`note` is given whatever the server prints that isn't a message."""
    received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
    with received, incoming, outgoing, to_send:
        pumps: list[asyncio.Task[None]] = []
        try:
            async with _running(config, root) as process:
                assert process.stdin and process.stdout and process.stderr
                jobs = (
                    _read(process.stdout, received, note),
                    _read_log(process.stderr, note),
                    _write(to_send, process.stdin),
                )
                pumps += map(asyncio.create_task, jobs)
                with incoming:
                    yield incoming, outgoing
        finally:
            for pump in pumps:
                pump.cancel()
            await asyncio.gather(*pumps, return_exceptions=True)


@contextlib.asynccontextmanager
async def _running(config: McpServer, root: Path) -> AsyncIterator[Process]:
    """The launcher ends the server, and all that it started, once the lifeline closes: however we die."""
    cwd, env = root / (config.cwd or ""), processes.environment() | config.env
    command = _command(config, cwd, env)
    with (
        tempfile.TemporaryDirectory(prefix="wakeful-mcp-", ignore_cleanup_errors=True) as folder,
        processes.open_lifeline(folder) as lifeline,
    ):
        process = await asyncio.create_subprocess_exec(
            *processes.on_lifeline(folder, *command),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=cwd,
            env=env,
            limit=MAX_MESSAGE_BYTES,
        )
        assert process.stdin
        try:
            yield process
            process.stdin.close()
            await _exit_of(process, _GRACE_SECONDS)
        finally:
            lifeline.close()
            process.stdin.close()
            await _exit_of(process, _KILL_SECONDS)


async def _exit_of(process: Process, seconds: float) -> None:
    """Never for ever: the wait is also for its pipes, which a process beyond the launcher's reach may hold."""
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), seconds)


def _command(config: McpServer, cwd: Path, env: dict[str, str]) -> list[str]:
    if sys.platform == "win32":
        raise ConfigError("a `command` needs Linux, macOS or WSL, and this is Windows. A `url` works")
    if not cwd.is_dir():
        raise ConfigError(f"its folder {shown(cwd, 500)} doesn't exist")
    program = shutil.which(cwd / config.command if "/" in config.command else config.command, path=env.get("PATH"))
    if program is None:
        raise ConfigError(f"its command {shown(config.command, 500)} was not found, or isn't executable")
    blank = [f"{name}=" for name, value in env.items() if not value]  # which the launcher leaves out
    return [*(["/usr/bin/env", *blank] if blank else []), str(program), *config.args]


async def _read(
    stdout: asyncio.StreamReader, received: MemoryObjectSendStream[SessionMessage | Exception], note: Note
) -> None:
    with received, contextlib.suppress(anyio.BrokenResourceError):
        try:
            while line := await stdout.readline():
                try:
                    message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                except ValueError:
                    note(line)  # many servers print a banner
                else:
                    await received.send(SessionMessage(message))
        except ValueError:
            note(f"[It sent a message of over {MAX_MESSAGE_BYTES // 2**20} MiB.]\n".encode())
    while await stdout.read(2**16):  # a process isn't over until its pipes are
        pass


async def _read_log(stderr: asyncio.StreamReader, note: Note) -> None:
    while chunk := await stderr.read(2**16):
        note(chunk)


async def _write(to_send: MemoryObjectReceiveStream[SessionMessage], stdin: asyncio.StreamWriter) -> None:
    with to_send, contextlib.suppress(ConnectionError):
        async for each in to_send:
            if stdin.is_closing():
                return
            stdin.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
            await stdin.drain()
