"""`wakeful tokens` and its options."""

from typing import Annotated

import typer

from wakeful.cli.declare.options import AsJson, perform, require_text
from wakeful.errors import InvalidInput

commands = typer.Typer(help="Make, change and revoke the tokens of other people.")

NONE = "none"
Name = Annotated[str, typer.Argument(metavar="NAME", help="The owner's, in small letters.")]
Scopes = Annotated[
    str | None,
    typer.Option("--scopes", metavar="LIST", help="Of read, chat, approve, metrics and admin, as in `read,chat`."),
]
Shared = Annotated[
    str | None,
    typer.Option(
        "--share", metavar="LIST", help="Of memory, tasks, approvals, workspace, mcp, network and host; or `none`."
    ),
]
Models = Annotated[
    str | None, typer.Option("--models", metavar="LIST", help="Each PROVIDER:MODEL that it may choose; or `none`.")
]
MaxTokens = Annotated[str | None, typer.Option("--max-tokens", metavar="N", help="In one UTC day; or `none`.")]
MaxCost = Annotated[str | None, typer.Option("--max-cost", metavar="USD", help="In one UTC day; or `none`.")]


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="tokens")


@commands.callback(invoke_without_command=True)
def _default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_tokens(as_json)


@commands.command("list")
def list_tokens(as_json: AsJson = False) -> None:
    """List the tokens. This is the default."""
    from wakeful.cli.work import tokens

    perform(tokens.list_tokens(as_json))


@commands.command()
def create(
    name: Name,
    scopes: Scopes = "read,chat",
    shared: Shared = None,
    models: Models = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    as_json: AsJson = False,
) -> None:
    """Make a token, and print its secret, this once."""
    from wakeful.cli.work import tokens

    require_text("NAME", name)
    options = _given(scopes, shared, models, max_tokens, max_cost)
    perform(tokens.create(name, options, as_json))


@commands.command()
def update(
    name: Name,
    scopes: Scopes = None,
    shared: Shared = None,
    models: Models = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    as_json: AsJson = False,
) -> None:
    """Change what a token may do. A list replaces the one that it had."""
    from wakeful.cli.work import tokens

    require_text("NAME", name)
    if not (changes := _given(scopes, shared, models, max_tokens, max_cost)):
        raise InvalidInput("Name something to change. `wakeful tokens update --help` lists the options.")
    perform(tokens.update(name, changes, as_json))


@commands.command()
def rotate(name: Name, as_json: AsJson = False) -> None:
    """Print a new secret for the same owner. The old one stops working."""
    from wakeful.cli.work import tokens

    require_text("NAME", name)
    perform(tokens.rotate(name, as_json))


@commands.command()
def revoke(name: Name) -> None:
    """Refuse a token from now on, and cancel its open work. Its data stays."""
    from wakeful.cli.work import tokens

    require_text("NAME", name)
    perform(tokens.revoke(name))


def _given(
    scopes: str | None, shared: str | None, models: str | None, max_tokens: str | None, max_cost: str | None
) -> dict[str, object]:
    given: dict[str, object] = {}
    for key, text in ("scopes", scopes), ("shared", shared), ("models", models):
        if text is not None:
            given[key] = [] if text == NONE else text.replace(",", " ").split()
    if max_tokens is not None:
        given["max_tokens"] = _limit("--max-tokens", max_tokens, int)
    if max_cost is not None:
        given["max_cost_usd"] = _limit("--max-cost", max_cost, float)
    return given


def _limit(option: str, text: str, kind: type[int | float]) -> float | None:
    try:
        return None if text == NONE else kind(text)
    except ValueError:
        number = "a whole number" if kind is int else "a number"
        raise InvalidInput(f"{option} takes {number} or `{NONE}`, not {text[:100]!r}.") from None
