"""`wakeful daemons` and its options. The work is in timetable.py, which is imported only when one is called."""

from typing import Annotated

import typer

from wakeful.cli.options import AsJson, agent_names, perform, require_utf8

app = typer.Typer(help="List, pause, resume or trigger the agents on a schedule.")

Daemon = Annotated[
    str, typer.Argument(metavar="AGENT", help="An agent that has a schedule.", autocompletion=agent_names)
]


@app.callback(invoke_without_command=True)
def _default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_daemons(as_json)


@app.command("list")
def list_daemons(as_json: AsJson = False) -> None:
    """List the daemons. This is the default."""
    from wakeful.cli import timetable

    perform(timetable.list_daemons(as_json))


@app.command()
def pause(agent: Daemon) -> None:
    """Start no more ticks."""
    from wakeful.cli import timetable

    require_utf8({"AGENT": agent})
    perform(timetable.pause(agent))


@app.command()
def resume(agent: Daemon) -> None:
    """Tick on schedule again."""
    from wakeful.cli import timetable

    require_utf8({"AGENT": agent})
    perform(timetable.resume(agent))


@app.command()
def trigger(agent: Daemon) -> None:
    """Tick now. If no server is running, one is started."""
    from wakeful.cli import timetable

    require_utf8({"AGENT": agent})
    perform(timetable.trigger(agent))
