"""Tool calls that wait for a person. The session's row guards its approvals."""

from collections.abc import Sequence
from contextlib import suppress

from wakeful.core.mailbox import PREVIEW_CHARS
from wakeful.errors import AlreadyDecided, InvalidInput
from wakeful.schema.approvals import Approval, ApprovalState, Decision
from wakeful.schema.events import ApprovalDecided, ApprovalRequested
from wakeful.schema.records import Progress, Session
from wakeful.store.transaction import Transaction


async def ask(tx: Transaction, session: Session, run: Progress, question: Approval) -> Approval:
    """The approval of the question's call, as it stands. Asking again, as after a restart, adds nothing."""
    if id := run.asking.get(question.call_id):
        approval = await tx.approval(id)
    elif unspent := await _given_back(tx, run, question):
        approval = unspent
    else:
        approval = question
        await file(tx, session, approval)
    run.asking[question.call_id] = approval.id
    if approval.state == "pending" and approval.expires_at is not None and approval.expires_at <= tx.now:
        await settle(tx, session, approval, "expired")
    return approval


async def file(tx: Transaction, session: Session, item: Approval) -> None:
    item.owner = session.owner
    await tx.insert(item)
    preview = item.subject[:PREVIEW_CHARS]
    tx.append(session, ApprovalRequested(approval_id=item.id, tool=item.tool, preview=preview, kind=item.kind))


async def _given_back(tx: Transaction, run: Progress, question: Approval) -> Approval | None:
    for each in await tx.unused_approvals(question.session_id):
        same_call = (each.trace_id, each.tool, each.arguments) == (question.trace_id, question.tool, question.arguments)
        if same_call and each.id not in run.asking.values():
            return each
    return None


async def stop_asking(tx: Transaction, session: Session, run: Progress, call_id: str) -> None:
    """The call begins, or never will. Until this commits, a crash can't have left it half done."""
    approval = await tx.approval(run.asking.pop(call_id))
    approval.used = True
    if approval.state == "pending":
        await settle(tx, session, approval, "cancelled")
    else:
        await tx.update(approval)


async def give_back(tx: Transaction, approval_id: str) -> None:
    """An allowed call couldn't begin, so the approval holds for the model's next try at it."""
    approval = await tx.approval(approval_id)
    approval.used = False
    await tx.update(approval)


async def lock_pending(tx: Transaction, id: str) -> tuple[Session, Approval]:
    session = await tx.lock((await tx.approval(id)).session_id)
    approval = await tx.approval(id)
    if approval.state != "pending":
        raise AlreadyDecided(f"The {approval.kind} {id} is no longer pending: it was {approval.state}.")
    return session, approval


async def decide(tx: Transaction, id: str, decision: Decision, reason: str | None, rules: Sequence[str]) -> Approval:
    session, approval = await lock_pending(tx, id)
    if approval.kind == "question":
        raise InvalidInput(f"{id} is a question, which can't be allowed. Answer it, or deny it.", "decision")
    if decision == "always" and approval.owner is not None:
        raise InvalidInput(
            f"Grants hold only for the project's own sessions, and this one is {approval.owner}'s. "
            "Allow the call once, or change `permissions` in the settings.",
            "decision",
        )
    approval.reason = reason
    await settle(tx, session, approval, "denied" if decision == "deny" else "allowed")
    if decision == "always":
        await tx.add_grants(rules or approval.rules)
        granted = set(await tx.grants())
        for other in await tx.pending_approvals():
            if other.rules and other.owner is None and granted.issuperset(other.rules):
                with suppress(AlreadyDecided):  # by another process, before its session was locked here
                    await settle(tx, *await lock_pending(tx, other.id), "allowed")
    return approval


async def settle(tx: Transaction, session: Session, approval: Approval, state: ApprovalState) -> None:
    approval.state, approval.decided_at, approval.decided_by = state, tx.now, tx.by
    await tx.update(approval)
    tx.append(session, ApprovalDecided(approval_id=approval.id, state=state, by=tx.by))
