"""What an open runtime is made of."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from wakeful.errors import Unavailable
from wakeful.execution.recovery import Recovery
from wakeful.execution.roster import Roster
from wakeful.execution.timetable import Timetable
from wakeful.runtime.lookout import Lookout
from wakeful.store.queries import Queries
from wakeful.store.store import Store

READY_SECONDS = 1.0


@dataclass(slots=True)
class Parts:
    store: Store
    roster: Roster
    recovery: Recovery
    timetable: Timetable
    accepting: bool = True
    at_shutdown: set[Callable[[], None]] = field(default_factory=set)
    """What ends the waits and event streams."""
    tethered: set[str] = field(default_factory=set)
    """The sessions of this process's exchanges."""
    lookout: Lookout = field(init=False)
    _probe: asyncio.Task[bool] | None = None

    def __post_init__(self) -> None:
        self.lookout = Lookout(self.store)

    async def is_ready(self) -> bool:
        """Callers share one read, so that they can't pile up while the database is away."""
        if not self.accepting:
            return False
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._database_answers())
        done, _ = await asyncio.wait([self._probe], timeout=READY_SECONDS)
        return any(probe.result() for probe in done) and self.accepting

    async def _database_answers(self) -> bool:
        try:
            await self.store.read(Queries.last_seq, "")
        except Unavailable:
            return False
        return True

    def check_accepting(self) -> None:
        if not self.accepting:
            raise Unavailable("The runtime is shutting down. What it had accepted continues at its next start.")

    def begin_shutdown(self) -> None:
        self.accepting = False
        for end in list(self.at_shutdown):
            end()
