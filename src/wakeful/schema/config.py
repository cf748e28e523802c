"""What users configure: agents, providers and settings."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Mode = Literal["chat", "subagent", "task", "daemon"]
MemoryScope = Literal["agent", "project"]
WakeOn = Literal["any", "all"]
Isolation = Literal["worktree"]
EngineName = Literal["openai", "claude-cli"]
Api = Literal["chat", "responses", "anthropic"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Positive = Annotated[int, Meta(ge=1, le=2**53)]
Amount = Annotated[float, Meta(ge=0, le=1e15)]
Name = Annotated[str, Meta(pattern=r"^\w[\w.-]*\Z", max_length=64)]


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class BudgetOverride(Config, frozen=True, kw_only=True, omit_defaults=True):
    """The limits that a request or a spawn names."""

    max_tokens: Count | None = None
    """Input and output of every model call, cached input included."""
    max_cost_usd: Amount | None = None
    """What every model call costs."""
    max_wall_seconds: Amount | None = None
    """Time in which at least one run is in a model call or a tool: not time spent waiting, idle, paused or down."""
    max_spawn_depth: Count | None = None
    """Levels below the session that got the request, or below the child that the budget was set on."""
    max_sessions: Positive | None = None
    """That session itself, and every spawn. Closing one doesn't give it back."""
    max_hops: Count | None = None
    """Hops from the outside request, in a spawn's budget too."""


class ModeOverrides(Config, frozen=True, kw_only=True):
    """Agent fields that differ in one mode."""

    model: str | None = None
    """In place of the agent's."""
    tools: Sequence[Any] | None = None
    """In place of the agent's."""
    wake_on: WakeOn | None = None
    """In place of the agent's."""
    max_iterations: Positive | None = None
    """In place of the agent's."""


class Daemon(ModeOverrides, frozen=True, kw_only=True):
    """When an agent ticks by itself: by `cron`, or `every` so long."""

    cron: str | None = None
    """Five fields, as in `30 2 * * mon-fri`, or a word such as `@daily`."""
    timezone: str | None = None
    """The IANA name of the zone of `cron`, as in `Europe/Berlin`. Default: UTC."""
    every: str | None = None
    """In place of `cron`: elapsed time, as in `90s`, `15m` or `1h30m`."""
    message: str = "Do your scheduled work."
    """What the agent is told at each tick."""
    budget: BudgetOverride | None = None
    """For each tick, in place of the defaults that it names."""


class Restrictions(Config, frozen=True, kw_only=True, omit_defaults=True):
    """Rules: a tool's name, with or without a pattern, as in `shell(git push*)`. `deny` wins over `ask`."""

    ask: tuple[str, ...] = ()
    """What waits for a person's approval."""
    deny: tuple[str, ...] = ()
    """What is refused."""


class Permissions(Restrictions, frozen=True, kw_only=True, omit_defaults=False):
    allow: tuple[str, ...] = ()
    """What runs without the question that it would get by default. `ask` and `deny` win over it."""


class Agent(Config, frozen=True, kw_only=True):
    name: Name
    """Up to 64 letters, digits, `_`, `-` and `.`. A file may leave it to its own name, or to an `agent.json`'s
    folder's."""
    description: str = ""
    """What other agents read when they choose whom to spawn."""
    prompt: str = ""
    """Its instructions. In a file, the text after the front matter, or the `AGENT.md` beside an `agent.json`."""
    model: str | None = None
    """`PROVIDER:MODEL`, `inherit` for that of the session that spawns it, or in a file a name from `model_aliases`.
    Default: the project's."""
    fallback_models: Sequence[str] | None = None
    """Tried in turn when the model fails for good. Default: the project's, if the agent has the project's model."""
    reasoning_effort: Effort | None = None
    """Default: the provider's."""
    engine: EngineName = "openai"
    """`openai` is the built-in loop, which speaks all three APIs."""
    tools: Sequence[Any] | None = None
    """Names of built-in and MCP tools and, in code, typed functions. Default: all built-in and MCP tools."""
    permissions: Restrictions | None = None
    """On top of the project's, for this agent and all its descendants. It can't allow."""
    isolation: Isolation | None = None
    """Each of its sessions, spawned or not, gets a git worktree and branch of its own."""
    wake_on: WakeOn = "any"
    """`any`: each reply wakes it. `all`: it sleeps through final and interim replies while it awaits others."""
    max_iterations: Positive = 500
    """Model calls in one run."""
    memory: tuple[MemoryScope, ...] = ("agent", "project")
    """The memory that it may read and write. With none, it has no memory tools."""
    context_window: Annotated[int, Meta(ge=2000, le=2**53)] | None = None
    """In tokens. Its transcript is compacted to stay within this. Default: its model's."""
    chat: ModeOverrides | None = None
    """What differs in sessions that last until they are closed."""
    subagent: ModeOverrides | None = None
    """What differs in sessions that are spawned for one request."""
    task: ModeOverrides | None = None
    """What differs in tasks."""
    daemon: Daemon | None = None
    """Makes it tick on a schedule."""


class Price(Config, frozen=True, kw_only=True):
    """US dollars per million tokens. The cache rates default to `input`."""

    input: Amount
    """Input that isn't cached."""
    output: Amount
    """Output, with reasoning."""
    cache_read: Amount | None = None
    """Input that is read from the cache."""
    cache_write: Amount | None = None
    """Input that is written to the cache."""


