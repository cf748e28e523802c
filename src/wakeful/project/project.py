"""A project's settings and agents, as of now."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

import msgspec

from wakeful.errors import ConfigError, InvalidInput, NotFound
from wakeful.project.catalog import Catalog
from wakeful.project.lookup import lookup_tools
from wakeful.project.validation import (
    AGENT_SEARCH,
    LOOKUP_TOOLS,
    SKILL,
    SKILL_SEARCH,
    as_data,
    check_rules,
    tool_names,
    valid_agent,
    valid_settings,
)
from wakeful.schema.config import Agent, Daemon, Mode, ModeOverrides, Provider, Settings
from wakeful.schema.mcp import McpServer
from wakeful.schema.parse import shown, suggestion
from wakeful.tools.base import Tool
from wakeful.tools.names import BUILT_IN, CLAUDE_OWN

if TYPE_CHECKING:
    from wakeful.project.configuration import Configuration
    from wakeful.project.library import Library

_USES_FILES = frozenset(("read_file", "write_file", "edit_file", "glob", "grep", "shell", *CLAUDE_OWN))
_START_AGENTS = ("agent_spawn", "task_create")
_NO_SERVERS: Mapping[str, McpServer] = MappingProxyType({})


class Project:
    """Agents given in code win over files, and files over built-in agents. With no folder, nothing is read."""

    def __init__(
        self,
        folder: Path | None,
        *,
        agents: Sequence[Agent] = (),
        providers: Mapping[str, Provider] | None = None,
        settings: Settings | None = None,
        model: str | None = None,
        state_dir: Path | None = None,
    ) -> None:
        """`state_dir` has the record of what the user trusts. Default: the one that the commands use."""
        self._given = _by_name(agents)
        functions = (name for each in self._given.values() for name in tool_names(each))
        self._tools = tuple(dict.fromkeys([*BUILT_IN, *LOOKUP_TOOLS, *functions]))
        for agent in self._given.values():
            with _blaming(f"The agent {shown(agent.name)}"):
                check_rules(agent.permissions, self._tools)
        with _blaming("The arguments"):
            self._overlay = valid_settings(as_data({"model": model, "providers": providers or {}}), self._tools)
        with _blaming("The settings"):
            self._base = valid_settings(as_data(settings or {}), self._tools)
        self._settings = self._overlaid(self._base)
        self._configuration: Configuration | None = None
        self._library: Library | None = None
        self._from_files: Mapping[str, Agent] = {}
        self._agents: Mapping[str, Agent] = MappingProxyType(self._given)
        self._catalog: Catalog | None = None
        self._logged: set[str] = set()
        if folder is not None:
            from wakeful.project import configuration  # imports TOML

            if not folder.is_dir():
                raise ConfigError(f"The project {folder} is not a folder")
            state, own = state_dir and state_dir.resolve(), None if settings is None else self._base
            self._configuration = configuration.Configuration(folder.resolve(), state, self._tools, own)
            self._refresh_agents()
            self._current_library().refresh_skills()

    # Settings

    @property
    def settings(self) -> Settings:
        """As far as they are trusted. While the file is broken, the last good ones."""
        if configuration := self._configuration:
            configuration.refresh(servers=False)
            if configuration.settings is not self._base:
                self._base, self._settings = configuration.settings, self._overlaid(configuration.settings)
        return self._settings

    @property
    def last_settings(self) -> Settings:
        """With no look at the files, which may log."""
        return self._settings

    @property
    def mcp_servers(self) -> Mapping[str, McpServer]:
        """Those of `.mcp.json` that are trusted. The same object for as long as none of them has changed."""
        if self._configuration is None:
            return _NO_SERVERS
        self._configuration.refresh()
        return self._configuration.mcp_servers

    def check(self) -> None:
        """Raise ConfigError while settings.toml is broken, or a trusted provider has been edited."""
        if self._configuration:
            self._configuration.refresh(servers=False)
            self._configuration.check(self._overlay.providers)

    def check_model(self, model: str) -> None:
        """Raise ConfigError if the project sets up the provider of `PROVIDER:MODEL`, and that isn't trusted.

        Otherwise a call that was meant for the project's own proxy would go to the built-in provider of that name.
        """
        provider = model.partition(":")[0].strip()
        if self._configuration and provider not in self._overlay.providers:
            self._configuration.check_provider(provider)

    def _overlaid(self, settings: Settings) -> Settings:
        model, providers = self._overlay.model or settings.model, settings.providers | self._overlay.providers
        return msgspec.structs.replace(settings, model=model, providers=providers)

    # Agents

    def agents(self) -> Mapping[str, Agent]:
        """The usable agents. The same object for as long as none of them has changed."""
        self._refresh_agents()
        return self._agents

    @property
    def last_agents(self) -> Mapping[str, Agent]:
        """With no look at the files."""
        return self._agents

    def agent(self, name: str) -> Agent:
        self._refresh_agents(name, force=name not in self._agents and name not in self._broken)
        if agent := self._agents.get(name):
            return agent
        if name in self._broken:
            raise ConfigError(self._broken[name])
        raise NotFound(f"There is no agent {shown(name)}. {suggestion(name, [*self._agents, *self._broken], 'agents')}")

    def problems(self) -> list[str]:
        """Broken files, what waits for trust, and warnings. Each is also logged when it appears."""
        if self._configuration is None:
            return []
        self._refresh_agents(force=True)
        library = self._current_library()
        library.refresh_skills(force=True)
        return self._configuration.problems + library.problems

    @property
    def _broken(self) -> Mapping[str, str]:
        return self._library.broken if self._library else {}

    def _current_library(self) -> "Library":
        assert self._configuration
        self._configuration.refresh()
        reach, library = self._configuration.reach, self._library
        words = (self._configuration.settings.model_aliases, tuple(self._configuration.mcp_servers), self._tools)
        if library is None or library.reach != reach or library.vocabulary != words:
            from wakeful.project.dialect import Vocabulary
            from wakeful.project.library import Library  # imports YAML

            library = self._library = Library(reach, Vocabulary(*words), self._logged)
        return library

    def _refresh_agents(self, name: str | None = None, *, force: bool = False) -> None:
        if self._configuration is None:
            return
        library = self._current_library()
        library.refresh_agents(name, force=force)
        if library.agents is not self._from_files:
            self._from_files = library.agents
            if (agents := library.agents | self._given) != self._agents:
                self._agents, self._catalog = MappingProxyType(dict(sorted(agents.items()))), None

    # What a session is told

    def briefing(
        self, agent: Agent, tools: Collection[str], root: Path, cwd: Path, *, instructions: bool = True
    ) -> str:
        """The system prompt of a new session that has `tools`, those of `extra_tools` included.

        `root` is the workspace, or a git worktree of it. Agents and skills are listed as they were last looked at.
        Without `instructions`, it has nothing of the instruction files.
        """
        parts, library = [agent.prompt.strip()], self._library
        if not _USES_FILES.isdisjoint(tools):
            parts.append(f"Your working directory is {root / cwd}. Relative paths start there.")
        if library and instructions:
            parts.append(library.instructions.text(root, cwd))
        if starter := next((name for name in _START_AGENTS if name in tools), None):
            parts.append(f"Agents that {starter} can start:\n{self._agent_catalog().listing}")
        if library and library.skills and SKILL in tools:
            heading = "Skills. Before a task that one of them covers, load it with the skill tool and follow it:"
            parts.append(f"{heading}\n{library.skill_catalog.listing}")
        return "\n\n".join(filter(None, parts))

    def extra_tools(self, agent: Agent) -> list[Tool]:
        """To add to the agent's own: `skill` if there are skills and it can read, and a search for each long list."""
        own = BUILT_IN if agent.tools is None else [each for each in agent.tools if isinstance(each, str)]
        denied = agent.permissions.deny if agent.permissions else ()
        names = []
        if any(name in own for name in _START_AGENTS) and not self._agent_catalog().is_complete:
            names.append(AGENT_SEARCH)
        if self._library and ("read_file" in own or "Read" in own) and SKILL not in denied:
            self._library.refresh_skills()
            if self._library.skills:
                names += [SKILL] if self._library.skill_catalog.is_complete else [SKILL, SKILL_SEARCH]
        taken = (*denied, *self._functions.get(agent.name, ()))
        return [self._lookup_tools[name] for name in names if name not in taken]

    @cached_property
    def _functions(self) -> dict[str, list[str]]:
        return {name: tool_names(agent) for name, agent in self._given.items()}

    @cached_property
    def _lookup_tools(self) -> dict[str, Tool]:
        return lookup_tools(self._agent_catalog, self._current_library)

    def _agent_catalog(self) -> Catalog:
        if self._catalog is None:
            descriptions = {name: agent.description for name, agent in self._agents.items()}
            self._catalog = Catalog(descriptions, AGENT_SEARCH, first=("assistant", "coder", "reviewer"))
        return self._catalog

    # Daemons, as of the last look at the agents

    def schedule_refusal(self, name: str, daemon: Daemon) -> str | None:
        if self._configuration is None or name in self._given:
            return None
        return self._configuration.schedule_refusal(name, daemon)

    def broken_agents(self) -> dict[str, str]:
        return {name: error for name, error in self._broken.items() if name not in self._given}


def for_mode(agent: Agent, mode: Mode) -> Agent:
    """The agent, with the fields that its table for `mode` sets."""
    table = getattr(agent, mode)
    if table is None:
        return agent
    changes = {name: value for name in ModeOverrides.__struct_fields__ if (value := getattr(table, name)) is not None}
    return msgspec.structs.replace(agent, **changes)


def _by_name(agents: Sequence[Agent]) -> dict[str, Agent]:
    found: dict[str, Agent] = {}
    for index, given in enumerate(agents):
        with _blaming(f"The agent {shown(given.name)}" if isinstance(given, Agent) else f"`agents[{index}]`"):
            agent = valid_agent(as_data(given), None)
        if agent.name in found:
            raise ConfigError(f"There are two agents named `{agent.name}`")
        found[agent.name] = agent
    return found


@contextlib.contextmanager
def _blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, ConfigError) as error:
        raise ConfigError(f"{subject}: {error}") from None
