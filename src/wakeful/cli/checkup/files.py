"""What the project's files define, and how much of it is in effect."""

import time
from collections.abc import Iterator
from pathlib import Path

from wakeful.cli.checkup.check import Check
from wakeful.cli.output.text import count, some
from wakeful.errors import ConfigError
from wakeful.execution.courier import signing_key
from wakeful.project import trust
from wakeful.project.configuration import wants_of
from wakeful.project.project import Project
from wakeful.project.state import MCP_FILE, SETTINGS_FILE
from wakeful.schema.schedule import local_time, next_tick
from wakeful.schema.webhooks import origin_of


def examine(project: Project, workspace: Path, state: Path, *, is_served: bool) -> list[Check]:
    settings = workspace / SETTINGS_FILE
    where = str(settings) if settings.exists() else "there is none, so the defaults apply. `wakeful init` writes one"
    return [
        Check("settings", "ok", "settings.toml", where),
        _trust(workspace, state),
        *_agents(project),
        *_daemons(project, is_served=is_served),
        *_webhooks(project),
    ]


def _trust(workspace: Path, state: Path) -> Check:
    if trust.trusts_everything():
        return Check("trust", "ok", "project", f"trusted by {trust.TRUST_VARIABLE}=1")
    changes = trust.changes(wants_of(workspace), trust.load(trust.record_path(workspace, state)))
    if not changes:
        return Check("trust", "ok", "project", "nothing waits for trust")
    subjects = some(list(dict.fromkeys(change.subject for change in changes)), 12)  # A change's detail may be secret.
    return Check("trust", "warning", "project", f"Ignored until you accept them with `wakeful trust`: {subjects}.")


def _agents(project: Project) -> Iterator[Check]:
    problems, broken = project.problems(), project.broken_agents()
    names = list(project.agents())
    yield Check("agents", "ok", count(len(names), "agent"), some(names, 12))
    for name, error in broken.items():
        yield Check("agents", "failed", name, error)
    for problem in problems:
        # Those of `.mcp.json` and of trust have places of their own.
        if problem not in broken.values() and not is_about_mcp_file(problem) and "`wakeful trust` in" not in problem:
            yield Check("agents", "warning", "files", problem)


def is_about_mcp_file(problem: str) -> bool:
    return f"{MCP_FILE}:" in problem


def _daemons(project: Project, *, is_served: bool) -> Iterator[Check]:
    now = time.time()
    for name, agent in project.agents().items():
        if (daemon := agent.daemon) is None:
            continue
        when = f"every {daemon.every}" if daemon.every else f"next at {local_time(daemon, next_tick(daemon, now, now))}"
        if refusal := project.schedule_refusal(name, daemon):
            yield Check("daemons", "warning", name, refusal)
        elif is_served:
            yield Check("daemons", "ok", name, f"scheduled {when}")
        else:
            yield Check("daemons", "warning", name, f"It is scheduled {when}, but ticks only under `wakeful serve`.")


def _webhooks(project: Project) -> Iterator[Check]:
    for webhook in project.settings.webhooks:
        try:
            signing_key(webhook.secret_env)
        except ConfigError as error:
            yield Check("webhooks", "failed", origin_of(webhook), f"Nothing is sent: {error}")
        else:
            yield Check("webhooks", "ok", origin_of(webhook), f"signed with {webhook.secret_env}")
