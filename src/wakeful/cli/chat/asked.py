"""Approvals and questions at the prompt. Only a line that was begun with one in view can answer it."""

import sys
import time
from collections.abc import Awaitable

from rich.text import Text

from wakeful.cli.chat.conversation import Conversation
from wakeful.cli.chat.scrollback import Scrollback
from wakeful.cli.output.text import one_line
from wakeful.cli.run.asking import describe
from wakeful.errors import WakefulError
from wakeful.schema.approvals import Approval, Decision

RULINGS: dict[str, Decision] = {"/y": "allow", "/a": "always", "/n": "deny"}
NOTICE_SECONDS = 0.5
"""A line begun sooner than this after one appears was meant for something else."""
_BARE_WORDS = ("y", "yes", "a", "always", "n", "no")


class Asked:
    def __init__(self, conversation: Conversation, scrollback: Scrollback) -> None:
        self._conversation = conversation
        self._scrollback = scrollback
        self._shown: Approval | None = None
        self._shown_at = 0.0
        self._printed: str | None = None
        self._answered: str | None = None
        self._begun_at: Approval | None = None

    @property
    def _pending(self) -> Approval | None:
        asked = self._conversation.asked
        return asked if asked and asked.id != self._answered else None

    @property
    def target(self) -> Approval | None:
        """What the present line can answer."""
        return self._begun_at if self._begun_at is self._pending else None

    def line_is_empty(self) -> None:
        has_been_seen = self._shown and time.monotonic() - self._shown_at >= NOTICE_SECONDS
        self._begun_at = self._shown if has_been_seen else None

    def lines(self, width: int, rows: int) -> list[str]:
        asked, painter = self._pending, self._scrollback.painter
        if asked is None or (asked is not self._shown and self._scrollback.is_behind):
            self._shown = None
            return []
        if asked is not self._shown:
            self._shown, self._shown_at = asked, time.monotonic()
        heading, _, subject = describe(asked, sys.stdout).partition("\n")
        margin = Text.assemble(("? ", "bold yellow"))
        fits = len(subject) < width * rows
        lines = painter.lines(Text.assemble((heading, "yellow"), "\n", subject), width, margin) if fits else []
        if not fits or len(lines) > rows:
            if self._printed != asked.id:  # Nothing is approved unseen.
                self._printed = asked.id
                self._scrollback.note(describe(asked, sys.stdout))
            lines = painter.lines(Text.assemble((heading, "yellow"), " see above"), width, margin)
        return ["", *lines, *painter.lines(self._choices(asked), width, Text("  "))]

    def _choices(self, asked: Approval) -> Text:
        if self.target is None:
            is_new = time.monotonic() - self._shown_at < NOTICE_SECONDS * 1.5
            return Text("…" if is_new else "To answer, first send or clear your line.", "dim")
        if asked.kind == "question":
            return Text.assemble("Type your answer, or ", ("/n", "bold"), " to dismiss it.")
        always = one_line(", ".join(asked.rules), 60)
        return Text.assemble(
            ("/y", "bold"), " allow once   ", ("/n", "bold"), " [reason] deny   ", ("/a", "bold"), f" always: {always}"
        )

    def rule(self, name: str, reason: str) -> str | None:
        """Carry out one of `RULINGS`, or return why not."""
        asked, decision = self.target, RULINGS[name]
        if asked is None:
            return "Not sent: that was typed before this appeared." if self._pending else "Nothing waits for that."
        if decision != "deny" and asked.kind == "question":
            return "That is a question. Type your answer."
        if decision != "deny" and reason:
            return f"{name} takes nothing after it."
        self._answered = asked.id
        self._conversation.do(lambda backend: self._deliver(backend.decide(asked.id, decision, reason=reason or None)))
        return None

    def answer(self, text: str) -> bool:
        """Whether `text` was taken as a question's answer."""
        asked = self.target
        if asked is None or asked.kind != "question":
            return False
        self._answered = asked.id
        self._scrollback.message(text, f"to {one_line(asked.agent)}")
        self._conversation.do(lambda backend: self._deliver(backend.answer(asked.id, text)))
        return True

    def is_near_miss(self, text: str) -> bool:
        return self.target is not None and self.target.kind == "approval" and text.lower() in _BARE_WORDS

    async def _deliver(self, call: Awaitable[object]) -> None:
        try:
            await call
        except WakefulError:
            self._answered = None  # If it still waits, it is shown again.
            raise
