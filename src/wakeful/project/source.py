"""A configuration file: reading it, noticing edits, and saying where in it something is wrong."""

import json
import os
import stat
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wakeful.errors import ConfigError
from wakeful.schema.parse import dotted
from wakeful.tools.placeholders import is_placeholder

MAX_BYTES = 2**20

_SECOND = 10**9


@dataclass(slots=True)
class Source:
    """A file's text, and the line of each field that its reader has found."""

    path: Path
    text: str
    _lines: dict[str, int] = field(default_factory=dict)

    def note(self, steps: Iterable[str | int], line: int) -> None:
        self._lines.setdefault(_folded(dotted(steps)), line)

    def line_of(self, field: str | None) -> int:
        """The line of the field, else of the nearest thing that holds it."""
        key = _folded(field or "")
        while key and key not in self._lines:
            key = key[: max(key.rfind("."), key.rfind("["), 0)]
        return self._lines.get(key, 1)

    def located(self, message: str, at: int | str | None) -> str:
        """`message`, after the file's name and the line `at`, or that of the field `at`."""
        return f"{self.path}:{at if isinstance(at, int) else self.line_of(at)}: {message}"

    def error(self, message: str, at: int | str | None = None) -> ConfigError:
        return ConfigError(self.located(message, at))

    def json(self) -> Any:
        try:
            return json.loads(self.text.rstrip())
        except json.JSONDecodeError as error:
            before, after = self.text[: error.pos].rstrip(), self.text[error.pos :]
            reason = f"{error.msg.removesuffix(' at')} (column {error.colno})"
            if before.endswith(",") and after.startswith(("}", "]")):
                reason = f"remove the comma before `{after[0]}`"
            elif after.startswith(("//", "/*", "#")):
                reason = "JSON has no comments"
            raise self.error(f"this is not valid JSON: {reason}", error.lineno) from None
        except RecursionError:
            raise self.error("this is nested too deeply") from None
        except ValueError:
            raise self.error("this has a number that is too long") from None


def _folded(field: str) -> str:
    return field.replace("_", "").lower()  # the same for both spellings


class WatchedFile:
    """Tells, usually from one `stat`, whether a file has changed."""

    def __init__(self, path: Path, refusal: Callable[[Path], str | None] | None = None) -> None:
        """`refusal` is asked before each read, and gives a reason not to."""
        self.path = path
        self._refusal = refusal
        self._stamp: tuple[int, ...] | None = None
        self._content: bytes | str | None = None  # its bytes, or why it can't be read, or None if it is missing

    @property
    def exists(self) -> bool:
        return self._content is not None

    def refresh(self) -> bool:
        """Look again, and say whether the content differs."""
        before = self._content
        try:
            if before is None and not os.path.lexists(self.path):  # the usual case, which this makes one call
                return False
            status = self.path.stat()
            # Another process may have removed its placeholder since.
            if stat.S_ISDIR(status.st_mode) and (is_placeholder(self.path) or not os.path.lexists(self.path)):
                raise FileNotFoundError
            stamp = stamp_of(status)
            if stamp != self._stamp:
                # Two edits within one tick of the file system's clock can have the same stamp, so a stamp
                # is relied on only once that tick is over.
                self._stamp = None if _is_fresh(status) else stamp
                self._content = self._read(status)
        except (FileNotFoundError, NotADirectoryError):
            self._stamp, self._content = None, "it links to a missing file" if self.path.is_symlink() else None
        except OSError as error:
            self._stamp, self._content = None, error.strerror or str(error)
        return self._content != before

    def _read(self, status: os.stat_result) -> bytes | str:
        if self._refusal and (reason := self._refusal(self.path)):
            return reason
        if not stat.S_ISREG(status.st_mode):
            return "it is not a regular file"
        if status.st_size > MAX_BYTES:
            return f"it is larger than {MAX_BYTES // 2**20} MiB"
        return self.path.read_bytes()

    def source(self) -> Source:
        """The text as of the last `refresh`."""
        if not isinstance(self._content, bytes):
            raise ConfigError(f"{self.path}: can't be read: {self._content or 'it is missing'}")
        try:
            text = self._content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ConfigError(f"{self.path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
        return Source(self.path, text.replace("\r\n", "\n").replace("\r", "\n"))


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _is_fresh(status: os.stat_result) -> bool:
    tick = _SECOND // 20 if status.st_mtime_ns % _SECOND else 2 * _SECOND  # some file systems keep whole seconds
    now = time.time_ns()
    return abs(now - status.st_mtime_ns) < tick or abs(now - status.st_ctime_ns) < tick
