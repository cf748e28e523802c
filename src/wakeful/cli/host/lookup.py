"""From what a person typed to the session or trace that they mean."""

from typing import TYPE_CHECKING

from wakeful.cli.declare.options import require_text
from wakeful.cli.output.listing import every
from wakeful.cli.output.text import count, some
from wakeful.errors import InvalidInput, NotFound
from wakeful.schema.parse import closest, shown
from wakeful.schema.views import Found, SessionInfo

if TYPE_CHECKING:
    from wakeful.cli.run.job import Backend

RECENT = 1000


async def find(team: "Backend", text: str) -> Found:
    """As `Runtime.find`, and also by any name that `ps` shows. Of namesakes, it is the only one at work."""
    require_text("The id or name", text)
    try:
        return await team.find(text)
    except (NotFound, InvalidInput) as error:
        namesakes = [each.id for each in await every(team.sessions, active=True) if _name(each) == text]
        if not namesakes and isinstance(error, InvalidInput):
            raise
    recent = [] if namesakes else (await team.sessions(newest=True, limit=RECENT)).items
    namesakes = namesakes or [each.id for each in recent if _name(each) == text]
    if len(namesakes) > 1:
        raise InvalidInput(f"{shown(text)} fits {count(len(namesakes), 'session')}: {some(namesakes)}. Give an id.")
    if namesakes:
        return Found(kind="session", id=namesakes[0])
    meant = closest(text, map(_name, recent))
    hint = f"Did you mean {shown(meant)}?" if meant else "`wakeful ps --all` lists the sessions."
    raise NotFound(f"No session or trace goes by {shown(text)}. {hint}")


async def find_session(team: "Backend", text: str | None) -> SessionInfo:
    """A trace stands for the session where it began, and None for the latest trace."""
    found = await _latest(team) if text is None else await find(team, text)
    if found.kind == "session":
        return await team.session(found.id)
    return await team.session((await team.trace(found.id)).mail[0].session_id or "")


async def find_trace(team: "Backend", text: str | None) -> str:
    """A session stands for its latest trace, and None for the latest of all."""
    found = await _latest(team) if text is None else await find(team, text)
    if found.kind == "trace":
        return found.id
    if trace_id := (await team.session(found.id)).trace_id:
        return trace_id
    raise NotFound(f"The session {found.id} has had no work yet.")


def _name(session: SessionInfo) -> str:
    return session.instance_name or session.agent


async def _latest(team: "Backend") -> Found:
    """The latest job. A message that only steered one is a trace too, but not the one that a person means."""
    traces = (await team.traces()).items
    for trace in traces:
        session = await team.session(trace.session_id)
        if session.parent_id is None and session.trace_id == trace.id:
            return Found(kind="trace", id=trace.id)
    if traces:
        return Found(kind="trace", id=traces[0].id)
    raise NotFound("Nothing has run in this project yet. `wakeful run AGENT MESSAGE` starts a job.")
