"""The work of `wakeful daemons`."""

from wakeful.cli.host.background import hand_over
from wakeful.cli.host.reach import Backend, is_run_hosting, is_ticking, next_start, reach
from wakeful.cli.output.listing import local_time, say, say_json, say_table
from wakeful.cli.output.text import one_line
from wakeful.errors import ConfigError, NotFound, Unavailable
from wakeful.schema.parse import shown, suggestion
from wakeful.schema.views import DaemonInfo


async def list_daemons(as_json: bool) -> None:
    async with reach() as team:
        daemons = await team.daemons.list()
    if as_json:
        say_json(daemons)
    elif daemons:
        say_table(("AGENT", "STATE", "SCHEDULE", "NEXT TICK", "LAST TICK", "UNREAD"), map(_row, daemons))
        say(*(one_line(f"{each.agent}: {each.problem}", 1000) for each in daemons if each.problem))
        await _say_if_nothing_ticks(team)
    else:
        say("There are no daemons. An agent becomes one with a `daemon` table in its file.")


async def pause(agent: str) -> None:
    async with reach() as team:
        await team.daemons.pause(agent)
    say(f"Paused {agent}.")


async def resume(agent: str) -> None:
    async with reach() as team:
        due = (await team.daemons.resume(agent)).next_tick_at
    say(f"Resumed {agent}. Its next tick is at {local_time(due)}." if due else f"Resumed {agent}.")
    await _say_if_nothing_ticks(team)


async def trigger(agent: str) -> None:
    async def check(team: Backend) -> None:
        problems = {daemon.agent: daemon.problem for daemon in await team.daemons.list()}
        if agent not in problems:
            raise NotFound(f"There is no daemon {shown(agent)}. {suggestion(agent, problems, 'daemons')}")
        if problems[agent]:
            raise ConfigError(f"The daemon {agent} can't tick. {problems[agent]}")

    if is_run_hosting():
        raise Unavailable("A `wakeful run` has this project's work, and ticks no daemons. Try again when it has ended.")
    daemon = await hand_over(lambda team: team.daemons.trigger(agent), check)
    say(f"Triggered {agent}, in session {daemon.session_id}.")


def _row(daemon: DaemonInfo) -> tuple[str, ...]:
    schedule = f"{daemon.cron} {daemon.timezone or ''}" if daemon.cron else daemon.every and f"every {daemon.every}"
    next_tick = local_time(daemon.next_tick_at) if daemon.next_tick_at else "-"
    last_tick = f"{local_time(last.started_at)} {last.outcome or ''}" if (last := daemon.last_tick) else "-"
    return daemon.agent, daemon.state, schedule or "-", next_tick, last_tick, f"{daemon.unread:,}"


async def _say_if_nothing_ticks(team: Backend) -> None:
    if not await is_ticking(team):
        say(f"No daemon ticks until {next_start()}.")
