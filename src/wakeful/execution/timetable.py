"""Keeps the stored daemons in step with the agents' definitions. The ticks themselves are ordinary runs."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from wakeful.core import daemons
from wakeful.errors import Unavailable, WakefulError
from wakeful.execution.blueprints import Order, blueprint
from wakeful.execution.roster import Roster
from wakeful.project.daemons import trusted_daemons
from wakeful.schema.config import Daemon
from wakeful.schema.records import Schedule
from wakeful.store import schedules
from wakeful.store.queries import Queries

LOOK_SECONDS = 5
"""Files are read when they are needed, but nothing needs the file of a daemon that isn't scheduled yet."""
log = logging.getLogger("wakeful")


class Timetable:
    def __init__(self, roster: Roster, *, ticks: bool) -> None:
        self.ticks = ticks
        self.problems: dict[str, str | None] = {}
        """Every daemon, with what keeps it from ticking, if anything."""
        self._roster = roster
        self._store = roster.store
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def kept(self, *, watch: bool) -> AsyncIterator[None]:
        await self.update()
        watcher = asyncio.create_task(self._watch()) if watch else None
        try:
            yield
        finally:
            if watcher:
                watcher.cancel()
                await asyncio.wait([watcher])

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if self.problems or any(trusted_daemons(self._roster.project)):
                with suppress(Unavailable):
                    await self.update()

    async def update(self) -> None:
        async with self._turn:
            agents, unusable = trusted_daemons(self._roster.project)
            stored = {schedule.agent: schedule for schedule in await self._store.read(schedules.every)}
            problems: dict[str, str | None] = dict.fromkeys(agents)
            broken = self._roster.project.broken_agents()
            for name, why in unusable.items():
                if name not in broken or name in stored or "`daemon" in why:  # else nothing says that it is one
                    problems[name] = why
            for name, schedule in stored.items():
                if schedule.daemon and name not in agents:
                    await self._store.write(daemons.retire, name)
            for name, agent in agents.items():
                assert agent.daemon
                try:
                    await self._define(name, agent.daemon, stored.get(name))
                except WakefulError as error:
                    problems[name] = str(error)
                    if self.problems.get(name) != str(error):
                        log.warning("The daemon %s can't be set up. %s", name, error)
            self.problems = dict(sorted(problems.items()))

    async def _define(self, name: str, daemon: Daemon, stored: Schedule | None) -> None:
        agent, tools = self._roster.agent(name, "daemon")
        listed = [entry for entry in agent.tools or () if isinstance(entry, str)]
        source = msgspec.json.encode((agent.prompt, listed, [tool.spec for tool in tools.values()]))
        definition = hashlib.sha256(source).hexdigest()[:32]
        daemon = msgspec.structs.replace(daemon, tools=None)  # functions can't be stored, and runs ask the agent
        if stored is None or await self._needs_blueprint(stored, definition):
            order = Order(agent=name, mode="daemon", cwd=Path(), key=f"daemon/{name}")  # so it has one worktree at most
            async with blueprint(self._roster, order) as made:
                await self._store.write(daemons.define, name, daemon, definition, made)
        elif stored.daemon != daemon:
            await self._store.write(daemons.define, name, daemon, definition, None)

    async def _needs_blueprint(self, stored: Schedule, definition: str) -> bool:
        session = await self._store.read(Queries.session, stored.session_id)
        if session.closed:
            return stored.triggered or not stored.paused
        return stored.definition != definition and not session.active_run
