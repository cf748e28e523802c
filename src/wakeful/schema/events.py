"""A session's log: one append-only sequence of events. The transcript is the part that the model sees."""

from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from wakeful.schema.approvals import ApprovalKind, ApprovalState
from wakeful.schema.images import Image as Image

MailKind = Literal["request", "reply", "notice"]
MailState = Literal["queued", "read", "undeliverable"]
ReplyKind = Literal["mid_run", "interim", "final", "error"]
RequestState = Literal["queued", "read", "held", "answered", "coalesced", "failed", "cancelled"]
RunOutcome = Literal["completed", "failed", "cancelled"]

CHARS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1600
"""Providers scale an image down, and charge by its area, not its bytes."""
TURN_CHARS = 60
"""Stands for the role, ids and markup around a turn or a tool call."""


class Usage(Struct, kw_only=True, omit_defaults=True):
    input_tokens: int = 0
    """The whole prompt, cached or not."""
    output_tokens: int = 0
    """Reasoning included."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None
    """None where the model's price is unknown."""
    estimated: bool = False

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class ToolCall(Struct, kw_only=True, omit_defaults=True):
    id: str = ""
    """Ours, unique in the session, and given when the step is stored. Providers repeat theirs."""
    provider_id: str
    name: str
    arguments: str
    """As the model wrote them, so possibly not JSON."""
    error: str | None = None
    """Why the call must not run. The model gets this as its result."""
    replay: dict[str, Any] | None = None
    """Whatever the provider wants back with this call."""


