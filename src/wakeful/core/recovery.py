"""Runs that have lost their process or can't go on (rules K1 and K3): dispatch them again, pause them, resume them."""

from wakeful.schema.events import RunPaused
from wakeful.schema.records import Progress, Session
from wakeful.store.transaction import Transaction


async def recover(tx: Transaction, session_ids: list[str], *, check_age: bool = True) -> None:
    """K1 and K3: dispatch the runs that a process left unfinished, or pause those left too long ago."""
    for session_id in session_ids:
        session = await tx.lock(session_id)
        run = session.run
        if run and not run.paused and check_age and not session.awaits_tick:
            await pause_if_stale(tx, session, run)
        if run and not run.paused:
            await tx.dispatch(session.id, run.id)


async def pause_if_stale(tx: Transaction, session: Session, run: Progress) -> bool:
    max_age = tx.settings.resume_max_age_seconds
    # A run that waits writes nothing, but its budget's clock shows how long its process lived.
    [clock] = await tx.budgets([run.budget_id])
    if not run.go_ahead and tx.now - max(run.active_at, clock.clocked_at, run.asleep_until) > max_age:
        pause(tx, session, run, f"It was interrupted more than resume_max_age_seconds ({max_age:g}) ago.")
    return run.paused


def pause(tx: Transaction, session: Session, run: Progress, reason: str) -> None:
    run.paused, run.pauses = True, run.pauses + 1
    tx.append(session, RunPaused(run_id=run.id, reason=reason))


async def resume(tx: Transaction, session_id: str) -> None:
    """A person's go-ahead for a session, and for its descendants, which it may be waiting for."""
    for session in await tx.lock_tree(session_id):
        if run := session.run:
            run.go_ahead = True
            if run.paused:
                run.paused, run.resumes, run.active_at = False, 0, tx.now
            await tx.dispatch(session.id, run.id)
