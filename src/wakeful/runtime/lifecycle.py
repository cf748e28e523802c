"""Starting a runtime's parts, and stopping them in the reverse order."""

import asyncio
import shutil
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from wakeful.execution.dispatcher import LocalDispatcher
from wakeful.execution.executor import Executor
from wakeful.execution.recovery import Recovery
from wakeful.execution.roster import Roster
from wakeful.execution.timetable import Timetable
from wakeful.execution.webhooks import notifying
from wakeful.project.project import Project
from wakeful.providers.models import Models
from wakeful.runtime.parts import Parts
from wakeful.store.lock import hold_folder
from wakeful.store.sqlite import DATABASE_FILE, Sqlite
from wakeful.store.store import Store
from wakeful.tools.base import Workspace
from wakeful.tools.processes import reap

SHUTDOWN_GRACE_SECONDS = 5


@dataclass(frozen=True, kw_only=True)
class Setup:
    project: Project
    workspace: Path
    state_dir: Path
    own_agents: list[str]
    """Those that were given in code."""
    has_files: bool
    resume: bool
    execute: bool


async def start(stack: AsyncExitStack, setup: Setup) -> Parts:
    project, state_dir = setup.project, setup.state_dir
    stack.enter_context(hold_folder(state_dir))
    reap(state_dir)
    shutil.rmtree(state_dir / "claude", ignore_errors=True)  # of CLI processes that a kill caught starting
    database = Sqlite(state_dir / DATABASE_FILE)
    stack.push_async_callback(database.close)
    models = Models()
    stack.push_async_callback(models.close)
    processes = asyncio.Semaphore(project.settings.limits.tool_processes)
    workspace = Workspace(setup.workspace, state_dir, processes, settings=lambda: project.settings)
    dispatcher = LocalDispatcher(ticks=setup.resume)
    store = Store(database, dispatcher, lambda: project.settings)
    roster = Roster(project, workspace, models, store)
    stack.push_async_callback(roster.close)
    for name in setup.own_agents:
        roster.agent(name, "chat")  # a function that can't be a tool is reported now, not at some spawn
    await store.migrate()

    await stack.enter_async_context(notifying(store, project))
    executor = Executor(store, roster)
    if setup.execute:
        dispatcher.serve(executor.execute)
    stack.push_async_callback(executor.close)
    stack.push_async_callback(dispatcher.drain, SHUTDOWN_GRACE_SECONDS)
    stack.callback(executor.suspend)
    stack.callback(dispatcher.stop_serving)
    parts = Parts(store, roster, Recovery(), Timetable(roster, ticks=setup.resume))
    stack.callback(parts.begin_shutdown)
    if setup.resume:  # first, so that a daemon whose definition is gone doesn't tick once more
        await stack.enter_async_context(parts.timetable.kept(watch=setup.has_files))
    await parts.recovery.start(store, resume=setup.resume)
    return parts
