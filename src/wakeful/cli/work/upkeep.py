"""The work of `backup`, `restore`, `prune`, `export` and `migrate-to`."""

import shlex
import sys
import time
from pathlib import Path

from wakeful.cli.host.lookup import find
from wakeful.cli.host.reach import reach
from wakeful.cli.host.workers import require_driver
from wakeful.cli.output.display import unless_closed
from wakeful.cli.output.listing import say, say_json
from wakeful.cli.output.text import count, printable, spelled_out
from wakeful.errors import ConfigError, InvalidInput, StateLocked
from wakeful.project.state import database_url, find_project, state_dir
from wakeful.schema.upkeep import ExportFormat, KeptFor, age_in_seconds
from wakeful.store.backup import back_up
from wakeful.store.sqlite import MOVED_FILE

_REASONS: dict[KeptFor, str] = {
    "daemon": "a daemon's session",
    "question": "waits for a person",
    "run": "has an unfinished run",
    "request": "has an open request",
    "wait": "a reply to or from another tree is unread",
    "mail": "has unread mail",
    "subscription": "has a subscription",
    "worktree": "has work in a worktree: see `wakeful worktrees`",
}


async def backup(file: Path, force: bool) -> None:
    workspace = find_project(Path.cwd())
    if database_url():
        from wakeful.runtime import Runtime

        async with Runtime(workspace, execute=False) as runtime:
            await runtime.upkeep.backup(file, overwrite=force)
    elif (state_dir(workspace) / MOVED_FILE).exists():
        raise ConfigError("This project's data was moved to PostgreSQL. Set WAKEFUL_DATABASE_URL to back that up.")
    else:
        back_up(state_dir(workspace), file, overwrite=force)
    say(f"Wrote and checked {file} ({file.stat().st_size:,} bytes).")
    say("It has the database alone: no worktrees, snapshots, token or project files.")


async def restore(file: Path, resume: bool) -> None:
    from wakeful.runtime import upkeep

    if database_url():
        raise ConfigError(
            "A backup goes back to PostgreSQL by way of SQLite. Nothing was changed.\n"
            "  1. Stop every server and worker.\n"
            f"  2. WAKEFUL_DATABASE_URL= wakeful restore {shlex.quote(str(file))}{' --resume' * resume}\n"
            "  3. Point WAKEFUL_DATABASE_URL at an empty database, and run `wakeful migrate-to`."
        )
    state = state_dir(find_project(Path.cwd()))
    try:
        restored = await upkeep.restore(file, state, resume=resume)
    except StateLocked:
        raise StateLocked(f"A server or another program is using the database in {state}. Stop it first.") from None
    say(f"Restored {file}.")
    if restored.replaced:
        say(f"The database that it replaces is kept as {restored.replaced}.")
    if (mark := state / MOVED_FILE).exists():
        say("This project is on PostgreSQL. Next, `wakeful migrate-to` moves the restored data to an empty database.")
        say(f"To use it on SQLite instead, delete {mark}.")
    if restored.paused:
        say("Unfinished work is paused, as it may have gone on after the backup. To continue it:")
        for id in restored.paused:
            say(f"  wakeful resume {spelled_out(id)}")


async def migrate_to(given: str | None) -> None:
    if not (url := database_url() if given is None else given):
        raise InvalidInput("Give the database's URL, or set WAKEFUL_DATABASE_URL.")
    require_driver()
    from wakeful.runtime import moving

    state = state_dir(find_project(Path.cwd()))
    try:
        rows = await moving.migrate_to(url, state)
    except StateLocked:
        raise StateLocked(f"A server or another program is using the database in {state}. Stop it first.") from None
    say(
        f"Moved and verified {count(rows['sessions'], 'session')}: {count(sum(rows.values()), 'row')} in all.",
        f"The SQLite file stays in {state}, and is no longer used.",
        "\nNext:",
        "  1. Set WAKEFUL_DATABASE_URL to that URL, for every command on every machine.",
        "  2. wakeful serve, and wakeful worker as often as you like. Unfinished work continues.",
    )


async def prune(older_than: str, dry_run: bool, as_json: bool) -> None:
    age_in_seconds(older_than)
    async with reach() as team:
        pruned = await team.upkeep.prune(older_than, dry_run=dry_run)
    if as_json:
        say_json(pruned)
        return
    removed = "would remove" if dry_run else "removed"
    for tree in pruned.listed:
        fate = f"kept: {_REASONS[tree.kept_for]}" if tree.kept_for else removed
        day = time.strftime("%Y-%m-%d", time.localtime(tree.last_active_at))
        say(spelled_out(f"{tree.id}  {day}  {tree.agent}, {count(tree.sessions, 'session')}  {fate}"))
    if unlisted := pruned.trees + pruned.kept - len(pruned.listed):
        say(f"… and {unlisted:,} more")
    kept = f" Kept {count(pruned.kept, 'old tree')} with open work." if pruned.kept else ""
    say(f"{removed.capitalize()} {count(pruned.trees, 'tree')} of {count(pruned.sessions, 'session')}.{kept}")


async def export(id: str, format: ExportFormat, tree: bool) -> None:
    exact = format == "json" and not sys.stdout.isatty()
    async with reach() as team:
        found = await find(team, id)
        with unless_closed(sys.stdout, BrokenPipeError):
            async for text in team.upkeep.export(found.id, format=format, tree=tree):
                sys.stdout.buffer.write((text if exact else printable(text)).encode())
            sys.stdout.buffer.flush()
