"""`wakeful chat` and its options. It imports its work when called, so that `--help` loads none of it."""

from typing import Annotated

import typer

from wakeful.cli.options import MaxCost, Model, budget_of, require_utf8


def register(app: typer.Typer) -> None:
    app.command()(chat)


def chat(
    agent: Annotated[
        str | None, typer.Argument(metavar="[AGENT]", help="One of the project's. By default, assistant.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", "-r", help="Continue the latest chat.")] = False,
    session: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="Continue this session: an id, its start or a name.")
    ] = None,
    model: Model = None,
    max_cost: MaxCost = None,
) -> None:
    """Talk to an agent, also while it works.

    Ctrl-C cancels the agent and its helpers. Ctrl-D leaves, and /help lists the rest.
    """
    from wakeful.cli.chat.main import Options, chat
    from wakeful.cli.process import run_loop

    require_utf8({"AGENT": agent, "--model": model, "--session": session})
    raise typer.Exit(run_loop(chat(Options(agent, resume, session, model, budget_of(None, max_cost)))))
