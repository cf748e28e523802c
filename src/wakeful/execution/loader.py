"""Loads deferred tools into a session. They join its stored profile, so they outlast wakes, restarts and summaries."""

import asyncio
import math

from msgspec.structs import replace

from wakeful.core import run as runs
from wakeful.engines.claude.history import PREFIX
from wakeful.execution.lease import Lease
from wakeful.execution.profiles import stored
from wakeful.execution.roster import Kit, Roster
from wakeful.execution.shelf import Shelf, chars_of
from wakeful.execution.transcript import Transcript
from wakeful.schema.records import Profile, Progress, Session, ToolSpec
from wakeful.store.transaction import Transaction
from wakeful.tools.base import Tool, ToolError
from wakeful.tools.names import is_mcp
from wakeful.tools.threads import in_thread

MAX_LOADED = 96
"""With the built-in ones, this stays under the 128 tools that some providers take."""
CHARS_PER_WINDOW_TOKEN = 2
"""So loaded tools take about half of a stated window at most."""
_LINE_CHARS = 120


class Loader:
    def __init__(self, roster: Roster, lease: Lease, transcript: Transcript, kit: Kit, window: int | None) -> None:
        self._roster = roster
        self._lease = lease
        self._transcript = transcript
        self._kit = kit
        self._room = window * CHARS_PER_WINDOW_TOKEN if window else math.inf
        self._in_turn = asyncio.Lock()
        self._wanted_at: dict[str, int] = {}
        """By name, the latest step of this run that asked for the tool."""

    async def search(self, call_id: str, query: str) -> None:
        """Stores the call's result, together with what it loads."""
        shelf = await self._shelf()
        best, others = await in_thread(shelf.search, query)
        if not best:
            text = f"No tool matches. Try other words for the same thing. {shelf.summary}"
        else:
            text = f"Loaded, and ready to call:\n{_lines(best)}"
        if others:
            text += f"\nNext best. To load one, search for its name:\n{_lines(others)}"
        await self._load(best, result=(call_id, text))

    async def tool(self, name: str) -> Tool | None:
        """One that is called without a search is loaded by the call, if a search could have found it."""
        if all(spec.name != name for spec in self._transcript.tools):
            findable = (await self._shelf()).by_name
            if spec := findable.get(name):
                await self._load([spec])
            elif spec := findable.get(name.removeprefix(PREFIX)):  # the CLI's spelling, read only for loaded tools
                await self._load([spec])
                raise ToolError("That tool wasn't loaded, so nothing ran. It is now: make the call again.")
            elif name not in self._kit.tools:
                raise ToolError(f"There is no tool {name[:100]!r}. Look for one with tool_search.")
        return self._kit.tools.get(name) or (self._roster.mcp_tool(name) if is_mcp(name) else None)

    async def _shelf(self) -> Shelf:
        assert self._kit.deferred
        shelf = await self._roster.shelf(self._kit.deferred)
        return shelf or Shelf(())

    async def _load(self, specs: list[ToolSpec], result: tuple[str, str] | None = None) -> None:
        async def work(tx: Transaction, session: Session, run: Progress) -> tuple[Profile, Profile, str]:
            self._wanted_at |= {spec.name: run.step_seq for spec in specs}
            old = await tx.profile(session.profile_id)
            new = self._with(old, specs, run.step_seq)
            if new != old:
                session.profile_id, body = stored(new)
                await tx.add_profile(session.profile_id, body)
            if result:
                await runs.record_result(tx, session, run, *result, is_error=False)
            return old, new, session.profile_id

        async with self._in_turn:
            old, new, self._transcript.profile_id = await self._lease.transact(work)
            if new != old:
                self._show(old, new)

    def _with(self, profile: Profile, specs: list[ToolSpec], step: int) -> Profile:
        """Past the limits the oldest make room, but none that this step asked for."""
        own = profile.tools[: len(profile.tools) - profile.loaded]
        loaded = {spec.name: spec for spec in (*profile.tools[len(own) :], *specs) if spec not in own}
        excess = chars_of(list(loaded.values())) - self._room
        for name in sorted(loaded, key=lambda name: self._wanted_at.get(name, 0)):
            if (len(loaded) > MAX_LOADED or excess > 0) and self._wanted_at.get(name) != step:
                excess -= chars_of([loaded.pop(name)])
        return replace(profile, tools=(*own, *loaded.values()), loaded=len(loaded))

    def _show(self, old: Profile, new: Profile) -> None:
        """In the order that the next run will have, and with what this one has left out or added."""
        had, shown = {spec.name for spec in old.tools}, self._transcript.tools
        left_out = had.difference(spec.name for spec in shown)
        added = (spec for spec in shown if spec.name not in had)
        self._transcript.tools = (*(spec for spec in new.tools if spec.name not in left_out), *added)


def _lines(specs: list[ToolSpec]) -> str:
    def line(spec: ToolSpec) -> str:
        text = " ".join(spec.description[: 4 * _LINE_CHARS].split())
        return f"- {spec.name}: {text if len(text) <= _LINE_CHARS else text[: _LINE_CHARS - 1] + '…'}"

    return "\n".join(map(line, specs))
