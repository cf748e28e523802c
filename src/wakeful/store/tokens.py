"""Named tokens. A row is never deleted, so a name stands for one owner for good."""

from collections.abc import Iterable

from wakeful.errors import Forbidden, Unauthorized
from wakeful.schema.people import Token
from wakeful.store.queries import Queries
from wakeful.store.tables import Table
from wakeful.store.transaction import Transaction

_TOKENS = Table(
    "tokens",
    Token,
    json="scopes shared models",
    mutable="scopes shared models max_tokens max_cost_usd issued_at revoked_at",
    key="name",
)


async def get(db: Queries, name: str) -> Token:
    return await db.select_one(_TOKENS, name, "WHERE name = :id")


async def named(db: Queries, names: Iterable[str]) -> list[Token]:
    return await db.select(_TOKENS, "WHERE name = ANY(:names)", names=list(names))


async def with_digest(db: Queries, digest: str) -> Token | None:
    return next(iter(await db.select(_TOKENS, "WHERE digest = :digest", digest=digest)), None)


async def page(db: Queries, after: str, limit: int) -> tuple[list[Token], bool]:
    return await db.select_page(_TOKENS, "WHERE name > :after ORDER BY name", limit, after=after)


def check_holds(held: Token, now: Token) -> None:
    """Raise unless a token that was presented as `held` is still good for all that it was then."""
    if now.revoked_at is not None or now.issued_at != held.issued_at:
        raise Unauthorized(f"The token {held.name} has been revoked or rotated.")
    if not ({*held.scopes} <= {*now.scopes} and {*held.shared} <= {*now.shared}):
        raise Forbidden(f"The token {held.name} has lost some of its rights since this began. Try again.")


async def lock_all(tx: Transaction) -> None:
    """Changes are rare, and a name that is to be created has no row to lock."""
    await tx.connection.lock("tokens", "")


async def insert(tx: Transaction, token: Token) -> None:
    await tx.connection.execute_rows(_TOKENS.insert, [_TOKENS.row(token)])


async def update(tx: Transaction, token: Token) -> None:
    await tx.connection.execute_rows(_TOKENS.update, [_TOKENS.changes(token)])


async def set_digest(tx: Transaction, name: str, digest: str | None) -> None:
    await tx.connection.execute(
        "UPDATE tokens SET digest = :digest WHERE name = :name", {"digest": digest, "name": name}
    )
