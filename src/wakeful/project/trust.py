"""What a project wants, what the user has agreed to, and what is in effect while the two differ."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from wakeful.errors import ConfigError
from wakeful.project import state
from wakeful.schema.config import Config, Daemon, ModeOverrides, Permissions, Provider, Sandbox, Settings, Webhook
from wakeful.schema.mcp import McpServer

TRUST_VARIABLE = "WAKEFUL_TRUST_PROJECT"

# An agent's file can name any model, so these give a project nothing that its agents don't have.
_HARMLESS = ("model", "fallback_models", "model_aliases", "wake_window_ms")

_Ceilings = TypeVar("_Ceilings", bound=Config)
_Entry = TypeVar("_Entry", str, Webhook)


class Wants(Struct, frozen=True):
    """What a project's files ask for. The record of trust is a copy, made when the user agreed."""

    settings: Settings = field(default_factory=Settings)
    mcp_servers: dict[str, McpServer] = {}
    links: dict[str, str] = {}
    """Places outside the project, each with the link that leads there."""
    daemons: dict[str, Daemon] = {}
    """By agent, as `schedule_of` gives them."""


class Change(Struct, frozen=True):
    """One thing that waits for trust. Both fields have the project's own text."""

    subject: str
    detail: str


def trusts_everything() -> bool:
    return os.environ.get(TRUST_VARIABLE) == "1"


def schedule_of(daemon: Daemon) -> Daemon:
    """What takes trust: when it ticks, what it is told, and its budget. Any agent may choose its model and tools."""
    return msgspec.structs.replace(daemon, **dict.fromkeys(ModeOverrides.__struct_fields__))


def granted(wanted: Wants, trusted: Wants) -> Wants:
    """The stricter of the two in every respect, so that ignoring a setting never loosens anything."""
    servers = {name: server for name, server in wanted.mcp_servers.items() if trusted.mcp_servers.get(name) == server}
    links = {target: link for target, link in wanted.links.items() if target in trusted.links}
    daemons = {name: daemon for name, daemon in wanted.daemons.items() if trusted.daemons.get(name) == daemon}
    return Wants(_stricter(wanted.settings, trusted.settings), servers, links, daemons)


def _stricter(wanted: Settings, trusted: Settings) -> Settings:
    """A setting that isn't named here stays as it was trusted."""
    rules, old_rules, box, old_box = wanted.permissions, trusted.permissions, wanted.sandbox, trusted.sandbox
    return msgspec.structs.replace(
        trusted,
        **{name: getattr(wanted, name) for name in _HARMLESS},
        approval_timeout_seconds=min(wanted.approval_timeout_seconds, trusted.approval_timeout_seconds),
        resume_max_age_seconds=min(wanted.resume_max_age_seconds, trusted.resume_max_age_seconds),
        budget=_lower(wanted.budget, trusted.budget),
        daily_budget=_lower(wanted.daily_budget, trusted.daily_budget),
        limits=_lower(wanted.limits, trusted.limits),
        webhooks=_common(wanted.webhooks, trusted.webhooks),
        permissions=Permissions(
            allow=_common(rules.allow, old_rules.allow),
            ask=_either(rules.ask, old_rules.ask),
            deny=_either(rules.deny, old_rules.deny),
        ),
        sandbox=Sandbox(
            network=box.network and old_box.network,
            read=_common(box.read, old_box.read),
            write=_common(box.write, old_box.write),
            env=_common(box.env, old_box.env),
        ),
    )


def _lower(wanted: _Ceilings, trusted: _Ceilings) -> _Ceilings:
    def lowest(name: str) -> float | None:
        limits = (getattr(wanted, name), getattr(trusted, name))
        return min((limit for limit in limits if limit is not None), default=None)

    return type(wanted)(**{name: lowest(name) for name in wanted.__struct_fields__})


def _common(wanted: tuple[_Entry, ...], trusted: tuple[_Entry, ...]) -> tuple[_Entry, ...]:
    return tuple(filter(set(trusted).__contains__, wanted))


def _either(wanted: tuple[str, ...], trusted: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(wanted + trusted))


