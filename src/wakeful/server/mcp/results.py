"""What the tools give a client's model. Each result says what it means, since a model reads no manual."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from wakeful.schema.events import ReplyKind, RequestState
from wakeful.schema.views import AgentInfo, Request, SessionInfo, SessionStatus

PAGE_CHARS = 40_000
"""Clients cut or refuse long results."""
LISTED_NEEDS = 20

_HOW = {
    "approval": "`wakeful approvals allow {id}` or `wakeful approvals deny {id}`",
    "question": "`wakeful approvals answer {id} TEXT`",
    "paused": "`wakeful resume {id}`",
}


class Need(Struct):
    """Something that only a person can settle."""

    kind: Literal["approval", "question", "paused"]
    session_id: str
    text: str
    how: str


class Outcome(Struct, kw_only=True, omit_defaults=True):
    request_id: str
    session_id: str
    state: RequestState
    final: Annotated[bool, Meta(description="Whether `content` is the finished answer to a job.")]
    next: Annotated[str, Meta(description="What this result means, and what to do now.")]
    kind: ReplyKind | None = None
    content: Annotated[str | None, Meta(description="The agent's latest reply.")] = None
    next_offset: int | None = None
    needs_person: list[Need] = []


class Session(Struct, kw_only=True):
    session_id: str
    agent: str
    title: str
    status: SessionStatus
    activity: str
    updated_at: str


class Sent(Struct):
    """A request from outside. agent_wait gives its answer."""

    request_id: str
    message: str
    state: str


class Overview(Struct, kw_only=True, omit_defaults=True):
    sessions: list[Session]
    next: str
    agents: list[AgentInfo] = []
    next_cursor: str | None = None
    requests: list[Sent] = []
    needs_person: list[Need] = []
    tokens: int | None = None
    cost_usd: float | None = None


def outcome_of(request: Request, needs: list[Need], offset: int = 0, trouble: str = "") -> Outcome:
    end = offset + PAGE_CHARS
    is_cut = len(request.content or "") > end
    more = f"`content` is cut: for the rest, call agent_wait with offset={end}." if is_cut else ""
    return Outcome(
        request_id=request.request_id,
        session_id=request.session_id,
        state=request.state,
        final=request.kind == "final",
        next=" ".join(filter(None, [trouble, _meaning(request), more, advice_on(needs)])),
        kind=request.kind,
        content=request.content and request.content[offset:end],
        next_offset=end if is_cut else None,
        needs_person=needs,
    )


def _meaning(request: Request) -> str:
    if request.state in ("failed", "cancelled"):
        return "The work has stopped, and `content` says why. Waiting won't change that: it takes a new request."
    if request.state == "coalesced":
        return "The agent answered this together with an earlier request."
    if request.kind == "final":
        return "This is the final answer."
    if request.state == "answered":
        return "This is a mid-run reply: the agent is still at its job, whose answer comes under that job's request_id."
    interim = "`content` is an interim reply, not the answer. " if request.kind else ""
    return f"{interim}The work goes on. Don't send it again: collect it with agent_wait and this request_id."


def advice_on(needs: list[Need]) -> str:
    if not needs:
        return ""
    return (
        "The team waits for a person. Tell the user what `needs_person` lists. It is theirs to settle, not yours: "
        "don't run those commands for them. Then call agent_wait with wait_for_person=true."
    )


def needs_of(sessions: Iterable[SessionInfo]) -> list[Need]:
    return [
        Need(
            wait.reason,
            session.id,
            ": ".join(filter(None, [wait.name, wait.text])),
            f"In the web console, or in the project's folder with {_HOW[wait.reason]}.".format(
                id=wait.approval_id or session.id
            ),
        )
        for session in sessions
        for wait in session.waits
        if wait.reason == "approval" or wait.reason == "question" or wait.reason == "paused"
    ][:LISTED_NEEDS]


def session_of(info: SessionInfo) -> Session:
    return Session(
        session_id=info.id,
        agent=info.agent,
        title=info.title,
        status=info.status,
        activity=activity_of(info),
        updated_at=datetime.fromtimestamp(info.updated_at, UTC).isoformat(timespec="seconds"),
    )


def activity_of(info: SessionInfo) -> str:
    if needs := needs_of([info]):
        return f"waits for a person ({needs[0].kind})"
    if info.tools:
        return f"calls {info.tools[0].name}"
    if info.waits:
        return f"waits for {info.waits[0].name or 'its ' + info.waits[0].reason}"
    if info.status == "running":
        return "thinks"
    return f"last run {info.outcome}" if info.outcome else info.status
