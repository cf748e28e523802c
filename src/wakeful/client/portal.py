"""An event loop in a thread of its own, for code that can't await, or whose own loop is busy running it."""

import asyncio
import queue
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from concurrent.futures import CancelledError, Future
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from typing import Any, TypeVar

from wakeful.errors import Unavailable

T = TypeVar("T")
_END = object()


class Portal:
    """Keeps `resource` entered, from `start` to `stop`."""

    def __init__(self, resource: AbstractAsyncContextManager[object]) -> None:
        self._resource = resource
        self._admission = threading.Lock()
        self._reset()

    def _reset(self) -> None:
        self._thread = threading.Thread(target=self._main, name="wakeful", daemon=True)
        self._entered: Future[None] = Future()
        self._stopping: Future[None] = Future()
        self._left: Future[None] = Future()
        self._jobs: set[asyncio.Task[Any] | None] = set()

    def start(self) -> None:
        with self._admission:
            if self._thread.is_alive():
                raise RuntimeError("It is running already. Use either `with Blocking(...)` or `start()`.")
            self._reset()
            self._thread.start()
        try:
            self._entered.result()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self._check_thread()
        with self._admission:
            self._stopping.cancel()
        if self._thread.ident:
            self._thread.join()
            self._left.result()

    def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Ctrl-C cancels the work, and leaves the loop running."""
        job = self._submit(work)
        try:
            return _result(job)
        finally:
            job.cancel()

    def iterate(self, open: Callable[[], AsyncGenerator[T, None]]) -> Generator[T, None, None]:
        items: queue.SimpleQueue[Any] = queue.SimpleQueue()
        wanted = asyncio.Semaphore(0)

        async def pump() -> None:
            async with aclosing(open()) as stream:
                async for item in stream:
                    items.put(item)
                    await wanted.acquire()

        job = self._submit(pump)
        job.add_done_callback(lambda _: items.put(_END))
        try:
            while (item := items.get()) is not _END:
                yield item
                with suppress(RuntimeError):  # the loop has closed
                    self._loop.call_soon_threadsafe(wanted.release)
            _result(job)
        finally:
            job.cancel()

    def _submit(self, work: Callable[[], Awaitable[T]]) -> Future[T]:
        async def job() -> T:
            self._jobs.add(task := asyncio.current_task())
            try:
                return await work()
            finally:
                self._jobs.discard(task)

        self._check_thread()
        with self._admission:
            if self._stopping.done() or not self._entered.done():
                raise Unavailable("It isn't running. Use `with Blocking(...) as team`, or call `start()`.")
            return asyncio.run_coroutine_threadsafe(job(), self._loop)

    def _check_thread(self) -> None:
        if threading.current_thread() is self._thread:
            raise RuntimeError("A blocking call from an async tool would wait for itself. Await the runtime's method.")

    def _main(self) -> None:
        try:
            asyncio.run(self._hold())
        except BaseException as error:
            (self._left if self._entered.done() else self._entered).set_exception(error)
        if not self._left.done():
            self._left.set_result(None)

    async def _hold(self) -> None:
        """One task enters and leaves, as task groups require."""
        self._loop = asyncio.get_running_loop()
        async with self._resource:
            self._entered.set_result(None)
            await asyncio.wait([asyncio.wrap_future(self._stopping)])
            jobs = [job for job in self._jobs if job]
            for job in jobs:
                job.cancel()
            await asyncio.gather(*jobs, return_exceptions=True)


def _result(job: Future[T]) -> T:
    try:
        return job.result()
    except CancelledError:
        raise Unavailable("It was stopped during this call.") from None