class Provider(Config, frozen=True, kw_only=True):
    """A model endpoint. Under a built-in provider's name, unset fields keep their built-in values."""

    api: Api | None = None
    """Chat Completions, OpenAI's Responses or Anthropic's Messages. Default: that of `like`, else `chat`."""
    base_url: str | None = None
    """With `/v1` for `chat` and `responses`, and without it for `anthropic`. Redirects aren't followed."""
    api_key_env: str | None = None
    """The variable that has the key. A built-in provider's key goes to another host only if it is named here."""
    like: str | None = None
    """A built-in provider whose API and quirks this endpoint has. `mistral` suits a chat template that refuses a user
    message after a tool result."""
    max_retries: Count = 8
    """For one model call."""
    idle_timeout_seconds: Annotated[float, Meta(gt=0, le=1e6)] = 600
    """How long a response may make no progress before the call is retried. Keep-alives aren't progress."""
    headers: dict[str, str] = {}
    """Sent with every request. `{agent}` and `{session}` in a value stand for the caller."""
    extra_body: dict[str, Any] = {}
    """More request fields, such as a temperature or an output limit."""
    prices: dict[str, Price] = {}
    """By model name."""
    context_windows: dict[str, Annotated[int, Meta(ge=2000, le=2**53)]] = {}
    """In tokens, by model name."""


class TraceBudget(BudgetOverride, frozen=True, kw_only=True, omit_defaults=False):
    """The limits of a trace whose request names none."""

    max_tokens: Count = 500_000_000
    max_wall_seconds: Amount = 24 * 3600
    max_spawn_depth: Count = 8
    max_sessions: Positive = 2000
    max_hops: Count = 200


class DailyBudget(Config, frozen=True, kw_only=True):
    """What the whole project may spend in one UTC day."""

    max_tokens: Count = 2_000_000_000
    """Input and output of every model call, cached input included."""
    max_cost_usd: Amount = 50
    """Calls with no known price are bounded by tokens alone."""


class Limits(Config, frozen=True, kw_only=True):
    model_calls: Positive = 256
    """At once, per process. The process raises its soft limit on open files to twice this plus 256, and warns if the
    hard limit is too low."""
    tool_processes: Positive = 32
    """Shell commands and searches at once, per process."""
    claude_processes: Positive = 16
    """Claude CLI processes at once, per process."""
    body_bytes: Positive = 32 * 2**20
    """An HTTP request's body."""
    message_chars: Positive = 4 * 2**20
    """One message."""
    mailbox: Positive = 10_000
    """Unread mail of one session. A reply is never refused."""
    tool_output_chars: Positive = 50_000
    """What the model sees of one tool result, or less in a small window. The rest is stored for `read_output`."""
    listed_tool_chars: Count = 20_000
    """If an agent's MCP and user tools take more than this to describe, it finds them with `tool_search` instead."""


class Sandbox(Config, frozen=True, kw_only=True):
    """What a sandboxed command gets beside the workspace and the system's folders."""

    network: bool = False
    """The machine's whole network, with its loopback and private addresses."""
    read: tuple[str, ...] = ()
    """Folders to show, such as a toolchain's in the home folder."""
    write: tuple[str, ...] = ()
    """Folders that it may change."""
    env: tuple[str, ...] = ()
    """Names of further environment variables to pass on."""


WebhookEvent = Literal["request.settled", "approval.waiting", "question.waiting", "session.paused", "tick.failed"]


class Webhook(Config, frozen=True, kw_only=True):
    url: str
    """Where to POST."""
    secret_env: str
    """The variable that has the key to sign with."""
    events: tuple[WebhookEvent, ...] | None = None
    """Default: all."""


class Cluster(Config, frozen=True, kw_only=True):
    takeover_seconds: Annotated[float, Meta(ge=1, le=3600)] = 10
    """On PostgreSQL: how long a worker may be silent before its runs go to another. Read at the start."""


class Settings(Config, frozen=True, kw_only=True):
    model: str | None = None
    """`PROVIDER:MODEL`, for agents that name none."""
    fallback_models: tuple[str, ...] = ()
    """Tried in turn when `model` fails for good."""
    model_aliases: dict[str, str] = {}
    """`PROVIDER:MODEL` for `sonnet` and the like in agent files. One that isn't here means `model`."""
    approval_timeout_seconds: Amount = 24 * 3600
    """A call that nobody has approved by then is denied. 0 denies at once."""
    wake_window_ms: Annotated[int, Meta(ge=0, le=3_600_000)] = 50
    """How long a reply waits for the others that a session awaits, so that one run reads them all."""
    resume_max_age_seconds: Amount = 24 * 3600
    """A run that was interrupted longer ago is paused until a person resumes it."""
    providers: dict[str, Provider] = {}
    """Model endpoints, by name."""
    budget: TraceBudget = field(default_factory=TraceBudget)
    """What one outside request may spend, with all that it causes."""
    daily_budget: DailyBudget = field(default_factory=DailyBudget)
    """What the whole project may spend in a day."""
    limits: Limits = field(default_factory=Limits)
    """Sizes, and how much runs at once."""
    permissions: Permissions = field(default_factory=Permissions)
    """Which tool calls run, wait for approval, or are refused."""
    sandbox: Sandbox = field(default_factory=Sandbox)
    """What commands can reach."""
    cluster: Cluster = field(default_factory=Cluster)
    """For several machines."""
    webhooks: tuple[Webhook, ...] = ()
    """Where notifications go."""
