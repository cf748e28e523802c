"""Starting sessions and sending to them, from outside and from other sessions."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath

from msgspec import Struct

from wakeful.core import budget, history, mailbox, replies, wording
from wakeful.core.ids import new_id
from wakeful.errors import IdempotencyConflict, InvalidInput, NotFound
from wakeful.schema.config import BudgetOverride, Mode, Restrictions, WakeOn
from wakeful.schema.events import ChildSpawned, Image, MailKind, SessionCreated, ToolResult
from wakeful.schema.history import PastTurn
from wakeful.schema.parse import shown, suggestion
from wakeful.schema.records import Mail, Progress, Session, Wait
from wakeful.schema.worktree import Worktree
from wakeful.store import tethers
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction

PARENT = "parent"


class Blueprint(Struct, frozen=True):
    """What a new session takes from its agent."""

    agent: str
    mode: Mode
    wake_on: WakeOn
    cwd: PurePath
    model: str | None
    profile_id: str
    profile: str
    restrictions: Restrictions | None = None
    worktree: Worktree | None = None
    isolated: bool = False
    owner: str | None = None
    own_folder: bool = False


class Message(Struct, frozen=True, kw_only=True):
    text: str
    images: Sequence[Image] = ()
    output_schema: str | None = None
    """As `Checker.schema` returns it."""
    followup: bool = False
    full_steps: bool = False
    no_reply: bool = False
    blocking: bool = False
    timeout_seconds: float | None = None
    history: Sequence[PastTurn] = ()
    """This and `tethered` are for a new session of the outside's."""
    tethered: bool = False

    def __post_init__(self) -> None:
        if self.output_schema and (self.full_steps or self.no_reply):
            other = "full_steps" if self.full_steps else "no_reply"
            raise InvalidInput(f"With output_schema the answer is JSON alone, so it can't go with {other}.", other)


class RetryKey(Struct, frozen=True):
    """Digests of an idempotency key, and of the request that came with it."""

    key: str
    fingerprint: str


async def already_sent(db: Queries, retry: RetryKey) -> str | None:
    earlier = await db.request_for_key(retry.key)
    if earlier and earlier[1] != retry.fingerprint:
        raise IdempotencyConflict(f"This idempotency key was used for a different request, {earlier[0]}.")
    return earlier[0] if earlier else None


async def from_outside(
    tx: Transaction,
    to: Blueprint | str,
    message: Message,
    model: str | None,
    override: BudgetOverride | None,
    retry: RetryKey | None,
) -> str:
    """Send a request that starts a trace, to a new session or to a session's id. Returns the request's id."""
    if retry and (earlier := await already_sent(tx, retry)):
        return earlier
    recipient = await (tx.lock(to) if isinstance(to, str) else create(tx, to))
    recipient.model = model or recipient.model
    await history.add(tx, recipient, message.history)
    if message.tethered:
        await tethers.add(tx, recipient.id)
    budget_id = await budget.for_request(tx, recipient, override)
    mail = mailbox.compose(tx, "request", None, message.text, new_id("trc"), budget_id, hops=0)
    await _post(tx, recipient, mail, message)
    if retry:
        await tx.add_idempotency_key(retry.key, retry.fingerprint, mail.id)
    return mail.id


async def _post(tx: Transaction, recipient: Session, mail: Mail, message: Message) -> None:
    if recipient.mode in ("subagent", "task") and recipient.job_id is None:
        recipient.job_id = mail.id
    if message.images:
        mail.images = [image.without_data() for image in await tx.add_images(message.images)]
    await mailbox.post(
        tx,
        recipient,
        mail,
        followup=message.followup,
        full_steps=message.full_steps,
        output_schema=message.output_schema,
    )


async def create(
    tx: Transaction,
    blueprint: Blueprint,
    parent: Session | None = None,
    name: str | None = None,
    budget_ids: list[str] | None = None,
) -> Session:
    id = new_id("ses")
    session = Session(
        id=id,
        agent=blueprint.agent,
        instance_name=name,
        parent_id=parent.id if parent else None,
        root_id=parent.root_id if parent else id,
        depth=parent.depth + 1 if parent else 0,
        mode=blueprint.mode,
        wake_on=blueprint.wake_on,
        cwd=blueprint.cwd.as_posix(),
        model=blueprint.model,
        profile_id=blueprint.profile_id,
        budget_ids=budget_ids or [],
        lineage=(parent.lineage if parent else {}) | {blueprint.agent: blueprint.restrictions},
        worktree=blueprint.worktree,
        isolated=blueprint.isolated,
        created_at=tx.now,
        owner=blueprint.owner,
        own_folder=blueprint.own_folder,
    )
    await tx.add_session(session, blueprint.profile)
    if parent:
        tx.append(parent, ChildSpawned(child_id=id))
    tx.append(session, SessionCreated(agent=session.agent, instance_name=name, parent_id=session.parent_id))
    return session


