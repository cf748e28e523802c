"""What every long-running command needs of its process: an event loop, signals and a log."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from wakeful.cli.output.text import is_debugging, printable

T = TypeVar("T")


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    logging.lastResort = _Handler(lambda text: print(printable(text), file=sys.stderr), "", tracebacks=False)
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def stop_signal() -> asyncio.Future[int]:
    """Resolves to the first signal that asks the process to end.

    Later ones are ignored: shells and wrappers often deliver one twice, and the second must not cut the clean-up short.
    """
    loop = asyncio.get_running_loop()
    stop: asyncio.Future[int] = loop.create_future()

    def resolve(number: int) -> None:
        if not stop.done():
            stop.set_result(number)

    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: loop.call_soon_threadsafe(resolve, number))
    else:
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
            loop.add_signal_handler(number, resolve, number)
    return stop


async def unless_stopped(stop: asyncio.Future[int], work: Coroutine[Any, Any, T]) -> T | None:
    """The result of `work`, or None if a signal comes first."""
    task = asyncio.create_task(work)
    either: list[asyncio.Future[Any]] = [task, stop]
    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    await end(task)
    return None if task.cancelled() else task.result()


async def end(task: asyncio.Task[Any]) -> None:
    """Cancel `task`, and wait until it has cleaned up."""
    task.cancel()
    await asyncio.wait([task])


def tell(text: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        print(printable(text), file=sys.stderr)


@contextmanager
def logging_to(write: Callable[[str], None], prefix: str = "", *, tracebacks: bool = True) -> Iterator[None]:
    """Pass warnings and errors, ours and our libraries', to `write`."""
    handler = _Handler(write, prefix, tracebacks=tracebacks)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


class _Handler(logging.Handler):
    def __init__(self, write: Callable[[str], None], prefix: str, *, tracebacks: bool) -> None:
        super().__init__(logging.WARNING)
        self.setFormatter(logging.Formatter(f"{prefix}%(levelname)s: %(message)s"))
        self._write = write
        self._tracebacks = tracebacks or is_debugging()

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and not self._tracebacks:
            message = f"{record.getMessage()} ({record.exc_info[1]!r})"
            record = logging.makeLogRecord({"levelname": record.levelname, "msg": message})
        self._write(self.format(record))
