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
    max_cost_usd: Amount | None = None
    max_wall_seconds: Amount | None = None
    max_spawn_depth: Count | None = None
    max_sessions: Positive | None = None
    max_hops: Count | None = None


class ModeOverrides(Config, frozen=True, kw_only=True):
    """Agent fields that differ in one mode."""

    model: str | None = None
    tools: Sequence[Any] | None = None
    wake_on: WakeOn | None = None
    max_iterations: Positive | None = None


class Daemon(ModeOverrides, frozen=True, kw_only=True):
    """When an agent ticks by itself: by `cron`, or `every` so long."""

    cron: str | None = None
    """Five fields, as in `30 2 * * mon-fri`."""
    timezone: str | None = None
    """Of `cron`, as in `Europe/Berlin`. Default: UTC."""
    every: str | None = None
    """As in `90s`, `15m` or `1h30m`."""
    message: str = "Do your scheduled work."
    """What the agent is told at each tick."""
    budget: BudgetOverride | None = None
    """For each tick, in place of the defaults that it names."""


class Restrictions(Config, frozen=True, kw_only=True, omit_defaults=True):
    """Rules: a tool's name, with or without a pattern, as in `shell(git push*)`. `deny` wins over `ask`."""

    ask: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class Permissions(Restrictions, frozen=True, kw_only=True, omit_defaults=False):
    allow: tuple[str, ...] = ()
    """What runs without the question that it would get by default. `ask` and `deny` win over it."""


class Agent(Config, frozen=True, kw_only=True):
    name: Name
    description: str = ""
    prompt: str = ""
    model: str | None = None
    """`PROVIDER:MODEL`, or `inherit` for the model of the session that spawns it. Default: the project's."""
    fallback_models: Sequence[str] | None = None
    """Tried in turn when the model fails for good. Default: the project's, if the agent has the project's model."""
    reasoning_effort: Effort | None = None
    engine: EngineName = "openai"
    tools: Sequence[Any] | None = None
    """Names of built-in tools, and typed functions. Default: all built-in tools."""
    permissions: Restrictions | None = None
    """On top of the project's, for this agent and all its descendants."""
    isolation: Isolation | None = None
    """`worktree`: when it is spawned, it gets a git worktree and branch of its own."""
    wake_on: WakeOn = "any"
    max_iterations: Positive = 500
    """Model calls in one run."""
    memory: tuple[MemoryScope, ...] = ("agent", "project")
    """The memory that it may read and write."""
    context_window: Annotated[int, Meta(ge=2000, le=2**53)] | None = None
    """In tokens. Its transcript is compacted to stay within this. Default: its model's."""
    chat: ModeOverrides | None = None
    subagent: ModeOverrides | None = None
    task: ModeOverrides | None = None
    daemon: Daemon | None = None


class Price(Config, frozen=True, kw_only=True):
    """US dollars per million tokens. The cache rates default to `input`."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None


class Provider(Config, frozen=True, kw_only=True):
    """A model endpoint. Under a built-in provider's name, unset fields keep their built-in values."""

    api: Api | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    like: str | None = None
    """A built-in provider whose API and quirks this endpoint has, such as `mistral`."""
    max_retries: Count = 8
    idle_timeout_seconds: Annotated[float, Meta(gt=0, le=1e6)] = 600
    """How long a response may make no progress before the call is retried."""
    headers: dict[str, str] = {}
    """Sent with every request. `{agent}` and `{session}` in a value stand for the caller."""
    extra_body: dict[str, Any] = {}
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
    max_cost_usd: Amount = 50


class Limits(Config, frozen=True, kw_only=True):
    model_calls: Positive = 256
    """At once, per process."""
    tool_processes: Positive = 32
    """Shell commands and searches at once, per process."""
    claude_processes: Positive = 16
    """Claude CLI processes at once, per process."""
    body_bytes: Positive = 32 * 2**20
    """An HTTP request's body."""
    message_chars: Positive = 4 * 2**20
    mailbox: Positive = 10_000
    """Unread mail of one session. A reply is never refused."""
    tool_output_chars: Positive = 50_000
    """What the model sees of one tool result. The rest is stored for `read_output`."""
    listed_tool_chars: Count = 20_000
    """If an agent's MCP and user tools take more than this to describe, it finds them with `tool_search` instead."""


class Sandbox(Config, frozen=True, kw_only=True):
    """What a sandboxed command gets beside the workspace and the system's folders."""

    network: bool = False
    read: tuple[str, ...] = ()
    """Folders to show, such as a toolchain's in the home folder."""
    write: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    """Names of further environment variables to pass on."""


WebhookEvent = Literal["request.settled", "approval.waiting", "question.waiting", "session.paused", "tick.failed"]


class Webhook(Config, frozen=True, kw_only=True):
    url: str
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
    resume_max_age_seconds: Amount = 24 * 3600
    providers: dict[str, Provider] = {}
    budget: TraceBudget = field(default_factory=TraceBudget)
    daily_budget: DailyBudget = field(default_factory=DailyBudget)
    limits: Limits = field(default_factory=Limits)
    permissions: Permissions = field(default_factory=Permissions)
    sandbox: Sandbox = field(default_factory=Sandbox)
    cluster: Cluster = field(default_factory=Cluster)
    webhooks: tuple[Webhook, ...] = ()
