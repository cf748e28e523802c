"""`wakeful worktrees`: the agents' branches, and clearing away the merged ones."""

from pathlib import Path
from typing import Annotated

import typer

from wakeful.cli.declare.options import AsJson
from wakeful.errors import StateLocked


def worktrees(
    prune: Annotated[bool, typer.Option("--prune", help="Remove those whose work is all merged.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the agents' git worktrees and branches."""
    import asyncio
    from contextlib import nullcontext

    from wakeful.cli.output.listing import say, say_json
    from wakeful.project.state import find_project, state_dir
    from wakeful.store.lock import hold_folder

    workspace = find_project(Path.cwd())
    state = state_dir(workspace)
    try:
        with hold_folder(state) if prune else nullcontext():
            rows = asyncio.run(_rows(workspace, state, prune))
    except StateLocked:
        raise StateLocked("Wakeful is running here, and an agent may be in a worktree. Stop it, then prune.") from None
    if as_json:
        say_json([dict(zip(("branch", "standing", "path"), row, strict=True)) for row in rows])
        return
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for branch, standing, folder in rows:
        say(f"{branch:{widths[0]}}  {standing:{widths[1]}}  {folder}")
    if not rows:
        say("There are no worktrees.")


async def _rows(workspace: Path, state: Path, prune: bool) -> list[tuple[str, str, str]]:
    from wakeful.cli.host.workers import has_executors
    from wakeful.repository.worktrees import Worktrees

    if prune and await has_executors():  # On PostgreSQL, none of them locks the whole folder.
        raise StateLocked("A worker is up.")
    found, rows = Worktrees(workspace, state), []
    for worktree in found.all():
        standing = await found.reason_to_keep(worktree)
        if prune and not standing:
            standing = "removed" if await found.remove_if_merged(worktree) else "merged, but can't be removed"
        rows.append((worktree.branch, standing or "merged", worktree.path))
    return rows
