"""What the routes accept: bodies, query parameters and headers."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from wakeful.schema.approvals import Decision
from wakeful.schema.arguments import Days, Name, PageSize, Seq
from wakeful.schema.config import BudgetOverride, Count
from wakeful.schema.views import Wait

WaitFor = Annotated[Wait, Meta(description="`reply`: the first of any kind. `final`: until settled. `none`: no wait.")]
Images = Annotated[list[str], Meta(description="PNG, JPEG, GIF or WebP, each in base64 or as a data URL.")]
Model = Annotated[str | None, Meta(description="`PROVIDER:MODEL`, in place of the agent's.")]


class Input(Struct, forbid_unknown_fields=True):
    pass


class PastTurnBody(Input):
    role: Literal["user", "assistant"]
    content: str
    images: Images = []


class ChatBody(Input):
    message: str
    images: Images = []
    history: Annotated[list[PastTurnBody], Meta(description="The earlier turns of a new session.")] = []
    output_schema: Annotated[
        dict[str, Any] | None, Meta(description="A JSON schema for the final answer, which is then also in `output`.")
    ] = None
    session_id: Annotated[str | None, Meta(description="The session to continue. Default: a new one.")] = None
    cwd: Annotated[str | None, Meta(description="A new session's folder, within the workspace.")] = None
    model: Model = None
    wait: WaitFor = "reply"
    followup: Annotated[bool, Meta(description="Wait for a run of its own, instead of being read mid-run.")] = False
    full_steps: Annotated[bool, Meta(description="Put all texts and tool calls in the final reply.")] = False
    budget_override: BudgetOverride | None = None


class ChatHeaders(Input):
    idempotency_key: Annotated[
        Annotated[str, Meta(min_length=1, max_length=255)] | None,
        Meta(description="A retry with the same key gets the same request, and sends nothing."),
    ] = field(default=None, name="Idempotency-Key")


class Reach(Input):
    tree: Annotated[bool, Meta(description="Also stop every descendant.")] = True


class ModelQuery(Input):
    model: Model = None


class WaitQuery(Input):
    wait: WaitFor = "none"


class PageQuery(Input):
    limit: PageSize = 100
    cursor: Annotated[str | None, Meta(description="The `next` of the page before.")] = None


class SessionsQuery(PageQuery):
    parent_id: Annotated[str | None, Meta(description="Only the children of this session.")] = None
    roots: Annotated[bool, Meta(description="Only those with no parent.")] = False
    active: Annotated[bool, Meta(description="Only those that are running, waiting or paused.")] = False
    newest: Annotated[bool, Meta(description="Newest first.")] = False


class TracesQuery(PageQuery):
    session_id: Annotated[
        str | None, Meta(description="Only those that began in this session or, for a helper, that it worked for.")
    ] = None


class WatchQuery(Input):
    root_id: Annotated[str | None, Meta(description="Only the sessions that have this `root_id`.")] = None


class LogQuery(Input):
    before: Annotated[Seq | None, Meta(description="Only events with a lower `seq`: the last page's `next`.")] = None
    limit: PageSize = 200


class FindQuery(Input):
    text: Annotated[Name, Meta(description="An id, the start of one, or an instance name.")]


class SpendQuery(Input):
    days: Annotated[Days, Meta(description="How many days, today included.")] = 30


class SignInBody(Input):
    code: str


class ApprovalsQuery(PageQuery):
    state: Literal["pending", "all"] = "pending"
    session_id: Annotated[str | None, Meta(description="Only those of this session's tree.")] = None


class DecisionBody(Input):
    decision: Annotated[Decision, Meta(description="`allow`: this once. `always`: also grant `rules`.")]
    reason: Annotated[str | None, Meta(description="With `deny`: what the model is told.")] = None
    rules: Annotated[list[str] | None, Meta(description="With `always`: in place of the approval's own.")] = None


class AnswerBody(Input):
    message: str


class RevokeBody(Input):
    rule: str


class EventsQuery(Input):
    tree: Annotated[bool, Meta(description="Also the events of all descendants, present and future.")] = False
    follow: Annotated[bool, Meta(description="Stay open for new events after the stored ones.")] = True


class EventsHeaders(Input):
    after: Annotated[Count, Meta(description="Start after the event with this id.")] = field(
        default=0, name="Last-Event-ID"
    )
