"""`Client.tokens`."""

from collections.abc import Sequence
from typing import Any

from wakeful.client.connection import Connection, given
from wakeful.schema.people import IssuedToken, Scope, Share, Token
from wakeful.schema.views import Page


class Tokens:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call

    async def create(
        self,
        name: str,
        *,
        scopes: Sequence[Scope] = ("read", "chat"),
        shared: Sequence[Share] = (),
        models: Sequence[str] = (),
        max_tokens: int | None = None,
        max_cost_usd: float | None = None,
    ) -> IssuedToken:
        body = given(scopes=scopes, shared=shared, models=models, max_tokens=max_tokens, max_cost_usd=max_cost_usd)
        return await self._call(IssuedToken, "POST", ("tokens",), json={"name": name, **body})

    async def get(self, name: str) -> Token:
        return await self._call(Token, "GET", ("tokens", name))

    async def update(self, /, name: str, **changes: Any) -> Token:
        return await self._call(Token, "PATCH", ("tokens", name), json=changes)

    async def rotate(self, name: str) -> IssuedToken:
        return await self._call(IssuedToken, "POST", ("tokens", name, "rotate"))

    async def revoke(self, name: str) -> Token:
        return await self._call(Token, "DELETE", ("tokens", name))

    async def list(self, *, limit: int = 100, cursor: str | None = None) -> Page[Token]:
        return await self._call(Page[Token], "GET", ("tokens",), params=given(limit=limit, cursor=cursor))
