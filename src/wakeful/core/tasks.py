"""Tasks. A task is a session with one job, so its state is that of the job's request."""

from collections.abc import Sequence

from wakeful.core import mailbox, questions, reports, wording
from wakeful.errors import AlreadyDecided, InvalidInput, NotFound, SessionClosed
from wakeful.schema import views
from wakeful.schema.records import Request, Session, Subscription
from wakeful.store import tasks as stored
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction

_STATES: dict[str, views.TaskState] = {
    "queued": "queued",
    "answered": "done",
    "failed": "failed",
    "cancelled": "cancelled",
}
FINISHED = ("done", "failed", "cancelled")


def require(session: Session) -> str:
    """The id of the task's job."""
    if session.mode != "task" or session.job_id is None:
        raise NotFound(f"There is no task {session.id}. That is a {session.mode} session.")
    return session.job_id


async def respond(tx: Transaction, task: Session, text: str, by: Session | None = None) -> None:
    if task.question_id is None:
        [now] = await describe(tx, [task])
        state = f"waiting for a person's approval, {now.approval_id}" if now.approval_id else now.state
        raise AlreadyDecided(f"The task {task.id} has no open question: it is {state}.")
    if by and by.unread:  # a person may have answered the question that it read, and the task asked another
        notice = wording.input_needed(task, (await tx.approval(task.question_id)).subject)
        if any(mail.sender_id == task.id and mail.text == notice for mail in await tx.unread_mail(by.id)):
            raise AlreadyDecided(f"Not sent: the task {task.id} has a new question. Read it before you answer.")
    await questions.answer(tx, task.question_id, text, by)


async def subscribe(tx: Transaction, task: Session, subscriber: Session, wish: Subscription) -> None:
    require(task)
    if subscriber.owner != task.owner:
        raise InvalidInput("A task and its subscriber must have the same owner.", "session_id")
    if subscriber.closed:
        raise SessionClosed(f"Session {subscriber.id} is closed, and reads no more mail.")
    if subscriber.id in (task.id, task.parent_id):
        whose = "its own" if subscriber.id == task.id else "that of its creator, which gets the outcome as a reply"
        raise InvalidInput(f"A task's subscriber must be another session, and this one is {whose}.", "session_id")
    await stored.subscribe(tx, wish)
    if task.closed:
        await announce(tx, task)


async def announce(tx: Transaction, task: Session) -> None:
    """The task has ended: give each subscriber its one notice."""
    # Locked before their wishes are read, since a cancel quietens those under the subscriber's lock.
    subscribers = {id: await tx.lock(id) for id in await stored.subscriber_ids(tx, task.id)}
    if subscribers:
        [ended] = await describe(tx, [task])
        text = wording.task_ended(task, ended.state, ended.result or "")
        for wish in await stored.take_subscriptions(tx, task.id):
            notice = mailbox.compose(tx, "notice", task, text, wish.trace_id, wish.budget_id, wish.hops)
            notice.quiet = wish.quiet
            await mailbox.post(tx, subscribers[wish.session_id], notice, owed=True)


async def get(db: Queries, id: str) -> views.Task:
    try:
        session = await db.session(id)
    except NotFound:
        raise NotFound(f"There is no task {id[:100]!r}.") from None
    return (await describe(db, [session]))[0]


async def page(
    db: Queries, after: str, limit: int, state: views.TaskState | None, newest: bool
) -> views.Page[views.Task]:
    found, more = await stored.page(
        db, after, limit, closed=None if state is None else state in FINISHED, newest=newest
    )
    tasks = [task for task in await describe(db, found, cut=True) if state in (None, task.state)]
    return views.Page(tasks, found[-1].id if more else None)


async def describe(db: Queries, sessions: Sequence[Session], *, cut: bool = False) -> list[views.Task]:
    jobs = {job.session_id: job for job in await db.requests(map(require, sessions))}
    return [await _describe(db, session, jobs[session.id], cut) for session in sessions]


async def _describe(db: Queries, task: Session, job: Request, cut: bool) -> views.Task:
    async def text(mail_id: str) -> str:
        mail = await db.mail(mail_id)
        return (reports.abridged(mail) if cut else mail).text

    asked = filter(None, [task.question_id, *(task.run.asking.values() if task.run else ())])
    waiting = next((each for each in [await db.approval(id) for id in asked] if each.state == "pending"), None)
    return views.Task(
        id=task.id,
        agent=task.agent,
        name=task.instance_name,
        state="waiting_for_input" if waiting else _STATES.get(job.state, "running"),
        paused=bool(task.run and task.run.paused),
        input=await text(job.id),
        question=waiting.subject if waiting else None,
        approval_id=waiting.id if waiting else None,
        result=await text(job.reply_id) if job.reply_id and not job.is_open else None,
        creator_id=task.parent_id,
        owner=task.owner,
        request_id=job.id,
        trace_id=job.trace_id,
        spend=reports.spend(task),
        created_at=task.created_at,
        finished_at=job.settled_at,
    )
