"""`wakeful console`."""

from pathlib import Path
from typing import Annotated

import typer

from wakeful.cli.declare.options import perform


def console(
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the link in a browser too.")] = True,
) -> None:
    """Open the web console, with a fresh sign-in link. Starts the background server if none runs."""
    perform(_console(browser))


async def _console(browser: bool) -> None:
    from wakeful.cli.host.background import on_a_server
    from wakeful.cli.output.browser import open_link
    from wakeful.cli.output.listing import say
    from wakeful.client import Client
    from wakeful.project.state import find_project, state_dir

    link = await on_a_server(Client.signin_link)
    say(link)
    if browser:
        open_link(link, state_dir(find_project(Path.cwd())))


def register(app: typer.Typer) -> None:
    app.command()(console)