def changed_providers(wanted: Settings, given: Settings) -> list[str]:
    names = wanted.providers | given.providers
    return [name for name in names if _provider(wanted.providers.get(name)) != _provider(given.providers.get(name))]


def changes(wanted: Wants, trusted: Wants) -> list[Change]:
    """All that trusting `wanted` would put into effect."""
    given = granted(wanted, trusted)
    found = [
        Change(f"providers.{name}", _provider(wanted.settings.providers.get(name)))
        for name in changed_providers(wanted.settings, given.settings)
    ]
    for name in Settings.__struct_fields__:
        if name not in ("providers", "webhooks"):
            found += _differences(name, getattr(wanted.settings, name), getattr(given.settings, name))
    for index, webhook in enumerate(wanted.settings.webhooks):
        if webhook not in given.settings.webhooks:
            found.append(Change(f"webhooks[{index}]", f"is sent answers, commands and questions: {_set_in(webhook)}"))
    for name, daemon in wanted.daemons.items():
        if name not in given.daemons:
            found.append(Change(f"daemon {name}", f"runs by itself, and spends money: {_set_in(daemon)}"))
    for name, server in wanted.mcp_servers.items():
        if name not in given.mcp_servers:
            action = "runs as you, outside the sandbox" if server.type == "stdio" else "connects to"
            found.append(Change(f"MCP server {name}", f"{action}: {_text(server)}"))
    links = (pair for pair in wanted.links.items() if pair[0] not in given.links)
    return found + [Change(f"link {link}", f"puts {_text(target)} into prompts") for target, link in links]


def _differences(subject: str, wanted: Any, given: Any) -> Iterator[Change]:
    if isinstance(wanted, Config):
        for name in wanted.__struct_fields__:
            yield from _differences(f"{subject}.{name}", getattr(wanted, name), getattr(given, name))
    elif isinstance(wanted, tuple):
        for verb, these, those in (("adds", wanted, set(given)), ("drops", given, set(wanted))):
            if entries := [entry for entry in these if entry not in those]:
                yield Change(subject, f"{verb} {_text(entries)}")
    elif wanted != given:
        now, before = ("no limit" if value is None else _text(value) for value in (wanted, given))
        yield Change(subject, f"{now}, in place of {before}")


def _provider(provider: Provider | None) -> str:
    if provider is None:
        return "is removed"
    return f"gets your prompts, and your key if it uses one: {_set_in(provider)}"


def _set_in(table: Config) -> str:
    """The fields that don't have their default."""
    values = msgspec.structs.asdict(table)
    for each in msgspec.structs.fields(table):
        if values[each.name] == (each.default if each.default_factory is msgspec.NODEFAULT else each.default_factory()):
            del values[each.name]
    return _text(values)


def _text(value: Any) -> str:
    """In full and in ASCII, so that nothing can hide behind an ellipsis, a line break or a look-alike letter."""
    return json.dumps(msgspec.json.decode(msgspec.json.encode(value, order="sorted")))


def record_path(folder: Path, state_dir: Path | None = None) -> Path:
    """Never inside the project, which could then come with its own record."""
    root = folder.resolve()
    chosen = (state_dir or state.state_dir(root)).resolve()
    if chosen.is_relative_to(root):
        chosen = state.default_state_dir(root)
    return chosen / f"trust-{state.digest_of(root)}.json"


def decode(record: bytes | str) -> Wants:
    """A record that can't be read trusts nothing."""
    try:
        return msgspec.json.decode(record, type=Wants)
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return Wants()


def load(record: Path) -> Wants:
    try:
        return decode(record.read_bytes())
    except OSError:
        return Wants()


def save(record: Path, wants: Wants) -> None:
    import tempfile

    try:
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # With mode 0600, since a header may hold a secret; and renamed, since a server may be reading.
        with tempfile.NamedTemporaryFile(dir=record.parent, prefix="trust.", delete=False) as draft:
            draft.write(msgspec.json.encode(wants))
        Path(draft.name).replace(record)
    except OSError as error:
        raise ConfigError(f"Trust can't be recorded in {record}: {error.strerror}") from None
