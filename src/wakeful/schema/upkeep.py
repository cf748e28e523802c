"""What pruning, exporting and restoring take and give."""

from typing import Literal

from msgspec import Struct

from wakeful.schema.schedule import seconds_in

ExportFormat = Literal["markdown", "json"]
ExportScope = Literal["session", "tree", "trace"]
KeptFor = Literal["daemon", "question", "run", "request", "wait", "mail", "subscription", "worktree"]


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


def age_in_seconds(older_than: str) -> float:
    return seconds_in(str(older_than), "older_than")
