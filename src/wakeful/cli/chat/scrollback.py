"""What a chat prints on a terminal. It is queued, and drawn a little at a time, so that keys are never kept waiting."""

import shutil
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text

from wakeful.cli.chat.answer import Answer
from wakeful.cli.chat.blocks import MAX_CHARS, Block
from wakeful.cli.chat.markdown import Markdown, Painter
from wakeful.cli.chat.view import View
from wakeful.cli.output.team import Tone
from wakeful.cli.output.terminal import TONES
from wakeful.cli.output.text import count, printable

MESSAGE_LINES = 20
INDENT = Text("  ")


class _Entry(NamedTuple):
    content: Text | Block
    margin: Text
    group: str
    """Neighbours of one group have no gap between them. "": it stands alone."""


class Scrollback(View):
    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.painter = Painter()
        self._queue: deque[_Entry] = deque()
        self._group = ""
        self._answer = Answer()
        self._tail: tuple[tuple[Block, int], list[str]] | None = None

    @property
    def is_behind(self) -> bool:
        return bool(self._queue)

    def note(self, text: str, tone: Tone = "plain") -> None:
        self._add(Text(printable(text), TONES[tone]), INDENT, "" if tone == "plain" else "doings")

    def message(self, text: str, remark: str = "") -> None:
        lines = text[:MAX_CHARS].split("\n")[:MESSAGE_LINES]
        shown = "\n".join(lines)
        content = Text.assemble((printable(shown), "bold"))
        if len(shown) < len(text):
            content.append(f"\n… and {count(len(text) - len(shown), 'more character')}", "dim")
        content.append(f"  ({remark})" if remark else "", "dim")
        self._add(content, Text.assemble(("> ", "bold magenta")))

    def tool(self, name: str, arguments: str) -> None:
        line = Text.assemble((name, "bold"), " ", (arguments, "dim"), no_wrap=True, overflow="ellipsis")
        self._add(line, Text.assemble(("● ", TONES["tool"])), "doings")

    def mail(self, route: str, kind: str, text: str) -> None:
        colour = TONES["failure" if kind == "error reply" else "mail"]
        content = Text.assemble((route, colour), (f"  {kind}\n", "dim"), printable(" ".join(text.split())))
        self._add(content, Text.assemble(("✉ ", colour)), "doings")

    def delta(self, text: str, *, after_gap: bool) -> None:
        for block in self._answer.add(text, after_gap=after_gap):
            self._add(block, INDENT)

    def start_over(self) -> None:
        self._answer.start_over()

    def said(self, text: str | None) -> None:
        answer, self._answer = self._answer, Answer()
        for block in [answer.open] if text is None else answer.rest(text):
            self._add(block, INDENT)

    def take(self, seconds: float) -> str:
        """As much of the queue as can be drawn in about that time."""
        deadline, lines = time.monotonic() + seconds, []
        while self._queue and time.monotonic() < deadline:
            entry = self._queue.popleft()
            lines += self._draw(entry)
            self._group = entry.group
        return "".join(f"{line}\n" for line in lines)

    def tail(self) -> list[str]:
        """The block that is being written, as it will be printed."""
        if self._queue:
            return []
        key = self._answer.open, shutil.get_terminal_size().columns
        if self._tail is None or self._tail[0] != key:
            self._tail = key, self._draw(_Entry(key[0], INDENT, "")) if key[0].text.strip() else []
        return self._tail[1]

    def _add(self, content: Text | Block, margin: Text, group: str = "") -> None:
        if not isinstance(content, Block) or content.text.strip():
            self._queue.append(_Entry(content, margin, group))
            self.on_change()

    def _draw(self, entry: _Entry) -> list[str]:
        content, margin, group = entry
        is_joined = content.continues if isinstance(content, Block) else bool(group) and group == self._group
        drawing = Markdown(content.text) if isinstance(content, Block) else content
        lines = self.painter.lines(drawing, shutil.get_terminal_size().columns - 1, margin)
        return lines if is_joined or not lines else ["", *lines]
