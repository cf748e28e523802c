"""`wakeful approvals` and its options."""

from typing import Annotated

import typer

from wakeful.cli.declare.options import AsJson, perform, require_text

app = typer.Typer(help="List and answer the calls and questions that wait for you.")

Id = Annotated[str, typer.Argument(metavar="ID", help="An approval's id, or the start of it.")]


@app.callback(invoke_without_command=True)
def _default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_pending(as_json)


@app.command("list")
def list_pending(as_json: AsJson = False) -> None:
    """List the calls and questions that wait. This is the default."""
    from wakeful.cli.work import approvals

    perform(approvals.list_pending(as_json))


@app.command()
def allow(
    id: Id,
    always: Annotated[bool, typer.Option("--always", help="Also allow the same call from now on.")] = False,
) -> None:
    """Let a call run."""
    from wakeful.cli.work import approvals

    perform(approvals.decide(id, "always" if always else "allow"))


@app.command()
def deny(
    id: Id,
    reason: Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="The agent is told this.")] = None,
) -> None:
    """Refuse a call, or dismiss a question."""
    from wakeful.cli.work import approvals

    perform(approvals.decide(id, "deny", reason))


@app.command()
def answer(id: Id, text: Annotated[str, typer.Argument(metavar="TEXT", help="Your answer.")]) -> None:
    """Answer a question."""
    from wakeful.cli.work import approvals

    require_text("TEXT", text)
    perform(approvals.answer(id, text))


@app.command()
def grants(as_json: AsJson = False) -> None:
    """List the rules that you have allowed for always."""
    from wakeful.cli.work import approvals

    perform(approvals.list_grants(as_json))


@app.command()
def revoke(rule: Annotated[str, typer.Argument(metavar="RULE", help="As `grants` lists it.")]) -> None:
    """Take back a rule that you allowed for always."""
    from wakeful.cli.work import approvals

    perform(approvals.revoke(rule))
