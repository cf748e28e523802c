"""A profile as it is stored."""

import hashlib
from collections.abc import Hashable

import msgspec

from wakeful.schema.records import Profile

KEPT = 32


def stored(profile: Profile) -> tuple[str, str]:
    """Its id and its body."""
    body = msgspec.json.encode(profile)
    return hashlib.sha256(body).hexdigest()[:32], body.decode()


class RecentProfiles:
    """So that the children of a fan-out share one encoding."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Profile, tuple[str, str]]] = {}

    def stored(self, profile: Profile) -> tuple[str, str]:
        # A spec can't be hashed. Its id is its own for as long as the profile is kept here.
        key = msgspec.structs.replace(profile, tools=()), *map(id, profile.tools)
        if key not in self._kept:
            if len(self._kept) >= KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[key] = profile, stored(profile)
        return self._kept[key][1]
