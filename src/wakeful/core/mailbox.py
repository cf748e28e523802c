"""Posting mail, reading it, and delivering replies. Every session passed in is locked by `tx`."""

from collections.abc import Iterable

from wakeful.core import replies, wording
from wakeful.core.ids import new_id
from wakeful.core.replies import Reply
from wakeful.core.waking import wake
from wakeful.errors import MailboxFull, SessionClosed, TooLarge
from wakeful.schema.events import MailKind, MailQueued, MailRead, RequestUpdated, ToolResult
from wakeful.schema.records import Mail, Progress, Request, Session, Wait
from wakeful.store.transaction import Transaction

PREVIEW_CHARS = 200


def compose(
    tx: Transaction, kind: MailKind, sender: Session | None, text: str, trace_id: str, budget_id: str, hops: int
) -> Mail:
    id = new_id("req" if kind == "request" else "msg")
    sender_id, agent, name = (sender.id, sender.agent, sender.name) if sender else (None, None, None)
    mail = Mail(id, kind, None, sender_id, agent, name, text, trace_id, budget_id, hops, tx.now)
    if sender:
        mail.owner = sender.owner
    elif kind != "notice":  # which is the runtime's own word
        mail.sent_by = tx.by
    return mail


async def post(
    tx: Transaction,
    recipient: Session,
    mail: Mail,
    *,
    followup: bool = False,
    full_steps: bool = False,
    output_schema: str | None = None,
    owed: bool = False,
) -> None:
    """The one way into a mailbox. It wakes the recipient, so that no caller can forget to.

    No limit refuses a reply, or a notice that the recipient is `owed`.
    """
    mail.followup = followup or output_schema is not None  # R6: read mid-run, it might never get a final text
    if mail.kind != "reply" and not owed:
        await _admit(tx, recipient, mail)
    if recipient.closed:
        mail.state = "undeliverable"
    await _file(tx, recipient, mail)
    if recipient.closed:
        return
    recipient.unread += 1
    if mail.kind == "request":
        request = Request(
            mail.id,
            recipient.id,
            mail.sender_id,
            mail.trace_id,
            mail.budget_id,
            mail.hops,
            mail.followup,
            full_steps,
            mail.position,
            output_schema=output_schema,
        )
        await tx.insert(request)
        if recipient.run and replies.ends_waits(request):
            await unblock(tx, recipient, await tx.blocked_waits(recipient.id), wording.MAIL_WAITING)
    await wake(tx, recipient, [mail])


async def _admit(tx: Transaction, recipient: Session, mail: Mail) -> None:
    limits = tx.settings.limits
    if recipient.closed and mail.kind == "request":
        raise SessionClosed(f"Session {recipient.id} is closed, and takes no more requests. Start a new one.")
    if len(mail.text) > limits.message_chars:
        raise TooLarge(
            f"The message has {len(mail.text):,} characters, and the limit is {limits.message_chars:,} "
            "(limits.message_chars). Put the text in a file, and send its path."
        )
    # What a stop left behind is read only by the next run, so the mail that starts that run must get in.
    if recipient.unread >= limits.mailbox and (recipient.run or await tx.oldest_open_request(recipient.id)):
        raise MailboxFull(
            f"Session {recipient.id} has {recipient.unread:,} unread messages, and the limit is {limits.mailbox:,} "
            "(limits.mailbox). Send again once it has read them."
        )


async def _file(tx: Transaction, recipient: Session, mail: Mail) -> None:
    arrival = MailQueued(
        mail_id=mail.id,
        kind=mail.kind,
        preview=mail.text[:PREVIEW_CHARS],
        state=mail.state,
        followup=mail.followup,
        reply_kind=mail.reply_kind,
        from_session_id=mail.sender_id,
        from_name=mail.sender_name,
        by=mail.sent_by,
    )
    mail.owner = recipient.owner
    mail.session_id, mail.position = recipient.id, tx.append(recipient, arrival).seq
    await tx.insert(mail)


