"""`wakeful daemons` and its options."""

from typing import Annotated

import typer

from wakeful.cli.declare.options import AsJson, agent_names, perform, require_utf8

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
    from wakeful.cli.work import daemons

    perform(daemons.list_daemons(as_json))


@app.command()
def pause(agent: Daemon) -> None:
    """Start no more ticks."""
    from wakeful.cli.work import daemons

    require_utf8({"AGENT": agent})
    perform(daemons.pause(agent))


@app.command()
def resume(agent: Daemon) -> None:
    """Tick on schedule again."""
    from wakeful.cli.work import daemons

    require_utf8({"AGENT": agent})
    perform(daemons.resume(agent))


@app.command()
def trigger(agent: Daemon) -> None:
    """Tick now. If no server is running, one is started."""
    from wakeful.cli.work import daemons

    require_utf8({"AGENT": agent})
    perform(daemons.trigger(agent))
