import json
import subprocess
import sys
from pathlib import Path

import pytest

from wakeful.errors import ConfigError
from wakeful.project.mcp_file import read_mcp
from wakeful.project.source import Source
from wakeful.schema.mcp import McpServer


def read(text):
    warnings = []
    return read_mcp(Source(Path(".mcp.json"), text), warnings.append), warnings


def file_of(**servers):
    return json.dumps({"mcpServers": servers}, indent=1)


@pytest.mark.parametrize(
    ("entry", "server"),
    [
        (
            {"command": "npx", "args": ["-p", 80], "env": {"KEY": "${KEY:-x}", "DEBUG": True}, "cwd": "web"},
            McpServer(command="npx", args=("-p", "80"), env={"KEY": "${KEY:-x}", "DEBUG": "true"}, cwd="web"),
        ),
        ({"type": "stdio", "command": "x", "env": None, "autoApprove": ["a"], "timeout": 60}, McpServer(command="x")),
        ({"url": "${URL}", "headers": {"A": "b"}}, McpServer(type="http", url="${URL}", headers={"A": "b"})),
        ({"type": "streamable-http", "url": "u", "env": {"A": "b"}}, McpServer(type="http", url="u")),
        ({"type": "sse", "url": "u", "disabled": False}, McpServer(type="sse", url="u")),
        ({"command": "x", "callTimeoutSeconds": 5}, McpServer(command="x", call_timeout_seconds=5)),
    ],
)
def test_a_server_as_people_write_it(entry, server):
    assert read(file_of(one=entry)) == ({"one": server}, [])


@pytest.mark.parametrize("text", ["", "{}", file_of(), file_of(a={"disabled": True}, b={"enabled": False})])
def test_no_servers(text):
    assert read(text) == ({}, [])


@pytest.mark.parametrize(
    ("entry", "line", "reason"),
    [
        ("npx", 6, "it must be an object"),
        ({}, 6, "`command` is required"),
        ({"type": "http", "command": "x"}, 6, "`url` is required"),
        ({"url": "u", "type": "ws"}, 8, "`type` must be one of"),
        ({"command": "x", "args": "-y"}, 8, "`args` must be a list"),
        ({"command": "x", "env": {"A": "b", "C": []}}, 10, "`env.C` must be a string"),
        ({"command": "x", "disabled": "no"}, 8, "`disabled` must be true or false"),
    ],
)
def test_a_broken_server_is_located_and_the_others_stay(entry, line, reason):
    servers, [warning] = read(file_of(first={"command": '{"['}, bad=entry, last={"url": "u"}))
    assert list(servers) == ["first", "last"]
    assert warning.startswith(f".mcp.json:{line}: the MCP server `bad` is left out: {reason}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"mcpServers": {\n// off\n}}', ":3: this is not valid JSON: JSON has no comments"),
        ('{"mcpServers": {},}', "comma"),
        ('{"servers": {}}', ":1: `mcpServers` is missing"),
        ("[]", ":1: `mcpServers` is missing"),
        ('{\n"mcpServers": []}', ":2: `mcpServers` must be an object"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_broken_file(text, message):
    with pytest.raises(ConfigError, match=message):
        read(text)


def test_reading_does_not_import_the_sdk():
    code = "import sys, wakeful.project.mcp_file; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", ["db__admin", "db_"])
def test_no_tool_name_can_belong_to_two_servers(name):
    servers, [warning] = read(file_of(**{each: {"command": "x"} for each in (name, "db", "db_2", "a__b")}))
    assert list(servers) == ["db", "db_2", "a__b"]
    assert "would look like those of `db`" in warning
