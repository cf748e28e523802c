"""The rows of the database. Times are Unix seconds."""

from typing import Any, Literal

from msgspec import Struct

from wakeful.schema.config import BudgetOverride, Daemon, EngineName, Mode, Restrictions, WakeOn
from wakeful.schema.events import Image, MailKind, MailState, ReplyKind, RequestState, RunOutcome
from wakeful.schema.worktree import Worktree

OPEN_STATES = ("queued", "read", "held")


class ToolSpec(Struct, frozen=True):
    """A tool, as the model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


class Profile(Struct, frozen=True, omit_defaults=True):
    """What a session keeps of its agent for life, so that every model request starts with the one before."""

    system: str
    tools: tuple[ToolSpec, ...]
    model: str | None
    engine: EngineName
    max_iterations: int
    """This, `model` and `engine` are used only while the agent's definition is gone or broken."""
    deferred: tuple[str, ...] | None = None
    """Set if its MCP and user tools are deferred: the agent's entries for MCP tools, for use in the same case."""
    loaded: int = 0
    """How many of `tools`, at the end, `tool_search` has added."""


class Progress(Struct, omit_defaults=True):
    """The state of an unfinished run. It lives in the session's row, so that a step locks and writes one row."""

    id: str
    trace_id: str
    budget_id: str
    not_before: float
    active_at: float
    epoch: int = 0
    """Raised by each claim. A write from an earlier claim is refused."""
    resumes: int = 0
    """Since the last step."""
    paused: bool = False
    pauses: int = 0
    go_ahead: bool = False
    """A person has resumed it since its last step, so its age doesn't pause it."""
    call_refused: bool = False
    """It was paused by its provider's refusal, so no model call was in flight."""
    asking: dict[str, str] = {}
    """By call id, the approvals of the calls that have not begun."""
    hops: int = 0
    steps: int = 0
    step_seq: int = 0
    """Where its latest step is in the log."""
    owes_mid_run: bool = False
    """Some request awaits the next text. Saves every other step from looking."""
    unchecked: bool = False
    """Its latest step would end it, if the text fits the schemas that it has yet to be checked against."""
    sleep: tuple[str, float] | None = None
    """The id of its latest step's `sleep` call, and when that ends."""
    tokens: int = 0
    cost_usd: float = 0
    unpriced_tokens: int = 0

    @property
    def asleep_until(self) -> float:
        return self.sleep[1] if self.sleep else 0


class LastText(Struct):
    """A session's latest non-blank text, which an error reply passes on to those who haven't had it."""

    seq: int
    run_id: str
    heard_by: list[str | None]


class Session(Struct):
    id: str
    agent: str
    instance_name: str | None
    parent_id: str | None
    root_id: str
    depth: int
    mode: Mode
    wake_on: WakeOn
    cwd: str
    model: str | None
    """Set only where a request or a parent chose it. Otherwise each run takes the agent's."""
    profile_id: str
    budget_ids: list[str]
    """The budgets that spawns put on this session and its ancestors."""
    lineage: dict[str, Restrictions | None]
    """Its agent and those of its ancestors, with what each was restricted to then, in case its definition goes."""
    worktree: Worktree | None
    """Where it works in place of the workspace: its own, or an ancestor's."""
    isolated: bool
    """The worktree is its own."""
    created_at: float
    job_id: str | None = None
    """The one request of a subagent or task, with which it closes."""
    closed: bool = False
    unread: int = 0
    tokens: int = 0
    cost_usd: float = 0
    unpriced_tokens: int = 0
    run: Progress | None = None
    last_text: LastText | None = None
    report: str | None = None
    """What was on its worktree's branch at its latest final text."""
    question_id: str | None = None
    """What it has asked a person, and has no answer to."""
    summary_seq: int = 0
    """Where its latest summary is in the log."""
    owner: str | None = None
    """The token that started its tree. Here and below, None is the project itself."""
    own_folder: bool = False
    """It works in its owner's folder, and not in the project's workspace."""
    seq: int = 0
    """Of its latest event, once it is locked. Not a column, so that a tool's result needs no write to the row."""

    @property
    def name(self) -> str:
        return self.instance_name or self.agent

    @property
    def awaits_tick(self) -> bool:
        """A daemon's next tick is a run that hasn't begun."""
        return self.mode == "daemon" and self.run is not None and not self.run.epoch

    @property
    def active_run(self) -> Progress | None:
        return None if self.awaits_tick else self.run


