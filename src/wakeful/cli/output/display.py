"""Progress on standard error, and the answer on standard output."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext
from typing import TextIO

from wakeful.cli.output.team import Line, Team, Tone
from wakeful.cli.output.text import one_line, printable
from wakeful.schema.views import Spend

NAME_WIDTH = 10
MOST_SHARES = 8


class Display:
    """Plain lines, for a log or a pipe."""

    _held: list[str] | None = None

    def note(self, text: str, tone: Tone = "plain") -> None:
        """Something that the command itself has to say."""
        if self._held is None:
            self.prompt(f"{text}\n")
        else:
            self._held.append(text)

    def prompt(self, text: str) -> None:
        """Written at once, also while progress is held."""
        with unless_closed(sys.stderr):
            print(printable(text), end="", file=sys.stderr, flush=True)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep progress back, so that a question has the terminal to itself."""
        lines: list[str] = []
        self._held = lines
        try:
            yield
        finally:
            self._held = None
            for line in lines:
                self.note(line)

    def warn(self, text: str) -> None:
        self.note(text, "warning")

    def show(self, team: Team, line: Line) -> None:
        self.note(f"{clock(team, line.at)}  {line.who:<{NAME_WIDTH}} {line.what} {line.detail}".rstrip())

    def status(self, team: Team) -> AbstractAsyncContextManager[None]:
        """Keep the state of `team` in view, where that is possible."""
        return nullcontext()

    def shares(self, team: Team) -> None:
        """Who spent the most, if more than one did."""
        spenders = sorted((each for each in team.members.values() if each.tokens), key=lambda each: -each.tokens)
        if len(spenders) < 2:
            return
        shown = [(one_line(member.name, 24), member) for member in spenders[:MOST_SHARES]]
        width = max(len(name) for name, _ in shown)
        for name, member in shown:
            price = f"  {dollars(member.cost_usd):>7}" if team.cost_usd else ""
            ending = f"  {member.status}" if member.status not in ("idle", "closed") else ""
            self.note(f"   {name:<{width}}  {member.tokens:>9,} tokens{price}{ending}", "idle")
        if len(spenders) > len(shown):
            self.note(f"   … and {len(spenders) - len(shown):,} more", "idle")

    def answer(self, text: str) -> None:
        self.note("")
        with unless_closed(sys.stdout, BrokenPipeError):
            if sys.stdout.isatty():
                print(printable(text).rstrip(), flush=True)
            else:
                sys.stdout.buffer.write(text.encode())
                sys.stdout.buffer.flush()
        self.note("")


def open_display() -> Display:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return Display()
    from wakeful.cli.output.terminal import TerminalDisplay

    return TerminalDisplay()


@contextmanager
def unless_closed(stream: TextIO, closed: type[OSError] = OSError) -> Iterator[None]:
    """A terminal that hung up, or a reader that left, must not keep the command from cleaning up."""
    try:
        yield
    except closed:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), stream.fileno())


def clock(team: Team, at: float | None = None) -> str:
    minutes, seconds = divmod(max(0, int((at or time.time()) - team.since)), 60)
    return f"{minutes:2}:{seconds:02}"


def cost(spend: Spend) -> str:
    if not spend.unpriced_tokens:
        return dollars(spend.cost_usd)
    return "cost unknown" if spend.unpriced_tokens == spend.tokens else f"at least {dollars(spend.cost_usd)}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def dollars(amount: float) -> str:
    return f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
