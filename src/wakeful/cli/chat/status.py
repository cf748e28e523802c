"""What the team is doing, in a few words."""

import time
from collections.abc import Iterator

from prompt_toolkit.formatted_text import StyleAndTextTuples

from wakeful.cli.output.display import dollars
from wakeful.cli.output.team import Member, Team
from wakeful.cli.output.text import count, one_line

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
FRAME_SECONDS = 0.1
# The states that deserve a row, the most deserving first.
_MARKS = {
    "asking": ("?", "ansiyellow"),
    "paused": ("!", "ansiyellow"),
    "running": (SPINNER, "ansigreen"),
    "waiting": ("○", "ansicyan"),
}


def roster(team: Team) -> list[str]:
    tree = list(_descend(team.root))
    width = max(len(name) for name, _ in tree)
    return [f"{name:<{width}}  {one_line(member.activity)}" for name, member in tree]


def at_work(team: Team, rows: int) -> list[StyleAndTextTuples]:
    """A row for each agent that has work, as far as `rows` go."""
    busy = [(name, member) for name, member in _descend(team.root) if member.shown_status in _MARKS]
    ranks = list(_MARKS)
    ranked = sorted(busy, key=lambda row: (row[1] is not team.root, ranks.index(row[1].shown_status)))
    chosen = {member for _, member in ranked[:rows]}
    shown = [(name, member) for name, member in busy if member in chosen]
    width = max((len(name) for name, _ in shown), default=0)
    lines: list[StyleAndTextTuples] = []
    for name, member in shown:
        frames, colour = _MARKS[member.shown_status]
        mark = frames[int(time.monotonic() / FRAME_SECONDS) % len(frames)]
        lines.append([(colour, f"{mark} "), ("bold", name.ljust(width)), ("", f"  {one_line(member.activity)}")])
    if len(busy) > len(shown):
        lines.append([("class:quiet", f"  … and {len(busy) - len(shown):,} more: /ps")])
    return lines


def spend(team: Team) -> list[str]:
    return [count(team.tokens, "token"), *([dollars(team.cost_usd)] if team.cost_usd else [])]


def _descend(member: Member, depth: int = 0) -> Iterator[tuple[str, Member]]:
    yield f"{'  ' * depth}{one_line(member.name, 24)}", member
    for child in member.children:
        yield from _descend(child, depth + 1)
