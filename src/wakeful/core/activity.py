"""What sessions are doing, and what they wait for."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from wakeful.schema.events import RunPaused, ToolCall, ToolResult
from wakeful.schema.records import Progress, Session
from wakeful.schema.views import RunningTool, Waiting
from wakeful.store import overview
from wakeful.store.queries import Queries

PREVIEW_CHARS = 200
PAUSE_WITHIN_EVENTS = 20
_TELLING_ARGUMENTS = ("command", "pattern", "query", "url", "path", "file_path", "message")


class _Sleep(msgspec.Struct):
    seconds: float


class Activity(msgspec.Struct):
    tools: list[RunningTool] = []
    waits: list[Waiting] = []
    waiting_calls: set[str | None] = set()


async def of(db: Queries, sessions: Sequence[Session]) -> defaultdict[str, Activity]:
    """By session id. What needs a person comes first among the waits."""
    found: defaultdict[str, Activity] = defaultdict(Activity)
    open_sessions = [session for session in sessions if not session.closed]
    asked = [id for session in open_sessions if session.run for id in session.run.asking.values()]
    asked += [session.question_id for session in open_sessions if session.question_id]
    for approval in await overview.pending_approvals(db, asked):
        found[approval.session_id].waiting_calls.add(approval.call_id)
        is_call = approval.kind == "approval"
        found[approval.session_id].waits.append(
            Waiting(
                reason=approval.kind,
                name=approval.tool if is_call else None,
                blocking=is_call,
                approval_id=approval.id,
                until=approval.expires_at,
                text=start_of(approval.subject),
            )
        )
    for wait in await overview.awaited(db, [session.id for session in open_sessions]):
        found[wait.session_id].waiting_calls.add(wait.call_id)
        found[wait.session_id].waits.append(
            Waiting(
                reason="reply",
                session_id=wait.helper_id,
                name=wait.helper_name,
                blocking=wait.call_id is not None,
                until=wait.deadline if wait.call_id else None,
            )
        )
    for session in open_sessions:
        if session.run:
            await _add_run(db, session, found[session.id])
    return found


async def _add_run(db: Queries, session: Session, activity: Activity) -> None:
    run = session.run
    assert run
    if session.awaits_tick:
        activity.waits.append(Waiting(reason="tick", until=run.not_before))
    elif run.paused:
        activity.waits.insert(0, Waiting(reason="paused", blocking=True, text=await _why_paused(db, session)))
    elif run.step_seq:
        step, later = await overview.turns_from(db, session.id, run.step_seq)
        if step is None:  # within the transaction that stores it
            return
        done = {turn.call_id for turn in later if isinstance(turn, ToolResult)}
        for call in step.tool_calls:
            if call.id in done or call.id in activity.waiting_calls:
                continue
            if not activity.tools and (until := _asleep_until(run, call, (later[-1] if later else step).at)):
                activity.waits.append(Waiting(reason="sleep", blocking=True, until=until))
                break  # the calls after it wait their turn
            activity.tools.append(RunningTool(start_of(call.name), _preview(call)))


def _asleep_until(run: Progress, call: ToolCall, began: float) -> float | None:
    """No event marks the start of a sleep, so a watcher must be able to tell it from the call."""
    if run.sleep and run.sleep[0] == call.id:
        return run.sleep[1]
    with suppress(msgspec.DecodeError, RecursionError):
        if call.name == "sleep":
            return began + msgspec.json.decode(call.arguments, type=_Sleep).seconds
    return None


async def _why_paused(db: Queries, session: Session) -> str | None:
    latest, _ = await overview.log_before(db, session.id, await db.last_seq(session.id) + 1, PAUSE_WITHIN_EVENTS)
    return next((event.reason for event in latest if isinstance(event, RunPaused)), None)


def _preview(call: ToolCall) -> str:
    with suppress(msgspec.DecodeError, RecursionError):
        arguments = msgspec.json.decode(call.arguments, type=dict[str, msgspec.Raw])
        for name in _TELLING_ARGUMENTS:
            if name in arguments:
                return start_of(msgspec.json.decode(arguments[name], type=str))
        if not arguments:
            return ""
    return start_of(call.arguments)


def start_of(text: str) -> str:
    """On one line."""
    line = " ".join(text[: PREVIEW_CHARS * 4].split())
    return line if len(line) <= PREVIEW_CHARS else line[: PREVIEW_CHARS - 1] + "…"
