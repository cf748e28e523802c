"""What the commands that list things share: paging, finding by the start of an id, and printing."""

import json
import sys
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from wakeful.cli.display import unless_closed
from wakeful.cli.text import count, one_line, printable, some
from wakeful.errors import InvalidInput, NotFound
from wakeful.schema.parse import shown
from wakeful.schema.views import Page

T = TypeVar("T")


async def every(listing: Callable[..., Awaitable[Page[T]]], **filters: Any) -> list[T]:
    page = await listing(**filters, limit=1000)
    found = list(page.items)
    while page.next:
        page = await listing(**filters, limit=1000, cursor=page.next)
        found += page.items
    return found


def whole_id(prefix: str, ids: Iterable[str], noun: str) -> str:
    """The one of `ids` that starts with `prefix`. `wakeful {noun}s` is the command that lists them."""
    if not prefix:
        raise InvalidInput(f"The id is empty. `wakeful {noun}s` lists the ids.")
    fitting = [id for id in ids if id.startswith(prefix) or id.partition("_")[2].startswith(prefix)]
    if not fitting:
        raise NotFound(f"No {noun}'s id starts with {shown(prefix)}. `wakeful {noun}s` lists the ids.")
    if len(fitting) > 1:
        raise InvalidInput(f"{shown(prefix)} fits {count(len(fitting), noun)}: {some(fitting)}. Give more of the id.")
    return fitting[0]


def say(*lines: str) -> None:
    with unless_closed(sys.stdout, BrokenPipeError):
        print("".join(f"{printable(line)}\n" for line in lines), end="", flush=True)


def say_json(value: object) -> None:
    say(json.dumps(msgspec.to_builtins(value), indent=2))


def say_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = [heading, *([one_line(cell, 80) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    say(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in table))


def local_time(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))
