"""The commands that show and steer sessions. Their work is in modules that are imported only on a call."""

from typing import Annotated

import typer

from wakeful.cli.declare.options import AsJson, Message, perform

_HOW = "An id, the start of one, or a name that `wakeful ps` shows."
Session = Annotated[str, typer.Argument(metavar="SESSION", help=_HOW)]


def ps(
    session: Annotated[str | None, typer.Argument(metavar="SESSION", help=f"Only its tree. {_HOW}")] = None,
    everything: Annotated[bool, typer.Option("--all", "-a", help="Finished work too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what each agent is doing, or waits for."""
    from wakeful.cli.work import ps

    perform(ps.list_sessions(session, everything, as_json))


def logs(
    session: Annotated[str | None, typer.Argument(metavar="SESSION", help=f"{_HOW} Default: the latest.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on as it happens, until Ctrl-C.")] = False,
    tree: Annotated[bool, typer.Option("--tree", help="With all its helpers.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
) -> None:
    """Print what a session has read, said and done."""
    from wakeful.cli.work import logs

    perform(logs.show(session, follow=follow, tree=tree, as_json=as_json))


def trace(
    id: Annotated[
        str | None, typer.Argument(metavar="ID", help="A trace, or a session for its latest. Default: the latest.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the traces, or those of that session.")] = False,
    as_json: AsJson = False,
) -> None:
    """Report a job's outcome, failures, open questions and cost."""
    from wakeful.cli.work import trace

    perform(trace.list_traces(id, as_json) if listing else trace.show(id, as_json))


def send(
    session: Session,
    message: Message = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the answer, and print it.")] = False,
    followup: Annotated[bool, typer.Option("--followup", help="Let it finish its present run first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send a message to a session, also while it works.

    If no server is running, one is started. `wakeful stop` ends it.
    """
    from wakeful.cli.run.piped import message_from
    from wakeful.cli.work import send

    perform(send.send(session, message_from(message or []), wait=wait, followup=followup, as_json=as_json))


def cancel(
    session: Session,
    only: Annotated[bool, typer.Option("--only", help="Let its helpers work on.")] = False,
) -> None:
    """Stop a session's work, and that of its helpers."""
    from wakeful.cli.work import send

    perform(send.cancel(session, tree=not only))


def resume(session: Session) -> None:
    """Continue a paused or interrupted session, and its helpers.

    If no server is running, one is started. `wakeful stop` ends it.
    """
    from wakeful.cli.work import send

    perform(send.resume(session))


def agents(as_json: AsJson = False) -> None:
    """List the agents that can be given a job."""
    from wakeful.cli.work import ps

    perform(ps.list_agents(as_json))


def register(app: typer.Typer) -> None:
    for command in (ps, logs, trace, send, cancel, resume, agents):
        app.command()(command)
