"""The work of `wakeful ps` and `wakeful agents`."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from wakeful.cli.host.lookup import find_session
from wakeful.cli.host.reach import Backend, interrupted_among, reach, why_interrupted
from wakeful.cli.output.display import cost, dollars
from wakeful.cli.output.listing import Cell, Toned, every, say, say_json, say_table
from wakeful.cli.output.states import State, doing, name_of, state_of
from wakeful.cli.output.team import Tone
from wakeful.cli.output.text import count, one_line
from wakeful.errors import ConfigError
from wakeful.schema.views import SessionInfo, Spend

SHORT_ID = len("ses_") + 13
"""The part of an id that is its time, in microseconds."""
STATE_TONES: dict[State, Tone] = {
    "asking": "warning",
    "paused": "warning",
    "interrupted": "warning",
    "running": "wake",
    "waiting": "mail",
    "failed": "failure",
    "cancelled": "idle",
    "idle": "idle",
    "closed": "idle",
}


async def list_sessions(name: str | None, everything: bool, as_json: bool) -> None:
    async with reach(quietly=True) as team:
        if name is not None:
            sessions = (await team.tree((await find_session(team, name)).id)).sessions
        else:
            sessions = await every(team.sessions) if everything else await _active(team)
        interrupted = await interrupted_among(team, sessions)
    rows = list(as_tree(sessions))
    if as_json:
        say_json([_record(session, session.id in interrupted) for _, session in rows])
    elif rows:
        heading = ("ID", "AGENT", "TOKENS", "COST", "FOR", "DOING")
        cells = (_row(branch, session, session.id in interrupted) for branch, session in rows)
        say_table(heading, cells, right=(2, 3, 4), last_width=400)
        if advice := advice_on(team, sessions, interrupted):
            say("", *advice)
    elif everything:
        say("There are no sessions. `wakeful run AGENT MESSAGE` starts one.")
    else:
        say("Nothing is at work. `wakeful ps --all` lists finished work, and `wakeful trace` reports on the latest.")


async def _active(team: Backend) -> list[SessionInfo]:
    """With their ancestors, and with the sessions that they, or a person, must still hear from."""
    found = {session.id: session for session in await every(team.sessions, active=True)}
    wanted = [approval.session_id for approval in await every(team.approvals)]
    for session in found.values():
        wanted += filter(None, (session.parent_id, *(wait.session_id for wait in session.waits)))
    while wanted:
        if (id := wanted.pop()) not in found:
            found[id] = await team.session(id)
            wanted += filter(None, [found[id].parent_id])
    return list(found.values())


def as_tree(sessions: list[SessionInfo]) -> Iterator[tuple[str, SessionInfo]]:
    """Oldest first, each above its children, and with the lines that join it to its parent."""
    ids = {session.id for session in sessions}
    children: defaultdict[str | None, list[SessionInfo]] = defaultdict(list)
    for session in sorted(sessions, key=lambda session: session.id, reverse=True):
        children[session.parent_id if session.parent_id in ids else None].append(session)
    left = [("", "", root) for root in children[None]]
    while left:
        branch, margin, session = left.pop()
        yield branch, session
        for place, child in enumerate(children[session.id]):
            left.append((f"{margin}├ ", f"{margin}│ ", child) if place else (f"{margin}└ ", f"{margin}  ", child))


def advice_on(team: Backend, sessions: list[SessionInfo], interrupted: set[str]) -> list[str]:
    advice = [f"{count(len(interrupted), 'session')} interrupted. {why_interrupted(team)}"] if interrupted else []
    if any(session.status == "paused" for session in sessions):
        advice.append("`wakeful resume SESSION` continues a paused session.")
    if any(session.approvals for session in sessions):
        advice.append("`wakeful approvals` shows what waits for you, and how to answer.")
    return advice


def shown_id(id: str) -> str:
    return id[:SHORT_ID] if sys.stdout.isatty() else id


def brief_cost(spend: Spend) -> str:
    """For a column: `?` where the price is unknown, and a `+` where some of it is."""
    if not spend.unpriced_tokens:
        return cost(spend)
    return "?" if spend.unpriced_tokens == spend.tokens else f"{dollars(spend.cost_usd)}+"


def _row(branch: str, session: SessionInfo, interrupted: bool) -> tuple[Cell, ...]:
    what = doing(session, interrupted=interrupted)
    if session.parent_id is None and session.title:
        what += f" · “{one_line(session.title, 50)}”"
    return (
        Toned(shown_id(session.id), "idle"),
        Toned(branch + name_of(session), "plain"),
        f"{session.spend.tokens:,}",
        brief_cost(session.spend),
        _age(time.time() - session.updated_at),
        Toned(what, STATE_TONES[state_of(session, interrupted=interrupted)]),
    )


def _record(session: SessionInfo, interrupted: bool) -> dict[str, object]:
    return {
        **msgspec.structs.asdict(session),
        "interrupted": interrupted,
        "doing": doing(session, interrupted=interrupted),
    }


def _age(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{max(seconds, 0) // 1:.0f}s"


async def list_agents(as_json: bool) -> None:
    models: dict[str, str] = {}
    problems: dict[str, str] = {}
    async with reach() as team:
        agents = await team.agents()
        for agent in agents:
            try:
                models[agent.name] = await team.model_for(agent.name)
            except ConfigError as error:
                problems[agent.name] = str(error)
    if as_json:
        say_json(
            [
                {**msgspec.structs.asdict(a), "model": models.get(a.name), "problem": problems.get(a.name)}
                for a in agents
            ]
        )
        return
    rows = ((agent.name, models.get(agent.name, "-"), agent.description) for agent in agents)
    say_table(("AGENT", "MODEL", "DESCRIPTION"), rows, last_width=200)
    say(*(f"\n{problem}" for problem in dict.fromkeys(problems.values())))
