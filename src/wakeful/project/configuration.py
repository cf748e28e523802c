"""A project's settings and MCP servers: kept current, and held to what the user has trusted."""

import logging
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Generic, TypeVar

import msgspec

from wakeful.errors import ConfigError
from wakeful.project import trust
from wakeful.project.links import Reach, links_out
from wakeful.project.settings_file import read_settings
from wakeful.project.source import Source, WatchedFile
from wakeful.project.state import AGENT_FOLDERS, INSTRUCTION_FILES, MCP_FILE, SETTINGS_FILE, SKILL_FOLDERS
from wakeful.schema.config import Daemon, Settings
from wakeful.schema.mcp import McpServer
from wakeful.schema.parse import shown

log = logging.getLogger("wakeful")

_Value = TypeVar("_Value")


class _Parsed(Generic[_Value]):
    """A file's last good value."""

    def __init__(self, path: Path, read: Callable[[Source], _Value], default: _Value) -> None:
        self._file, self._read, self._default = WatchedFile(path), read, default
        self.value = default
        self.error: str | None = None

    def refresh(self) -> bool:
        if not self._file.refresh():
            return False
        try:
            self.value, self.error = self._read(self._file.source()) if self._file.exists else self._default, None
        except ConfigError as error:
            self.error = str(error)
        return True


def wants_of(folder: Path) -> trust.Wants:
    """What there is to trust. Rules aren't checked, since they may name the tools of a program's own agents."""
    root = folder.resolve()
    settings = _Parsed(root / SETTINGS_FILE, lambda source: read_settings(source, None), Settings())
    servers = _mcp_file(root, [])
    settings.refresh()
    servers.refresh()
    if settings.error:
        raise ConfigError(settings.error)
    links = links_out(root, (*AGENT_FOLDERS, *SKILL_FOLDERS, *INSTRUCTION_FILES))
    return trust.Wants(settings.value, servers.value, links, _schedules(root, settings.value, servers.value))


def _schedules(root: Path, settings: Settings, servers: Collection[str]) -> dict[str, Daemon]:
    from wakeful.project.agent_file import AgentFile, pick_agents  # imports YAML
    from wakeful.project.dialect import Vocabulary
    from wakeful.project.folder import WatchedFolder

    reach = Reach(root, None, None)  # links are followed, since they are put to the user at the same time
    read = partial(AgentFile, reach=reach, vocabulary=Vocabulary(settings.model_aliases, tuple(servers)))
    folder = WatchedFolder(root / AGENT_FOLDERS[0], reach, pick_agents, read)
    folder.refresh()
    agents = (file.agent for files in folder.by_name.values() for file in files if file.agent)
    return {agent.name: trust.schedule_of(agent.daemon) for agent in agents if agent.daemon}


def ignored(changes: list[trust.Change]) -> str:
    names = ", ".join(shown(change.subject, 60) for change in changes[:8])
    more = f" and {len(changes) - 8:,} more" if len(changes) > 8 else ""
    return f"Ignored until the project is trusted as it is now: {names}{more}."


def _mcp_file(root: Path, warnings: list[str]) -> _Parsed[dict[str, McpServer]]:
    def read(source: Source) -> dict[str, McpServer]:
        from wakeful.project.mcp_file import read_mcp

        warnings.clear()
        return read_mcp(source, warnings.append)

    return _Parsed(root / MCP_FILE, read, {})


class Configuration:
    """As of the last `refresh`. With `given`, the caller's own settings, the settings file isn't read."""

    def __init__(self, root: Path, state_dir: Path | None, tools: Collection[str], given: Settings | None) -> None:
        self.settings = given or Settings()
        self.mcp_servers: Mapping[str, McpServer] = MappingProxyType({})
        self.reach = Reach(root, state_dir, None if trust.trusts_everything() else frozenset())
        self.problems: list[str] = []
        self._given = given
        self._mcp_warnings: list[str] = []
        self._settings = _Parsed(root / SETTINGS_FILE, lambda source: read_settings(source, tools), Settings())
        self._servers = _mcp_file(root, self._mcp_warnings)
        self._record: _Parsed[trust.Wants] | None = None
        self._untrusted_providers: list[str] = []
        self._remedy = f"Run `wakeful trust` in {root} to review and accept it, or set {trust.TRUST_VARIABLE}=1."
        if not trust.trusts_everything():
            path = trust.record_path(root, state_dir)
            self._record = _Parsed(path, lambda source: trust.decode(source.text), trust.Wants())
            if path != trust.record_path(root):
                self._remedy += f" The command needs WAKEFUL_STATE_DIR={path.parent}."
        if given is None and self._settings.refresh() and self._settings.error:
            raise ConfigError(self._settings.error)
        self._look(servers=True)
        self._apply()

    def refresh(self, *, servers: bool = True) -> None:
        if self._look(servers):
            self._apply()

    def check(self, own_providers: Collection[str]) -> None:
        """Raise ConfigError while a new request would run on settings that the file no longer has."""
        if self._settings.error:
            raise ConfigError(self._settings.error)
        for name in self._untrusted_providers:
            if name in self.settings.providers and name not in own_providers:
                raise ConfigError(f"The provider {shown(name)} has changed since it was trusted. {self._remedy}")

    def check_provider(self, name: str) -> None:
        if name in self._untrusted_providers and name not in self.settings.providers:
            raise ConfigError(f"The project's setup of the provider {shown(name)} isn't trusted. {self._remedy}")

    def schedule_refusal(self, name: str, daemon: Daemon) -> str | None:
        """Why the schedule in an agent's file may not start anything."""
        if self._record is None or (trusted := self._trusted.daemons.get(name)) == trust.schedule_of(daemon):
            return None
        flaw = "has changed since it was trusted" if trusted else "isn't trusted"
        return f"The schedule of {shown(name)} {flaw}. {self._remedy}"

    @property
    def _trusted(self) -> trust.Wants:
        return self._record.value if self._record and not self._record.error else trust.Wants()

    def _look(self, servers: bool) -> bool:
        changed = self._given is None and self._settings.refresh()
        changed |= servers and self._servers.refresh()
        return changed | bool(self._record and self._record.refresh())

    def _apply(self) -> None:
        given = wanted = trust.Wants(self._settings.value, self._servers.value)
        problems = [self._settings.error, self._servers.error, *self._mcp_warnings]
        if self._record:
            trusted = self._trusted
            if self._given:
                trusted = msgspec.structs.replace(trusted, settings=wanted.settings)
            given = trust.granted(wanted, trusted)
            self.reach = Reach(self.reach.root, self.reach.state_dir, frozenset(trusted.links))
            self._untrusted_providers = trust.changed_providers(wanted.settings, given.settings)
            if changes := trust.changes(wanted, trusted):
                problems.append(f"{ignored(changes)} {self._remedy}")
        self.settings = self._given or given.settings
        if given.mcp_servers != self.mcp_servers:
            self.mcp_servers = MappingProxyType(given.mcp_servers)
        logged, self.problems = set(self.problems), list(filter(None, problems))
        for problem in self.problems:
            if problem not in logged:
                log.warning("%s", problem)
