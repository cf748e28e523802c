"""`wakeful undo`: the workspace's files as they were before a trace."""

import shlex
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wakeful.cli.output.text import count

if TYPE_CHECKING:
    from wakeful.repository.snapshots import Snapshot
    from wakeful.repository.undo import Undone

MOST_NAMES = 20


def undo(
    trace: Annotated[
        str | None, typer.Argument(metavar="ID", help="A trace's id, or its start. Default: the latest.")
    ] = None,
    show: Annotated[bool, typer.Option("--list", help="List the snapshots, and change nothing.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Bring back committed files too, even if HEAD has moved.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="With --list, print JSON.")] = False,
) -> None:
    """Bring back your files as they were before agents' changes.

    What this replaces is saved first. Commits, branches and new files stay.
    """
    import asyncio
    import sqlite3

    from wakeful.cli.output.listing import say, say_json
    from wakeful.errors import Unavailable
    from wakeful.project.state import find_project, state_dir
    from wakeful.repository.snapshots import Snapshots
    from wakeful.repository.undo import choose, undo

    if as_json and not show:
        raise typer.BadParameter("It goes only with --list.", param_hint="--json")
    workspace = find_project(Path.cwd())
    snapshots = Snapshots(workspace, state_dir(workspace))
    try:
        if as_json:
            fields = ("name", "taken", "work", "commit", "branch")
            say_json([{field: getattr(each, field) for field in fields} for each in snapshots.all()])
            return
        if show:
            lines = [_summary(each) for each in snapshots.all()] or ["There is no snapshot."]
        else:
            snapshot = choose(snapshots.all(), trace)
            lines = _account(snapshot, asyncio.run(undo(snapshots, snapshot, everything=everything)))
    except sqlite3.Error as error:
        raise Unavailable(f"{snapshots.database} can't be read: {error}.") from None
    say(*(line.replace("\n", "\\n") for line in lines))


def _summary(snapshot: "Snapshot") -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(snapshot.taken))
    place = f", {_place(snapshot.branch, snapshot.commit)}" if snapshot.commit else ""
    return f"{snapshot.name}  {when}  {count(snapshot.work, 'uncommitted file')}{place}"


def _place(branch: str | None, commit: str) -> str:
    return f"on {branch} at {commit[:10]}" if branch else f"at {commit[:10]}"


def _account(snapshot: "Snapshot", undone: "Undone") -> list[str]:
    lines, now = [f"Snapshot {_summary(snapshot)}"], undone.now
    for title, paths in (
        ("Restored {}:", undone.restored),
        ("Removed {}:", undone.removed),
        ("Put back what was staged for {}:", undone.staged),
        ("Kept {} added since:", undone.added),
        ("Kept {} that had no uncommitted work, since HEAD has moved (--all restores them):", undone.passed_over),
    ):
        if paths:
            lines += [title.format(count(len(paths), "file")), *(f"  {path}" for path in paths[:MOST_NAMES])]
        if len(paths) > MOST_NAMES:
            lines.append(f"  and {len(paths) - MOST_NAMES:,} more")
    if snapshot.commit and now and now.commit and (now.commit, now.branch) != (snapshot.commit, snapshot.branch):
        lines.append(
            f"HEAD was {_place(snapshot.branch, snapshot.commit)}, and stays {_place(now.branch, now.commit)}."
        )
    for name, commit in undone.lost_branches.items():
        lines.append(f"A branch was deleted. To bring it back: git branch -- {shlex.quote(name)} {commit[:10]}")
    if snapshot.staged and not now:
        lines.append("There is no repository to stage files in. Make one and undo again to get the staged versions.")
    if not snapshot.whole:
        lines.append("The files that had no uncommitted work were too many or too large to save: use `git restore`.")
    if undone.saved_as:
        return [*lines, f"To take this back: wakeful undo {undone.saved_as}"]
    return [*lines, "Nothing to restore. For earlier snapshots: wakeful undo --list"]
