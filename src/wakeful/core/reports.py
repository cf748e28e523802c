"""What the store says of sessions, mail and traces, in the shapes that users see."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from wakeful.core import activity, wording
from wakeful.schema import views
from wakeful.schema.approvals import Approval
from wakeful.schema.events import MailRead, Step, StoredEvent, ToolResult
from wakeful.schema.records import Mail, Progress, Run, Session
from wakeful.store import overview
from wakeful.store.queries import Queries

TRACE_TEXT_CHARS = 1000
_NOTES = {"undeliverable": "The session was closed before it could read this."}


async def request(db: Queries, id: str) -> views.Request:
    found, mail = await db.request(id), await db.mail(id)
    content = (await db.mail(found.reply_id)).text if found.reply_id else None
    return views.Request(
        request_id=id,
        session_id=found.session_id,
        trace_id=found.trace_id,
        state=found.state,
        kind=found.reply_kind,
        content=content,
        output=msgspec.json.decode(content) if found.output_schema and found.state == "answered" and content else None,
        note=found.note,
        created_at=mail.created_at,
    )


async def session(db: Queries, id: str) -> views.SessionInfo:
    return (await describe(db, [await db.session(id)]))[0]


async def sessions_by_id(db: Queries, ids: list[str]) -> list[views.SessionInfo]:
    return await describe(db, await db.sessions(ids))


async def sessions(db: Queries, cursor: str, limit: int, only: overview.SessionFilter) -> views.Page[views.SessionInfo]:
    if only.parent_id is not None:
        await db.session(only.parent_id)
    found, more = await overview.session_page(db, cursor, limit, only)
    items = await describe(db, found)
    if only.streaming or only.active:
        wanted = ("running",) if only.streaming else ("running", "waiting", "paused")
        items = [info for info in items if info.status in wanted]
    return views.Page(items, found[-1].id if more else None)


async def tree(db: Queries, id: str) -> views.Tree:
    """In outline."""
    await db.session(id)
    found = sorted(await db.sessions(await db.tree_ids(id)), key=lambda session: session.depth)
    return views.Tree(await _outline(db, found), spend(*found))


async def describe(db: Queries, found: Sequence[Session]) -> list[views.SessionInfo]:
    infos = await _outline(db, found)
    await _add_detail(db, infos, found)
    return infos


async def add_detail(db: Queries, outlines: list[views.SessionInfo]) -> None:
    await _add_detail(db, outlines, await db.sessions(info.id for info in outlines))


async def _outline(db: Queries, found: Sequence[Session]) -> list[views.SessionInfo]:
    """All that needs no look at a log, and so can be read at once for a tree of any size."""
    awaiting = await db.ids_awaiting([session.id for session in found if not session.active_run])
    any_asks = any(session.question_id or (session.run and session.run.asking) for session in found)
    asking = Counter(await db.ids_asking() if any_asks else ())
    return [
        views.SessionInfo(
            id=session.id,
            agent=session.agent,
            instance_name=session.instance_name,
            parent_id=session.parent_id,
            root_id=session.root_id,
            owner=session.owner,
            mode=session.mode,
            title="",
            status=_status(session, session.id in awaiting),
            outcome=None,
            trace_id=run.trace_id if (run := session.active_run) else None,
            tools=[],
            waits=[],
            unread=session.unread,
            cwd=session.cwd,
            branch=session.worktree.branch if session.worktree else None,
            approvals=asking[session.id],
            spend=spend(session),
            created_at=session.created_at,
            updated_at=session.created_at,
        )
        for session in found
    ]


async def _add_detail(db: Queries, outlines: list[views.SessionInfo], found: Sequence[Session]) -> None:
    activities = await activity.of(db, found)
    histories = await overview.histories(db, [info.id for info in outlines])
    for info in outlines:
        history = histories.get(info.id, overview.History())
        first = wording.tick_message(history.first_message) if info.mode == "daemon" else history.first_message
        info.title, info.updated_at = activity.start_of(first), history.updated_at or info.created_at
        if now := activities.get(info.id):
            info.tools, info.waits = now.tools, now.waits
        if info.trace_id is None:
            info.trace_id, info.outcome = history.trace_id, history.outcome


def _status(session: Session, awaiting: bool) -> views.SessionStatus:
    if session.closed:
        return "closed"
    if run := session.active_run:
        return "paused" if run.paused else "running"
    return "waiting" if awaiting else "idle"


def spend(*accounts: Session | Run | Progress | views.Spend) -> views.Spend:
    return views.Spend(
        sum(account.tokens for account in accounts),
        sum((account.cost_usd for account in accounts), 0.0),
        sum(account.unpriced_tokens for account in accounts),
    )


async def messages(db: Queries, session_id: str, after: int, limit: int) -> views.Page[views.Message]:
    await db.session(session_id)
    turns, more = await db.log_page(session_id, after, limit, turns_only=True)
    return views.Page([_message(turn) for turn in turns], str(turns[-1].seq) if more else None)


async def log(db: Queries, session_id: str, before: int | None, limit: int) -> views.Page[StoredEvent]:
    await db.session(session_id)
    before = await db.last_seq(session_id) + 1 if before is None else before
    events, more = await overview.log_before(db, session_id, before, limit)
    return views.Page(events, str(events[-1].seq) if more else None)


def _message(turn: StoredEvent) -> views.Message:
    if isinstance(turn, Step):
        return views.Message(seq=turn.seq, role="assistant", content=turn.text, tool_calls=turn.tool_calls, at=turn.at)
    if isinstance(turn, ToolResult):
        return views.Message(
            seq=turn.seq, role="tool", content=turn.content, images=turn.images, tool_call_id=turn.call_id, at=turn.at
        )
    assert isinstance(turn, MailRead)
    return views.Message(seq=turn.seq, role="user", content=turn.content, images=turn.images, at=turn.at)


async def approvals(db: Queries, after: str, limit: int, pending: bool, session_id: str | None) -> views.Page[Approval]:
    ids = None if session_id is None else await db.tree_ids((await db.session(session_id)).id)
    found, more = await db.approval_page(after, limit, pending=pending, session_ids=ids)
    return views.Page(found, found[-1].id if more else None)


async def receipt(db: Queries, id: str) -> views.Receipt:
    return (await _receipts(db, [await db.mail(id)]))[0]


async def mail(db: Queries, session_id: str, after: int, limit: int) -> views.Page[views.Receipt]:
    await db.session(session_id)
    found, more = await db.mail_page(session_id, after, limit)
    return views.Page(await _receipts(db, found), str(found[-1].position) if more else None)


async def trace_mail(db: Queries, trace_id: str, after: str) -> views.Page[views.Receipt]:
    found, more = await db.trace_mail_page(trace_id, after, 500)
    return views.Page(await _receipts(db, [*map(abridged, found)]), found[-1].id if more else None)


def abridged(mail: Mail) -> Mail:
    return replace(mail, text=mail.text[:TRACE_TEXT_CHARS] + "…") if len(mail.text) > TRACE_TEXT_CHARS else mail


async def _receipts(db: Queries, found: Sequence[Mail]) -> list[views.Receipt]:
    requests = {request.id: request for request in await db.requests(m.id for m in found if m.kind == "request")}
    receipts = []
    for each in found:
        request = requests.get(each.id)
        receipts.append(
            views.Receipt(
                id=each.id,
                kind=each.kind,
                text=each.text,
                images=each.images or [],
                state=request.state if request else each.state,
                note=request.note if request else _NOTES.get(each.state) if each.session_id else None,
                session_id=each.session_id,
                from_agent=each.sender_agent,
                from_session_id=each.sender_id,
                sent_by=each.sent_by,
                trace_id=each.trace_id,
                reply_kind=each.reply_kind,
                answers=each.answers,
                reply_id=request.reply_id if request else None,
                created_at=each.created_at,
                read_at=each.read_at,
                held_at=request.held_at if request else None,
                settled_at=request.settled_at if request else None,
            )
        )
    return receipts


async def trace(db: Queries, id: str, mail: list[views.Receipt]) -> views.Trace:
    """`mail` is all of the trace's, which is read apart because it can be long. The sessions are in outline."""
    # A reply that answers requests of several traces is filed under one, and shown in all.
    shared = {each.reply_id for each in mail if each.reply_id} - {each.id for each in mail}
    mail = mail + await _receipts(db, [abridged(await db.mail(reply_id)) for reply_id in shared])
    mail.sort(key=lambda each: each.id.partition("_")[2])
    runs = await db.runs_of_trace(id)
    found = await db.sessions({run.session_id for run in runs} | {m.session_id for m in mail if m.session_id})
    live = {session.run.id: session.run for session in found if session.run}
    infos = [
        views.RunInfo(
            id=run.id,
            session_id=run.session_id,
            outcome=run.outcome,
            steps=live.get(run.id, run).steps,
            spend=spend(live.get(run.id, run)),
            created_at=run.created_at,
            finished_at=run.finished_at,
        )
        for run in runs
    ]
    [budget] = await db.budgets([(await db.mail(mail[0].id)).budget_id])
    total = spend(*(info.spend for info in infos))
    return views.Trace(
        id=id,
        sessions=await _outline(db, found),
        runs=infos,
        mail=mail,
        tokens=total.tokens,
        cost_usd=total.cost_usd,
        unpriced_tokens=total.unpriced_tokens,
        budget=views.BudgetInfo(
            limits=budget.limits,
            tokens=budget.tokens,
            cost_usd=budget.cost_usd,
            wall_seconds=budget.wall_seconds,
            sessions=budget.sessions,
        ),
    )
