"""How a command gets at the project's work: through the process that has the state folder, or else on the folder."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from pathlib import Path

from wakeful.cli.host.discovery import Server, find_server, hosting_since, is_host
from wakeful.cli.host.workers import has_executors, has_workers
from wakeful.cli.run.job import Backend as Backend
from wakeful.client import Client
from wakeful.errors import StateLocked
from wakeful.project.state import api_token, database_url, find_project, state_dir
from wakeful.schema.views import SessionInfo

PATIENCE_SECONDS = 5.0
"""How long the process that has the state folder may take to serve its API."""


@asynccontextmanager
async def reach(*, quietly: bool = False) -> AsyncIterator[Backend]:
    """A client of the current project's server, or with none a runtime that executes nothing.

    On PostgreSQL it is always that runtime: the database reaches every worker, wherever it is.
    `quietly` leaves out the warnings about the project's files, for a command that puts none of them to use.
    """
    async with AsyncExitStack() as stack:
        with _no_warnings() if quietly else nullcontext():
            team = await _open(find_project(Path.cwd()), stack)
        yield team


def client_of(server: Server, state: Path) -> Client:
    """It tries once: a server that comes back has another port, so each command looks for it again."""
    return Client(server.url, api_token(state), reconnect_seconds=0)


def is_run_hosting() -> bool:
    """Whether the current project's server is the short-lived one of a `wakeful run`."""
    state = state_dir(find_project(Path.cwd()))
    server = find_server(state)
    return server is not None and is_host(state, server)


def is_live(team: Backend) -> bool:
    """Whether its waits and event streams see what other processes do."""
    return isinstance(team, Client) or bool(database_url())


async def is_worked(team: Backend) -> bool:
    """Whether some process executes the project's work."""
    return isinstance(team, Client) or await has_executors()


def next_start() -> str:
    return "the next `wakeful serve` or `wakeful worker`" if database_url() else "the next `wakeful serve`"


def nothing_runs() -> str:
    return f"Nothing is running this project's work. It continues at {next_start()}."


async def is_ticking(team: Backend) -> bool:
    return await has_workers() if database_url() else isinstance(team, Client) and not is_run_hosting()


async def interrupted_among(team: Backend, sessions: Iterable[SessionInfo]) -> set[str]:
    """The ids of those that are `running`, while no process executes them."""
    running = [session for session in sessions if session.status == "running"]
    if not running or await has_executors():
        return set()
    if not isinstance(team, Client):
        return {session.id for session in running}
    # A `run` executes only the trees that it was given, and taking one up writes to each session's log.
    since = hosting_since(state_dir(find_project(Path.cwd()))) if is_run_hosting() else 0
    return {session.id for session in running if session.updated_at < since}


def why_interrupted(team: Backend) -> str:
    if database_url():
        return f"No worker answers. The work continues at {next_start()}."
    who = "The `wakeful run` that is up does only its own job" if isinstance(team, Client) else "No server is running"
    return f"{who}. `wakeful resume SESSION` or `wakeful serve` continues the work."


@contextmanager
def _no_warnings() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


async def _open(workspace: Path, stack: AsyncExitStack) -> Backend:
    state, deadline = state_dir(workspace), time.monotonic() + PATIENCE_SECONDS
    while database_url() or (server := find_server(state)) is None:
        from wakeful.runtime import Runtime

        try:
            return await stack.enter_async_context(Runtime(workspace, execute=False))
        except StateLocked:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.1)
    return await stack.enter_async_context(client_of(server, state))
