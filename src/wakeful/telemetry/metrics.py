"""`runtime.metrics`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from wakeful.errors import ConfigError, Unavailable
from wakeful.execution.probes import Probes
from wakeful.store.store import Store

if TYPE_CHECKING:
    from wakeful.telemetry.counters import Counters

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Metrics:
    """Nothing is counted until `enable`, which serving the API calls."""

    def __init__(self) -> None:
        self._counters: Counters | None = None
        self._watched: tuple[Store, Probes] | None = None

    def enable(self) -> None:
        """Count from now on. Called before the runtime is entered, it misses nothing of the work that is resumed."""
        if self._counters is None:
            from wakeful.telemetry.counters import Counters

            self._counters = Counters()
            if self._watched:
                self.watch(*self._watched)

    def watch(self, store: Store, probes: Probes) -> None:
        self._watched = store, probes
        if self._counters:
            store.observers.append(self._counters.observe)
            probes.append(self._counters)

    async def text(self) -> str:
        """The metrics, in Prometheus' text format."""
        if self._watched is None:
            raise Unavailable("The runtime isn't started. Use `async with Runtime(...) as runtime`.")
        self.enable()
        exposition = await asyncio.to_thread(import_module, "wakeful.telemetry.exposition")
        text: str = await self._watched[0].read(exposition.render, self._counters)
        return text

    @asynccontextmanager
    async def serving(self, port: int, host: str = "127.0.0.1") -> AsyncIterator[str]:
        """For a process with no API: answer `GET /metrics`, with no token, and yield its URL. Port 0 picks one."""
        from aiohttp import web
        from yarl import URL

        async def scrape(_: web.Request) -> web.Response:
            try:
                return web.Response(body=(await self.text()).encode(), headers={"Content-Type": MEDIA_TYPE})
            except Unavailable as error:
                return web.Response(status=503, text=str(error))

        self.enable()
        app = web.Application()
        app.router.add_get("/metrics", scrape)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
        async with AsyncExitStack() as stack:
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            try:
                await web.TCPSite(runner, host, port).start()
            except (OSError, OverflowError) as error:
                raise ConfigError(f"Can't serve metrics on {host}, port {port}: {error}") from None
            yield str(URL.build(scheme="http", host=host, port=runner.addresses[0][1], path="/metrics"))
