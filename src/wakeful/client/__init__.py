"""`Runtime`'s methods, spoken to a server."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from pathlib import Path
from ssl import SSLContext
from typing import Any, Literal, Self, TypeVar

from wakeful.client import sending
from wakeful.client.connection import Connection, given, query_of
from wakeful.client.daemons import Daemons
from wakeful.client.memory import Memory
from wakeful.client.tasks import Tasks
from wakeful.client.tokens import Tokens
from wakeful.client.upkeep import Upkeep
from wakeful.schema.approvals import Approval, Decision
from wakeful.schema.arguments import CallOptions, parse_chat
from wakeful.schema.config import BudgetOverride
from wakeful.schema.events import Event, StoredEvent
from wakeful.schema.history import History
from wakeful.schema.images import ImageSource
from wakeful.schema.output_type import OutputType
from wakeful.schema.parse import parse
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
    """A server's team, with the methods, results and errors of `Runtime`. Enter it with `async with`.

    Args:
        url: Where the API is, with its path if it is mounted under one.
        token: The server's own, or one that its admin has made.
        reconnect_seconds: How long a call or a stream tries to reach a server that is away, before it raises
            `Unavailable`. With 0 it tries once.
        ssl: For HTTPS, in place of the system's certificates.
    """

    def __init__(self, url: str, token: str, *, reconnect_seconds: float = 60, ssl: SSLContext | None = None) -> None:
        self._connection = connection = Connection(url, token, ssl, reconnect_seconds)
        self.url = connection.url
        self._call = connection.call
        self.tasks = Tasks(connection)
        self.daemons = Daemons(connection)
        self.memory = Memory(connection)
        self.upkeep = Upkeep(connection)
        self.tokens = Tokens(connection)

    async def __aenter__(self) -> Self:
        self._connection.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    @property
    def has_answered(self) -> bool:
        return self._connection.has_answered

    async def aclose(self) -> None:
        await self._connection.aclose()

    async def health(self) -> None:
        await self._call(dict[str, object], "GET", ("health",))

    async def is_ready(self) -> bool:
        """Whether the server takes requests now."""
        return await self._connection.is_ready()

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
        images: Sequence[ImageSource] = (),
        history: History = (),
        output_schema: Any = None,
        session_id: str | None = None,
        cwd: str | Path | None = None,
        model: str | None = None,
        wait: Wait = "reply",
        followup: bool = False,
        full_steps: bool = False,
        budget_override: BudgetOverride | Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Request:
        """As `Runtime.chat`. It is sent once and awaited, however often the connection or the server fails."""
        key = sending.key_for(idempotency_key, wait)
        chat = parse_chat(agent, message, session_id, cwd and str(cwd), model, followup, full_steps, budget_override)
        body, kind = sending.body_of(chat, output_schema)
        body |= await sending.attachments(images, history) | {"wait": "none"}
        request = await self._connection.send(Request, ("agents", agent, "chat"), body, key)
        if wait != "none":
            request = await self._connection.wait(request.request_id, wait)
        return await sending.typed(request, kind)

    async def request(self, request_id: str, *, wait: Wait = "none", output_type: Any = None) -> Request:
        parse({"wait": wait}, CallOptions)
        kind = None if output_type is None else OutputType(output_type, "output_type")
        if wait == "none":
            return await sending.typed(await self._get(Request, "requests", request_id), kind)
        return await sending.typed(await self._connection.wait(request_id, wait), kind)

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
        query = query_of(parent_id=parent_id, roots=roots, active=active, newest=newest, limit=limit, cursor=cursor)
        return await self._call(Page[SessionInfo], "GET", path, params=query)

    def watch(self, *, root_id: str | None = None) -> AsyncGenerator[Changes, None]:
        """After a reconnect, the first has `resync` again."""
        return self._connection.stream(Changes, ("watch",), params=query_of(root_id=root_id))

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
        return await self._call(SessionInfo, "DELETE", ("sessions", session_id), params=query_of(tree=tree))

    async def resume(self, session_id: str) -> SessionInfo:
        return await self._call(SessionInfo, "POST", ("sessions", session_id, "resume"))

    async def approvals(
        self,
        *,
        state: Literal["pending", "all"] = "pending",
        session_id: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page[Approval]:
        return await self._get(
            Page[Approval], "approvals", state=state, session_id=session_id, limit=limit, cursor=cursor
        )

    async def approval(self, approval_id: str) -> Approval:
        return await self._call(Approval, "GET", ("approvals", approval_id))

    async def decide(
        self, approval_id: str, decision: Decision, *, reason: str | None = None, rules: Sequence[str] | None = None
    ) -> Approval:
        body = given(decision=decision, reason=reason, rules=rules)
        return await self._call(Approval, "POST", ("approvals", approval_id), json=body)

    async def answer(self, approval_id: str, message: str) -> Approval:
        return await self._call(Approval, "POST", ("approvals", approval_id, "answer"), json={"message": message})

    async def grants(self) -> list[str]:
        return (await self._call(Page[str], "GET", ("grants",))).items

    async def revoke(self, rule: str) -> None:
        await self._call(Page[str], "POST", ("grants", "revoke"), json={"rule": rule})

    async def events(
        self, session_id: str, *, after: int = 0, tree: bool = False, follow: bool = True
    ) -> AsyncGenerator[Event, None]:
        """Each stored event comes once and in its session's order, through any number of reconnects."""
        seen: dict[str, int] = {}  # The server resumes only this session's log, and repeats its descendants'.
        stream = self._connection.stream(
            Event,
            ("sessions", session_id, "events"),
            endless=follow,
            headers=lambda: {"Last-Event-ID": str(seen.get(session_id, max(after, 0)))},
            params=query_of(tree=tree, follow=follow),
        )
        async with aclosing(stream):
            async for event in stream:
                if event.seq > seen.get(event.session_id, 0):
                    seen[event.session_id] = event.seq
                    yield event
                elif not event.seq:
                    yield event

    async def _get(self, result: type[T], *path: str, **query: object) -> T:
        return await self._call(result, "GET", path, params=query_of(**query))
