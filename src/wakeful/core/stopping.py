"""The one way to stop (rules F2 to F4): for errors, limits, cancel and close."""

from typing import Literal

from wakeful.core import approvals, mailbox, questions, replies, tasks, ticks, wording
from wakeful.core.replies import Reply
from wakeful.schema.events import (
    MailRead,
    RunFinished,
    RunOutcome,
    SessionClosed,
    SessionStopped,
    Step,
    ToolResult,
)
from wakeful.schema.records import Progress, Session
from wakeful.store.tasks import quieten_subscriptions
from wakeful.store.transaction import Transaction


async def fail(tx: Transaction, session: Session, reason: str) -> None:
    await _stop(tx, session, "failed", reason)
    await close_if_done(tx, session)


async def cancel(tx: Transaction, session_id: str, reason: str, *, tree: bool, close: bool = False) -> None:
    sessions = await tx.lock_tree(session_id) if tree else [await tx.lock(session_id)]
    if tree:
        # First, so that the error replies which these sessions now send each other wake none of them.
        ids = [session.id for session in sessions]
        await tx.delete_waits(ids)
        await quieten_subscriptions(tx, ids)
    for session in sessions:
        await _stop(tx, session, "cancelled", reason)
    for session in sessions:
        if session.job_id or (close and session.id == session_id):
            await _close(tx, session)


async def close_if_done(tx: Transaction, session: Session) -> None:
    """W6: a subagent or task closes when its one request is settled."""
    if session.job_id and not (await tx.request(session.job_id)).is_open:
        reason = f"The {session.mode} {session.name} ended its one job, and closed."
        await cancel(tx, session.id, reason, tree=True, close=True)


async def end_run(
    tx: Transaction, session: Session, run: Progress, outcome: RunOutcome, reason: str | None = None
) -> None:
    await tx.finish_run(session, run, outcome)
    if run.epoch:  # it had started
        waiting = await tx.awaited(session.id) is not None
        tx.append(session, RunFinished(run_id=run.id, outcome=outcome, reason=reason, waiting=waiting))
    if session.mode == "daemon":
        await ticks.after(tx, session, run, cancelled=outcome == "cancelled")


async def _stop(tx: Transaction, session: Session, state: Literal["failed", "cancelled"], reason: str) -> None:
    run, requests = session.active_run, await tx.all_open_requests(session.id)
    if session.question_id:
        await questions.withdraw(tx, session, session.question_id)
    if session.unread:
        await tx.quieten_unread_mail(session.id)
    if not run and not requests:
        return
    if run:
        await _end_tool_calls(tx, session, run, reason)
        await end_run(tx, session, run, state, reason)
    if state == "cancelled" and ((run and run.epoch) or any(request.read_seq for request in requests)):
        # Or the model would take the cancelled work up again when it is next woken.
        tx.append(session, MailRead(mail_id=None, content=wording.work_cancelled(reason)))
    tx.append(session, SessionStopped(reason=reason, by=tx.by))
    where = wording.work_left_in(session.worktree) if session.worktree and session.isolated else ""
    for reply in replies.after_stop(requests, state, reason):
        await mailbox.deliver(tx, session, reply, reason + await _unheard_text(tx, session, run, reply) + where)


async def _end_tool_calls(tx: Transaction, session: Session, run: Progress, reason: str) -> None:
    if not run.step_seq:
        return
    await mailbox.unblock(tx, session, await tx.blocked_waits(session.id), f"Your run was stopped. {reason}")
    turns = await tx.steps_and_results(session.id, run.step_seq, session.seq)
    finished = {turn.call_id for turn in turns if isinstance(turn, ToolResult)}
    for call in (call for turn in turns if isinstance(turn, Step) for call in turn.tool_calls):
        if call.id in run.asking:
            await approvals.stop_asking(tx, session, run, call.id)
            tx.append(session, ToolResult(call_id=call.id, content=f"Stopped before it began. {reason}", is_error=True))
        elif call.id not in finished:
            content = f"Stopped before it finished, so it may have taken effect in part. {reason}"
            tx.append(session, ToolResult(call_id=call.id, content=content, is_error=True))


async def _unheard_text(tx: Transaction, session: Session, run: Progress | None, reply: Reply) -> str:
    last = session.last_text
    if last is None or reply.to in last.heard_by:
        return ""
    of_this_run = run is not None and last.run_id == run.id
    if not of_this_run and not any(request.read_seq and request.read_seq < last.seq for request in reply.requests):
        return ""  # it was about earlier work
    last.heard_by.append(reply.to)
    [step] = await tx.steps_and_results(session.id, last.seq, last.seq)
    assert isinstance(step, Step)
    return f"\n\nIts last text:\n{step.text}"


async def _close(tx: Transaction, session: Session) -> None:
    if session.closed:
        return
    session.closed, session.unread = True, 0
    await tx.bounce_unread_mail(session.id)
    await tx.delete_waits([session.id])
    tx.append(session, SessionClosed(by=tx.by))
    if session.mode == "task":
        await tasks.announce(tx, session)
    elif session.mode == "daemon":
        await ticks.after_close(tx, session)
