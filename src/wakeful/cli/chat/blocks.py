"""Cuts streaming Markdown into blocks that later text can't change, so that each is drawn once."""

import re
from typing import NamedTuple

MAX_CHARS = 4000
"""A longer block or line is cut anyway. That bounds the cost of a frame, and of hostile Markdown."""

_FENCE = re.compile(r"(\s*)(`{3,}(?=[^`]*$)|~{3,})")
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-+:?\s*\|[-:|\s]*$")


class Block(NamedTuple):
    text: str
    continues: bool
    """It is more of the block before it, so no gap goes between them."""


class Blocks:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._chars = 0
        self._partial = ""
        self._head = ""
        """What the rest of a block that was cut needs before it: its fence, or its table's header."""
        self._continues = False
        self._fence = ""
        self._opener = ""
        self._done: list[tuple[Block, str]] = []

    @property
    def open(self) -> Block:
        """The block that is still being written."""
        return Block(self._head + "".join(self._lines) + self._partial, self._continues)

    def feed(self, text: str) -> list[tuple[Block, str]]:
        """The blocks that `text` completes, each with the part of the stream that it stands for."""
        text, start = self._partial + text, 0
        while True:
            limit = start + MAX_CHARS
            end = text.find("\n", start, limit) + 1
            if not end and len(text) >= limit:
                end = text.rfind(" ", limit - 200, limit) + 1 or limit
            if not end:
                break
            self._add(text[start:end])
            start = end
        self._partial = text[start:]
        self._cut_before(self._partial)
        done, self._done = self._done, []
        return done

    def _add(self, line: str) -> None:
        self._cut_before(line)
        if self._chars + len(line) > MAX_CHARS:
            head = self._opener if self._fence else self._table_header() or self._head
            self._cut()
            self._head, self._continues = head, True
        self._lines.append(line)
        self._chars += len(line)
        if not (fence := _FENCE.match(line)):
            return
        if not self._fence:
            self._fence, self._opener = fence[2], f"{line.strip()[:100]}\n"
        elif fence[2].startswith(self._fence) and not line[fence.end() :].strip():
            self._fence = ""
            if self._head or not fence[1]:  # An indented one is part of a list.
                self._cut()

    def _table_header(self) -> str:
        header = "".join(self._lines[:2])
        is_table = len(self._lines) > 2 and len(header) < MAX_CHARS // 4 and _TABLE_RULE.match(self._lines[1])
        return header if is_table else ""

    def _cut_before(self, line: str) -> None:
        """After a blank line, only indented text can belong to what came before."""
        if not self._fence and self._lines and not self._lines[-1].strip() and line[:1].strip():
            self._cut()

    def _cut(self) -> None:
        source = "".join(self._lines)
        self._done.append((Block(self._head + source, self._continues), source))
        self._lines, self._chars, self._head, self._continues = [], 0, "", False
