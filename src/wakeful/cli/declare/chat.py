"""The options of `chat`."""

from typing import Annotated

import typer

from wakeful.cli.declare.options import MaxCost, Model, agent_names, budget_of, require_utf8


def register(app: typer.Typer) -> None:
    app.command()(chat)


def chat(
    agent: Annotated[
        str | None,
        typer.Argument(metavar="[AGENT]", help="One of the project's. Default: assistant.", autocompletion=agent_names),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", "-r", help="Continue the latest chat.")] = False,
    session: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="Continue this session: an id, its start or a name.")
    ] = None,
    model: Model = None,
    max_cost: MaxCost = None,
    wait_for_approvals: Annotated[
        bool, typer.Option("--wait-for-approvals", help="With no terminal, wait for answers from elsewhere.")
    ] = False,
) -> None:
    """Talk to an agent, also while it works.

    Ctrl-C cancels the agent and its helpers. Ctrl-D leaves, and /help lists the rest.
    """
    import asyncio

    from wakeful.cli.chat.main import Options, chat

    require_utf8({"AGENT": agent, "--model": model, "--session": session})
    options = Options(agent, resume, session, model, budget_of(None, max_cost), wait_for_approvals)
    # Not uvloop: it makes the terminal that it reads non-blocking, and then a long write to it fails.
    raise typer.Exit(asyncio.run(chat(options)))
