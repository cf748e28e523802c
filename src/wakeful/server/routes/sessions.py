"""The routes of agents, requests, sessions, the inbox and traces."""

from msgspec import Struct
from msgspec.structs import asdict
from starlette.types import Receive

from wakeful.errors import (
    AlreadyDecided,
    BudgetSpent,
    ConfigError,
    IdempotencyConflict,
    MailboxFull,
    NotFound,
    SessionClosed,
    Unavailable,
)
from wakeful.runtime import Runtime
from wakeful.schema.approvals import Approval
from wakeful.schema.events import Event, StoredEvent
from wakeful.schema.views import AgentInfo, Message, Page, Receipt, Request, SessionInfo, Trace, Tree
from wakeful.server.connection import while_connected
from wakeful.server.inputs import (
    AnswerBody,
    ApprovalsQuery,
    ChatBody,
    ChatHeaders,
    DecisionBody,
    EventsHeaders,
    EventsQuery,
    LogQuery,
    ModelQuery,
    PageQuery,
    Reach,
    RevokeBody,
    SessionsQuery,
    WaitQuery,
)
from wakeful.server.problems import WaitInterrupted
from wakeful.server.routing import Accepted, Routes
from wakeful.server.sse import EventStream

routes = Routes()


class ModelChoice(Struct):
    model: str


@routes.add("GET", "/agents", ConfigError)
async def list_agents(runtime: Runtime, query: PageQuery) -> Page[AgentInfo]:
    """List the agents, by name."""
    rest = sorted(
        (agent for agent in await runtime.agents() if agent.name > (query.cursor or "")), key=lambda a: a.name
    )
    items = rest[: query.limit]
    return Page(items, items[-1].name if len(rest) > query.limit else None)


@routes.add("GET", "/agents/{name}/model", NotFound, ConfigError)
async def get_model(runtime: Runtime, name: str, query: ModelQuery) -> ModelChoice:
    """Get the model that a new session of an agent would use."""
    return ModelChoice(await runtime.model_for(name, query.model))


@routes.add(
    "POST",
    "/agents/{name}/chat",
    *(NotFound, ConfigError, SessionClosed, IdempotencyConflict, MailboxFull, BudgetSpent, WaitInterrupted),
)
async def chat(
    runtime: Runtime, receive: Receive, name: str, body: ChatBody, headers: ChatHeaders
) -> Request | Accepted[Request]:
    """Send a request to an agent. With `wait` set to `none`, the status is 202."""
    # Sent apart from the wait, so that a client that hangs up can interrupt nothing but the wait.
    request = await runtime.chat(
        name,
        body.message,
        images=body.images,
        history=[asdict(turn) for turn in body.history],
        output_schema=body.output_schema,
        session_id=body.session_id,
        cwd=body.cwd,
        model=body.model,
        wait="none",
        followup=body.followup,
        full_steps=body.full_steps,
        budget_override=body.budget_override,
        idempotency_key=headers.idempotency_key,
    )
    if body.wait == "none":
        return Accepted(request)
    try:
        return await get_request(runtime, receive, request.request_id, WaitQuery(body.wait))
    except Unavailable as error:
        raise WaitInterrupted(error, request.request_id) from None


@routes.add("GET", "/requests/{id}", NotFound)
async def get_request(runtime: Runtime, receive: Receive, id: str, query: WaitQuery) -> Request:
    """Get a request and its latest reply, or wait for one."""
    if query.wait == "none":
        return await runtime.request(id)
    async with while_connected(receive):
        return await runtime.request(id, wait=query.wait)


@routes.add("GET", "/mail/{id}", NotFound)
async def get_receipt(runtime: Runtime, id: str) -> Receipt:
    """Get a piece of mail, and what has become of it."""
    return await runtime.receipt(id)


@routes.add("GET", "/sessions", NotFound)
async def list_sessions(runtime: Runtime, query: SessionsQuery) -> Page[SessionInfo]:
    """List sessions."""
    return await runtime.sessions(**asdict(query))


@routes.add("GET", "/sessions/streaming", NotFound)
async def list_streaming_sessions(runtime: Runtime, query: SessionsQuery) -> Page[SessionInfo]:
    """List the sessions that are running now."""
    return await runtime.sessions(streaming=True, **asdict(query))


