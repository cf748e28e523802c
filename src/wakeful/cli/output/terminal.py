"""Progress on a terminal: coloured lines, above a live view of the team.

Everything is given to Rich as `Text`, which it never reads as markup.
"""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from wakeful.cli.host.process import end
from wakeful.cli.output.display import NAME_WIDTH, Display, clock, dollars, unless_closed
from wakeful.cli.output.team import Line, Member, Status, Team, Tone
from wakeful.cli.output.text import count, one_line, printable

MAX_ROWS = 10
FRAME_SECONDS = 0.1
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
TONES: dict[Tone, str] = {
    "plain": "",
    "tool": "blue",
    "mail": "cyan",
    "idle": "dim",
    "wake": "green",
    "warning": "yellow",
    "failure": "red",
    "caption": "bold magenta",
}
# In the order in which they deserve a row.
MARKS: dict[Status, tuple[str, str]] = {
    "asking": ("?", "yellow"),
    "paused": ("!", "yellow"),
    "running": (SPINNER, "green"),
    "waiting": ("○", "cyan"),
    "failed": ("✗", "red"),
    "cancelled": ("✗", "yellow"),
    "idle": ("·", "dim"),
    "closed": ("·", "dim"),
}


class TerminalDisplay(Display):
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._queued: list[Text] = []
        self._is_live = False
        self._live: Live | None = None

    def note(self, text: str, tone: Tone = "plain") -> None:
        self._print(Text(printable(text), TONES[tone]))

    def show(self, team: Team, line: Line) -> None:
        text = Text.assemble(
            (f"{clock(team, line.at)}  ", "dim"),
            (f"{line.who:<{NAME_WIDTH}} ", "bold"),
            (line.what, TONES[line.tone]),
            f" {line.detail}",
        )
        if line.tone not in ("warning", "failure"):
            text.truncate(self._console.width, overflow="ellipsis")
        self._print(text)

    @asynccontextmanager
    async def status(self, team: Team) -> AsyncIterator[None]:
        async def animate() -> None:
            while True:
                if self._live:
                    with unless_closed(sys.stderr):
                        self._live.update(overview(team, max(1, min(MAX_ROWS, self._console.height // 3))))
                        self._flush()
                        self._live.refresh()
                await asyncio.sleep(FRAME_SECONDS)

        self._start_live()
        self._is_live = True
        animation = asyncio.create_task(animate())
        try:
            yield
        finally:
            await end(animation)
            self._is_live = False
            self._stop_live()

    @contextmanager
    def held(self) -> Iterator[None]:
        self._stop_live()
        try:
            yield
        finally:
            self._start_live()

    def _start_live(self) -> None:
        # A new one each time: one that had been stopped would erase as many lines as it last drew.
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
        with unless_closed(sys.stderr):
            self._live.start()

    def _stop_live(self) -> None:
        live, self._live = self._live, None
        with unless_closed(sys.stderr):
            if live:
                live.stop()
            self._flush()

    def _print(self, text: Text) -> None:
        # Each print redraws the live view, so a busy team's lines go out once a frame.
        self._queued.append(text)
        if not self._is_live:
            with unless_closed(sys.stderr):
                self._flush()

    def _flush(self) -> None:
        lines, self._queued = self._queued, []
        if lines:
            self._console.print(*lines, sep="\n", soft_wrap=True)


def overview(team: Team, rows: int) -> Group:
    """The tree, or as much of it as fits in `rows` with the busiest first, above the totals."""
    tree = list(_descend(team.root))
    ranks = list(MARKS)
    chosen = set(sorted(team.members.values(), key=lambda m: (m is not team.root, ranks.index(m.shown_status)))[:rows])
    shown = [(f"{'  ' * depth}{one_line(member.name, 24)}", member) for depth, member in tree if member in chosen]
    width = max(len(name) for name, _ in shown)
    lines = [Text()]
    for name, member in shown:
        frames, style = MARKS[member.shown_status]
        mark = frames[int(time.monotonic() / FRAME_SECONDS) % len(frames)]
        tokens = f"  {member.tokens:>9,} tokens  {f'{dollars(member.cost_usd):>7}  ' if team.cost_usd else ''}"
        lines.append(
            Text.assemble((f" {mark} ", style), (name.ljust(width), "bold"), (tokens, "dim"), one_line(member.activity))
        )
    if len(tree) > len(shown):
        lines.append(Text(f"   … and {len(tree) - len(shown):,} more", "dim"))
    statuses = Counter(member.shown_status for _, member in tree)
    totals = [
        clock(team).strip(),
        ", ".join(f"{statuses[status]:,} {status}" for status in MARKS if statuses[status]),
        count(team.tokens, "token"),
        *([dollars(team.cost_usd)] if team.cost_usd else []),
        "Ctrl-C cancels",
    ]
    lines.append(Text(f"   {' · '.join(totals)}", "dim"))
    for line in lines:
        line.no_wrap, line.overflow = True, "ellipsis"
    return Group(*lines)


def _descend(member: Member, depth: int = 0) -> Iterator[tuple[int, Member]]:
    yield depth, member
    for child in member.children:
        yield from _descend(child, depth + 1)
