"""The files that start a project."""

from pathlib import Path

import msgspec

from wakeful.errors import ConfigError
from wakeful.project import trust
from wakeful.project.settings_file import read_settings
from wakeful.project.source import Source
from wakeful.project.state import PROJECT_FOLDER, SETTINGS_FILE

_SETTINGS = """\
# Wakeful's settings. Everything is optional, and edits apply without a restart.
# Providers, webhooks, and whatever loosens a limit or a permission, apply once you accept them: `wakeful trust`.

# PROVIDER:MODEL, for agents that name none. Well-known providers need only their usual key variable.
# model = "ollama:qwen3"

[permissions]
# Agents can read and write files in this folder. Commands run unasked in a sandbox; without one, you are asked.
# allow = ["shell(git status*)"]
# deny = ["shell(git push*)"]

[budget]
# For one request and all the work that it causes.
# max_cost_usd = 5

[daily_budget]
# For the whole project, per UTC day.
# max_cost_usd = 50

# Any other Chat Completions server; its models are then "local:NAME".
# [providers.local]
# api = "chat"
# base_url = "http://127.0.0.1:8080/v1"
# api_key_env = "LOCAL_KEY"

# A signed POST when a request settles, or something waits for you.
# [[webhooks]]
# url = "https://example.com/wakeful"
# secret_env = "WEBHOOK_SECRET"
"""

_EXPLORER = """\
---
# Other agents choose whom to ask by the description. Below the front matter is the prompt.
description: Answers questions about how this project works, citing files and lines. Changes nothing.
tools: [read_file, glob, grep, read_output]
model: inherit
max_iterations: 100
---
You answer questions about the project in your working directory, from what its files say.

Find candidates with `glob` and `grep`, several searches at a time, then read the files that matter. Follow a call
to its definition before you say what it does. Where the code and the documentation differ, trust the code and
say that they differ.

Give the answer first, then the evidence as `path:line`. Mark what you inferred rather than read. If you found
nothing, say where you looked.
"""


def init(folder: Path) -> list[Path]:
    """Write settings and an example agent, leaving any file that exists alone. Returns what was written."""
    written = []
    for name, text in (("settings.toml", _SETTINGS), ("agents/explorer.md", _EXPLORER)):
        path = folder / PROJECT_FOLDER / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not (path.exists() or path.is_symlink()):
                with path.open("x", encoding="utf-8") as file:
                    file.write(text)
                written.append(path)
        except OSError as error:
            raise ConfigError(f"{path} can't be written: {error.strerror}") from None
    if folder / SETTINGS_FILE in written:  # other files that are there, such as .mcp.json, gain no trust by this
        record, settings = trust.record_path(folder), read_settings(Source(folder / SETTINGS_FILE, _SETTINGS), None)
        trust.save(record, msgspec.structs.replace(trust.load(record), settings=settings))
    return written
