"""`Client.tasks`."""

import io
import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wakeful.client.connection import Connection, given
from wakeful.schema.views import Page, Task


class Tasks:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call

    async def create(
        self,
        agent: str,
        input: str,
        *,
        cwd: str | Path | None = None,
        model: str | None = None,
        output_schema: dict[str, Any] | None = None,
        budget_override: Mapping[str, float] | None = None,
        idempotency_key: str | None = None,
    ) -> Task:
        options = given(cwd=cwd and str(cwd), model=model, output_schema=output_schema, budget_override=budget_override)
        data = io.BytesIO(json.dumps({"input": input, **options}).encode())
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex, "Content-Type": "application/json"}
        return await self._call(Task, "POST", ("agents", agent, "tasks"), data=data, headers=headers)

    async def list(self, *, state: str | None = None, limit: int = 100, cursor: str | None = None) -> Page[Task]:
        return await self._call(Page[Task], "GET", ("tasks",), params=given(state=state, limit=limit, cursor=cursor))

    async def get(self, id: str) -> Task:
        return await self._call(Task, "GET", ("tasks", id))

    async def cancel(self, id: str) -> Task:
        return await self._call(Task, "POST", ("tasks", id, "cancel"))

    async def respond(self, id: str, message: str) -> Task:
        return await self._call(Task, "POST", ("tasks", id, "respond"), json={"message": message})

    async def subscribe(self, id: str, session_id: str) -> Task:
        return await self._call(Task, "POST", ("tasks", id, "subscribe"), json={"session_id": session_id})
