"""Finds an agent's tools. A family of built-in tools is imported only once an agent has one of them."""

from importlib import import_module

from wakeful.errors import ConfigError
from wakeful.schema.config import Agent
from wakeful.tools.base import Tool
from wakeful.tools.names import BUILT_IN, CLAUDE_OWN, MEMORY, is_mcp

_FAMILIES = {
    "team": ("agent_spawn", "agent_message", "agent_control"),
    "session": ("sleep", "read_output"),
    "tasks": ("task_create", "task_respond", "task_subscribe", "ask_user"),
    "memory": MEMORY,
    "deferred": ("tool_search",),
    "files": ("read_file", "write_file", "edit_file"),
    "search": ("glob", "grep"),
    "shell": ("shell",),
    "web": ("web_fetch",),
    "claude": tuple(CLAUDE_OWN),
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names}


def built_in(name: str) -> Tool | None:
    return getattr(import_module(f"wakeful.tools.{_FAMILY_OF[name]}"), name) if name in _FAMILY_OF else None


def tools_of(agent: Agent) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for entry in BUILT_IN if agent.tools is None else agent.tools:
        if is_mcp(entry):
            continue  # only its server knows what it stands for
        if entry in MEMORY and not agent.memory:
            continue
        tool = built_in(entry) if isinstance(entry, str) else entry if isinstance(entry, Tool) else Tool(entry)
        if tool is None:
            raise ConfigError(f"The agent {agent.name} has the tool {entry!r}, which isn't built in.")
        if tools.setdefault(tool.spec.name, tool) is not tool:
            raise ConfigError(f"The agent {agent.name} has two tools named {tool.spec.name}.")
    return tools
