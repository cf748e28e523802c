"""What an open runtime is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field

from wakeful.errors import Unavailable
from wakeful.execution.recovery import Recovery
from wakeful.execution.roster import Roster
from wakeful.execution.timetable import Timetable
from wakeful.store.store import Store


@dataclass(slots=True)
class Parts:
    store: Store
    roster: Roster
    recovery: Recovery
    timetable: Timetable
    accepting: bool = True
    at_shutdown: set[Callable[[], None]] = field(default_factory=set)
    """What ends the waits and event streams."""

    def check_accepting(self) -> None:
        if not self.accepting:
            raise Unavailable("The runtime is shutting down. What it had accepted continues at its next start.")

    def begin_shutdown(self) -> None:
        self.accepting = False
        for end in list(self.at_shutdown):
            end()
