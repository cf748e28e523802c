"""Named tokens, and who is calling."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from wakeful.errors import Forbidden
from wakeful.schema.config import Amount, Count

ADMIN_NAME = "admin"
"""Stands for the server's own token, and for the library."""
SECRET_PREFIX = "wkf_"

Scope = Literal["read", "chat", "approve", "metrics", "admin"]
Share = Literal["memory", "tasks", "approvals", "workspace", "mcp", "network", "host"]
# It names a folder too, so no two may differ only in case.
TokenName = Annotated[str, Meta(pattern=r"^[a-z0-9]([a-z0-9_.-]*[a-z0-9])?\Z", max_length=64)]
Models = Annotated[
    tuple[Annotated[str, Meta(pattern=r"^[!-9;-~]+:[!-~]+\Z", max_length=500)], ...], Meta(max_length=100)
]
Scopes = Annotated[tuple[Scope, ...], Meta(min_length=1, max_length=100)]
Shares = Annotated[tuple[Share, ...], Meta(max_length=100)]


class Caller(Struct, frozen=True, forbid_unknown_fields=True):
    """Somebody, and what they may do."""

    name: TokenName
    scopes: Scopes = ("read", "chat")
    shared: Annotated[Shares, Meta(description="What it gets of the project's own.")] = ()
    models: Annotated[Models, Meta(description="Those that it may choose in place of an agent's own.")] = ()
    max_tokens: Annotated[Count | None, Meta(description="In one UTC day.")] = None
    max_cost_usd: Annotated[Amount | None, Meta(description="In one UTC day.")] = None

    @property
    def owner(self) -> str | None:
        """Whose its sessions are. An admin's are the project's, and it sees everybody's."""
        return None if "admin" in self.scopes else self.name

    def has(self, share: Share) -> bool:
        return self.owner is None or share in self.shared

    def require(self, *any_of: Scope) -> None:
        if self.owner is not None and not any(scope in self.scopes for scope in any_of):
            raise Forbidden(f"This needs the scope `{'` or `'.join(any_of)}`, which the token {self.name} lacks.")


ADMIN = Caller(ADMIN_NAME, ("admin",))
NOBODY = Caller("nobody", ())


class Token(Caller, frozen=True):
    created_at: float = 0
    issued_at: Annotated[float, Meta(description="When its present secret was made.")] = 0
    revoked_at: float | None = None


class IssuedToken(Struct):
    token: Token
    secret: Annotated[str, Meta(description="Shown this once. Only its hash is stored.")]


class TokenChanges(Struct, forbid_unknown_fields=True):
    """What is left out stays as it is. A budget of null is none."""

    scopes: Scopes | UnsetType = UNSET
    shared: Shares | UnsetType = UNSET
    models: Models | UnsetType = UNSET
    max_tokens: Count | UnsetType | None = UNSET
    max_cost_usd: Amount | UnsetType | None = UNSET
