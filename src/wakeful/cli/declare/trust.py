"""The options of `trust`."""

from typing import Annotated

import typer


def trust(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Trust it without being asked.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take all trust back.")] = False,
) -> None:
    """Review and accept what this project's settings ask for.

    That is its providers, permissions, limits, MCP servers, daemons and webhooks.
    """
    from wakeful.cli.host.trust import review

    review(yes=yes, revoke=revoke)
