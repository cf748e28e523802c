"""`Client.tasks`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wakeful.client import sending
from wakeful.client.connection import Connection, query_of
from wakeful.schema.arguments import parse_chat
from wakeful.schema.config import BudgetOverride
from wakeful.schema.views import Page, Task, TaskState


class Tasks:
    def __init__(self, connection: Connection) -> None:
        self._call, self._send = connection.call, connection.send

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
        key = sending.key_for(idempotency_key, "none")
        job = parse_chat(agent, input, None, cwd and str(cwd), model, False, False, budget_override)
        body, _ = sending.body_of(job, output_schema)
        body["input"] = body.pop("message")
        return await self._send(Task, ("agents", agent, "tasks"), body, key)

    async def list(
        self, *, state: TaskState | None = None, newest: bool = False, limit: int = 100, cursor: str | None = None
    ) -> Page[Task]:
        query = query_of(state=state, newest=newest, limit=limit, cursor=cursor)
        return await self._call(Page[Task], "GET", ("tasks",), params=query)

    async def get(self, id: str) -> Task:
        return await self._call(Task, "GET", ("tasks", id))

    async def cancel(self, id: str) -> Task:
        return await self._call(Task, "POST", ("tasks", id, "cancel"))

    async def respond(self, id: str, message: str) -> Task:
        return await self._call(Task, "POST", ("tasks", id, "respond"), json={"message": message})

    async def subscribe(self, id: str, session_id: str) -> Task:
        return await self._call(Task, "POST", ("tasks", id, "subscribe"), json={"session_id": session_id})
