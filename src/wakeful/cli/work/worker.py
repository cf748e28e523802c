"""`wakeful worker`."""

from pathlib import Path

from wakeful.cli.host.process import logging_to, stop_signal, tell
from wakeful.cli.host.trust import confirm
from wakeful.errors import ConfigError
from wakeful.project.state import database_url, find_project
from wakeful.runtime import Runtime


async def work() -> None:
    if not database_url():
        raise ConfigError(
            "A worker needs PostgreSQL: set WAKEFUL_DATABASE_URL. "
            "On SQLite only one process can do a project's work, and `wakeful serve` is that one."
        )
    workspace = find_project(Path.cwd())
    confirm(workspace)  # first, so that Ctrl-C still ends the question
    stop = stop_signal()
    with logging_to(tell, prefix="%(asctime)s "):
        async with Runtime(workspace) as runtime:
            tell(f"Working\n  workspace  {workspace}\n  state      {runtime.state_dir}")
            await stop
            tell("Shutting down. Unfinished work is handed over to the other workers.")
