"""The options of `backup`, `restore`, `prune`, `export` and `migrate-to`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from wakeful.cli.declare.options import AsJson, perform


class Format(StrEnum):
    markdown = "markdown"
    json = "json"


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite FILE if it exists.")] = False,
) -> None:
    """Copy the database to a file, also while a server runs."""
    from wakeful.cli.work import upkeep

    perform(upkeep.backup(file, force))


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="One that `wakeful backup` wrote.")],
    resume: Annotated[bool, typer.Option("--resume", help="Don't pause its unfinished work.")] = False,
) -> None:
    """Put a backup in place of the database, which is kept."""
    from wakeful.cli.work import upkeep

    perform(upkeep.restore(file, resume))


def prune(
    older_than: Annotated[str, typer.Option("--older-than", metavar="AGE", help="As in 30d, 12h or 8w.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove old sessions for good, but never open work."""
    from wakeful.cli.work import upkeep

    perform(upkeep.prune(older_than, dry_run, as_json))


def export(
    id: Annotated[str, typer.Argument(metavar="ID", help="A session or a trace: its id, the start of it, or a name.")],
    format: Annotated[Format, typer.Option("--format", help="JSON has everything, whole.")] = Format.markdown,
    tree: Annotated[bool, typer.Option("--tree", help="With all the session's descendants.")] = False,
) -> None:
    """Write a session or a trace to standard output."""
    from wakeful.cli.work import upkeep

    perform(upkeep.export(id, format.value, tree))


def migrate_to(
    url: Annotated[
        str | None,
        typer.Argument(metavar="[URL]", help="Default: WAKEFUL_DATABASE_URL, which keeps a password out of `ps`."),
    ] = None,
) -> None:
    """Move this project's data from SQLite to an empty PostgreSQL database."""
    from wakeful.cli.work import upkeep

    perform(upkeep.migrate_to(url))


def register(app: typer.Typer) -> None:
    for command in (backup, restore, prune, export, migrate_to):
        app.command()(command)
