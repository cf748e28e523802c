"""Paths that a program gives, which no shell has expanded."""

from pathlib import Path


def absolute(path: str | Path) -> Path:
    return Path(path).expanduser().resolve()
