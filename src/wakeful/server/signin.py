"""Codes that a browser trades for the token, so that no link holds the token itself."""

import hashlib
import secrets
import time
from collections.abc import Callable

from msgspec import Struct

LIFETIME_SECONDS = 600
MOST_CODES = 100


class SignInCode(Struct):
    code: str
    expires_at: float


class SignIn:
    """Each code works once, for a short while, and only in the process that made it."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._expiries: dict[bytes, float] = {}
        """By digest, so that the time of a lookup says nothing about a code."""

    def issue(self) -> SignInCode:
        issued = SignInCode(secrets.token_urlsafe(24), self._clock() + LIFETIME_SECONDS)
        self._expiries[_digest(issued.code)] = issued.expires_at
        if len(self._expiries) > MOST_CODES:
            del self._expiries[next(iter(self._expiries))]
        return issued

    def redeem(self, code: str) -> bool:
        return self._expiries.pop(_digest(code), 0) > self._clock()


def link(url: str, code: SignInCode) -> str:
    """A browser sends a fragment to no server."""
    return f"{url}/#signin={code.code}"


def _digest(code: str) -> bytes:
    return hashlib.sha256(code.encode(errors="backslashreplace")).digest()
