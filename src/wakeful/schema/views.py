"""What the library returns and the HTTP API sends. Times are Unix seconds."""

from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from wakeful.schema.config import BudgetOverride, DailyBudget, Mode
from wakeful.schema.events import Image, MailKind, ReplyKind, RequestState, RunOutcome, ToolCall

T = TypeVar("T")
Wait = Literal["reply", "final", "none"]
TaskState = Literal["queued", "running", "waiting_for_input", "done", "failed", "cancelled"]
SessionStatus = Literal["running", "waiting", "idle", "paused", "closed"]
WaitReason = Literal["reply", "approval", "question", "sleep", "tick", "paused"]
TraceState = Literal["running", "waiting", "completed", "failed", "cancelled"]


class Page(Struct, Generic[T]):
    items: list[T]
    next: str | None


class AgentInfo(Struct):
    name: str
    description: str


class Request(Struct, kw_only=True):
    """A request, with its latest reply."""

    request_id: str
    session_id: str
    trace_id: str
    state: RequestState
    kind: ReplyKind | None
    content: str | None
    output: Any = None
    """The final answer, parsed, if the request has an `output_schema`."""
    note: str | None
    created_at: float


class SignInCode(Struct):
    code: str
    expires_at: float

    def link(self, url: str) -> str:
        """A browser sends a fragment to no server."""
        return f"{url}/#signin={self.code}"


class Spend(Struct):
    tokens: int
    cost_usd: float
    """Of the calls whose price is known."""
    unpriced_tokens: int


class DaySpend(Spend):
    day: str
    """In UTC, as 2025-12-31."""


class SpendRow(DaySpend):
    agent: str


class SpendReport(Struct):
    rows: list[SpendRow]
    """By day, then agent. A run counts on the day that it began."""
    today: DaySpend
    """What counts against `daily_budget`."""
    daily_budget: DailyBudget


class RunningTool(Struct):
    name: str
    preview: str
    """The start of its most telling argument."""


class Waiting(Struct, kw_only=True):
    """Something that a session waits for."""

    reason: WaitReason
    session_id: str | None = None
    """Of a reply: who owes it."""
    name: str | None = None
    """Of a reply: that session's name. Of an approval: the tool's."""
    blocking: bool = False
    """The run can't go on without it."""
    approval_id: str | None = None
    until: float | None = None
    """When the sleep ends, the tick is due, or the wait times out."""
    text: str | None = None
    """The start of the question or of what is to be approved, or why the run is paused."""


class SessionInfo(Struct, kw_only=True):
    id: str
    agent: str
    instance_name: str | None
    parent_id: str | None
    root_id: str
    owner: str | None = None
    """The name of the token that started its tree. None: an admin did, or a schedule."""
    mode: Mode
    title: str
    """The start of its first message."""
    status: SessionStatus
    outcome: RunOutcome | None
    """Of its latest run, once that has ended."""
    trace_id: str | None
    """Of its latest run."""
    tools: list[RunningTool]
    """Its latest step's unfinished calls, but for those that are among `waits`."""
    waits: list[Waiting]
    unread: int
    cwd: str
    """Relative to the workspace."""
    branch: str | None
    """Of the git worktree that it works in, if any."""
    approvals: int
    """How many of its calls and questions wait for a person."""
    spend: Spend
    created_at: float
    updated_at: float
    """Of its latest stored event."""


class Changes(Struct):
    sessions: list[SessionInfo]
    resync: bool
    """Any session may have changed or gone, so load listings anew. No change after this is missed."""


class Found(Struct):
    kind: Literal["session", "trace"]
    id: str


class Tree(Struct):
    """A session and all its descendants, parents first."""

    sessions: list[SessionInfo]
    spend: Spend


class Task(Struct, kw_only=True):
    id: str
    """That of its session."""
    agent: str
    name: str | None
    state: TaskState
    paused: bool
    input: str
    """A listing cuts this and `result` to 1,000 characters."""
    question: str | None
    """What it waits to be told, or to be allowed."""
    approval_id: str | None
    """Of `question`, in the inbox."""
    result: str | None
    """Its final answer, or why it stopped."""
    creator_id: str | None
    """A session. None: outside."""
    owner: str | None = None
    request_id: str
    trace_id: str
    spend: Spend
    """Its own, without its helpers'."""
    created_at: float
    finished_at: float | None


class Tick(Struct, kw_only=True):
    trace_id: str
    outcome: RunOutcome | None
    started_at: float
    finished_at: float | None


class DaemonInfo(Struct, kw_only=True):
    agent: str
    session_id: str | None
    state: Literal["scheduled", "running", "paused", "broken"]
    cron: str | None
    timezone: str | None
    every: str | None
    next_tick_at: float | None
    last_tick: Tick | None
    unread: int
    """Mail that waits for the next tick."""
    problem: str | None
    """Why it is broken."""


class Message(Struct, kw_only=True):
    """A turn of a transcript."""

    seq: int
    role: Literal["user", "assistant", "tool"]
    content: str
    images: list[Image] = []
    tool_calls: list[ToolCall] = []
    tool_call_id: str | None = None
    at: float


class Receipt(Struct, kw_only=True):
    """A piece of mail, and what has become of it."""

    id: str
    kind: MailKind
    text: str
    images: list[Image] = []
    state: RequestState | Literal["undeliverable"]
    note: str | None
    session_id: str | None
    """The recipient. None: outside."""
    from_agent: str | None
    from_session_id: str | None
    sent_by: str | None = None
    """From outside: the name of the token that sent it."""
    trace_id: str
    reply_kind: ReplyKind | None
    """Of a reply: what kind it is."""
    answers: list[str]
    """Of a reply: the requests that it answers."""
    reply_id: str | None
    """Of a request: its latest reply."""
    created_at: float
    read_at: float | None
    held_at: float | None
    settled_at: float | None


class RunInfo(Struct, kw_only=True):
    id: str
    session_id: str
    outcome: RunOutcome | None
    steps: int
    spend: Spend
    created_at: float
    finished_at: float | None


class BudgetInfo(Struct, kw_only=True):
    """A budget's limits, and what has been used of them by every trace that shares it."""

    limits: BudgetOverride
    tokens: int
    cost_usd: float
    wall_seconds: float
    sessions: int


class TraceInfo(Struct, kw_only=True):
    id: str
    session_id: str
    """Where it began."""
    agent: str
    title: str
    """The start of the message that began it."""
    state: TraceState
    created_at: float


class Trace(Struct, kw_only=True):
    """One outside request and everything that it caused. Long texts of `mail` are cut: see each one's receipt."""

    id: str
    sessions: list[SessionInfo]
    runs: list[RunInfo]
    mail: list[Receipt]
    tokens: int
    cost_usd: float
    unpriced_tokens: int
    budget: BudgetInfo
