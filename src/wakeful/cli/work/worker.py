"""`wakeful worker`."""

from contextlib import AsyncExitStack
from pathlib import Path

from wakeful.cli.host.process import stop_signal, tell
from wakeful.cli.host.trust import confirm
from wakeful.errors import ConfigError
from wakeful.project.state import database_url, find_project
from wakeful.runtime import Runtime
from wakeful.telemetry.formats import service_log


async def work(metrics_port: int | None, metrics_host: str) -> None:
    if not database_url():
        raise ConfigError(
            "A worker needs PostgreSQL: set WAKEFUL_DATABASE_URL. "
            "On SQLite only one process can do a project's work, and `wakeful serve` is that one."
        )
    workspace = find_project(Path.cwd())
    confirm(workspace)  # first, so that Ctrl-C still ends the question
    stop = stop_signal()
    with service_log(tell) as say:
        async with AsyncExitStack() as stack:
            runtime, metrics = Runtime(workspace), ""
            if metrics_port is not None:  # first, so that a port in use interrupts no run
                url = await stack.enter_async_context(runtime.metrics.serving(metrics_port, metrics_host))
                metrics = f"\n  metrics    {url}"
            await stack.enter_async_context(runtime)
            say(f"Working\n  workspace  {workspace}\n  state      {runtime.state_dir}{metrics}")
            await stop
            say("Shutting down. Unfinished work is handed over to the other workers.")
