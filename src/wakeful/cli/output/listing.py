"""What the commands that list things share: paging, finding by the start of an id, and printing."""

import json
import os
import shutil
import sys
import textwrap
import time
from collections.abc import Awaitable, Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec

from wakeful.cli.output.display import unless_closed
from wakeful.cli.output.team import Tone
from wakeful.cli.output.text import count, one_line, printable, some
from wakeful.errors import InvalidInput, NotFound
from wakeful.schema.parse import shown
from wakeful.schema.views import Page

T = TypeVar("T")

NARROWEST_WRAP = 24
_SGR: dict[Tone, str] = {
    "tool": "34",
    "mail": "36",
    "idle": "2",
    "wake": "32",
    "warning": "33",
    "failure": "31",
    "caption": "1",
}


class Toned(NamedTuple):
    """A cell that is one line already, and keeps its spaces."""

    text: str
    tone: Tone


Cell = str | Toned


async def every(listing: Callable[..., Awaitable[Page[T]]], **filters: Any) -> list[T]:
    page = await listing(**filters, limit=1000)
    found = list(page.items)
    while page.next:
        page = await listing(**filters, limit=1000, cursor=page.next)
        found += page.items
    return found


def whole_id(prefix: str, ids: Iterable[str], noun: str, command: str | None = None) -> str:
    """The one of `ids` that starts with `prefix`. `command` lists them, and is by default the plural of `noun`."""
    hint = f"`wakeful {command or f'{noun}s'}` lists the ids."
    if not prefix:
        raise InvalidInput(f"The id is empty. {hint}")
    fitting = [id for id in ids if id.startswith(prefix) or id.partition("_")[2].startswith(prefix)]
    if not fitting:
        raise NotFound(f"No {noun}'s id starts with {shown(prefix)}. {hint}")
    if len(fitting) > 1:
        raise InvalidInput(f"{shown(prefix)} fits {count(len(fitting), noun)}: {some(fitting)}. Give more of the id.")
    return fitting[0]


def write(text: str) -> bool:
    """Print what is printable already, and return whether anybody still reads it."""
    with unless_closed(sys.stdout, BrokenPipeError):
        print(text, end="", flush=True)
        return True
    return False


def say(*lines: str) -> None:
    write("".join(f"{printable(line)}\n" for line in lines))


def painted(text: str, tone: Tone) -> str:
    """`text`, printable, and in colour where standard output takes that."""
    plain = (
        tone not in _SGR or not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    )
    return printable(text) if plain else f"\x1b[{_SGR[tone]}m{printable(text)}\x1b[0m"


def say_json(value: object) -> None:
    say(json.dumps(msgspec.to_builtins(value), indent=2))


def say_table(
    heading: Sequence[str], rows: Iterable[Sequence[Cell]], *, right: Container[int] = (), last_width: int = 80
) -> None:
    """The columns in `right` are numbers. On a terminal, the last one wraps within itself."""
    limits = [*[80] * (len(heading) - 1), last_width]
    table = [[Toned(title, "idle") for title in heading]]
    for row in rows:
        pairs = zip(row, limits, strict=True)
        table.append(
            [cell if isinstance(cell, Toned) else Toned(one_line(cell, most), "plain") for cell, most in pairs]
        )
    widths = [max(len(row[column].text) for row in table) for column in range(len(heading) - 1)]
    margin = sum(widths) + 2 * len(widths)
    room = shutil.get_terminal_size().columns - margin if sys.stdout.isatty() else 0
    lines = []
    for *cells, last in table:
        start = "".join(
            painted(text.rjust(widths[column]) if column in right else text.ljust(widths[column]), tone) + "  "
            for column, (text, tone) in enumerate(cells)
        )
        parts = textwrap.wrap(last.text, room) if room >= NARROWEST_WRAP else [last.text]
        lines.append((start + f"\n{' ' * margin}".join(painted(part, last.tone) for part in parts)).rstrip())
    write("".join(f"{line}\n" for line in lines))


def local_time(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))
