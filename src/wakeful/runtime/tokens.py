"""`Runtime.tokens`."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict

from wakeful.core import stopping, tokens
from wakeful.errors import Unauthorized
from wakeful.runtime.access import Access
from wakeful.schema.arguments import last_id
from wakeful.schema.parse import parse
from wakeful.schema.people import SECRET_PREFIX, Caller, IssuedToken, Scope, Share, Token, TokenChanges
from wakeful.schema.views import Page
from wakeful.store import overview
from wakeful.store import tokens as stored
from wakeful.store.owned import CallersStore

REVOKED = "Its owner's token was revoked."
STOPPED_AT_ONCE = 100


class Tokens:
    """Each is named by its owner. A secret is returned once, and only its hash is stored."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._store = access.store("admin")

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
        """`max_tokens` and `max_cost_usd` are for one UTC day."""
        values = (name, scopes, shared, models, max_tokens, max_cost_usd)
        wanted, secret = parse(dict(zip(Caller.__struct_fields__, values, strict=True)), Caller), _new_secret()
        return IssuedToken(await self._store.write(tokens.create, wanted, _digest(secret)), secret)

    async def get(self, name: str) -> Token:
        return await self._store.read(stored.get, name)

    async def update(self, /, name: str, **changes: Any) -> Token:
        """Takes the options of `create`. Those that are left out stay as they are."""
        given = {key: value for key, value in asdict(parse(changes, TokenChanges)).items() if value is not UNSET}
        token = await self._store.write(tokens.change, name, given)
        await self._access.parts.lookout.look()
        return token

    async def rotate(self, name: str) -> IssuedToken:
        """A new secret for the same owner, also after a revocation. The old one stops working, and work goes on."""
        secret = _new_secret()
        token = await self._store.write(tokens.set_secret, name, _digest(secret))
        await self._access.parts.lookout.look()
        return IssuedToken(token, secret)

    async def revoke(self, name: str) -> Token:
        """Refuse its secret, and cancel its open work, which its holder could no longer stop. Its data stays."""
        token = await self._store.write(tokens.set_secret, name, None)
        parts = self._access.parts
        await parts.lookout.look()
        # Not as the caller's token, which may be the very one.
        theirs = CallersStore(parts.store, Caller(self._access.caller.name), (name,))
        cursor, more, active = "", True, overview.SessionFilter(active=True)
        while more:
            sessions, more = await theirs.read(overview.session_page, cursor, STOPPED_AT_ONCE, active)
            for root_id in dict.fromkeys(session.root_id for session in sessions):
                await theirs.write(stopping.cancel, root_id, REVOKED, tree=True)
            cursor = sessions[-1].id if more else ""
        return token

    async def authenticate(self, secret: str) -> Token:
        """Whose secret it is, for `Runtime.acting_as`."""
        if not (token := await self._store.read(stored.with_digest, _digest(secret))):
            raise Unauthorized("The token is wrong, or has been revoked or rotated.")
        return token

    async def list(self, *, limit: int = 100, cursor: str | None = None) -> Page[Token]:
        """By name, revoked ones too."""
        found, more = await self._store.read(stored.page, last_id(cursor, limit, ""), limit)
        return Page(found, found[-1].name if more else None)


def _new_secret() -> str:
    return SECRET_PREFIX + secrets.token_hex(32)


def _digest(secret: str) -> str:
    """A secret has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()
