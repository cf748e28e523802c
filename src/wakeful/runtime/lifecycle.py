"""Starting a runtime's parts, and stopping them in the reverse order."""

import asyncio
import shutil
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wakeful import telemetry
from wakeful.errors import ConfigError
from wakeful.execution import tethers
from wakeful.execution.dispatcher import LocalDispatcher
from wakeful.execution.executor import Executor
from wakeful.execution.recovery import Recovery
from wakeful.execution.roster import Roster
from wakeful.execution.timetable import Timetable
from wakeful.execution.webhooks import notifying
from wakeful.project.project import Project
from wakeful.providers.models import Models
from wakeful.runtime.parts import Parts
from wakeful.store.lock import hold_a_part, hold_folder
from wakeful.store.sqlite import DATABASE_FILE, MOVED_FILE, Sqlite
from wakeful.store.store import Store
from wakeful.telemetry.metrics import Metrics
from wakeful.telemetry.secrets import Sources
from wakeful.tools.base import Workspace
from wakeful.tools.processes import reap

if TYPE_CHECKING:
    from wakeful.cluster.node import Node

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
    database_url: str | None
    metrics: Metrics


async def start(stack: AsyncExitStack, setup: Setup) -> Parts:
    project = setup.project
    node = _node(setup.database_url, setup) if setup.database_url else None
    dispatcher = node.dispatcher if node else LocalDispatcher(ticks=setup.resume)
    workspace = _take_folder(stack, setup, shared=node is not None)
    database = node.database if node else _sqlite(setup.state_dir)
    stack.push_async_callback(database.close)
    store = Store(database, dispatcher, lambda: project.settings, node.database.feed if node else None)
    models = Models()
    stack.push_async_callback(models.close)
    roster = Roster(project, workspace, models, store)
    stack.push_async_callback(roster.close)
    for name in setup.own_agents:
        roster.agent(name, "chat")  # a function that can't be a tool is reported now, not at some spawn
    await store.migrate()
    secrets = Sources(lambda: project.last_settings, setup.state_dir, setup.database_url)
    await telemetry.start(stack, store, roster.probes, secrets)
    setup.metrics.watch(store, roster.probes)

    executor = Executor(store, roster, clustered=node is not None)
    if node:
        await node.join(stack, store, executor, models, executes=setup.execute)
    await stack.enter_async_context(notifying(store, project))
    stack.push_async_callback(executor.close)
    stack.push_async_callback(dispatcher.drain, SHUTDOWN_GRACE_SECONDS)
    stack.callback(executor.suspend)
    stack.callback(dispatcher.stop_serving)
    timetable = Timetable(roster, ticks=setup.resume or node is not None)
    parts = Parts(store, roster, Recovery(clustered=node is not None), timetable)
    stack.callback(parts.begin_shutdown)
    if node:
        silence = project.settings.cluster.takeover_seconds
        await stack.enter_async_context(tethers.watched(store, parts.tethered, node.tethers_added, silence))
    else:
        await tethers.cut_all(store)
    if setup.resume:  # first, so that a daemon whose definition is gone doesn't tick once more
        await stack.enter_async_context(timetable.kept(watch=setup.has_files))
    if setup.execute:
        dispatcher.serve(executor)
    await parts.recovery.start(store, resume=setup.resume)
    return parts


def _sqlite(state_dir: Path) -> Sqlite:
    if (state_dir / MOVED_FILE).exists():
        raise ConfigError(
            "This project's data was moved to PostgreSQL. Set WAKEFUL_DATABASE_URL. "
            f"To go back to the data as it was before the move, delete {state_dir / MOVED_FILE}."
        )
    return Sqlite(state_dir / DATABASE_FILE)


def _node(url: str, setup: Setup) -> "Node":
    try:
        from wakeful.cluster.node import Node
    except ModuleNotFoundError as error:
        raise ConfigError(f"PostgreSQL needs {error.name}. Install Wakeful with its extra `postgres`.") from None
    return Node(url, lambda: setup.project.settings, resume=setup.resume)


def _take_folder(stack: AsyncExitStack, setup: Setup, *, shared: bool) -> Workspace:
    """Lock the state folder, or a part of it, and clear what a killed process left there."""
    own = stack.enter_context(hold_a_part(setup.state_dir) if shared else hold_folder(setup.state_dir))
    project = setup.project
    processes = asyncio.Semaphore(project.settings.limits.tool_processes)
    workspace = Workspace(setup.workspace, setup.state_dir, processes, settings=lambda: project.settings, own_dir=own)
    reap(workspace.scratch_dir)
    shutil.rmtree(workspace.scratch_dir / "claude", ignore_errors=True)  # of CLI processes that were starting
    return workspace
