"""`Runtime.tasks`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wakeful.core import budget, stopping, tasks
from wakeful.core.ids import new_id
from wakeful.runtime import requests
from wakeful.runtime.access import Access
from wakeful.schema.arguments import Answer, CallOptions, TaskFilter, last_id, parse_chat
from wakeful.schema.config import BudgetOverride
from wakeful.schema.parse import parse
from wakeful.schema.people import Scope
from wakeful.schema.records import Subscription
from wakeful.schema.views import Page, Task, TaskState
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction


class Tasks:
    """Jobs in the background. To wait for one, use `Runtime.request(task.request_id, wait="final")`."""

    def __init__(self, access: Access) -> None:
        self._access = access

    def _store(self, scope: Scope) -> Store:
        return self._access.store(scope, share="tasks")

    async def create(
        self,
        agent: str,
        input: str,
        *,
        cwd: str | Path | None = None,
        model: str | None = None,
        output_schema: Any = None,
        budget_override: BudgetOverride | Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Task:
        """Start a task, and return once it is on disk. The options are those of `Runtime.chat`."""
        parse({"wait": "none", "idempotency_key": idempotency_key}, CallOptions)
        job = parse_chat(agent, input, None, cwd and str(cwd), model, False, False, budget_override)
        request_id, kind = await requests.send(self._access, job, "task", (), output_schema, idempotency_key)
        request = await requests.outcome(self._access, request_id, "none", kind)
        return await self._store("chat").read(tasks.get, request.session_id)

    async def list(
        self, *, state: TaskState | None = None, newest: bool = False, limit: int = 100, cursor: str | None = None
    ) -> Page[Task]:
        """Oldest first, or `newest`. With `state`, a page may be short and still have a next."""
        parse({"state": state}, TaskFilter)
        return await self._store("read").read(tasks.page, last_id(cursor, limit, "ses_"), limit, state, newest)

    async def get(self, id: str) -> Task:
        return await self._store("read").read(tasks.get, id)

    async def cancel(self, id: str) -> Task:
        """Stop it and its helpers. One that has ended stays as it is."""
        store = self._store("chat")
        await store.read(tasks.get, id)
        await store.write(stopping.cancel, id, "Cancelled by a person.", tree=True)
        return await store.read(tasks.get, id)

    async def respond(self, id: str, message: str) -> Task:
        """Answer its question."""
        parse({"message": message}, Answer)
        store = self._store("chat")
        await store.read(tasks.get, id)

        async def respond(tx: Transaction) -> None:
            await tasks.respond(tx, await tx.lock(id), message)

        await store.write(respond)
        return await store.read(tasks.get, id)

    async def subscribe(self, id: str, session_id: str) -> Task:
        """Have a session woken by one notice when the task ends, or now if it has ended."""
        store = self._store("chat")
        await store.read(tasks.get, id)
        await self._access.store("chat").read(Queries.session, session_id)

        async def subscribe(tx: Transaction) -> None:
            task, subscriber = await tx.lock(id), await tx.lock(session_id)
            budget_id = await budget.for_request(tx, subscriber, None)
            await tasks.subscribe(tx, task, subscriber, Subscription(id, session_id, new_id("trc"), budget_id, 0))

        await store.write(subscribe)
        return await store.read(tasks.get, id)
