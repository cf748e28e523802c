"""`wakeful serve`."""

import asyncio
import os
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from wakeful.cli.host.discovery import as_lasting, as_one_of_several, find_server, is_lasting
from wakeful.cli.host.process import stop_signal, tell
from wakeful.cli.host.trust import confirm
from wakeful.errors import ConfigError, StateLocked
from wakeful.project.state import database_url, find_project, state_dir
from wakeful.runtime import Runtime
from wakeful.server.serve import serving
from wakeful.server.signin import SignIn
from wakeful.telemetry.formats import is_json, service_log

STANDBY_SECONDS = 0.1


async def serve(
    port: int, host: str, allowed_hosts: list[str] | None, *, work: bool = True, standby: bool = False
) -> None:
    """On `standby`, wait for a state folder that is taken, unless another `serve` has it."""
    if not (work or database_url()):
        raise ConfigError(
            "--no-work needs PostgreSQL: set WAKEFUL_DATABASE_URL. On SQLite nothing else can do the work."
        )
    workspace = find_project(Path.cwd())
    confirm(workspace)  # first, so that Ctrl-C still ends the question
    stop = stop_signal()
    state = state_dir(workspace)
    token = "the value of WAKEFUL_TOKEN" if os.environ.get("WAKEFUL_TOKEN") else f"in {state / 'token'}"
    try:
        with service_log(tell) as say:
            async with AsyncExitStack() as stack:
                runtime = Runtime(workspace, execute=work)
                runtime.metrics.enable()
                if not standby:
                    await _start(runtime, stack)
                elif not await _start_when_free(runtime, stack, stop):
                    return
                codes = SignIn()
                api = serving(runtime, port, codes, host=host, allowed_hosts=allowed_hosts)
                url = await stack.enter_async_context(api)
                if database_url():
                    stack.enter_context(as_one_of_several(state, url))
                bound = " and on every other address" if host in ("0.0.0.0", "::") else ""
                # A log is no place for a code.
                console = "`wakeful console` opens it" if standby or is_json() else codes.issue().link(url)
                say(
                    f"Listening on {url}{bound}\n  console    {console}\n  workspace  {workspace}\n"
                    f"  state      {state}\n  token      {token}"
                )
                await stop
                later = "is left to the workers" if database_url() else "continues at the next `wakeful serve`"
                say(f"Shutting down. Unfinished work {later}.")
    except StateLocked:
        if server := find_server(state):
            message = f"{state} is already served at {server.url} (process {server.pid}). Use that server, or stop it."
            raise StateLocked(message) from None
        raise


async def _start(runtime: Runtime, stack: AsyncExitStack) -> None:
    """It counts as lasting from when it has the folder until it has let go of it."""
    outer = await stack.enter_async_context(AsyncExitStack())
    await stack.enter_async_context(runtime)
    outer.enter_context(as_lasting(runtime.state_dir))


async def _start_when_free(runtime: Runtime, stack: AsyncExitStack, stop: asyncio.Future[int]) -> bool:
    state = runtime.state_dir
    stack.enter_context(as_lasting(state))
    while not stop.done():
        with suppress(StateLocked):
            await stack.enter_async_context(runtime)
            return True
        if (server := find_server(state)) and is_lasting(state, server.pid):
            break
        await asyncio.wait([stop], timeout=STANDBY_SECONDS)
    return False
