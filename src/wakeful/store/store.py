"""A database, with the effects that follow its commits."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from wakeful.schema.config import Settings
from wakeful.store.database import Connection, Database, Near
from wakeful.store.feed import Feed
from wakeful.store.queries import Queries
from wakeful.store.transaction import Dispatcher, Transaction

P = ParamSpec("P")
T = TypeVar("T")


class Store:
    def __init__(
        self, database: Database, dispatcher: Dispatcher, settings: Callable[[], Settings], feed: Feed | None = None
    ) -> None:
        self.database = database
        self._dispatcher = dispatcher
        self._settings = settings
        self.feed = feed or Feed()
        self.observers: list[Callable[[Transaction], Awaitable[None]]] = []
        """Each sees every transaction once its events are complete, and may add writes to it."""

    async def migrate(self) -> None:
        await self.database.migrate()

    def write(
        self, work: Callable[Concatenate[Transaction, P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Run `work` as one durable transaction. It goes ahead even if its caller is cancelled."""
        return self.write_near(None, work, args, kwargs)

    def write_near(
        self, near: Near | None, work: Callable[..., Awaitable[T]], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> asyncio.Future[T]:
        tx: Transaction

        async def attempt(connection: Connection) -> T:
            nonlocal tx
            tx = Transaction(connection, self._dispatcher, self._settings)
            result = await work(tx, *args, **kwargs)
            for last in tx.before_commit:
                await last()
            tx.before_commit.clear()  # they refer back to it, and a cycle would wait for the garbage collector
            for observe in self.observers:
                await observe(tx)
            await tx.save()
            tx.remember()
            return result

        def committed() -> None:
            for event in tx.events:
                self.feed.publish(event)
            for effect in tx.after_commit:
                effect()

        return self.database.write(attempt, committed, near)

    async def read(
        self, work: Callable[Concatenate[Queries, P], Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self.database.read(lambda connection: work(Queries(connection), *args, **kwargs))
