"""Memory as one document."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Literal

import msgspec

from wakeful.schema.memory import MemoryEntry
from wakeful.schema.parse import parse
from wakeful.schema.views import Page

Format = Literal["markdown", "json"]
Pages = Callable[..., Awaitable[Page[MemoryEntry]]]
"""Takes a `limit` and a `cursor`."""

_PAGE_ENTRIES = 250


class _Options(msgspec.Struct):
    format: Format


async def every(pages: Pages) -> AsyncIterator[MemoryEntry]:
    cursor = None
    while True:
        page = await pages(limit=_PAGE_ENTRIES, cursor=cursor)
        for entry in page.items:
            yield entry
        if not (cursor := page.next):
            return
        await asyncio.sleep(0)


async def document(pages: Pages, format: Format) -> str:
    parse({"format": format}, _Options)
    if format == "json":
        lines = ",".join([f"\n  {json.dumps(msgspec.to_builtins(entry))}" async for entry in every(pages)])
        return f"[{lines}\n]\n"
    sections: dict[str, list[str]] = {}
    async for entry in every(pages):
        sections.setdefault(entry.agent or "", []).append(_markdown(entry))
    parts = ["# Memory\n"]
    for agent in sorted(sections):
        parts += [f"## Agent `{agent}`\n" if agent else "## Project\n", *sections[agent]]
    return "\n".join(parts)


def _markdown(entry: MemoryEntry) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", entry.content))])
    author = f"`{entry.author}`" if entry.author else "a person"
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(entry.updated_at))
    return f"`{entry.id}`, by {author}, {when}\n\n{fence}text\n{entry.content}\n{fence}\n"
