"""The work of `backup`, `restore`, `prune` and `export`."""

import sys
import time
from pathlib import Path

from wakeful.cli.host.lookup import find
from wakeful.cli.host.reach import reach
from wakeful.cli.output.display import unless_closed
from wakeful.cli.output.listing import say, say_json
from wakeful.cli.output.text import count, printable, spelled_out
from wakeful.errors import StateLocked
from wakeful.project.state import find_project, state_dir
from wakeful.schema.upkeep import ExportFormat, KeptFor, age_in_seconds
from wakeful.store.backup import back_up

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


def backup(file: Path, force: bool) -> None:
    back_up(state_dir(find_project(Path.cwd())), file, overwrite=force)
    say(f"Wrote and checked {file} ({file.stat().st_size:,} bytes).")
    say("It has the database alone: no worktrees, snapshots, token or project files.")


async def restore(file: Path, resume: bool) -> None:
    from wakeful.runtime import upkeep

    state = state_dir(find_project(Path.cwd()))
    try:
        restored = await upkeep.restore(file, state, resume=resume)
    except StateLocked:
        raise StateLocked(f"A server or another program is using the database in {state}. Stop it first.") from None
    say(f"Restored {file}.")
    if restored.replaced:
        say(f"The database that it replaces is kept as {restored.replaced}.")
    if restored.paused:
        say("Unfinished work is paused, as it may have gone on after the backup. To continue it:")
        for id in restored.paused:
            say(f"  wakeful resume {spelled_out(id)}")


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
