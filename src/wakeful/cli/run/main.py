"""`wakeful run`: finds a runtime for the job, and finds one again if that goes away."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol

from wakeful.cli.host.discovery import (
    Server,
    as_guest,
    become_host,
    find_server,
    has_guests,
    is_host,
    leave_earlier_work,
)
from wakeful.cli.host.lookup import find_session
from wakeful.cli.host.process import end, logging_to, stop_signal
from wakeful.cli.host.trust import confirm
from wakeful.cli.host.workers import has_workers
from wakeful.cli.output.display import Display, open_display
from wakeful.cli.output.text import count, some
from wakeful.cli.run.job import Backend, Job, Order
from wakeful.errors import StateLocked, Unavailable, WakefulError
from wakeful.project.state import database_url, find_project, state_dir
from wakeful.runtime import Runtime
from wakeful.schema.views import Request

PATIENCE_SECONDS = 30.0
"""How long a server may take to start, or to come back."""
RETRY_SECONDS = 0.1
SERVE_AFTER_SECONDS = 0.3
"""The server's import would compete with the first model call, and a very short job never needs it."""

log = logging.getLogger("wakeful")


class Attendant(Protocol):
    """A job or a chat. It is given one backend after another, until it returns an exit status."""

    order: Order
    request: Request | None

    @property
    def may_be_stored(self) -> bool: ...

    async def attend(self, backend: Backend, *, temporary: bool) -> int: ...


async def run(order: Order) -> int:
    workspace = find_project(Path.cwd())
    confirm(workspace)  # first, so that Ctrl-C still ends the question
    stop, display = stop_signal(), open_display()
    logging.getLogger("wakeful.approvals").disabled = True  # The job asks, or says why it doesn't.
    with logging_to(display.warn, tracebacks=False):
        return await Runner(workspace, Job(order, display, stop), display, stop).run()


class Runner:
    def __init__(self, workspace: Path, job: Attendant, display: Display, stop: asyncio.Future[int]) -> None:
        self._workspace = workspace
        self._state = state_dir(workspace)
        self._job = job
        self._display = display
        self._stop = stop
        self._server: Server | None = None
        self._may_host = True
        """Not after using `wakeful serve`: holding the state folder would keep it from restarting."""
        self._waiting_since: float | None = None
        self._said_waiting = False

    async def run(self) -> int:
        if database_url():
            return await self._join_cluster()
        while not self._stop.done() or self._job.may_be_stored:
            try:
                if self._may_host or self._stop.done():
                    with suppress(StateLocked):
                        return await self._host()
                return await self._visit()
            except _NoServer as absence:
                await self._wait_for_server(str(absence))
        return 128 + self._stop.result()

    async def _join_cluster(self) -> int:
        """The workers do the job. With none, this process does, and takes up nobody else's."""
        alone = not await has_workers()
        async with Runtime(self._workspace, resume=False, execute=alone) as runtime:
            if alone:
                self._display.note("No worker answers, so this command does the work itself.", "idle")
            return await self._through_outages(runtime, temporary=alone)

    async def _through_outages(self, runtime: Runtime, *, temporary: bool) -> int:
        while True:
            began = time.monotonic()
            try:
                return await self._job.attend(runtime, temporary=temporary)
            except Unavailable as error:
                if time.monotonic() - began > PATIENCE_SECONDS:  # so this is a new outage
                    self._waiting_since, self._said_waiting = None, False
                await self._wait_for_server(str(error))

    async def _host(self) -> int:
        async with Runtime(self._workspace, resume=False) as runtime:
            if self._job.may_be_stored:
                self._display.note("The server has gone, so this command carries on by itself.", "idle")
            else:
                await self._list_interrupted(runtime)
            async with _serving_soon(runtime):
                status = await self._job.attend(runtime, temporary=True)
                await self._outstay_guests()
                return status

    async def _visit(self) -> int:
        from wakeful.cli.host.reach import client_of

        server = find_server(self._state)
        if server is None:
            raise _NoServer(
                f"Another process has the state folder {self._state}, and serves no API."
                if self._may_host
                else "The server has gone away."
            )
        self._may_host = is_host(self._state, server)
        arrived = time.monotonic()
        with as_guest(self._state):
            async with client_of(server, self._state) as client:
                if server != self._server:
                    self._server = server
                    self._display.note(f"Server: {server.url}", "idle")
                try:
                    return await self._job.attend(client, temporary=self._may_host)
                except Unavailable as error:
                    if client.has_answered and time.monotonic() - arrived > 1:  # so this is a new outage
                        self._waiting_since, self._said_waiting = None, False
                    raise _NoServer(str(error)) from None

    async def _wait_for_server(self, reason: str) -> None:
        self._waiting_since = self._waiting_since or time.monotonic()
        waited = time.monotonic() - self._waiting_since
        if waited > PATIENCE_SECONDS:
            message = f"{reason} Gave up after {PATIENCE_SECONDS:g} s."
            if request := self._job.request:
                message += f" Session {request.session_id} is stored, and `wakeful serve` continues its work."
            raise Unavailable(message)
        if waited > 2 and not self._said_waiting:
            self._said_waiting = True
            self._display.note(f"{reason} Waiting up to {PATIENCE_SECONDS:g} s.", "warning")
        await asyncio.sleep(RETRY_SECONDS)

    async def _list_interrupted(self, runtime: Runtime) -> None:
        page = await runtime.sessions(streaming=True, limit=1000)
        name = self._job.order.session_id
        continued = name and (await find_session(runtime, name)).id
        ours = {session.id for session in (await runtime.tree(continued)).sessions} if continued else set()
        if names := [f"{s.instance_name or s.agent} ({s.id})" for s in page.items if s.id not in ours]:
            self._display.note(
                f"Interrupted earlier, and not resumed by this command: {some(names, limit=5)}.\n"
                f"`wakeful serve` resumes {'at least ' if page.next else ''}{count(len(names), 'session')}.",
                "warning",
            )

    async def _outstay_guests(self) -> None:
        """Leaving would cut off other commands' model calls and tools. After a signal, one of them takes over."""
        if self._stop.done() or not has_guests(self._state):
            return
        self._display.note("Another `wakeful run` is using this process. Ctrl-C hands its work over to it.", "idle")
        while not self._stop.done() and has_guests(self._state):
            await asyncio.wait([self._stop], timeout=RETRY_SECONDS)


class _NoServer(Exception):
    pass


@asynccontextmanager
async def _serving_soon(runtime: Runtime) -> AsyncIterator[None]:
    async def serve() -> None:
        await asyncio.sleep(SERVE_AFTER_SECONDS)
        from wakeful.server.serve import serving

        try:
            become_host(runtime.state_dir)
            async with serving(runtime, 0):
                await asyncio.Future()
        except (OSError, WakefulError) as error:
            log.warning("Other commands can't reach this one: %s", error)

    leave_earlier_work(runtime.state_dir)
    task = asyncio.create_task(serve())
    try:
        yield
    finally:
        await end(task)
