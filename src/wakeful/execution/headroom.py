"""Two settings of the whole process, whose defaults don't suit thousands of runs. Neither is touched without need."""

import gc
import logging
import sys
import threading
from contextlib import suppress

CROWD = 256
YOUNG_COLLECTIONS_PER_FULL = 300
"""In place of Python's 10. That leaves about two million objects to pile up between full collections."""
SPARE_FILES = 256
log = logging.getLogger("wakeful")


class _Collector:
    """Makes full garbage collections rare while there is a crowd of runs.

    Each one walks every run's objects, which stalls the event loop for half a second at 5,000 runs. It finds next to
    nothing, since a run is freed without it.
    """

    def __init__(self) -> None:
        self._runs = 0
        self._usual: int | None = None
        self._lock = threading.RLock()  # runtimes on several threads share the one collector

    def count(self, change: int) -> None:
        with self._lock:
            self._runs += change
            if self._usual is None and self._runs >= CROWD:
                young, middle, self._usual = gc.get_threshold()
                gc.set_threshold(young, middle, max(self._usual, YOUNG_COLLECTIONS_PER_FULL))
            elif self._usual is not None and self._runs < CROWD // 2:
                young, middle, present = gc.get_threshold()
                if present == YOUNG_COLLECTIONS_PER_FULL:  # else it is the application's own choice
                    gc.set_threshold(young, middle, self._usual)
                self._usual = None


collector = _Collector()


def allow_files_for(model_calls: int) -> None:
    """Each call has a connection, and so may the client that waits for it."""
    if sys.platform == "win32":  # which has no such limit on sockets
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed, wanted = model_calls + SPARE_FILES, 2 * model_calls + SPARE_FILES
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return
    with suppress(ValueError, OSError):  # macOS has a ceiling below the hard limit
        raised = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
        soft = raised
    if soft < needed:
        log.warning(
            "limits.model_calls is %d, but this process may open only %d files. Lower it, or raise the hard limit "
            "to %d: `ulimit -n`, LimitNOFILE under systemd, or `--ulimit nofile` in Docker.",
            model_calls,
            soft,
            wanted,
        )
