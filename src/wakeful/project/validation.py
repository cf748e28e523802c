"""The checks that agents and settings get, whether they come from files or from code."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from wakeful.errors import InvalidInput
from wakeful.schema.config import Agent, Config, EngineName, ModeOverrides, Restrictions, Settings
from wakeful.schema.parse import parse, shown, suggestion
from wakeful.tools.base import Tool
from wakeful.tools.names import BUILT_IN, CLAUDE_OWN
from wakeful.tools.rules import check_rule

MODES = ("chat", "subagent", "task", "daemon")
SKILL, SKILL_SEARCH, AGENT_SEARCH = LOOKUP_TOOLS = ("skill", "skill_search", "agent_search")
MCP_TOOLS = re.compile(r"mcp__(?:[^\s*(),]+|(?=.+__)[^\s*(),]+\*)")
"""A server's tools, as `mcp__SERVER` or `mcp__SERVER__*`; one of them; or the start of some and `*`."""


def as_data(value: Any) -> Any:
    """Configuration objects as plain data, since msgspec validates neither in constructors nor ready-made objects."""
    if isinstance(value, Config):
        value = msgspec.structs.asdict(value)
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    return {key: as_data(item) for key, item in value.items()} if isinstance(value, Mapping) else value


def valid_agent(data: Any, tools: Collection[str] | None, *, strict: bool = True) -> Agent:
    """`tools` is as in `valid_settings`."""
    agent = parse(data, Agent, strict=strict)
    for prefix, table in _tables(agent):
        if table.model != "inherit":
            _check_model(table.model, f"{prefix}model", " or `inherit`")
        _check_tools(table.tools or (), f"{prefix}tools", agent.engine)
    _check_fallbacks(agent.fallback_models or ())
    check_rules(agent.permissions, tools)
    if agent.daemon:
        from wakeful.schema.schedule import check_schedule

        check_schedule(agent.daemon)
    return agent


def valid_settings(data: Any, tools: Collection[str] | None) -> Settings:
    """`tools` has the name of every tool that a rule could be about. With None, rules aren't checked."""
    settings = parse(data, Settings)
    _check_model(settings.model, "model")
    _check_fallbacks(settings.fallback_models)
    for alias, model in settings.model_aliases.items():
        _check_model(model, f"model_aliases.{alias}")
    check_rules(settings.permissions, tools)
    if settings.webhooks:
        from wakeful.schema.webhooks import check_webhooks

        check_webhooks(settings.webhooks)
    return settings


def check_rules(rules: Restrictions | None, tools: Collection[str] | None) -> None:
    if rules is None or tools is None:
        return
    for kind, entries in msgspec.structs.asdict(rules).items():
        for index, entry in enumerate(entries):
            try:
                check_rule(entry, tools)
            except InvalidInput as error:
                field = f"permissions.{kind}[{index}]"
                raise InvalidInput(f"`{field}`: {error}", field) from None


def tool_names(agent: Agent) -> list[str]:
    """The tools that the agent lists, in any mode, by the names that permissions have for them."""
    names = (_tool_name(tool) for _, table in _tables(agent) for tool in table.tools or ())
    return [CLAUDE_OWN.get(name, name) for name in names if not MCP_TOOLS.fullmatch(name)]


def _tables(agent: Agent) -> Iterator[tuple[str, Agent | ModeOverrides]]:
    yield "", agent
    for mode in MODES:
        if table := getattr(agent, mode):
            yield f"{mode}.", table


def _tool_name(tool: Any) -> str:
    if isinstance(tool, str):
        return tool
    return (tool if isinstance(tool, Tool) else Tool(tool)).spec.name


def _check_tools(tools: Sequence[Any], field: str, engine: EngineName) -> None:
    seen = set()
    for index, tool in enumerate(tools):
        entry, name = f"{field}[{index}]", _tool_name(tool)
        if name in CLAUDE_OWN:
            if not isinstance(tool, str) or engine != "claude-cli":
                whose = "is the Claude CLI's own tool, which an agent with the engine `claude-cli` can list by name"
                raise InvalidInput(f"`{entry}`: `{name}` {whose}. The built-in one is `{CLAUDE_OWN[name]}`", entry)
        elif isinstance(tool, str) and name not in BUILT_IN and not MCP_TOOLS.fullmatch(name):
            hint = suggestion(name, BUILT_IN, "built-in tools")
            raise InvalidInput(f"`{entry}`: {shown(name)} is not a built-in tool. {hint}", entry)
        if name in seen:
            raise InvalidInput(f"`{entry}`: there are two tools named `{name}`", entry)
        seen.add(name)


def _check_fallbacks(models: Sequence[str]) -> None:
    for index, model in enumerate(models):
        _check_model(model, f"fallback_models[{index}]")


def _check_model(model: str | None, field: str, otherwise: str = "") -> None:
    if model is not None and not all(part.strip() for part in model.partition(":")):
        raise InvalidInput(
            f"`{field}` must be PROVIDER:MODEL (such as `ollama:qwen3`){otherwise}, not {shown(model)}", field
        )
