"""`wakeful mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from wakeful.cli.declare.options import perform


def mcp(
    project: Annotated[
        Path | None,
        typer.Option(
            "--project", metavar="DIR", exists=True, file_okay=False, help="In place of the current folder's project."
        ),
    ] = None,
) -> None:
    """Offer the team to an editor or assistant, as an MCP server on standard input and output."""
    from wakeful.cli.work.mcp import serve

    perform(serve(project))


def register(app: typer.Typer) -> None:
    app.command()(mcp)
