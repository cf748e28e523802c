"""One connection that listens, and sends what belongs to no transaction. It reconnects by itself."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

import asyncpg

from wakeful.store.postgres import news
from wakeful.store.postgres.database import Postgres
from wakeful.store.postgres.link import LOST

SPACING_SECONDS = 0.025
"""Between sends. A NOTIFY takes a lock that every other one needs, so tokens go out in bunches."""
log = logging.getLogger("wakeful")


class Bus:
    def __init__(self, database: Postgres) -> None:
        self._database = database
        self.channels: dict[str, Callable[[str], None]] = {}
        self.on_reconnect: list[Callable[[], None]] = []
        """Whatever was sent in the meantime is lost."""
        self._outgoing: list[news.Item] = []
        self._stirred = asyncio.Event()
        self._closing = False

    async def start(self) -> None:
        try:
            self._task = asyncio.create_task(self._serve(await self._connect()))
        except LOST as error:
            raise self._database.address.unavailable(error) from None

    def send(self, item: news.Item) -> None:
        self._outgoing.append(item)
        self._stirred.set()

    async def close(self) -> None:
        self._closing = True
        self._stirred.set()
        await asyncio.wait([self._task], timeout=1)
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _connect(self) -> "asyncpg.Connection[asyncpg.Record]":
        raw = await self._database.address.connect()
        try:
            raw.add_termination_listener(lambda _: self._stirred.set())
            for name in self.channels:
                await raw.add_listener(name, lambda _, __, channel, payload: self.channels[channel](str(payload)))
        except BaseException:
            raw.terminate()
            raise
        return raw

    async def _serve(self, raw: "asyncpg.Connection[asyncpg.Record]") -> None:
        while True:
            try:
                await self._keep_sending(raw)
            except (*LOST, asyncpg.PostgresError):
                pass
            finally:
                raw.terminate()
            if not self._closing:
                log.warning("Lost the database %s. Work goes on once it is back.", self._database.address.name)
            while not self._closing and raw.is_closed():
                await asyncio.sleep(0.1)
                self._outgoing.clear()
                with suppress(*LOST, asyncpg.PostgresError):
                    raw = await self._connect()
            if raw.is_closed():
                return
            for effect in self.on_reconnect:
                effect()

    async def _keep_sending(self, raw: "asyncpg.Connection[asyncpg.Record]") -> None:
        while not raw.is_closed():
            self._stirred.clear()
            items, self._outgoing = self._outgoing, []
            async with asyncio.timeout(10):  # which also finds a connection that died in silence
                await news.send(raw, self._database.node, items)
            if self._closing and not self._outgoing:
                return
            if items and not self._closing:
                await asyncio.sleep(SPACING_SECONDS)
            await self._stirred.wait()
