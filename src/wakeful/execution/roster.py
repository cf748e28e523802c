"""From an agent's definition to what a session's runs need."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from wakeful.engines.claude import account as claude
from wakeful.errors import ConfigError, NotFound
from wakeful.execution.places import Places
from wakeful.execution.probes import Probes
from wakeful.execution.profiles import RecentProfiles
from wakeful.project.project import Project, for_mode
from wakeful.providers.base import Model
from wakeful.providers.catalog import default_model, resolve
from wakeful.providers.models import Models
from wakeful.schema.config import Agent, Effort, EngineName, MemoryScope, Mode, Restrictions, Settings
from wakeful.schema.events import Usage
from wakeful.schema.records import Profile, Session, ToolSpec
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.tools import registry
from wakeful.tools.base import Tool, Workspace
from wakeful.tools.names import CLAUDE_OWN, is_mcp
from wakeful.tools.rules import read_rule

if TYPE_CHECKING:
    from wakeful.execution.shelf import Shelf
    from wakeful.tools.mcp.servers import McpServers

INHERIT = "inherit"
CACHED_PROFILES = 512
CACHED_SHELVES = 32
TOOL_SEARCH = "tool_search"


class Deferrable(NamedTuple):
    """What an agent has beside built-in tools."""

    functions: tuple[ToolSpec, ...]
    mcp: tuple[str, ...]
    """Entries of its `tools`."""

    @classmethod
    def of(cls, agent: Agent, own: Mapping[str, Tool]) -> "Deferrable":
        if agent.tools is None:
            return cls((), ("*",))
        named = {entry for entry in agent.tools if isinstance(entry, str)}
        functions = tuple(tool.spec for name, tool in own.items() if name not in named)
        return cls(functions, tuple(filter(is_mcp, agent.tools)))


@dataclass(frozen=True, slots=True)
class Kit:
    """What each run takes afresh from its agent, so that an edit reaches sessions that exist."""

    engine: EngineName
    models: list[str]
    """The one to use, then its fallbacks."""
    effort: Effort | None
    max_iterations: int
    tools: Mapping[str, Tool]
    context_window: int | None
    """The agent's own, in tokens."""
    memory: tuple[MemoryScope, ...]
    deferred: Deferrable | None = None
    """What `tool_search` can load, if the session has it."""


def models_of(agent: Agent, settings: Settings, chosen: str | None = None) -> list[str]:
    """The model, then its fallbacks."""
    model = chosen or (None if agent.model == INHERIT else agent.model) or settings.model
    fallbacks = agent.fallback_models
    if fallbacks is None:
        fallbacks = settings.fallback_models if model == settings.model else ()
    first = model or (claude.default_model() if agent.engine == "claude-cli" else default_model(settings.providers))
    return list(dict.fromkeys([first, *fallbacks]))


