"""When mail starts a run (rules W1 to W6)."""

from collections.abc import Iterable

from wakeful.core import replies
from wakeful.core.ids import new_id
from wakeful.schema.records import Mail, Progress, Session
from wakeful.store.transaction import Transaction


async def wake(tx: Transaction, session: Session, unread: Iterable[Mail]) -> None:
    """Give the session a run, or bring forward the one that is waiting out its window, if any of `unread` calls for it.

    Called when mail is posted and when a run ends, under the session's lock, so mail can't slip between the two.
    """
    if session.mode == "daemon":  # W6
        return
    for mail in unread:
        if session.run and (session.run.epoch or session.run.not_before <= tx.now):
            return
        delay = await _delay(tx, session, mail)
        if delay is None:
            continue
        if session.run:
            session.run.not_before = min(session.run.not_before, tx.now + delay)
        else:
            await tx.add_run(session, Progress(new_id("run"), mail.trace_id, mail.budget_id, tx.now + delay, tx.now))


async def _delay(tx: Transaction, session: Session, mail: Mail) -> float | None:
    """Seconds until this mail starts a run, or None if it starts none."""
    if mail.quiet:
        return None
    if mail.followup and mail.sender_id is None:
        oldest = await tx.oldest_open_request(session.id, outside=True)
        return 0 if oldest and replies.may_start(await tx.request(mail.id), oldest.id) else None
    if mail.kind != "reply" or mail.answers_a_question or not await tx.awaited(session.id, besides=mail.answers):
        return 0
    can_wait_for_all = session.wake_on == "all" and mail.reply_kind in ("final", "interim")
    if can_wait_for_all and not await _frees_a_held_request(tx, session, mail):
        return None
    return tx.settings.wake_window_ms / 1000


async def _frees_a_held_request(tx: Transaction, session: Session, reply: Mail) -> bool:
    owners = {owner for wait in await tx.waits_for(session.id, reply.answers) for owner in wait.owners}
    for owner in await tx.requests(owners):
        if owner.state == "held" and not await tx.awaited(session.id, owner=owner.id):
            return True
    return False
