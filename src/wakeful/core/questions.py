"""A question to a person. It is a request to the outside, which the inbox shows: the asker is held on it (R4), and the
answer is a reply that wakes it. So the wait needs no run, and costs nothing.
"""

from msgspec.structs import replace

from wakeful.core import approvals, budget, mailbox, wording
from wakeful.core.ids import new_id
from wakeful.errors import InvalidInput, TooLarge
from wakeful.schema.approvals import Approval, ApprovalState
from wakeful.schema.events import ToolResult
from wakeful.schema.records import Mail, Progress, Session, Wait
from wakeful.store.transaction import Transaction

MAX_QUESTION_CHARS = 20_000
PERSON = ""
"""In place of a helper's id."""


async def ask(tx: Transaction, session: Session, run: Progress, call_id: str, text: str) -> None:
    if session.question_id:
        raise InvalidInput("You have asked a question already. Wait for its answer before you ask another.")
    if not text.strip() or len(text) > MAX_QUESTION_CHARS:
        raise InvalidInput(
            f"A question has 1 to {MAX_QUESTION_CHARS:,} characters, and this has {len(text.strip()):,}."
        )
    question = Approval(
        id=new_id("apr"),
        session_id=session.id,
        agent=session.name,
        root_id=session.root_id,
        trace_id=run.trace_id,
        call_id=call_id,
        tool="ask_user",
        subject=text,
        arguments="",
        why="",
        rules=[],
        created_at=tx.now,
        expires_at=None,
        used=True,
        kind="question",
    )
    await approvals.file(tx, session, question)
    session.question_id = question.id
    mail = mailbox.compose(tx, "request", session, text, run.trace_id, run.budget_id, run.hops)
    mail.id = question.id
    if session.mode == "task" and session.parent_id:
        mail.hops = await budget.next_hop(tx, session, run)
        creator = await tx.lock(session.parent_id)
        notice = replace(mail, id=new_id("msg"), kind="notice", text=wording.input_needed(session, text))
        await mailbox.post(tx, creator, notice, owed=True)
        blocked = [wait for wait in await tx.blocked_waits(creator.id) if wait.helper_id == session.id]
        await mailbox.unblock(tx, creator, blocked, wording.MAIL_WAITING)
    await tx.insert(mail)
    owners = [request.id for request in await tx.open_requests(session.id) if request.served]
    await tx.insert(Wait(question.id, session.id, PERSON, owners))
    tx.append(session, ToolResult(call_id=call_id, content=wording.asked(session)))


async def answer(tx: Transaction, id: str, text: str, by: Session | None = None) -> Approval:
    if not text.strip():
        raise InvalidInput("The answer is empty.", "message")
    if len(text) > (limit := tx.settings.limits.message_chars):
        raise TooLarge(f"The answer has {len(text):,} characters, and the limit is {limit:,} (limits.message_chars).")
    return await _reply(tx, id, "answered", text, text, by)


async def dismiss(tx: Transaction, id: str, reason: str | None) -> Approval:
    return await _reply(tx, id, "denied", reason, wording.no_answer(reason), None)


async def _reply(
    tx: Transaction, id: str, state: ApprovalState, reason: str | None, text: str, by: Session | None
) -> Approval:
    session, question = await approvals.lock_pending(tx, id)
    if question.kind != "question":
        raise InvalidInput(f"{id} is a tool call, not a question. Allow it or deny it.")
    question.reason = reason
    [wait] = await tx.waits_for(session.id, [id])
    asked = await _settle(tx, session, question, state)
    reply = mailbox.compose(tx, "reply", by, text, asked.trace_id, asked.budget_id, asked.hops if by else 0)
    reply.answers, wait.settled_by = [id], reply.id
    await tx.update(wait)
    await mailbox.post(tx, session, reply)
    return question


async def withdraw(tx: Transaction, session: Session, id: str) -> None:
    for wait in await tx.waits_for(session.id, [id]):
        await tx.delete_wait(wait)
    asked = await _settle(tx, session, await tx.approval(id), "cancelled")
    if not session.job_id:  # it can run again, and would go on waiting
        notice = mailbox.compose(tx, "notice", None, wording.withdrawn(asked.text), asked.trace_id, asked.budget_id, 0)
        notice.quiet = True
        await mailbox.post(tx, session, notice, owed=True)


async def _settle(tx: Transaction, session: Session, question: Approval, state: ApprovalState) -> Mail:
    session.question_id = None
    await approvals.settle(tx, session, question, state)
    mail = await tx.mail(question.id)
    mail.state, mail.read_at = "undeliverable" if state == "cancelled" else "read", tx.now
    await tx.update(mail)
    return mail
