"""What people and definitions do to a daemon's schedule."""

from msgspec.structs import replace

from wakeful.core import recovery, sending, ticks
from wakeful.errors import NotFound
from wakeful.schema import views
from wakeful.schema.config import Daemon
from wakeful.schema.records import Schedule, Session
from wakeful.store import schedules
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction


async def define(
    tx: Transaction, agent: str, daemon: Daemon, definition: str, blueprint: sending.Blueprint | None
) -> None:
    """`blueprint` is for a daemon that has no open session, or whose prompt or tools have changed."""
    if await schedules.of(tx, agent) is None:
        assert blueprint
        session = await sending.create(tx, blueprint)
        await tx.insert(Schedule(agent, session.id, None, definition))
    session, schedule = await _lock(tx, agent)
    replan = _timing(schedule.daemon) != _timing(daemon)
    if blueprint and session.closed:
        session, replan = await sending.create(tx, blueprint), True
    elif blueprint and not session.active_run:
        await tx.add_profile(blueprint.profile_id, blueprint.profile)
        session.profile_id = blueprint.profile_id
    else:
        definition = schedule.definition
    schedule = replace(schedule, session_id=session.id, daemon=daemon, definition=definition)
    await (ticks.plan(tx, session, schedule, tx.now) if replan else tx.update(schedule))


def _timing(daemon: Daemon | None) -> tuple[str | None, ...] | None:
    return None if daemon is None else (daemon.cron, daemon.timezone, daemon.every)


async def retire(tx: Transaction, agent: str) -> None:
    """Its session is kept, in case the definition comes back."""
    session, schedule = await _lock(tx, agent)
    await ticks.plan(tx, session, replace(schedule, daemon=None, triggered=False), tx.now)


async def pause(tx: Transaction, agent: str) -> None:
    session, schedule = await _lock(tx, agent)
    await ticks.plan(tx, session, replace(schedule, paused=True, triggered=False), tx.now)


async def resume(tx: Transaction, agent: str) -> None:
    session, schedule = await _lock(tx, agent)
    if schedule.paused:
        await ticks.plan(tx, session, replace(schedule, paused=False), tx.now)
    if session.run and session.run.paused:
        await recovery.resume(tx, session.id)


async def trigger(tx: Transaction, agent: str) -> None:
    session, schedule = await _lock(tx, agent)
    await ticks.plan(tx, session, replace(schedule, triggered=True), tx.now)


async def _lock(tx: Transaction, agent: str) -> tuple[Session, Schedule]:
    session = None
    while schedule := await schedules.of(tx, agent):
        if session and session.id == schedule.session_id:
            return session, schedule
        session = await tx.lock(schedule.session_id)
    raise NotFound(f"There is no daemon {agent[:100]!r}.")


async def describe(db: Queries, agent: str, problem: str | None) -> views.DaemonInfo:
    schedule = await schedules.of(db, agent)
    session = await db.session(schedule.session_id) if schedule else None
    daemon = schedule.daemon if schedule and schedule.daemon else Daemon()
    run = session.active_run if session else None
    last = await schedules.last_tick(db, schedule) if schedule else None
    held = bool(run.paused if run else schedule and schedule.paused)
    return views.DaemonInfo(
        agent=agent,
        session_id=session.id if session else None,
        state="paused" if held else "running" if run else "broken" if problem else "scheduled",
        cron=daemon.cron,
        timezone=(daemon.timezone or "UTC") if daemon.cron else None,
        every=None if daemon.every is None else str(daemon.every),
        next_tick_at=session.run.not_before if session and session.run and session.awaits_tick else None,
        last_tick=views.Tick(
            trace_id=last.trace_id, outcome=last.outcome, started_at=last.created_at, finished_at=last.finished_at
        )
        if last
        else None,
        unread=session.unread if session else 0,
        problem=problem,
    )
