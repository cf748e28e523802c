"""`Runtime.daemons`."""

from collections.abc import Awaitable, Callable

from wakeful.core import daemons
from wakeful.errors import ConfigError, NotFound, Unavailable
from wakeful.runtime.access import Access
from wakeful.schema.parse import shown, suggestion
from wakeful.schema.views import DaemonInfo
from wakeful.store import schedules
from wakeful.store.transaction import Transaction


class Daemons:
    """The agents that tick on a schedule. Each is named by its agent."""

    def __init__(self, access: Access) -> None:
        self._store = access.store("admin")
        self._timetable = access.parts.timetable

    async def list(self) -> list[DaemonInfo]:
        await self._timetable.update()
        return [await self._store.read(daemons.describe, *each) for each in self._timetable.problems.items()]

    async def pause(self, agent: str) -> DaemonInfo:
        """Start no more ticks. One that is running goes on: cancel its session to stop it."""
        return await self._change(daemons.pause, agent)

    async def resume(self, agent: str) -> DaemonInfo:
        """Tick again, from the next time on its schedule."""
        return await self._change(daemons.resume, agent)

    async def trigger(self, agent: str) -> DaemonInfo:
        """Tick once now, also while paused. If a tick is running, one more follows it."""
        if not self._timetable.ticks:
            raise Unavailable("This process ticks no daemons. Start `wakeful serve`, and trigger it again.")
        return await self._change(daemons.trigger, agent)

    async def _change(self, change: Callable[[Transaction, str], Awaitable[None]], agent: str) -> DaemonInfo:
        await self._timetable.update()
        problems = self._timetable.problems
        if agent not in problems:
            raise NotFound(f"There is no daemon {shown(agent)}. {suggestion(agent, problems, 'daemons')}")
        if problems[agent] and (change is daemons.trigger or not await self._store.read(schedules.of, agent)):
            raise ConfigError(f"The daemon {agent} can't tick. {problems[agent]}")
        await self._store.write(change, agent)
        await self._timetable.update()  # one whose session was closed gets a new one
        return await self._store.read(daemons.describe, agent, self._timetable.problems.get(agent))