async def read(tx: Transaction, session: Session, run: Progress, *, new_run: bool = False) -> None:
    """M1 and M2: move waiting mail into the transcript."""
    unread = await tx.unread_mail(session.id)
    reading = replies.read(unread, await tx.open_requests(session.id), await tx.waits(session.id), new_run=new_run)
    requests = {request.id: request for request in reading.requests}
    for mail in reading.mail:
        request = requests.get(mail.id)
        if mail.kind == "request" and request is None:  # settled while it was queued (F3)
            request = await tx.request(mail.id)
        images = await tx.with_data(mail.images) if mail.images else []
        turn = tx.append(session, MailRead(mail_id=mail.id, content=wording.present(mail, request), images=images))
        if request:
            request.read_seq = turn.seq
            run.owes_mid_run |= request.owed_mid_run
        mail.state, mail.read_at = "read", tx.now
        await tx.update(mail)
    session.unread -= len(reading.mail)
    for request in reading.requests:
        await tx.update(request)
    for wait in reading.finished_waits:
        await tx.delete_wait(wait)

    # Quiet mail is left over from stopped work, whose hops and spent budget must not count against new work.
    live = [mail for mail in reading.mail if not mail.quiet]
    origin = reading.first_served or (live[0] if new_run and live else None)
    if session.mode == "daemon":  # a tick is a trace of its own, whatever it finds waiting
        live, origin = [mail for mail in live if mail.trace_id == run.trace_id], None
    run.hops = max([run.hops, *(mail.hops for mail in live)])
    if origin and origin.trace_id != run.trace_id:
        await tx.move_run(run, origin.trace_id, origin.budget_id)


async def deliver(tx: Transaction, session: Session, reply: Reply, text: str) -> None:
    """Send one reply from `session`, and record what it does to the requests that it answers."""
    first, hops = reply.requests[0], max(request.hops for request in reply.requests)
    mail = compose(tx, "reply", session, text, first.trace_id, first.budget_id, hops)
    mail.reply_kind, mail.answers = reply.kind, [request.id for request in reply.requests]
    for request in reply.requests:
        request.reply_id = mail.id
        await record(tx, session, request)
    if reply.to is None:
        mail.state = "read"
        await tx.insert(mail)
        return

    recipient = await tx.lock(reply.to)
    waits = await tx.waits_for(recipient.id, mail.answers)
    settled = {request.id for request in reply.requests if not request.is_open}
    for wait in waits:
        if wait.request_id in settled:
            wait.settled_by = mail.id
    if any(wait.call_id for wait in waits):
        await _hand_to_blocked_calls(tx, recipient, mail, waits)
        return
    for wait in waits:
        await tx.update(wait)
    mail.quiet = not waits  # the recipient was cancelled since it asked (F4)
    await post(tx, recipient, mail)


async def record(tx: Transaction, session: Session, request: Request) -> None:
    """Store a request's new state, and tell whoever follows it."""
    if not request.is_open:
        request.settled_at = tx.now
    elif request.state == "held":
        request.held_at = request.held_at or tx.now
    await tx.update(request)
    tx.append(session, RequestUpdated(request_id=request.id, state=request.state, reply_id=request.reply_id))


async def _hand_to_blocked_calls(tx: Transaction, caller: Session, reply: Mail, waits: list[Wait]) -> None:
    """The reply is read as a tool result, written by the transaction that sends it: a crash can't part the two."""
    reply.state, reply.read_at = "read", tx.now
    await _file(tx, caller, reply)
    content = wording.present(reply)
    for wait in waits:
        if wait.call_id:
            tx.append(caller, ToolResult(call_id=wait.call_id, content=content, is_error=reply.reply_kind == "error"))
            content, wait.call_id, wait.deadline = wording.SAME_ANSWER, None, None
        await (tx.delete_wait(wait) if wait.settled_by else tx.update(wait))
    for request in replies.served_again(await tx.open_requests(caller.id), waits):
        await tx.update(request)


async def unblock(tx: Transaction, caller: Session, waits: Iterable[Wait], why: str) -> None:
    """S2: end blocked calls early. Their requests turn asynchronous."""
    for wait in waits:
        if wait.call_id:
            tx.append(caller, ToolResult(call_id=wait.call_id, content=wording.answer_comes_later(wait, why)))
            wait.call_id = wait.deadline = None
            await tx.update(wait)
