"""What pruning, exporting and restoring take and give."""

import re
from typing import Literal

from msgspec import Struct

from wakeful.errors import InvalidInput
from wakeful.schema.parse import shown

ExportFormat = Literal["markdown", "json"]
ExportScope = Literal["session", "tree", "trace"]
KeptFor = Literal["daemon", "question", "run", "request", "wait", "mail", "subscription", "worktree"]

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class OldTree(Struct):
    id: str
    """That of its root session."""
    agent: str
    sessions: int
    last_active_at: float
    kept_for: KeptFor | None = None


class Pruned(Struct, kw_only=True):
    """In a dry run, what would be."""

    dry_run: bool
    trees: int = 0
    sessions: int = 0
    kept: int = 0
    """Trees that are old enough, but have open work."""
    listed: list[OldTree] = []
    """The first 1,000 that were removed, and as many that were kept."""


class ExportOptions(Struct):
    id: str
    format: ExportFormat
    tree: bool
    cursor: str | None


class ExportPart(Struct):
    """The texts of all parts, joined, are one document."""

    text: str
    next: str | None


class Restored(Struct):
    paused: list[str]
    """The root sessions of the trees whose unfinished work waits for `resume`."""
    replaced: str | None
    """Where the database that was there is kept."""


def age_in_seconds(older_than: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9})([smhdw])", older_than) if isinstance(older_than, str) else None
    if not match:
        raise InvalidInput(
            f"The age must be a whole number with s, m, h, d or w after it, as in `30d`, not {shown(str(older_than))}.",
            "older_than",
        )
    return int(match[1]) * _UNIT_SECONDS[match[2]]
