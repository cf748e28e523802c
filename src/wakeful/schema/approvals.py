"""The inbox: a tool call that waits for a person's word, or a question that waits for an answer."""

from typing import Literal

from msgspec import Struct

ApprovalState = Literal["pending", "allowed", "answered", "denied", "expired", "cancelled"]
ApprovalKind = Literal["approval", "question"]
Decision = Literal["allow", "always", "deny"]


class Approval(Struct):
    id: str
    session_id: str
    agent: str
    """The instance name, else the agent's."""
    root_id: str
    """The session at the top of its tree."""
    trace_id: str
    call_id: str
    tool: str
    subject: str
    """What the call acts on: a command, a path, a URL, or else its arguments. Of a question: the question."""
    arguments: str
    """As the model wrote them."""
    why: str
    """Why it needs approval."""
    rules: list[str]
    """What `always` grants."""
    created_at: float
    expires_at: float | None
    """A question never expires."""
    state: ApprovalState = "pending"
    reason: str | None = None
    """What the model is told: why it was denied, or the answer."""
    decided_at: float | None = None
    used: bool = False
    """The call has begun."""
    kind: ApprovalKind = "approval"
    owner: str | None = None
    """That of its session."""
    decided_by: str | None = None
    """The name of the token that allowed, denied, answered or cancelled it."""