class BaseEvent(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    session_id: str = ""
    seq: int = 0
    """Its place in the session's log, from 1. Live events are not stored, and have 0."""
    at: float = 0

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class MailRead(BaseEvent, kw_only=True, tag="mail.read"):
    """A user turn of the transcript."""

    mail_id: str | None
    """None for a word from the runtime itself."""
    content: str
    images: list[Image] = []


class Step(BaseEvent, kw_only=True, tag="chat.iteration"):
    """An assistant turn of the transcript: what one model call produced."""

    model: str
    """`PROVIDER:MODEL`."""
    usage: Usage
    text: str = ""
    reasoning: str | None = None
    tool_calls: list[ToolCall] = []
    replay: dict[str, Any] | None = None
    """Whatever the provider wants back with this turn."""


class ToolResult(BaseEvent, kw_only=True, tag="tool.result"):
    """A tool turn of the transcript."""

    call_id: str
    content: str
    images: list[Image] = []
    is_error: bool = False
    cut: bool = False
    """The whole output is stored apart, for `read_output`."""


class SessionCreated(BaseEvent, kw_only=True, tag="session.created"):
    agent: str
    instance_name: str | None = None
    parent_id: str | None = None


class ChildSpawned(BaseEvent, kw_only=True, tag="session.spawned"):
    child_id: str


class SessionStopped(BaseEvent, kw_only=True, tag="session.stopped"):
    reason: str
    by: str | None = None
    """Here and below: the name of the token whose call did it."""


class SessionClosed(BaseEvent, kw_only=True, tag="session.closed"):
    by: str | None = None


class MailQueued(BaseEvent, kw_only=True, tag="mail.queued"):
    mail_id: str
    kind: MailKind
    preview: str
    """The start of its text."""
    state: MailState
    """`read` if it went straight to a blocked tool call."""
    followup: bool = False
    reply_kind: ReplyKind | None = None
    from_session_id: str | None = None
    from_name: str | None = None
    by: str | None = None


class RequestUpdated(BaseEvent, kw_only=True, tag="request.updated"):
    """A request to this session got a reply, or was held or settled."""

    request_id: str
    state: RequestState
    reply_id: str | None = None


class AnswerRejected(BaseEvent, kw_only=True, tag="answer.rejected"):
    """The latest step's text doesn't fit a request's `output_schema`."""

    request_id: str
    reason: str


class RunStarted(BaseEvent, kw_only=True, tag="run.started"):
    run_id: str
    trace_id: str


class RunResumed(BaseEvent, kw_only=True, tag="run.resumed"):
    run_id: str


class RunPaused(BaseEvent, kw_only=True, tag="run.paused"):
    run_id: str
    reason: str


class RunFinished(BaseEvent, kw_only=True, tag="run.finished"):
    run_id: str
    outcome: RunOutcome
    reason: str | None = None
    waiting: bool = False
    """The session still awaits replies."""


class ApprovalRequested(BaseEvent, kw_only=True, tag="approval.requested"):
    approval_id: str
    tool: str
    preview: str
    """The start of its subject."""
    kind: ApprovalKind = "approval"


class ApprovalDecided(BaseEvent, kw_only=True, tag="approval.decided"):
    approval_id: str
    state: ApprovalState
    by: str | None = None


class TickScheduled(BaseEvent, kw_only=True, tag="tick.scheduled"):
    due_at: float | None
    """None: the daemon has no next tick."""


class UsageCharged(BaseEvent, kw_only=True, tag="usage.charged"):
    """An estimate for a model call that was aborted, and so has no step."""

    usage: Usage


class ContextCompacted(BaseEvent, kw_only=True, tag="context.compacted"):
    """From here on, the model sees the `restated` turns, this summary, and the turns from `kept_from`."""

    summary: str
    """Empty while turns have only been cut."""
    team: str = ""
    """The replies that it awaits, its live children and its open question, as the store had them."""
    restated: list[int]
    """The seqs of the turns that stay word for word."""
    kept_from: int
    cuts: dict[int, int] = {}
    """By seq, the length that a kept turn is cut to."""
    any_cut: bool = False
    """Some turn so far was cut, so the model has `read_output`."""
    model: str | None = None
    """None if no new summary was needed."""
    usage: Usage


class TextDelta(BaseEvent, kw_only=True, tag="text.delta"):
    text: str


class ReasoningDelta(BaseEvent, kw_only=True, tag="reasoning.delta"):
    text: str


class ModelRetry(BaseEvent, kw_only=True, tag="model.retry"):
    """The call failed and will be made again. Viewers drop the deltas that they have of it."""

    reason: str
    attempt: int
    delay_seconds: float


Turn = MailRead | Step | ToolResult
StoredEvent = (
    Turn
    | SessionCreated
    | ChildSpawned
    | SessionStopped
    | SessionClosed
    | MailQueued
    | RequestUpdated
    | AnswerRejected
    | RunStarted
    | RunResumed
    | RunPaused
    | RunFinished
    | ApprovalRequested
    | ApprovalDecided
    | TickScheduled
    | UsageCharged
    | ContextCompacted
)
LiveEvent = TextDelta | ReasoningDelta | ModelRetry
Event = StoredEvent | LiveEvent

E = TypeVar("E", bound=Event)


def without_image_data(event: E) -> E:
    """An event as the log holds it, and as viewers get it."""
    images = getattr(event, "images", None)
    return replace(event, images=[image.without_data() for image in images]) if images else event


def prompt_chars(turn: Turn) -> int:
    """Roughly what it takes of a context window."""
    if isinstance(turn, Step):
        return TURN_CHARS + len(turn.text) + sum([TURN_CHARS + len(call.arguments) for call in turn.tool_calls])
    return TURN_CHARS + len(turn.content) + len(turn.images) * TOKENS_PER_IMAGE * CHARS_PER_TOKEN


def size_of(event: Event) -> int:
    """Roughly, in characters."""
    if isinstance(event, MailRead | ToolResult):
        return 200 + len(event.content) + sum(200 + len(image.data) for image in event.images)
    if isinstance(event, Step):
        return 200 + len(event.text) + len(event.reasoning or "") + sum(len(c.arguments) for c in event.tool_calls)
    return 200 + len(getattr(event, "text", ""))
