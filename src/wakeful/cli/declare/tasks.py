"""`wakeful task`, `wakeful tasks` and their options."""

from typing import Annotated

import typer

from wakeful.cli.declare.options import (
    Agent,
    AsJson,
    MaxCost,
    MaxTokens,
    Model,
    budget_of,
    perform,
    require_text,
    require_utf8,
)

app = typer.Typer(help="List the tasks, and inspect, answer or cancel one.")

Id = Annotated[str, typer.Argument(metavar="ID", help="A task's id, the start of it, or its name.")]
State = Annotated[str | None, typer.Option("--state", metavar="STATE", help="Only those in this state.")]


def task(
    agent: Agent,
    input: Annotated[str, typer.Argument(metavar="INPUT", help="What to do. A dash reads it from standard input.")],
    model: Model = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    as_json: AsJson = False,
) -> None:
    """Start a task in the background, and print its id.

    If no server is running, one is started. `wakeful stop` ends it.
    """
    from wakeful.cli.run.piped import read_all
    from wakeful.cli.work import tasks

    input = read_all() if input == "-" else input
    require_utf8({"AGENT": agent, "--model": model})
    require_text("INPUT", input)
    perform(tasks.create(agent, input, model, budget_of(max_tokens, max_cost), as_json))


@app.callback(invoke_without_command=True)
def _default(context: typer.Context, state: State = None, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_tasks(state, as_json)


@app.command("list")
def list_tasks(state: State = None, as_json: AsJson = False) -> None:
    """List the tasks. This is the default."""
    from wakeful.cli.work import tasks

    require_utf8({"--state": state})
    perform(tasks.list_tasks(state, as_json))


@app.command()
def show(id: Id, as_json: AsJson = False) -> None:
    """Show a task, with its whole input, question and result."""
    from wakeful.cli.work import tasks

    perform(tasks.show(id, as_json))


@app.command()
def respond(id: Id, message: Annotated[str, typer.Argument(metavar="MESSAGE", help="Your answer.")]) -> None:
    """Answer a task that waits for input."""
    from wakeful.cli.work import tasks

    require_text("MESSAGE", message)
    perform(tasks.respond(id, message))


@app.command()
def cancel(id: Id) -> None:
    """Stop a task, and its helpers."""
    from wakeful.cli.work import tasks

    perform(tasks.cancel(id))
