"""Starts notifying once a webhook is set. Until then, nothing of it is imported."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from wakeful.project.project import Project
from wakeful.schema.events import ApprovalRequested, RequestUpdated, RunFinished, RunPaused
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction

if TYPE_CHECKING:
    from wakeful.execution.courier import Courier

_MAY_BE_NEWS = frozenset((RequestUpdated, ApprovalRequested, RunPaused, RunFinished))


@asynccontextmanager
async def notifying(store: Store, project: Project) -> AsyncIterator[None]:
    courier: Courier | None = None
    is_open = True

    def deliver() -> None:
        nonlocal courier
        if courier is None and is_open:
            from wakeful.execution import courier as module

            courier = module.Courier(store, lambda: project.settings.webhooks)
        if courier:
            courier.wake()

    async def observe(tx: Transaction) -> None:
        if _MAY_BE_NEWS.isdisjoint(map(type, tx.events)) or not tx.settings.webhooks:
            return
        from wakeful.core.notifications import enqueue

        if await enqueue(tx):
            tx.after_commit.append(deliver)

    store.observers.append(observe)
    if project.settings.webhooks:
        deliver()
    try:
        yield
    finally:
        is_open = False  # what commits from now on is still written, and waits for the next start
        if courier:
            await courier.close()
