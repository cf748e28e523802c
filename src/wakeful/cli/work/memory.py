"""The work of `wakeful memory`."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from wakeful.cli.host.process import run_loop
from wakeful.cli.host.reach import Backend, reach
from wakeful.cli.output.listing import say, whole_id
from wakeful.cli.output.text import one_line
from wakeful.errors import InvalidInput, NotFound, WakefulError
from wakeful.schema.config import MemoryScope
from wakeful.schema.memory import MemoryEntry
from wakeful.schema.memory_export import every


async def list_entries(scope: MemoryScope | None, agent: str | None, as_json: bool) -> None:
    async with reach() as team:
        entries = [entry async for entry in every(partial(team.memory.list, scope=scope, agent=agent))]
    say(_json(entries) if as_json else _table(entries) or "There are no entries.")


async def search(query: str, scope: MemoryScope | None, agent: str | None, limit: int, as_json: bool) -> None:
    async with reach() as team:
        entries = await team.memory.search(query, scope=scope, agent=agent, limit=limit)
    say(_json(entries) if as_json else _table(entries) or "Nothing matches.")


async def show(id: str, as_json: bool) -> None:
    entry = await _get(id)
    about = f"{entry.id}  {_place(entry)}  version {entry.version}  by {entry.author or 'a person'}"
    say(_json(entry) if as_json else f"{about}\n\n{entry.content}")


async def add(text: str, agent: str | None, as_json: bool) -> None:
    async with reach() as team:
        entry = await team.memory.add(text, agent=agent)
    say(_json(entry) if as_json else f"Saved as {entry.id}.")


def edit(id: str, text: str | None, version: int | None, as_json: bool) -> None:
    """The state folder isn't held while the editor is open."""
    old = run_loop(_get(id))
    save = partial(_replace, old.id, old.version if version is None else version)
    if text is not None:
        new = run_loop(save(text))
    else:
        handle, name = tempfile.mkstemp(".md", "wakeful-memory-")
        with os.fdopen(handle, "wb") as file:
            file.write(f"{old.content}\n".encode())
        draft = Path(name)
        try:
            text = _edited(draft)
            new = old if text.strip() == old.content else run_loop(save(text))
        except (WakefulError, OSError) as error:
            raise WakefulError(f"{error}\nYour text is kept in {draft}") from None
        draft.unlink()
    outcome = "Nothing changed." if new == old else f"Changed {old.id}. It was:\n\n{old.content}"
    say(_json(new) if as_json else outcome)


async def delete(id: str, version: int | None, as_json: bool) -> None:
    async with reach() as team:
        entry = await team.memory.delete((await _find(team, id)).id, version=version)
    say(_json(entry) if as_json else f"Deleted {entry.id}. It was:\n\n{entry.content}")


async def export(scope: MemoryScope | None, agent: str | None, as_json: bool) -> None:
    async with reach() as team:
        document = await team.memory.export("json" if as_json else "markdown", scope=scope, agent=agent)
    say(document.removesuffix("\n"))


async def _get(id: str) -> MemoryEntry:
    async with reach() as team:
        return await _find(team, id)


async def _find(team: Backend, prefix: str) -> MemoryEntry:
    with suppress(NotFound):
        if prefix:
            return await team.memory.get(prefix)
    entries = {entry.id: entry async for entry in every(team.memory.list)}
    return entries[whole_id(prefix, entries, "memory entry", "memory")]


async def _replace(id: str, version: int, text: str) -> MemoryEntry:
    async with reach() as team:
        return await team.memory.edit(id, text, version=version)


def _edited(draft: Path) -> str:
    usual, path = ("notepad", f'"{draft}"') if sys.platform == "win32" else ("vi", shlex.quote(str(draft)))
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or usual
    if status := subprocess.call(f"{editor} {path}", shell=True):  # as git does: it may have options
        raise InvalidInput(f"The editor ended with status {status}, so nothing changed.")
    return draft.read_bytes().decode(errors="surrogateescape")


def _place(entry: MemoryEntry) -> str:
    return f"agent {entry.agent}" if entry.agent else "project"


def _table(entries: list[MemoryEntry]) -> str:
    width = max(map(len, map(_place, entries)), default=0)
    return "\n".join(f"{entry.id}  {_place(entry):{width}}  {one_line(entry.content)}" for entry in entries)


def _json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value), indent=2)
