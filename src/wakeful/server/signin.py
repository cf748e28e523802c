"""Codes that a browser trades for the token, so that no link holds the token itself."""

import hashlib
import secrets
import time
from typing import NamedTuple

from wakeful.schema.views import SignInCode

LIFETIME_SECONDS = 600
MOST_CODES = 100
"""For each token, so that nobody can push out another's."""


class _Code(NamedTuple):
    expires_at: float
    secret: str | None


_UNKNOWN = _Code(0, None)


class SignIn:
    """Each code works once, for a short while, and only in the process that made it."""

    def __init__(self) -> None:
        self._codes: dict[bytes, _Code] = {}
        """By digest, so that the time of a lookup says nothing about a code."""

    def issue(self, secret: str | None = None) -> SignInCode:
        """For that token, or else for the server's own."""
        now = time.time()
        self._codes = {digest: code for digest, code in self._codes.items() if code.expires_at > now}
        earlier = [digest for digest, code in self._codes.items() if code.secret == secret]
        if len(earlier) >= MOST_CODES:
            del self._codes[earlier[0]]
        issued = SignInCode(secrets.token_urlsafe(24), now + LIFETIME_SECONDS)
        self._codes[_digest(issued.code)] = _Code(issued.expires_at, secret)
        return issued

    def secret_of(self, code: str) -> str | None:
        """What it was issued for. Ask before it is redeemed."""
        return self._codes.get(_digest(code), _UNKNOWN).secret

    def redeem(self, code: str) -> bool:
        return self._codes.pop(_digest(code), _UNKNOWN).expires_at > time.time()


def _digest(code: str) -> bytes:
    return hashlib.sha256(code.encode(errors="backslashreplace")).digest()
