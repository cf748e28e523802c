"""What the manual names exists: pages, commands, options, routes, settings and variables."""

import json
import re
import runpy
import shlex
import typing

import aiohttp
import pytest
import typer

from tests.docs.pages import PAGES, ROOT, anchors, blocks, links, tokens
from wakeful import Settings
from wakeful.cli import app
from wakeful.project.project import Project
from wakeful.project.state import api_token
from wakeful.schema.events import Event
from wakeful.server.serve import serving

COMMANDS = typer.main.get_command(app)


def test_the_settings_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write-settings"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "run scripts/write-settings"


def test_every_variable_is_in_the_table():
    def variables(*files):
        return {name for file in files for name in re.findall(r"WAKEFUL_[A-Z_]+", file.read_text("utf-8"))}

    assert variables(*ROOT.glob("src/**/*.py")) == variables(ROOT / "docs/environment.md")


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in links(page):
            if not re.match(r"\w+:", link):
                path, _, anchor = link.partition("#")
                target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page}: {link}")
    assert broken == []


def command_lines(page):
    """The words after `wakeful`, in shell blocks and in the text."""
    lines = [token.content for token in tokens(page) if token.type == "code_inline"]
    lines += [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    lines += [line[2:] for block in blocks(page, "console") for line in block.splitlines() if line.startswith("$ ")]
    for line in lines:
        for arguments in re.findall(r"(?:^|[ /])wakeful ([^|>#;&]+)", line):
            yield [word.strip("[]") for word in shlex.split(arguments)]


def unknown(words):
    command = COMMANDS
    while words and hasattr(command, "commands") and words[0][0].islower():
        if words[0] not in command.commands:
            return words[:1]
        command, words = command.commands[words[0]], words[1:]
    options = {"--help", *(name for each in command.params for name in each.opts + each.secondary_opts)}
    return [word for word in words if re.match(r"--?\w", word) and word.partition("=")[0] not in options]


def test_every_command_and_option_is_real():
    lines = [(page, words) for page in PAGES for words in command_lines(page)]
    assert len(lines) > 100
    assert [(page, *words) for page, words in lines if unknown(words)] == []
    assert unknown(["tasks", "shew", "ID"]) == ["shew"] and unknown(["run", "lead", "-d", "--jsn"]) == ["--jsn"]


def test_every_command_is_listed():
    listed = {token.content.split()[0] for token in tokens("docs/cli.md") if token.type == "code_inline"}
    assert set(COMMANDS.commands) <= listed


async def test_every_route_and_event_is_described(rig):
    manual = "".join((ROOT / page).read_text("utf-8") for page in PAGES)
    async with serving(await rig.start("lead"), 0) as url:
        headers = {"Authorization": f"Bearer {api_token(rig.state_dir)}"}
        async with aiohttp.request("GET", f"{url}/openapi.json", headers=headers) as response:
            paths = (await response.json())["paths"]
    routes = [f"`{method.upper()} {path}`" for path, methods in paths.items() for method in methods]
    events = [f"`{event.__struct_config__.tag}`" for event in typing.get_args(Event)]
    assert routes and events
    assert [name for name in routes + events if name not in manual] == []


def files(page):
    """Each block that is a project's file, with the path that it would have."""
    for text in blocks(page, "toml"):
        yield ".wakeful/settings.toml", text
    for text in blocks(page, "markdown"):
        yield ".wakeful/skills/a/SKILL.md" if page == "docs/skills.md" else ".wakeful/agents/example.md", text
    for text in blocks(page, "json"):
        if "mcpServers" in json.loads(text):
            yield ".mcp.json", text


@pytest.mark.parametrize(("path", "text"), [pytest.param(*file, id=page) for page in PAGES for file in files(page)])
def test_a_file_loads(path, text, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("WAKEFUL_TRUST_PROJECT", "1")
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(text, encoding="utf-8")
    project = Project(tmp_path)
    project.check()
    assert ("example" in project.agents()) == path.endswith("example.md")
    assert bool(project.extra_tools(project.agent("assistant"))) == path.endswith("SKILL.md")
    assert (project.settings != Settings()) == path.endswith(".toml")
    assert bool(project.mcp_servers) == (path == ".mcp.json")
    assert (project.problems(), caplog.messages) == ([], [])
