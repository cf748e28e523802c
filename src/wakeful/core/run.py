"""A run's transactions: claim it, record its steps and results, and end it."""

from collections.abc import Sequence
from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from wakeful.core import budget, mailbox, recovery, replies, stopping, ticks, wording
from wakeful.core.replies import Reply
from wakeful.core.waking import wake
from wakeful.schema.events import Image, RunResumed, RunStarted, Step, StoredEvent, ToolResult
from wakeful.schema.records import Budget, LastText, Progress, Request, Session
from wakeful.store.transaction import Transaction

MAX_RESUMES = 10
MAX_STORED_OUTPUT_CHARS = 16 * 2**20


class Claim(Struct, frozen=True):
    """The right to execute a run, until it ends or is claimed again."""

    session: Session
    """As it was at the claim."""
    run: Progress
    budgets: list[Budget]
    blocked_calls: set[str]
    news: list[StoredEvent]
    """Of a new run: the end of the session's log, as far as the claim's transaction wrote it."""

    @property
    def resumed(self) -> bool:
        return self.run.epoch > 1

    def live_run(self, session: Session) -> Progress | None:
        run = session.run
        return run if run and run.id == self.run.id and run.epoch == self.run.epoch and not run.paused else None


async def claim(tx: Transaction, session_id: str, run_id: str) -> Claim | float | None:
    """Start or resume a run. Returns instead the time to try again at (W3), or None if there is nothing to execute."""
    session = await tx.lock(session_id)
    run = session.run
    if run is None or run.id != run_id or run.paused:
        return None
    if run.not_before > tx.now:
        return run.not_before
    if run.epoch and await recovery.pause_if_stale(tx, session, run):
        return None
    run.epoch += 1
    run.active_at, run.go_ahead = tx.now, False
    blocked = set()
    if run.epoch == 1:
        if session.mode == "daemon":
            await ticks.begin(tx, session, run)
        tx.append(session, RunStarted(run_id=run.id, trace_id=run.trace_id))
        await mailbox.read(tx, session, run, new_run=True)
    else:
        blocked = {wait.call_id for wait in await tx.blocked_waits(session_id) if wait.call_id}
        only_waits = blocked or run.asking or run.asleep_until > tx.now
        run.resumes += not only_waits  # one that only waits can't be what crashes us
        if run.resumes >= MAX_RESUMES:
            await stopping.fail(tx, session, f"The run was resumed {MAX_RESUMES} times in a row without a step.")
            return None
        tx.append(session, RunResumed(run_id=run.id))
    news = [event for event in tx.events if event.session_id == session_id] if run.epoch == 1 else []
    claimed = Claim(copy(session), copy(run), await tx.budgets(budget.of_run(session, run)), blocked, news)
    run.call_refused = False
    return claimed


async def claim_if_new(tx: Transaction, session_id: str, run_id: str) -> Claim | None:
    run = (await tx.lock(session_id)).run
    claimed = await claim(tx, session_id, run_id) if run and not run.epoch else None
    return claimed if isinstance(claimed, Claim) else None


async def record_step(tx: Transaction, session: Session, run: Progress, step: Step) -> None:
    """Store a model call's output, and send the replies that it makes due."""
    for index, call in enumerate(step.tool_calls):
        call.id = f"{session.seq + 1}.{index}"
    tx.append(session, step)
    run.steps += 1
    run.step_seq, run.resumes, run.active_at = step.seq, 0, tx.now
    run.sleep, run.go_ahead = None, False
    if step.text.strip():
        session.last_text = LastText(step.seq, run.id, heard_by=[])
    if not step.tool_calls:
        await finish(tx, session, run, step)
    elif run.owes_mid_run:
        await reply_mid_run(tx, session, run, step)


async def reply_mid_run(tx: Transaction, session: Session, run: Progress, step: Step) -> None:
    """R2: the run goes on after this step."""
    if step.text.strip():
        run.owes_mid_run = False
        for reply in replies.after_text(await tx.open_requests(session.id)):
            await send_reply(tx, session, reply, step)