async def spawn(
    tx: Transaction,
    parent: Session,
    run: Progress,
    blueprint: Blueprint,
    name: str | None,
    override: BudgetOverride | None,
) -> Session:
    if name and (name == PARENT or name.startswith("ses_")):  # it would catch mail that is meant for another
        raise InvalidInput(f"{name!r} can't be an instance name, since it reads as another address. Choose another.")
    for namesake in await tx.sessions_named(parent.root_id, name) if name else []:
        if namesake.parent_id == parent.id and not namesake.closed:
            raise InvalidInput(
                f"You already have a helper named {name!r} (session: {namesake.id}). "
                "Send to it with agent_message, or choose another instance_name."
            )
    return await create(tx, blueprint, parent, name, await budget.for_child(tx, parent, run, override))


async def send(
    tx: Transaction, sender: Session, run: Progress, call_id: str, recipient: Session, message: Message
) -> None:
    """Send for a tool call. Its result is written now or, if it blocks, by whatever ends the wait (S1)."""
    if recipient.id == sender.id:
        raise InvalidInput("That is your own session. You can't send a message to yourself.")
    hops = await budget.next_hop(tx, sender, run)
    kind: MailKind = "notice" if message.no_reply else "request"
    mail = mailbox.compose(tx, kind, sender, message.text, run.trace_id, run.budget_id, hops)
    if message.no_reply:
        await mailbox.post(tx, recipient, mail)
        outcome = "Not delivered: the session is closed" if recipient.closed else "Sent. No reply will come"
        tx.append(sender, ToolResult(call_id=call_id, content=f"{outcome} (session: {recipient.id})."))
        return

    await _post(tx, recipient, mail, message)
    requests = await tx.open_requests(sender.id)
    wait = Wait(mail.id, sender.id, recipient.id, owners=[request.id for request in requests if request.served])
    if recipient.job_id == mail.id and recipient.mode == "task":
        early = f"Started the task (task_id: {recipient.id})."
    elif recipient.mode == "daemon":
        early = "Sent. The agent is a daemon, and reads its mail at its next tick."
    elif not message.blocking:
        early = "Sent."
    else:
        early = wording.MAIL_WAITING if any(map(replies.ends_waits, requests)) else ""
    if early:
        tx.append(sender, ToolResult(call_id=call_id, content=wording.answer_comes_later(wait, early)))
    else:
        wait.call_id = call_id
        wait.deadline = None if message.timeout_seconds is None else tx.now + message.timeout_seconds
    await tx.insert(wait)


async def find(tx: Transaction, caller: Session, address: str) -> Session:
    """Lock the session that a model means by `parent`, a name in the caller's tree, or an id of its owner's."""
    if address == PARENT:
        if caller.parent_id is None:
            raise NotFound("You have no parent. To answer a person, write your answer as text.")
        return await tx.lock(caller.parent_id)
    if named := await tx.sessions_named(caller.root_id, address):

        def distance(session: Session) -> tuple[bool, bool, bool]:
            return session.id == caller.id, session.parent_id != caller.id, session.closed

        least = min(map(distance, named))
        nearest = [session.id for session in named if distance(session) == least]
        if len(nearest) > 1:
            raise InvalidInput(f"Several sessions are named {address!r}. Use an id: {', '.join(nearest[:20])}.")
        return await tx.lock(nearest[0])
    with suppress(NotFound):
        if (found := await tx.lock(address)).owner == caller.owner:
            return found
    raise NotFound(
        f"No session has the id or name {address[:100]!r}. "
        'agent_control with action "list" shows your team, and agent_spawn starts a new agent.'
    )


async def descends_from(db: Queries, session: Session, ancestor: Session) -> bool:
    while session.parent_id and session.parent_id != ancestor.id:
        session = await db.session(session.parent_id)
    return session.parent_id is not None


async def worktree_on(db: Queries, caller: Session, branch: str) -> Worktree:
    """That of one of the caller's descendants."""
    team = await db.sessions(await db.tree_ids(caller.id))
    worktrees = {session.worktree.branch: session.worktree for session in team if session.worktree}
    if branch not in worktrees:
        raise NotFound(f"None of your helpers works on {shown(branch)}. {suggestion(branch, worktrees, 'branches')}")
    return worktrees[branch]
