"""Compaction: which turns give way to a summary, and what is restated so that it never depends on one.

Sizes are in characters.
"""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core import summaries, wording
from wakeful.schema.events import ContextCompacted, MailRead, Step, ToolResult, Turn, prompt_chars
from wakeful.schema.records import Progress, Session
from wakeful.store import compaction as stored
from wakeful.store import schedules
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction

LEAST_CUT_CHARS = 600
LEAST_TEAM_CHARS = 2000
PREVIEW_CHARS = 120
MAX_PREVIEWS = 20


class Plan(Struct):
    start: int
    """The first turn to keep."""
    cuts: dict[int, int]
    """By seq, the length that a kept turn is cut to."""


def plan(turns: Sequence[Turn], restated: Collection[int], room: int, newest_room: int) -> Plan:
    """Keep what the model has yet to answer, cut to `newest_room` if need be, and the turns before while `room` lasts.

    What is kept never starts with a result, so no call is parted from one. Restated turns take no room.
    """
    sizes = [0 if turn.seq in restated else prompt_chars(turn) for turn in turns]
    newest = 0
    for at, turn in enumerate(turns):
        if isinstance(turn, Step):
            newest = at if turn.tool_calls else at + 1
    if sum(sizes[newest:]) > newest_room:
        lengths = {t.seq: len(t.content) for t in turns[newest:] if not isinstance(t, Step) and t.seq not in restated}
        uncuttable = sum(sizes[newest:]) - sum(lengths.values())
        limit = summaries.fair_share(list(lengths.values()), newest_room - uncuttable)
        if lengths and limit >= LEAST_CUT_CHARS:
            return Plan(newest, {seq: limit for seq, length in lengths.items() if length > limit})
        newest, room = len(turns), newest_room
    start, used = newest, 0
    for at in reversed(range(len(turns))):
        used += sizes[at]
        if at < newest and used > room:
            break
        if not isinstance(turns[at], ToolResult):
            start = min(start, at)
    return Plan(start, {})


def shortened(turn: Turn, cuts: dict[int, int]) -> Turn:
    if isinstance(turn, Step) or turn.seq not in cuts:
        return turn
    return replace(turn, content=summaries.cut(turn.content, cuts[turn.seq], _output_id(turn)))


def _output_id(turn: MailRead | ToolResult) -> str:
    return turn.call_id if isinstance(turn, ToolResult) else str(turn.seq)


async def briefs(db: Queries, session: Session, trace_id: str, turns: Sequence[Turn]) -> list[int]:
    """The seqs of the turns to restate: the open requests, and what began a daemon's present tick."""
    ids = {request.id for request in await db.open_requests(session.id)}
    if session.mode == "daemon":
        ids.update(await schedules.tick_notice(db, session.id, trace_id))
    return [turn.seq for turn in turns if isinstance(turn, MailRead) and turn.mail_id in ids]


async def record(
    tx: Transaction, session: Session, run: Progress, event: ContextCompacted, turns: Sequence[Turn], team_chars: int
) -> None:
    """`turns` are the kept ones. The whole of each that is cut can be had from `read_output`."""
    for turn in turns:
        if turn.seq in event.cuts and not isinstance(turn, Step):
            await stored.keep_output(tx, session.id, _output_id(turn), turn.content)
    event.team = await _team(tx, session, max(team_chars, LEAST_TEAM_CHARS))
    session.summary_seq = tx.append(session, event).seq
    run.active_at = tx.now


async def _team(db: Queries, session: Session, room: int) -> str:
    waits = [wait for wait in await db.waits(session.id) if wait.helper_id and not wait.settled_by]
    helpers = {helper.id: helper for helper in await db.sessions({wait.helper_id for wait in waits})}
    children = await stored.open_children(db, session.id)
    awaited = [f"- {_name(helpers[wait.helper_id])}, request {wait.request_id}" for wait in waits]
    others = [f"- {_name(child)}" for child in children]
    if len(waits) <= MAX_PREVIEWS and sum(map(len, awaited + others)) + len(waits) * PREVIEW_CHARS <= room:
        for at, wait in enumerate(waits):
            asked = summaries.shorten((await db.mail(wait.request_id)).text, PREVIEW_CHARS)
            awaited[at] += f": {' '.join(asked.split())}"
    elif sum(map(len, awaited + others)) > room:  # names alone go furthest
        awaited = [f"- {helpers[wait.helper_id].name}" for wait in waits]
        others = [f"- {child.name}" for child in children]
    share = summaries.fair_share([sum(map(len, awaited)), sum(map(len, others))], room)
    lines = _section("You await replies from these, which will come as messages:", awaited, share)
    lines += _section("Your live children:", others, share)
    if session.question_id:
        question = summaries.shorten((await db.approval(session.question_id)).subject, room)
        lines.append(f"You await the answer to this question of yours: {question}")
    return wording.escape("\n".join(lines))


def _name(session: Session) -> str:
    return f"{session.name} (agent: {session.agent}, session: {session.id})"


def _section(title: str, items: list[str], room: int) -> list[str]:
    lines = [title] if items else []
    for at, item in enumerate(items):
        room -= len(item)
        if room < 0:
            return [*lines, f"- and {len(items) - at:,} more"]
        lines.append(item)
    return lines
