"""This process's place in the cluster."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack

from wakeful.cluster.dispatcher import QueueDispatcher
from wakeful.cluster.relay import Relay
from wakeful.execution.executor import Executor
from wakeful.providers.models import Models
from wakeful.schema.config import Settings
from wakeful.store.postgres.bus import Bus
from wakeful.store.postgres.database import Postgres
from wakeful.store.store import Store


class Node:
    def __init__(self, url: str, settings: Callable[[], Settings], *, resume: bool) -> None:
        self.database = Postgres(url)
        self._bus = Bus(self.database)
        self._resume = resume
        self.tethers_added = asyncio.Event()
        """By any process, or perhaps while this one couldn't hear."""
        self.dispatcher = QueueDispatcher(self.database, self._bus, settings, only_own=not resume)

    async def join(
        self, stack: AsyncExitStack, store: Store, executor: Executor, models: Models, *, executes: bool
    ) -> None:
        await self.dispatcher.prepare()
        relay = Relay(self.database, self._bus, executor.meters, models, executes=executes, is_worker=self._resume)
        relay.on_requeue, relay.on_tether = self.dispatcher.poke, self.tethers_added.set
        self.dispatcher.has_workers = lambda: relay.has_workers
        store.observers.append(relay.announce)
        await self._bus.start()
        stack.push_async_callback(self._bus.close)
        relay.start()
        stack.push_async_callback(relay.close)
        if self._resume:
            await self.dispatcher.enqueue_unfinished()