class Run(Struct):
    """A run, as listings see it. Its counts are filled in when it finishes."""

    id: str
    session_id: str
    trace_id: str
    created_at: float
    finished_at: float | None = None
    outcome: RunOutcome | None = None
    steps: int = 0
    tokens: int = 0
    cost_usd: float = 0
    unpriced_tokens: int = 0
    owner: str | None = None


class Mail(Struct):
    id: str
    kind: MailKind
    session_id: str | None
    """The recipient. Here and below, None is the outside."""
    sender_id: str | None
    sender_agent: str | None
    sender_name: str | None
    text: str
    trace_id: str
    budget_id: str
    hops: int
    created_at: float
    reply_kind: ReplyKind | None = None
    answers: list[str] = []
    position: int = 0
    """Where its arrival is in the recipient's log."""
    state: MailState = "queued"
    followup: bool = False
    quiet: bool = False
    """It is read by the next run, but starts none."""
    read_at: float | None = None
    images: list[Image] | None = None
    """Without their data."""
    owner: str | None = None
    sent_by: str | None = None
    """The name of the token that sent it from outside."""

    @property
    def answers_a_question(self) -> bool:
        return self.kind == "reply" and self.reply_kind is None


class Request(Struct):
    """The recipient's side of a request. It has the id of its mail."""

    id: str
    session_id: str
    sender_id: str | None
    trace_id: str
    budget_id: str
    hops: int
    followup: bool
    full_steps: bool
    position: int = 0
    state: RequestState = "queued"
    served: bool = False
    """The session's present run owes it the final text."""
    owed_mid_run: bool = False
    read_seq: int | None = None
    reply_id: str | None = None
    reply_kind: ReplyKind | None = None
    note: str | None = None
    held_at: float | None = None
    settled_at: float | None = None
    output_schema: str | None = None
    """As JSON."""
    retries: int = 0
    """Final texts that didn't fit `output_schema`."""

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES


class Wait(Struct):
    """The sender's side of a request. It lasts until the reply that settles the request is read."""

    request_id: str
    session_id: str
    helper_id: str
    owners: list[str]
    """The requests that this one belongs to."""
    call_id: str | None = None
    """The tool call that is blocked on it."""
    deadline: float | None = None
    settled_by: str | None = None


class Subscription(Struct):
    """A session's wish to hear of a task's outcome. The notice continues the work that made the wish."""

    task_id: str
    session_id: str
    trace_id: str
    budget_id: str
    hops: int
    quiet: bool = False
    """The session has been cancelled since (F4)."""


class Schedule(Struct):
    """A daemon. Its session's row guards it."""

    agent: str
    session_id: str
    daemon: Daemon | None
    """None while its agent is no daemon."""
    definition: str
    """A digest of what the session's profile was made from."""
    paused: bool = False
    triggered: bool = False
    """A person asked for a tick while one was running."""
    last_run_id: str | None = None


class Budget(Struct):
    """Limits on a trace, a subtree, the project's day or a token's, and what has been used of them."""

    id: str
    scope: Literal["trace", "subtree", "day", "token"]
    limits: BudgetOverride
    base_depth: int = 0
    """The depth that `max_spawn_depth` counts from."""
    sessions: int = 1
    tokens: int = 0
    cost_usd: float = 0
    wall_seconds: float = 0
    clocked_at: float = 0
    """`wall_seconds` counts up to this moment."""
