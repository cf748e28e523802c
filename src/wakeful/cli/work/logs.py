"""The work of `wakeful logs`."""

import asyncio
import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import aclosing, suppress
from pathlib import Path

import msgspec

from wakeful.cli.host.discovery import find_server
from wakeful.cli.host.lookup import find_session
from wakeful.cli.host.reach import interrupted_among, is_live, reach, why_interrupted
from wakeful.cli.output.display import NAME_WIDTH, Display
from wakeful.cli.output.listing import local_time, painted, write
from wakeful.cli.output.team import Tone, arguments_of, subject_of
from wakeful.cli.output.text import one_line, printable, quoted
from wakeful.errors import ConfigError, StateLocked, Unavailable
from wakeful.project.state import database_url, find_project, state_dir
from wakeful.schema import events as ev

RETRY_SECONDS = 0.2


async def show(name: str | None, *, follow: bool, tree: bool, as_json: bool) -> None:
    journal = Journal(as_json)
    async with reach(quietly=True) as team:
        session = await find_session(team, name)
        stored = [event async for event in team.events(session.id, tree=tree, follow=False)]
        interrupted = await interrupted_among(team, (await team.tree(session.id)).sessions if tree else [session])
    with suppress(_ReaderLeft):
        journal.add(stored)  # only now: a slow reader must not keep the state folder from a server
        if interrupted:
            Display().warn(f"Its work is interrupted. {why_interrupted(team)}")
        if follow:
            await _follow(journal, session.id, tree, is_served=is_live(team))


async def _follow(journal: "Journal", session_id: str, tree: bool, *, is_served: bool) -> None:
    """Through any number of servers, and the times between them."""
    state = state_dir(find_project(Path.cwd()))
    outage = [ConfigError] if database_url() else []  # A runtime can't start while its database is away.
    while True:
        if not is_served:
            Display().note("No server is running. Waiting for one; Ctrl-C ends the wait.")
            while find_server(state) is None:
                await asyncio.sleep(RETRY_SECONDS)
        stored: list[ev.Event] = []
        is_served = True
        with suppress(Unavailable, StateLocked, *outage):
            async with reach(quietly=True) as team:
                if is_served := is_live(team):
                    async with aclosing(team.events(session_id, tree=tree)) as events:
                        async for event in events:
                            journal.add([event])
                else:  # what the last server stored as it went
                    stored = [event async for event in team.events(session_id, tree=tree, follow=False)]
        journal.add(stored)
        await asyncio.sleep(RETRY_SECONDS)


class _ReaderLeft(Exception):
    pass


class Journal:
    """Prints each stored event once, however often it is replayed."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._printed: Counter[str] = Counter()
        self._names: dict[str, str] = {}
        self._namesakes: Counter[str] = Counter()
        self._tools: dict[tuple[str, str], str] = {}
        self._stop_told: set[str] = set()
        self._day = ""

    def add(self, events: list[ev.Event]) -> None:
        logs: defaultdict[str, list[ev.Event]] = defaultdict(list)
        for event in events:
            if event.seq > self._printed[event.session_id]:
                self._printed[event.session_id] = event.seq
                logs[event.session_id].append(event)
        for event in heapq.merge(*logs.values(), key=lambda event: event.at):
            text = f"{json.dumps(msgspec.to_builtins(event))}\n" if self._as_json else "".join(self._lines(event))
            if not write(text):
                raise _ReaderLeft

    def _lines(self, event: ev.Event) -> Iterator[str]:
        day, time = local_time(event.at).split()
        for tone, what, text in self._entries(event):
            if day != self._day:
                self._day = day
                yield f"{painted(day, 'idle')}\n"
            who = self._names.get(event.session_id, "?").ljust(NAME_WIDTH)
            text = printable(text).strip()
            body = f"\n{quoted(text)}" if "\n" in text else f" {text}".rstrip()
            yield f"{painted(time, 'idle')}  {who} {painted(one_line(what), tone)}{body}\n"

    def _entries(self, event: ev.Event) -> Iterator[tuple[Tone, str, str]]:
        match event:
            case ev.SessionCreated():
                name = one_line(event.instance_name or event.agent, 40)
                self._namesakes[name] += 1
                self._names[event.session_id] = (
                    name if self._namesakes[name] == 1 else f"{name}#{self._namesakes[name]}"
                )
                yield "idle", "begins as", event.session_id
            case ev.MailRead():
                yield "mail", "reads:", event.content
            case ev.Step():
                if event.text.strip():
                    yield "caption", "says:", event.text
                for call in event.tool_calls:
                    self._tools[event.session_id, call.id] = call.name
                    yield "tool", call.name, one_line(arguments_of(call))
            case ev.ToolResult():
                tool = self._tools.pop((event.session_id, event.call_id), "a tool")
                tone: Tone = "warning" if event.is_error else "idle"
                yield tone, f"{tool} {'failed' if event.is_error else 'gave'}:", one_line(event.content)
            case ev.ApprovalRequested():
                yield "warning", "asks:" if event.kind == "question" else "needs approval:", one_line(subject_of(event))
            case ev.ApprovalDecided():
                yield "idle", f"{event.state}:", event.approval_id
            case ev.AnswerRejected():
                yield "warning", "answer doesn't fit the schema:", event.reason
            case ev.ContextCompacted():
                yield "idle", "compacts its context", ""
            case ev.RunPaused():
                yield "warning", "paused:", event.reason
            case ev.RunResumed():
                yield "wake", "resumes", ""
            case ev.RunFinished(outcome="completed"):
                yield "idle", "idle, waiting for replies" if event.waiting else "idle", ""
            case ev.RunFinished():
                self._stop_told.add(event.session_id)
                yield "failure", f"{event.outcome}:", event.reason or ""
            case ev.SessionStopped() if event.session_id in self._stop_told:
                self._stop_told.remove(event.session_id)
            case ev.SessionStopped():
                yield "warning", "stopped:", event.reason
            case ev.SessionClosed():
                yield "idle", "closed", ""