async def finish(tx: Transaction, session: Session, run: Progress, step: Step, json: str = "") -> None:
    """End the run, unless its text must first be checked (R6). `json` is what passed that check."""
    requests, waits = await tx.open_requests(session.id), await tx.waits(session.id)
    if not json and replies.schemas_due(requests, waits):
        run.unchecked = True
        return
    blocked = await _blocked_on(tx, requests) if waits else set()
    await _complete(tx, session, run, step, replies.after_run(requests, waits, blocked), json)


async def _complete(
    tx: Transaction,
    session: Session,
    run: Progress,
    step: Step,
    owed: tuple[list[Reply], list[Request]],
    json: str = "",
) -> None:
    due, held = owed
    await stopping.end_run(tx, session, run, "completed")
    for reply in due:
        await send_reply(tx, session, reply, step, json)
    for request in held:
        await mailbox.record(tx, session, request)
    await stopping.close_if_done(tx, session)
    if session.unread:
        await wake(tx, session, await tx.unread_mail(session.id))


async def rest(tx: Transaction, session: Session, run: Progress, step: Step) -> bool:
    """After a step that asked a person: end the run with no further model call, unless it owes somebody a text."""
    requests, waits = await tx.open_requests(session.id), await tx.waits(session.id)
    if session.question_id is None or session.mode == "daemon" or not replies.all_can_be_held(requests, waits):
        return False
    told = await _blocked_on(tx, requests)
    if session.mode == "task" and session.parent_id:  # its creator has had the question as a notice
        told |= {request.id for request in requests if request.sender_id == session.parent_id}
    text = wording.waiting_for_a_person(await tx.approval(session.question_id))
    await _complete(tx, session, run, replace(step, text=text), replies.after_run(requests, waits, told))
    return True


async def _blocked_on(tx: Transaction, requests: list[Request]) -> set[str]:
    """Those of the served requests that a tool call is waiting on."""
    blocked = set()
    for request in requests:
        if request.served and request.sender_id:
            sender = await tx.lock(request.sender_id)
            blocked |= {wait.request_id for wait in await tx.waits_for(sender.id, [request.id]) if wait.call_id}
    return blocked


async def send_reply(tx: Transaction, session: Session, reply: Reply, step: Step, json: str = "") -> None:
    text = step.text if step.text.strip() else wording.NO_RESPONSE
    if json and any(request.output_schema and request.state == "answered" for request in reply.requests):
        text = json
    elif reply.steps_since is not None:
        turns = await tx.steps_and_results(session.id, reply.steps_since, step.seq - 1)
        text = wording.full_steps((turn for turn in turns if isinstance(turn, Step)), text)
    if session.report and reply.kind != "mid_run" and text is not json:
        text += f"\n\n{session.report}"
    if session.last_text and (
        session.last_text.seq == step.seq or (reply.steps_since or step.seq) < session.last_text.seq
    ):
        session.last_text.heard_by.append(reply.to)
    await mailbox.deliver(tx, session, reply, text)


async def record_result(
    tx: Transaction,
    session: Session,
    run: Progress,
    call_id: str,
    content: str,
    *,
    is_error: bool,
    images: Sequence[Image] = (),
    limit: int | None = None,
) -> None:
    """Store a tool's result. The model sees its start and end if it is long, and can page through the rest."""
    limit = limit or tx.settings.limits.tool_output_chars
    cut = len(content) > limit
    if cut:
        await tx.add_output(session.id, call_id, content[:MAX_STORED_OUTPUT_CHARS])
        content = wording.cut_output(content, call_id, limit, MAX_STORED_OUTPUT_CHARS)
    stored = await tx.add_images(images) if images else []
    tx.append(session, ToolResult(call_id=call_id, content=content, images=stored, is_error=is_error, cut=cut))


async def end_overdue_waits(tx: Transaction, session: Session, run: Progress) -> float | None:
    """S2: end the blocked calls whose timeout has passed. Returns the next deadline."""
    timed = [(wait.deadline, wait) for wait in await tx.blocked_waits(session.id) if wait.deadline is not None]
    overdue = [wait for deadline, wait in timed if deadline <= tx.now]
    await mailbox.unblock(
        tx, session, overdue, "No answer came within timeout_seconds, and the agent is still working."
    )
    return min((deadline for deadline, _ in timed if deadline > tx.now), default=None)
