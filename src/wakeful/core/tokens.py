"""Making and changing named tokens."""

from msgspec.structs import asdict, replace

from wakeful.errors import InvalidInput
from wakeful.schema.people import ADMIN_NAME, Caller, Token
from wakeful.store import tokens
from wakeful.store.transaction import Transaction


async def create(tx: Transaction, wanted: Caller, digest: str) -> Token:
    await tokens.lock_all(tx)
    if wanted.name == ADMIN_NAME:
        raise InvalidInput(f"`{ADMIN_NAME}` stands for the server's own token. Choose another name.", "name")
    if await tokens.named(tx, [wanted.name]):
        raise InvalidInput(
            f"The name {wanted.name} is taken, and stays so after a revocation, since it owns what it has made. "
            "Choose another, or rotate that token to let the same owner in again.",
            "name",
        )
    token = _checked(Token(**asdict(wanted), created_at=tx.now, issued_at=tx.now))
    await tokens.insert(tx, token)
    await tokens.set_digest(tx, token.name, digest)
    return token


async def change(tx: Transaction, name: str, changes: dict[str, object]) -> Token:
    await tokens.lock_all(tx)
    token = _checked(replace(await tokens.get(tx, name), **changes))
    await tokens.update(tx, token)
    return token


async def set_secret(tx: Transaction, name: str, digest: str | None) -> Token:
    """With none, the token is revoked."""
    await tokens.lock_all(tx)
    token = await tokens.get(tx, name)
    if digest is None:
        token = replace(token, revoked_at=token.revoked_at or tx.now)
    else:  # `issued_at` tells its secrets apart, so it must move even if the clock hasn't
        token = replace(token, revoked_at=None, issued_at=max(tx.now, token.issued_at + 1e-3))
    await tokens.update(tx, token)
    await tokens.set_digest(tx, name, digest)
    return token


def _checked(token: Token) -> Token:
    if token.owner is None and (token.max_tokens is not None or token.max_cost_usd is not None):
        raise InvalidInput("An admin token could lift its own daily budget, so it can't have one.", "scopes")
    return token
