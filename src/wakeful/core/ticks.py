"""Daemons. The next tick is a run that may not start yet, so ticks can't overlap and missed ones can't pile up."""

from wakeful.core import budget, mailbox, wording
from wakeful.core.ids import new_id
from wakeful.schema.events import TickScheduled
from wakeful.schema.records import Progress, Schedule, Session
from wakeful.schema.schedule import local_time, next_tick
from wakeful.store import schedules
from wakeful.store.transaction import Transaction


async def plan(tx: Transaction, session: Session, schedule: Schedule, anchor: float) -> None:
    """Store the schedule, and make the session's next tick agree with it. An interval counts from `anchor`."""
    await tx.update(schedule)
    if session.active_run:
        return  # its end plans the next
    due = None
    if schedule.daemon and not session.closed:
        if schedule.triggered:
            due = tx.now
        elif not schedule.paused:
            due = next_tick(schedule.daemon, tx.now, anchor)
    if due is None and session.run:
        await schedules.drop_run(tx, session, session.run)
    elif due is not None and session.run:
        session.run.not_before = due
    elif due is not None:
        await tx.add_run(session, Progress(new_id("run"), new_id("trc"), new_id("bud"), due, tx.now))
    tx.append(session, TickScheduled(due_at=due))


async def begin(tx: Transaction, session: Session, run: Progress) -> None:
    """Give a tick its budget, and the notice that starts its trace."""
    schedule = await _schedule(tx, session)
    assert schedule.daemon
    schedule.triggered, schedule.last_run_id = False, run.id
    await tx.update(schedule)
    await schedules.date_run(tx, run)
    await budget.open_for_trace(tx, run.budget_id, session, schedule.daemon.budget)
    text = wording.tick(schedule.daemon.message, local_time(schedule.daemon, tx.now))
    await mailbox.post(
        tx, session, mailbox.compose(tx, "notice", None, text, run.trace_id, run.budget_id, 0), owed=True
    )


async def after(tx: Transaction, session: Session, run: Progress, *, cancelled: bool) -> None:
    schedule = await _schedule(tx, session)
    schedule.triggered &= not cancelled
    await plan(tx, session, schedule, run.not_before)


async def after_close(tx: Transaction, session: Session) -> None:
    """It must not come back by itself, in a new session."""
    schedule = await _schedule(tx, session)
    schedule.paused, schedule.triggered = True, False
    await plan(tx, session, schedule, tx.now)


async def _schedule(tx: Transaction, session: Session) -> Schedule:
    schedule = await schedules.of(tx, session.agent)
    assert schedule and schedule.session_id == session.id
    return schedule