@routes.add("GET", "/sessions/{id}", NotFound)
async def get_session(runtime: Runtime, id: str) -> SessionInfo:
    """Get a session."""
    return await runtime.session(id)


@routes.add("GET", "/sessions/{id}/tree", NotFound)
async def get_tree(runtime: Runtime, id: str) -> Tree:
    """Get a session and all its descendants, with what they have spent."""
    return await runtime.tree(id)


@routes.add("GET", "/sessions/{id}/messages", NotFound)
async def list_messages(runtime: Runtime, id: str, query: PageQuery) -> Page[Message]:
    """Read a session's transcript."""
    return await runtime.messages(id, limit=query.limit, cursor=query.cursor)


@routes.add("GET", "/sessions/{id}/log", NotFound)
async def read_log(runtime: Runtime, id: str, query: LogQuery) -> Page[StoredEvent]:
    """Read a session's stored events, newest first."""
    return await runtime.log(id, query.before, query.limit)


@routes.add("GET", "/sessions/{id}/mail", NotFound)
async def list_mail(runtime: Runtime, id: str, query: PageQuery) -> Page[Receipt]:
    """List the mail sent to a session."""
    return await runtime.mail(id, limit=query.limit, cursor=query.cursor)


@routes.add("GET", "/sessions/{id}/events", NotFound)
async def stream_events(runtime: Runtime, id: str, query: EventsQuery, headers: EventsHeaders) -> EventStream[Event]:
    """Stream a session's stored events, then live ones."""
    await runtime.session(id)  # Once the stream has started, it is too late for a 404.
    return EventStream(runtime.events(id, after=headers.after, tree=query.tree, follow=query.follow), id)


@routes.add("POST", "/sessions/{id}/cancel", NotFound)
async def cancel_session(runtime: Runtime, id: str, body: Reach) -> SessionInfo:
    """Stop a session's work. It can be written to again."""
    return await runtime.cancel(id, tree=body.tree)


@routes.add("POST", "/sessions/{id}/resume", NotFound, SessionClosed)
async def resume_session(runtime: Runtime, id: str) -> SessionInfo:
    """Continue a paused session."""
    return await runtime.resume(id)


@routes.add("DELETE", "/sessions/{id}", NotFound)
async def close_session(runtime: Runtime, id: str, query: Reach) -> SessionInfo:
    """Stop a session's work and close it for good. Its history stays."""
    return await runtime.close(id, tree=query.tree)


@routes.add("GET", "/approvals", NotFound)
async def list_approvals(runtime: Runtime, query: ApprovalsQuery) -> Page[Approval]:
    """List the tool calls and questions that wait for a person, whatever the depth of the agent that asks."""
    return await runtime.approvals(
        state=query.state, session_id=query.session_id, limit=query.limit, cursor=query.cursor
    )


@routes.add("GET", "/approvals/{id}", NotFound)
async def get_approval(runtime: Runtime, id: str) -> Approval:
    """Get an approval."""
    return await runtime.approval(id)


@routes.add("POST", "/approvals/{id}", NotFound, AlreadyDecided)
async def decide_approval(runtime: Runtime, id: str, body: DecisionBody) -> Approval:
    """Allow a call once or always, or deny it."""
    return await runtime.decide(id, body.decision, reason=body.reason, rules=body.rules)


@routes.add("POST", "/approvals/{id}/answer", NotFound, AlreadyDecided)
async def answer_question(runtime: Runtime, id: str, body: AnswerBody) -> Approval:
    """Answer a question."""
    return await runtime.answer(id, body.message)


@routes.add("GET", "/grants")
async def list_grants(runtime: Runtime) -> Page[str]:
    """List the rules that were allowed for always, all on one page."""
    return Page(await runtime.grants(), None)


@routes.add("POST", "/grants/revoke", NotFound)
async def revoke_grant(runtime: Runtime, body: RevokeBody) -> Page[str]:
    """Take back a rule that was allowed for always, and get the rest."""
    await runtime.revoke(body.rule)
    return await list_grants(runtime)


@routes.add("GET", "/traces/{id}", NotFound)
async def get_trace(runtime: Runtime, id: str) -> Trace:
    """Get everything that one outside request caused."""
    return await runtime.trace(id)
