"""Hands `Runtime(deps=...)` to the tools that were given in code. Built-in ones never see it."""

from typing import TypeVar

from msgspec.structs import asdict, replace

from wakeful.errors import ConfigError
from wakeful.schema.config import Agent, ModeOverrides
from wakeful.tools.base import Tool

Definition = TypeVar("Definition", Agent, ModeOverrides)


def with_deps(agent: Agent, deps: object) -> Agent:
    if not isinstance(agent, Agent):
        raise ConfigError(f"`agents` is a list of `wakeful.Agent`, and has a {type(agent).__name__}.")
    if deps is None:
        return agent
    modes = {name: _bound(table, deps) for name, table in asdict(agent).items() if isinstance(table, ModeOverrides)}
    return replace(_bound(agent, deps), **modes)


def _bound(definition: Definition, deps: object) -> Definition:
    if not isinstance(definition.tools, list | tuple):
        return definition
    return replace(definition, tools=[_tool(entry, deps) for entry in definition.tools])


def _tool(entry: object, deps: object) -> object:
    """What can't be a tool is left for the check of its agent, which names it."""
    try:
        return (entry if isinstance(entry, Tool) else Tool(entry)).with_deps(deps) if callable(entry) else entry
    except ConfigError:
        return entry
