"""The part of `Runtime` that the commands use, spoken to a server."""

import io
import json
import uuid
from collections.abc import AsyncGenerator, Mapping, Sequence
from typing import Any, TypeVar

from wakeful.client.connection import Connection, given
from wakeful.client.daemons import Daemons
from wakeful.client.memory import Memory
from wakeful.client.tasks import Tasks
from wakeful.client.tokens import Tokens
from wakeful.client.upkeep import Upkeep
from wakeful.schema.approvals import Approval, Decision
from wakeful.schema.events import Event, Image, StoredEvent
from wakeful.schema.people import Caller
from wakeful.schema.views import (
    AgentInfo,
    Changes,
    Found,
    Message,
    Page,
    Receipt,
    Request,
    SessionInfo,
    SignInCode,
    SpendReport,
    Trace,
    TraceInfo,
    Tree,
    Wait,
)

T = TypeVar("T")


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
        self.tokens = Tokens(connection)

    @property
    def has_answered(self) -> bool:
        return self._connection.has_answered

    async def aclose(self) -> None:
        await self._connection.aclose()

    async def health(self) -> None:
        await self._call(dict[str, object], "GET", ("health",))

    async def me(self) -> Caller:
        return await self._get(Caller, "me")

    async def signin_link(self) -> str:
        """A link that signs a browser in to the console, once."""
        return (await self._call(SignInCode, "POST", ("signin", "codes"))).link(self.url)

    async def agents(self) -> list[AgentInfo]:
        page = await self._get(Page[AgentInfo], "agents", limit=1000)
        agents = page.items
        while page.next:
            page = await self._get(Page[AgentInfo], "agents", limit=1000, cursor=page.next)
            agents += page.items
        return agents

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
        followup: bool = False,
        full_steps: bool = False,
        budget_override: Mapping[str, float] | None = None,
        idempotency_key: str | None = None,
    ) -> Request:
        options = {"session_id": session_id, "cwd": cwd, "model": model, "budget_override": budget_override}
        body: dict[str, Any] = {
            "message": message,
            "wait": wait,
            "followup": followup,
            "full_steps": full_steps,
            **{name: value for name, value in options.items() if value},
        }
        body |= {"images": [image.data for image in images], "output_schema": output_schema}
        # As a stream, since aiohttp would send megabytes of images in one blocking write.
        data = io.BytesIO(json.dumps(body).encode())
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex, "Content-Type": "application/json"}
        return await self._call(Request, "POST", ("agents", agent, "chat"), wait, data=data, headers=headers)

    async def request(self, request_id: str, *, wait: Wait = "none") -> Request:
        return await self._call(Request, "GET", ("requests", request_id), wait, params={"wait": wait})

    async def sessions(
        self,
        *,
        parent_id: str | None = None,
        roots: bool = False,
        active: bool = False,
        streaming: bool = False,
        newest: bool = False,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page[SessionInfo]:
        path = ("sessions", "streaming") if streaming else ("sessions",)
        query = _query(parent_id=parent_id, roots=roots, active=active, newest=newest, limit=limit, cursor=cursor)
        return await self._call(Page[SessionInfo], "GET", path, params=query)

    def watch(self) -> AsyncGenerator[Changes, None]:
        return self._connection.stream(Changes, ("watch",))

    async def find(self, text: str) -> Found:
        return await self._get(Found, "find", text=text)

    async def session(self, session_id: str) -> SessionInfo:
        return await self._get(SessionInfo, "sessions", session_id)

    async def tree(self, session_id: str) -> Tree:
        return await self._get(Tree, "sessions", session_id, "tree")

    async def messages(self, session_id: str, *, limit: int = 100, cursor: str | None = None) -> Page[Message]:
        return await self._get(Page[Message], "sessions", session_id, "messages", limit=limit, cursor=cursor)

    async def log(self, session_id: str, before: int | None = None, limit: int = 200) -> Page[StoredEvent]:
        return await self._get(Page[StoredEvent], "sessions", session_id, "log", before=before, limit=limit)

    async def mail(self, session_id: str, *, limit: int = 100, cursor: str | None = None) -> Page[Receipt]:
        return await self._get(Page[Receipt], "sessions", session_id, "mail", limit=limit, cursor=cursor)

    async def receipt(self, mail_id: str) -> Receipt:
        return await self._get(Receipt, "mail", mail_id)

    async def spend(self, days: int = 30) -> SpendReport:
        return await self._get(SpendReport, "spend", days=days)

    async def traces(
        self, session_id: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> Page[TraceInfo]:
        return await self._get(Page[TraceInfo], "traces", session_id=session_id, limit=limit, cursor=cursor)

    async def trace(self, trace_id: str) -> Trace:
        return await self._get(Trace, "traces", trace_id)

    async def cancel(self, session_id: str, *, tree: bool = True) -> SessionInfo:
        return await self._call(SessionInfo, "POST", ("sessions", session_id, "cancel"), json={"tree": tree})

    async def close(self, session_id: str, *, tree: bool = True) -> SessionInfo:
        return await self._call(SessionInfo, "DELETE", ("sessions", session_id), params=_query(tree=tree))

    async def resume(self, session_id: str) -> SessionInfo:
        return await self._call(SessionInfo, "POST", ("sessions", session_id, "resume"))

    async def approvals(
        self, *, state: str = "pending", session_id: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> Page[Approval]:
        return await self._get(
            Page[Approval], "approvals", state=state, session_id=session_id, limit=limit, cursor=cursor
        )

    async def approval(self, id: str) -> Approval:
        return await self._call(Approval, "GET", ("approvals", id))

    async def decide(
        self, id: str, decision: Decision, *, reason: str | None = None, rules: Sequence[str] | None = None
    ) -> Approval:
        body = given(decision=decision, reason=reason, rules=rules)
        return await self._call(Approval, "POST", ("approvals", id), json=body)

    async def answer(self, id: str, message: str) -> Approval:
        return await self._call(Approval, "POST", ("approvals", id, "answer"), json={"message": message})

    async def grants(self) -> list[str]:
        return (await self._call(Page[str], "GET", ("grants",))).items

    async def revoke(self, rule: str) -> None:
        await self._call(Page[str], "POST", ("grants", "revoke"), json={"rule": rule})

    def events(
        self, session_id: str, *, after: int = 0, tree: bool = False, follow: bool = True
    ) -> AsyncGenerator[Event, None]:
        query, headers = _query(tree=tree, follow=follow), {"Last-Event-ID": str(max(after, 0))}
        return self._connection.stream(Event, ("sessions", session_id, "events"), params=query, headers=headers)

    async def _get(self, result: type[T], *path: str, **query: object) -> T:
        return await self._call(result, "GET", path, params=_query(**query))


def _query(**values: object) -> dict[str, Any]:
    return {name: json.dumps(value) if isinstance(value, bool) else value for name, value in given(**values).items()}
