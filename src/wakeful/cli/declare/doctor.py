"""The options of `doctor`."""

from typing import Annotated

import typer

from wakeful.cli.declare.options import AsJson


def doctor(
    as_json: AsJson = False,
    timeout: Annotated[
        int, typer.Option("--timeout", min=1, max=3600, metavar="SECONDS", help="For each model and MCP server.")
    ] = 60,
) -> None:
    """Try each model with a real tool call, check the rest of the set-up, and say what to fix."""
    from wakeful.cli.checkup import check_up
    from wakeful.cli.host.process import run_loop

    raise typer.Exit(run_loop(check_up(timeout, as_json=as_json)))


def register(app: typer.Typer) -> None:
    app.command()(doctor)
