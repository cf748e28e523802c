"""Codes that a browser trades for the token, so that no link holds the token itself."""

import hashlib
import secrets
import time

from wakeful.schema.views import SignInCode

LIFETIME_SECONDS = 600
MOST_CODES = 100


class SignIn:
    """Each code works once, for a short while, and only in the process that made it."""

    def __init__(self) -> None:
        self._expiries: dict[bytes, float] = {}
        """By digest, so that the time of a lookup says nothing about a code."""

    def issue(self) -> SignInCode:
        issued = SignInCode(secrets.token_urlsafe(24), time.time() + LIFETIME_SECONDS)
        self._expiries[_digest(issued.code)] = issued.expires_at
        if len(self._expiries) > MOST_CODES:
            del self._expiries[next(iter(self._expiries))]
        return issued

    def redeem(self, code: str) -> bool:
        return self._expiries.pop(_digest(code), 0) > time.time()


def _digest(code: str) -> bytes:
    return hashlib.sha256(code.encode(errors="backslashreplace")).digest()
