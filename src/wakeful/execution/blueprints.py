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


@asynccontextmanager
async def blueprint(roster: Roster, order: Order) -> AsyncIterator[Blueprint]:
    """Create the session inside the block. If that is refused, a worktree that was made for it is removed."""
    agent, tools = roster.agent(order.agent, order.mode)
    model = order.model
    if order.parent_model:  # the request's model stands in for the project's, all down the tree
        model = order.parent_model if agent.model == INHERIT else None if agent.model else order.model
    roster.usable_models(model, agent)
    specs, deferred = await roster.specs(agent, tools)

    places, worktree = roster.places, order.worktree
    if isolated := bool(order.isolation or agent.isolation):
        worktree = await places.worktrees.create(order.key, order.name or agent.name, order.worktree)
    try:
        if worktree:
            await places.worktrees.ensure(worktree)
            places.folder(worktree, Path(), str(order.cwd))  # git doesn't carry over a folder that it doesn't track
        names = [spec.name for spec in specs]
        system = roster.project.briefing(agent, names, places.workspace(worktree).root, order.cwd)
        if digest := await memory_digest(roster.store, agent, names):
            system += f"\n\n{digest}"
        profile = roster.recent_profiles.stored(
            Profile(system, specs, agent.model, agent.engine, agent.max_iterations, deferred)
        )
        yield Blueprint(
            agent.name, order.mode, agent.wake_on, order.cwd, model, *profile, agent.permissions, worktree, isolated
        )
    except WakefulError:
        if worktree and isolated:
            await places.worktrees.remove_if_merged(worktree)
        raise
