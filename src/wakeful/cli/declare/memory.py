"""`wakeful memory` and its options."""

from typing import Annotated, Literal

import typer

from wakeful.cli.declare.options import AsJson, agent_names, perform

commands = typer.Typer(help="Read, search, edit and export what the agents remember.")

Id = Annotated[str, typer.Argument(metavar="ID", help="An entry's id, or the start of it.")]
Scope = Annotated[
    Literal["agent", "project"] | None, typer.Option("--scope", help="`project`: only the project's memory.")
]
Agent = Annotated[
    str | None, typer.Option("--agent", metavar="NAME", help="This agent's own memory.", autocompletion=agent_names)
]
Version = Annotated[
    int | None, typer.Option("--if-version", metavar="N", help="Refuse unless the entry is still at this version.")
]


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="memory")


@commands.callback(invoke_without_command=True)
def _default(context: typer.Context, scope: Scope = None, agent: Agent = None, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_entries(scope, agent, as_json)
    elif scope or agent is not None or as_json:  # ignoring --agent would show a private note to all agents
        raise typer.BadParameter(f"Put the options after `{context.invoked_subcommand}`.")


@commands.command("list")
def list_entries(scope: Scope = None, agent: Agent = None, as_json: AsJson = False) -> None:
    """List the entries, oldest first. This is the default."""
    from wakeful.cli.work import memory

    perform(memory.list_entries(scope, agent, as_json))


@commands.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS")],
    scope: Scope = None,
    agent: Agent = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="The most matches to list.")] = 10,
    as_json: AsJson = False,
) -> None:
    """List the best matches."""
    from wakeful.cli.work import memory

    perform(memory.search(" ".join(words), scope, agent, limit, as_json))


@commands.command()
def show(id: Id, as_json: AsJson = False) -> None:
    """Print one entry in full."""
    from wakeful.cli.work import memory

    perform(memory.show(id, as_json))


@commands.command()
def add(text: Annotated[str, typer.Argument(metavar="TEXT")], agent: Agent = None, as_json: AsJson = False) -> None:
    """Add an entry, by default to the project's memory."""
    from wakeful.cli.work import memory

    perform(memory.add(text, agent, as_json))


@commands.command()
def edit(
    id: Id,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="Default: open $VISUAL or $EDITOR.")] = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Replace an entry's text."""
    from wakeful.cli.work import memory

    memory.edit(id, text, version, as_json)


@commands.command()
def delete(id: Id, version: Version = None, as_json: AsJson = False) -> None:
    """Delete an entry."""
    from wakeful.cli.work import memory

    perform(memory.delete(id, version, as_json))


@commands.command()
def export(scope: Scope = None, agent: Agent = None, as_json: AsJson = False) -> None:
    """Print all entries in full, as Markdown or JSON."""
    from wakeful.cli.work import memory

    perform(memory.export(scope, agent, as_json))
