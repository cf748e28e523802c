"""The server that outlasts the command which needed it: started on demand, and ended by `wakeful stop`."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from filelock import AsyncFileLock

from wakeful.cli.host.discovery import (
    Server,
    find_server,
    is_host,
    is_lasting,
    lasting_pids,
    serving_pids,
)
from wakeful.cli.host.reach import Backend, client_of, is_live, is_run_hosting, next_start, reach
from wakeful.cli.host.trust import confirm
from wakeful.cli.host.workers import has_executors, has_workers
from wakeful.cli.output.display import Display
from wakeful.cli.output.listing import say
from wakeful.client import Client
from wakeful.errors import Unavailable
from wakeful.project.state import database_url, find_project, state_dir

T = TypeVar("T")
Check = Callable[[Backend], Awaitable[object]]

LOG_FILE = "server.log"
LOG_BYTES = 8 * 2**20
"""A longer log is set aside when a server starts, in place of the one before it."""
PATIENCE_SECONDS = 30.0
"""How long a server may take to start, or to end."""
RETRY_SECONDS = 0.05


async def hand_over(work: Callable[[Backend], Awaitable[T]], check: Check | None = None) -> T:
    """Call `work` where what it starts goes on after this command.

    On PostgreSQL no server is started: it would take up the whole cluster's work, with this shell's keys and rights.
    """
    if not database_url():
        return await on_a_server(work, check)
    confirm(find_project(Path.cwd()))
    async with reach() as team:
        if check:
            await check(team)
        result = await work(team)
    if not await has_workers():
        Display().warn(f"It is stored, but no worker answers. It is taken up at {next_start()}.")
    return result


async def on_a_server(work: Callable[[Client], Awaitable[T]], check: Check | None = None) -> T:
    """Call `work` on `lasting_server`. If that was a `run`'s and has just gone, it is called again on the next one."""
    workspace = find_project(Path.cwd())
    state = state_dir(workspace)

    async def call(server: Server) -> T:
        async with client_of(server, state) as client:
            return await work(client)

    server = await lasting_server(workspace, check)
    if not is_lasting(state, server.pid):
        with suppress(Unavailable):
            return await call(server)
        server = await lasting_server(workspace)
    return await call(server)


async def wake(work: Callable[[Backend], Awaitable[T]]) -> T:
    """As `hand_over`, for an answer. A `run` that is up has most likely asked for it, so it gets no successor."""
    if is_run_hosting() or (await has_executors() and not await has_workers()):
        async with reach() as team:
            if is_live(team):
                result = await work(team)
                Display().note(f"A `wakeful run` has the work. What outlasts it continues at {next_start()}.")
                return result
    return await hand_over(work)


async def lasting_server(workspace: Path, check: Check | None = None) -> Server:
    """A server that answers, and whose work goes on after this command. If need be, one is started.

    While a `run` has the state folder, this is that run's server, and the one that was started waits to take over.
    `check` is called before a start, so that a mistyped command raises its error and leaves no server behind.
    """
    state = state_dir(workspace)
    if (server := find_server(state)) and is_lasting(state, server.pid) and await _answers(state, server):
        return server
    confirm(workspace)  # The server will have no terminal to ask on.
    async with _one_at_a_time(state):
        if check and not serving_pids(state):
            async with reach() as team:
                await check(team)
        return await _bring_up(workspace, state)


async def stop() -> None:
    state = state_dir(find_project(Path.cwd()))
    async with _one_at_a_time(state):
        pids = lasting_pids(state)
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while left := [pid for pid in pids if is_lasting(state, pid)]:
            if time.monotonic() > deadline:
                raise Unavailable(f"The server (process {left[0]}) hasn't ended after {PATIENCE_SECONDS:g} s.")
            await asyncio.sleep(RETRY_SECONDS)
    if database_url():
        say("Stopped." if pids else "No server is running on this machine.")
        if await has_workers():
            say("Workers, or servers elsewhere, go on. Each ends on SIGTERM.")
    else:
        say("Stopped. Unfinished work continues at the next `wakeful serve`." if pids else "No server is running.")
    if (server := find_server(state)) and is_host(state, server):
        say(f"A `wakeful run` (process {server.pid}) is still at work. Ctrl-C in its terminal cancels it.")


def _one_at_a_time(state: Path) -> AsyncFileLock:
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    return AsyncFileLock(state / "background.lock")


async def _bring_up(workspace: Path, state: Path) -> Server:
    started: _Started | None = None
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if started and started.process.poll():
            raise Unavailable(f"The background server couldn't start. From {started.log}:\n{started.last_words()}")
        if not (pids := serving_pids(state)):
            if started is None or started.process.returncode == 0:  # It gave way to a server that has since ended.
                started = _Started(workspace, state)
        elif (server := find_server(state)) and await _answers(state, server):
            # In a virtual environment on Windows, what we started is a launcher, and the server is its child.
            if started and (started.process.pid in pids or sys.platform == "win32"):
                Display().note(started.notice(server, is_lasting(state, server.pid)))
            return server
        await asyncio.sleep(RETRY_SECONDS)
    if started:
        started.process.terminate()
    raise Unavailable(
        f"No server answered within {PATIENCE_SECONDS:g} s. Another program may have the state folder {state}."
    )


async def _answers(state: Path, server: Server) -> bool:
    async with client_of(server, state) as client:
        with suppress(Unavailable):
            await client.health()
        return client.has_answered


class _Started:
    def __init__(self, workspace: Path, state: Path) -> None:
        self.log = state / LOG_FILE
        mode = ["--standby", "--no-work"] if database_url() else ["--standby"]
        with suppress(OSError):  # there is none yet, or on Windows a server has it open
            if self.log.stat().st_size > LOG_BYTES:
                self.log.replace(state / f"{LOG_FILE}.1")
        self.log.touch(mode=0o600)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                # Without -P, the project's own files could be imported in place of ours.
                [sys.executable, "-P", "-m", "wakeful", "serve", "--port", "0", *mode],
                cwd=workspace,
                env={**os.environ, "WAKEFUL_STATE_DIR": str(state)},  # It may have been relative.
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # Windows has no sessions. With no console at all, each program that it starts would open a window.
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def notice(self, server: Server, is_serving: bool) -> str:
        role = f"at {server.url}" if is_serving else "to take over when `wakeful run` ends"
        return f"Started a background server {role}. `wakeful stop` ends it, and its log is {self.log}."

    def last_words(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(self._log_start, self.log.stat().st_size - 2000))
            return log.read().decode(errors="replace").strip() or f"Nothing. Its status was {self.process.returncode}."
