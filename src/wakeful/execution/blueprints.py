"""What a new session is made from."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from wakeful.core.sending import Blueprint
from wakeful.errors import WakefulError
from wakeful.execution.digest import memory_digest
from wakeful.execution.roster import INHERIT, Roster
from wakeful.schema.config import Isolation, Mode
from wakeful.schema.people import ADMIN, Caller
from wakeful.schema.records import Profile
from wakeful.schema.worktree import Worktree


class Order(msgspec.Struct, frozen=True, kw_only=True):
    agent: str
    mode: Mode
    cwd: Path
    key: str
    """The same if the order is repeated after a crash."""
    name: str | None = None
    isolation: Isolation | None = None
    worktree: Worktree | None = None
    """Where it works, or what its own is made from."""
    model: str | None = None
    """What the outside request chose."""
    parent_model: str | None = None
    caller: Caller = ADMIN
    """Its owner."""
    own_folder: bool = False


@asynccontextmanager
async def blueprint(roster: Roster, order: Order) -> AsyncIterator[Blueprint]:
    """Create the session inside the block. If that is refused, a worktree that was made for it is removed."""
    agent, tools = roster.agent(order.agent, order.mode)
    model = order.model
    if order.parent_model:  # the request's model stands in for the project's, all down the tree
        model = order.parent_model if agent.model == INHERIT else None if agent.model else order.model
    roster.usable_models(model, agent)
    caller = order.caller
    specs, deferred = await roster.specs(agent, tools, mcp=caller.has("mcp"))

    places, worktree = roster.places.of(caller.owner, order.own_folder), order.worktree
    if isolated := bool(order.isolation or agent.isolation):
        worktree = await places.worktrees.create(order.key, order.name or agent.name, order.worktree)
    try:
        if worktree:
            await places.worktrees.ensure(worktree)
            places.folder(worktree, Path(), str(order.cwd))  # git doesn't carry over a folder that it doesn't track
        names = [spec.name for spec in specs]
        system = places.briefing(roster.project, agent, names, worktree, order.cwd)
        if digest := await memory_digest(roster.store, agent, names, None if caller.has("memory") else caller.owner):
            system += f"\n\n{digest}"
        profile = roster.recent_profiles.stored(
            Profile(system, specs, agent.model, agent.engine, agent.max_iterations, deferred)
        )
        yield Blueprint(
            agent.name,
            order.mode,
            agent.wake_on,
            order.cwd,
            model,
            *profile,
            agent.permissions,
            worktree,
            isolated,
            caller.owner,
            order.own_folder,
        )
    except WakefulError:
        if worktree and isolated:
            await places.worktrees.remove_if_merged(worktree)
        raise
