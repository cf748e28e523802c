"""The list of commands in `wakeful --help`, grouped by what they are for."""

from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Get started": ("demo", "init", "agents", "doctor", "trust"),
    "Give work": ("chat", "run", "task"),
    "Watch": ("ps", "logs", "trace", "console"),
    "Steer": ("send", "cancel", "resume", "approvals", "tasks", "daemons"),
    "Files and memory": ("undo", "worktrees", "memory"),
    "Serve": ("serve", "mcp", "worker", "stop", "tokens"),
    "Data": ("export", "backup", "restore", "prune", "migrate-to"),
}


class Sections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left = {name: command for name, command in self.commands.items() if not command.hidden}
        width = max(map(len, left))
        for title, names in (*SECTIONS.items(), ("More", tuple(left))):
            rows = [(name.ljust(width), left.pop(name).get_short_help_str(200)) for name in names if name in left]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)
