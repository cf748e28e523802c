"""Reads .mcp.json, which other programs read too: what only they use is ignored."""

import json
import logging
import re
from collections.abc import Callable, Container
from typing import Any

from wakeful.errors import InvalidInput
from wakeful.project.source import Source
from wakeful.schema.mcp import McpServer
from wakeful.schema.parse import parse, shown

log = logging.getLogger("wakeful")

_SERVERS = "mcpServers"
_SHARED_FIELDS = ("type", "start_timeout_seconds", "startTimeoutSeconds", "call_timeout_seconds", "callTimeoutSeconds")
_STDIO_FIELDS = ("command", "args", "env", "cwd")
_HTTP_FIELDS = ("url", "headers")
_HTTP_SPELLINGS = ("streamable-http", "streamable_http", "streamableHttp")
_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[][{}]')


def read_mcp(source: Source, warn: Callable[[str], object] = log.warning) -> dict[str, McpServer]:
    """The servers that are switched on. A broken one is left out, and `warn` is told why."""
    entries = _entries(source)
    servers = {}
    for name, entry in entries.items():
        try:
            if server := _server(name, entry):
                _check_apart(name, entries)
                servers[name] = server
        except InvalidInput as error:
            field = f"{_SERVERS}.{name}.{error.field or ''}"
            warn(source.located(f"the MCP server {shown(name)} is left out: {error}", field))
    return servers


def _entries(source: Source) -> dict[str, Any]:
    data = source.json() if source.text.strip() else {}
    _note_lines(source)
    if not isinstance(data, dict) or (data.keys() - {"$schema"} and _SERVERS not in data):
        raise source.error(f'`{_SERVERS}` is missing. The file looks like {{"{_SERVERS}": {{"NAME": {{...}}}}}}')
    entries = data.get(_SERVERS, {})
    if not isinstance(entries, dict):
        raise source.error(f"`{_SERVERS}` must be an object, with each server under its name", _SERVERS)
    return entries


def _server(name: str, entry: Any) -> McpServer | None:
    if not isinstance(entry, dict):
        raise InvalidInput("it must be an object, with `command` or `url`")
    switched_off = entry.get("disabled") or False
    if not isinstance(switched_off, bool):
        raise InvalidInput("`disabled` must be true or false", "disabled")
    if switched_off or entry.get("enabled") is False:
        return None
    if not 0 < len(name) <= 64 or not name.isprintable():
        raise InvalidInput("its name must be 1 to 64 printable characters")
    given = {key: value for key, value in entry.items() if value is not None}
    kind = given.get("type", "http" if "url" in given and "command" not in given else "stdio")
    given["type"] = "http" if kind in _HTTP_SPELLINGS else kind
    own = _STDIO_FIELDS if kind == "stdio" else _HTTP_FIELDS
    server = parse({key: _as_text(given[key]) for key in (*_SHARED_FIELDS, *own) if key in given}, McpServer)
    if not (server.command or server.url).strip():
        raise InvalidInput(f"`{own[0]}` is required for a server of the type `{server.type}`", own[0])
    return server


def _check_apart(name: str, others: Container[str]) -> None:
    """With servers `a` and `a__b`, the tool `mcp__a__b__c` and the rule `mcp__a__*` would have two meanings."""
    for gap in re.finditer("(?=__)", f"{name}_"):
        if (other := name[: gap.start()]) in others:
            raise InvalidInput(f"its tools' names would look like those of {shown(other)}. Rename one of the two")


def _as_text(value: Any) -> Any:
    """People write `"PORT": 8080` and `["--port", 8080]`."""

    def text(item: Any) -> Any:
        return json.dumps(item) if isinstance(item, int | float) else item

    if isinstance(value, dict):
        return {key: text(item) for key, item in value.items()}
    return [text(item) for item in value] if isinstance(value, list) else value


def _note_lines(source: Source) -> None:
    """json keeps no positions, so find the keys of a text that it has accepted."""
    path: list[str] = []
    line, counted = 1, 0
    for token in _TOKEN.finditer(source.text):
        if token[2]:
            line, counted = line + source.text.count("\n", counted, token.start()), token.start()
            path[-1] = json.loads(token[1])
            if len(path) <= 4:
                source.note(path, line)
        elif token[0] in "{[":
            path.append("")
        elif not token[1]:
            path.pop()
