"""The part of `Runtime` that the commands use, spoken to a server."""

import io
import json
import uuid
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any

import msgspec

from wakeful.client.connection import PATIENT, Connection
from wakeful.client.daemons import Daemons
from wakeful.client.memory import Memory
from wakeful.client.tasks import Tasks
from wakeful.client.upkeep import Upkeep
from wakeful.schema.approvals import Approval, Decision
from wakeful.schema.events import Event, Image
from wakeful.schema.views import Page, Request, SessionInfo, Tree, Wait


class Client:
    """Raises the errors that the server's runtime raised, and `Unavailable` if the server can't be reached."""

    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self._connection = connection = Connection(url, token)
        self._call = connection.call
        self.tasks = Tasks(connection)
        self.daemons = Daemons(connection)
        self.memory = Memory(connection)
        self.upkeep = Upkeep(connection)

    @property
    def has_answered(self) -> bool:
        return self._connection.has_answered

    async def aclose(self) -> None:
        await self._connection.aclose()

    async def health(self) -> None:
        await self._call(dict[str, object], "GET", ("health",))

    async def model_for(self, agent: str, model: str | None = None) -> str:
        query = {"model": model} if model else {}
        return (await self._call(dict[str, str], "GET", ("agents", agent, "model"), params=query))["model"]

    async def chat(
        self,
        agent: str,
        message: str,
        *,
        images: Sequence[Image] = (),
        output_schema: dict[str, Any] | None = None,
        session_id: str | None = None,
        cwd: str | None = None,
        model: str | None = None,
        wait: Wait = "reply",
        budget_override: Mapping[str, float] | None = None,
        idempotency_key: str | None = None,
    ) -> Request:
        options = {"session_id": session_id, "cwd": cwd, "model": model, "budget_override": budget_override}
        body: dict[str, Any] = {
            "message": message,
            "wait": wait,
            **{name: value for name, value in options.items() if value},
        }
        body |= {"images": [image.data for image in images], "output_schema": output_schema}
        # As a stream, since aiohttp would send megabytes of images in one blocking write.
        data = io.BytesIO(json.dumps(body).encode())
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex, "Content-Type": "application/json"}
        return await self._call(Request, "POST", ("agents", agent, "chat"), wait, data=data, headers=headers)

    async def request(self, request_id: str, *, wait: Wait = "none") -> Request:
        return await self._call(Request, "GET", ("requests", request_id), wait, params={"wait": wait})

    async def session(self, session_id: str) -> SessionInfo:
        return await self._call(SessionInfo, "GET", ("sessions", session_id))

    async def tree(self, session_id: str) -> Tree:
        return await self._call(Tree, "GET", ("sessions", session_id, "tree"))

    async def cancel(self, session_id: str) -> SessionInfo:
        return await self._call(SessionInfo, "POST", ("sessions", session_id, "cancel"))

    async def resume(self, session_id: str) -> SessionInfo:
        return await self._call(SessionInfo, "POST", ("sessions", session_id, "resume"))

    async def approvals(self, *, state: str = "pending", limit: int = 100, cursor: str | None = None) -> Page[Approval]:
        query = {"state": state, "limit": limit, **({"cursor": cursor} if cursor else {})}
        return await self._call(Page[Approval], "GET", ("approvals",), params=query)

    async def approval(self, id: str) -> Approval:
        return await self._call(Approval, "GET", ("approvals", id))

    async def decide(self, id: str, decision: Decision, *, reason: str | None = None) -> Approval:
        return await self._call(Approval, "POST", ("approvals", id), json={"decision": decision, "reason": reason})

    async def answer(self, id: str, message: str) -> Approval:
        return await self._call(Approval, "POST", ("approvals", id, "answer"), json={"message": message})

    async def grants(self) -> list[str]:
        return (await self._call(Page[str], "GET", ("grants",))).items

    async def revoke(self, rule: str) -> None:
        await self._call(Page[str], "POST", ("grants", "revoke"), json={"rule": rule})

    async def events(self, session_id: str, *, tree: bool = False) -> AsyncGenerator[Event, None]:
        decoder = msgspec.json.Decoder(Event)
        path, query = ("sessions", session_id, "events"), {"tree": json.dumps(tree)}
        async with self._connection.open("GET", path, PATIENT, params=query) as response:
            # aiohttp's own line reader refuses long lines, and an event can hold megabytes.
            unfinished = bytearray()
            async for chunk in response.content.iter_any():
                unfinished += chunk
                if b"\n" in chunk:
                    *lines, unfinished = unfinished.split(b"\n")
                    for line in lines:
                        if line.startswith(b"data:"):
                            yield decoder.decode(line[5:])
