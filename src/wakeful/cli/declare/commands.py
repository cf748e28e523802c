"""The commands and their options. Each imports its work when called, so that `--help` loads none of the runtime."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wakeful import __version__
from wakeful.cli.declare import (
    approvals,
    chat,
    console,
    daemons,
    doctor,
    mcp,
    memory,
    sessions,
    tasks,
    tokens,
    trust,
    undo,
    upkeep,
    worktrees,
)
from wakeful.cli.declare.options import (
    Agent,
    AsJson,
    MaxCost,
    MaxTokens,
    Message,
    Model,
    budget_of,
    perform,
    require_utf8,
)
from wakeful.cli.declare.sections import Sections
from wakeful.errors import InvalidInput

app = typer.Typer(
    help="A durable runtime for teams of LLM agents. To see one at work, with no key: wakeful demo",
    cls=Sections,
    no_args_is_help=True,
    rich_markup_mode=None,  # Rich would double the time that --help takes.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"wakeful {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(web: Annotated[bool, typer.Option("--web", help="Watch it in the web console.")] = False) -> None:
    """Watch a team examine this folder. Needs no key or network."""
    from wakeful.cli.demo.main import demo
    from wakeful.cli.host.process import run_loop

    raise typer.Exit(run_loop(demo(web=web)))


@app.command()
def init() -> None:
    """Make the current folder a project, with agents to edit."""
    from wakeful.cli.output.listing import say
    from wakeful.project import scaffold

    created = scaffold.init(Path.cwd())
    for path in created:
        say(f"Created {path.relative_to(Path.cwd())}")
    if not created:
        say("This folder is already a project. Nothing was changed.")
    say(
        "\nNext:\n"
        "  1. Choose a model in .wakeful/settings.toml, and set its provider's key variable.\n"
        '  2. wakeful run assistant "What is in this folder?"\n'
        "  3. Copy .wakeful/agents/explorer.md to make an agent of your own."
    )


@app.command()
def run(
    agent: Agent,
    words: Message = None,
    model: Model = None,
    session: Annotated[str | None, typer.Option("--session", metavar="SESSION", help="Continue this one.")] = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    image: Annotated[
        list[Path] | None, typer.Option("--image", metavar="FILE", help="Send an image too. Can be repeated.")
    ] = None,
    schema: Annotated[
        Path | None, typer.Option("--schema", metavar="FILE", help="A JSON schema that the answer must fit.")
    ] = None,
    wait_for_approvals: Annotated[
        bool, typer.Option("--wait-for-approvals", help="With no terminal, wait for answers from elsewhere.")
    ] = False,
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Leave it to a background server, and print the session's id.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Give an agent a job, and watch until it is done.

    The answer goes to standard output, progress to standard error. Ctrl-C cancels the agent and its helpers.
    """
    from wakeful.cli.host.process import run_loop
    from wakeful.cli.run.job import Order
    from wakeful.cli.run.main import run
    from wakeful.cli.run.piped import message_from
    from wakeful.schema.images import Image

    require_utf8({"AGENT": agent, "--model": model, "--session": session})
    budget = budget_of(max_tokens, max_cost)
    cwd = None if session else str(Path.cwd())
    images = [Image.load(path, f"--image {path}") for path in image or ()]
    output_schema = _read_schema(schema) if schema else None
    message = message_from(words or [])
    order = Order(agent, message, session, cwd, model, budget, images, output_schema, wait_for_approvals, as_json)
    if detach:
        from wakeful.cli.work import send

        perform(send.detach(order))
    else:
        raise typer.Exit(run_loop(run(order)))


def _read_schema(path: Path) -> dict[str, Any]:
    from wakeful.schema.parse import parse_json

    most = 2**20  # the runtime has the real limit, which doesn't count indentation
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
        if len(data) > most:
            raise InvalidInput(f"It has more than {most:,} bytes")
        return parse_json(data, dict[str, Any])
    except (OSError, InvalidInput) as error:
        raise InvalidInput(f"`--schema {path}` can't be used. {error}") from None


@app.command()
def serve(
    port: Annotated[int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 picks a free one.")] = 5050,
    host: Annotated[str, typer.Option("--host", metavar="ADDRESS", help="The IP address to listen on.")] = "127.0.0.1",
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allowed-host", metavar="NAME", help="One that clients use. Needed beyond loopback. Can be repeated."
        ),
    ] = None,
    work: Annotated[
        bool, typer.Option("--work/--no-work", help="On PostgreSQL, --no-work leaves all runs to the workers.")
    ] = True,
    standby: Annotated[bool, typer.Option("--standby", hidden=True)] = False,
) -> None:
    """Serve the HTTP API, and resume interrupted work."""
    from wakeful.cli.work.serve import serve

    perform(serve(port, host, allowed_hosts, work=work, standby=standby))


@app.command()
def worker(
    metrics_port: Annotated[int | None, typer.Option(help="Serve GET /metrics there, with no token.")] = None,
    metrics_host: Annotated[str, typer.Option(help="The address for --metrics-port.")] = "127.0.0.1",
) -> None:
    """Do a share of a cluster's work, with no API. Needs PostgreSQL."""
    from wakeful.cli.work.worker import work

    perform(work(metrics_port, metrics_host))


@app.command()
def stop() -> None:
    """End this project's server. Unfinished work is kept."""
    from wakeful.cli.host.background import stop

    perform(stop())


app.command()(tasks.task)
app.add_typer(tasks.app, name="tasks")
app.add_typer(daemons.app, name="daemons")
app.add_typer(approvals.app, name="approvals")
app.command()(trust.trust)
app.command()(undo.undo)
app.command()(worktrees.worktrees)
chat.register(app)
sessions.register(app)
doctor.register(app)
console.register(app)
mcp.register(app)
memory.register(app)
upkeep.register(app)
tokens.register(app)
