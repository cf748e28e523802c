"""`wakeful doctor`. It reads and writes no data, so it works beside a server, and leaves nothing behind."""

import asyncio
from collections import Counter
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from wakeful.cli.checkup import files, machine, mcp, models
from wakeful.cli.checkup.check import Check
from wakeful.cli.host.discovery import find_server
from wakeful.cli.host.process import logging_to, stop_signal, unless_stopped
from wakeful.cli.output.listing import say_json
from wakeful.cli.output.text import count, printable, spelled_out
from wakeful.errors import ConfigError
from wakeful.project.project import Project
from wakeful.project.state import database_url, find_project, state_dir

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red"}
_HEADINGS = {"mcp": "MCP servers"}


async def check_up(seconds: float, *, as_json: bool) -> int:
    """Returns the exit status."""
    stop = stop_signal()
    terminal = Console(highlight=False)
    with logging_to(lambda _: None):  # What would be logged is among the findings.
        work = unless_stopped(stop, _examine(find_project(Path.cwd()), seconds))
        if terminal.is_terminal and not as_json:
            with terminal.status("Trying the models..."):
                checks = await work
        else:
            checks = await work
    if checks is None:
        return 128 + stop.result()
    failed = any(check.status == "failed" for check in checks)
    if as_json:
        say_json({"ok": not failed, "checks": checks})
    else:
        _show(terminal, checks)
    return int(failed)


async def _examine(workspace: Path, seconds: float) -> list[Check]:
    state = state_dir(workspace)
    checks = machine.state(workspace, state) + await machine.database(state)
    try:
        project = Project(workspace, state_dir=state)
    except ConfigError as error:
        broken = Check("settings", "failed", "settings.toml", f"{error}\nModels and agents are checked once it loads.")
        return [*checks, broken, *await machine.sandbox()]
    has_workers = any(check.subject == "workers" and check.status == "ok" for check in checks)
    is_served = has_workers if database_url() else find_server(state) is not None
    checks += files.examine(project, workspace, state, is_served=is_served)
    slow = (machine.sandbox(), mcp.examine(project, workspace, seconds), models.examine(project, seconds))
    return checks + [check for found in await asyncio.gather(*slow) for check in found]


def _show(terminal: Console, checks: list[Check]) -> None:
    for area, found in groupby(checks, lambda check: check.area):
        terminal.print(_HEADINGS.get(area, area.capitalize()), style="bold")
        for check in found:
            line = Text.assemble((f"  {check.status:<8}", _STYLES[check.status]), spelled_out(check.subject))
            lines = printable(check.detail).splitlines()
            if check.status == "ok":
                terminal.print(line.append(f": {' '.join(lines)}", "dim"), soft_wrap=True)
                continue
            terminal.print(line, soft_wrap=True)
            for each in lines:
                if terminal.is_terminal:
                    terminal.print(Padding(Text(each), (0, 0, 0, 10), expand=False))
                else:
                    terminal.print(Text(" " * 10 + each), soft_wrap=True)
    tally = Counter(check.status for check in checks)
    verdict = f"{count(tally['failed'], 'check')} failed" if tally["failed"] else "Nothing failed"
    terminal.print(f"\n{verdict}, with {count(tally['warning'], 'warning')}." if tally["warning"] else f"\n{verdict}.")