class Roster:
    def __init__(self, project: Project, workspace: Workspace, models: Models, store: Store) -> None:
        self.store = store
        self.project = project
        self.workspace = workspace
        self.places = Places(workspace)
        self.models = models
        self.probes = Probes()
        self._agents: Mapping[str, Agent] = {}
        self._resolve = lru_cache(CACHED_PROFILES)(self._resolve_agent)
        self._profiles: dict[str, Profile] = {}
        self.recent_profiles = RecentProfiles()
        self._shelves: dict[tuple[int, ...], Shelf] = {}
        self._mcp: McpServers | None = None

    async def close(self) -> None:
        await self.workspace.checker.close()
        if self._mcp:
            await self._mcp.close()

    @property
    def settings(self) -> Settings:
        return self.project.settings

    def open(self, model: str) -> Model:
        return self.models.open(model, self.settings.providers)

    async def cost(self, model: str, usage: Usage) -> float | None:
        return await self.models.prices.cost(resolve(model, self.settings.providers, needs_key=False), usage)

    def agent(self, name: str, mode: Mode) -> tuple[Agent, dict[str, Tool]]:
        self.project.agent(name)  # looks at this agent's file now, however recently the others were looked at
        if (agents := self.project.last_agents) is not self._agents:
            self._agents = agents
            self._resolve.cache_clear()
        return self._resolve(name, mode)

    def _resolve_agent(self, name: str, mode: Mode) -> tuple[Agent, dict[str, Tool]]:
        agent = for_mode(self._agents[name], mode)
        return agent, registry.tools_of(agent)

    def restrictions(self, session: Session) -> list[Restrictions]:
        """Those of its agent and of every ancestor's, so that a child is never allowed more than its parent."""
        found = []
        for name, as_created in session.lineage.items():
            try:
                restrictions = self.project.agent(name).permissions
            except (NotFound, ConfigError):
                restrictions = as_created
            if restrictions:
                found.append(restrictions)
        return found

    def usable_models(self, chosen: str | None, agent: Agent) -> list[str]:
        """Raises ConfigError, saying what to set, unless each can be called."""
        settings, on_claude = self.settings, agent.engine == "claude-cli"
        models = models_of(agent, settings, chosen)
        for each in models:
            self.project.check_model(each)
            (claude.endpoint_for if on_claude else resolve)(each, settings.providers)
        return models

    async def specs(
        self, agent: Agent, own: Mapping[str, Tool], *, mcp: bool = True
    ) -> tuple[tuple[ToolSpec, ...], tuple[str, ...] | None]:
        """The tools that a new session is told of, and its profile's `deferred`."""
        deferrable = Deferrable.of(agent, own)
        if not mcp:
            deferrable = deferrable._replace(mcp=())
        functions = {spec.name for spec in deferrable.functions}
        specs = [tool.spec for name, tool in own.items() if name != TOOL_SEARCH or name in functions]
        specs += [tool.spec for tool in self.project.extra_tools(agent)]
        shelf = await self.shelf(deferrable)
        if shelf is None:
            return tuple(specs), None
        if shelf.chars <= self.settings.limits.listed_tool_chars or TOOL_SEARCH in functions or self._no_search(agent):
            return (*specs, *shelf.specs[len(functions) :]), None
        return (*(spec for spec in specs if spec.name not in functions), shelf.search_spec), deferrable.mcp

    def _no_search(self, agent: Agent) -> bool:
        denied = (*self.settings.permissions.deny, *(agent.permissions.deny if agent.permissions else ()))
        return any(read_rule(rule).names(TOOL_SEARCH) for rule in denied)

    async def shelf(self, deferrable: Deferrable) -> "Shelf | None":
        """Those tools as they are now, the functions first. The same object for as long as none has changed."""
        specs = list(deferrable.functions)
        if deferrable.mcp and self.project.mcp_servers:
            specs += await self._mcp_servers().specs(deferrable.mcp)
        if not specs:
            return None
        key = tuple(map(id, specs))  # the shelf keeps them alive
        if key not in self._shelves:
            from wakeful.execution.shelf import Shelf

            if len(self._shelves) >= CACHED_SHELVES:
                del self._shelves[next(iter(self._shelves))]
            self._shelves[key] = Shelf(specs)
        return self._shelves[key]

    def mcp_tool(self, name: str) -> Tool | None:
        return self._mcp_servers().tool(name)

    def _mcp_servers(self) -> "McpServers":
        if self._mcp is None:
            from wakeful.tools.mcp.servers import McpServers

            self._mcp = McpServers(lambda: self.project.mcp_servers, self.workspace)
        return self._mcp

    async def profile(self, id: str) -> Profile:
        if id not in self._profiles:
            if len(self._profiles) >= CACHED_PROFILES:
                self._profiles.clear()
            self._profiles[id] = await self.store.read(Queries.profile, id)
        return self._profiles[id]

    def kit(self, session: Session, profile: Profile) -> Kit:
        try:
            agent, own = self.agent(session.agent, session.mode)
            deferred = None if profile.deferred is None else Deferrable.of(agent, own)
            if deferred and session.owner and not profile.deferred:  # it was given no MCP tools
                deferred = deferred._replace(mcp=())
        except (NotFound, ConfigError):  # a slip in an editor must not end a night's work
            own, deferred = {}, None if profile.deferred is None else Deferrable((), profile.deferred)
            agent = Agent(
                name=session.agent,
                model=profile.model,
                engine=profile.engine,
                max_iterations=profile.max_iterations,
                memory=(),
            )
        own = {tool.spec.name: tool for tool in self.project.extra_tools(agent)} | own
        names = {spec.name for spec in profile.tools} | {"read_output"}
        if deferred:  # how a call runs, and is picked up after a crash, doesn't depend on its tool being loaded
            names.update(spec.name for spec in deferred.functions)
        if agent.engine != "claude-cli":
            names -= CLAUDE_OWN.keys()
        tools = {}
        for name in names:
            tool = self.mcp_tool(name) if is_mcp(name) else own.get(name) or registry.built_in(name)
            if tool:
                tools[name] = tool
        models = self.usable_models(session.model, agent)
        return Kit(
            agent.engine,
            models,
            agent.reasoning_effort,
            agent.max_iterations,
            tools,
            agent.context_window,
            agent.memory,
            deferred,
        )
