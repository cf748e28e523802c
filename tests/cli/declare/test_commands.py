import os

import pytest
from typer.main import get_command

import wakeful
from wakeful.cli.declare.commands import app
from wakeful.cli.declare.sections import SECTIONS


@pytest.mark.parametrize("option", ["--help", "--version"])
async def test_help_and_version_import_none_of_the_runtime(shell, option):
    command = await shell.finish(option, python=("-X", "importtime", "-m", "wakeful"))
    imported = {line.rpartition("|")[2].strip() for line in command.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"wakeful.runtime", "asyncio", "aiohttp", "msgspec", "starlette", "rich"}


def test_every_command_has_its_place_in_the_help():
    assert set(get_command(app).commands) == {name for names in SECTIONS.values() for name in names}


async def test_agent_names_are_completed_past_a_broken_file(shell, model):
    (shell.folder / ".wakeful/agents/broken.md").write_text("---\nmax_iterations: many\n---\n")
    asked = {"_WAKEFUL_COMPLETE": "complete_bash", "COMP_WORDS": "wakeful run le", "COMP_CWORD": "2"}
    completion = await shell.finish(env=asked)
    assert (completion.stdout, completion.stderr) == (b"lead\n", "")


async def test_a_bug_shows_no_traceback(shell):
    broken = ("-c", "import wakeful.cli, wakeful.project.scaffold as s; s.init = None; wakeful.cli.main()")
    assert "WAKEFUL_DEBUG=1" in (await shell.finish("init", python=broken, status=1)).stderr


async def test_a_closed_pipe_is_no_error(shell):
    reader, writer = os.pipe()
    os.close(reader)
    assert (await shell.finish("init", stdout=writer)).stderr == ""
    os.close(writer)


async def test_agents_are_listed_with_why_they_cant_run(shell):
    agents = {agent["name"]: agent for agent in await shell.json("agents")}
    assert agents["coder"]["model"] is None and "OPENROUTER_API_KEY" in agents["coder"]["problem"]


async def test_version(shell):
    assert (await shell.finish("--version")).stdout.decode() == f"wakeful {wakeful.__version__}\n"


async def test_init_says_what_it_made_and_keeps_edits(shell):
    first = (await shell.finish("init")).stdout.decode()
    assert "Created .wakeful/settings.toml" in first and "wakeful run" in first
    settings = shell.folder / ".wakeful/settings.toml"
    settings.write_text("# mine\n")
    assert b"Nothing was changed" in (await shell.finish("init")).stdout
    assert settings.read_text() == "# mine\n"


async def test_init_names_what_is_in_its_way(shell):
    (shell.folder / ".wakeful").write_text("a file")
    assert ".wakeful" in (await shell.finish("init", status=1)).stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "lead"], "MESSAGE"),
        (["run", "a", "b", "--max-cost", "-1"], "--max-cost"),
        (["run", "lead", "two", "words"], "in quotes"),
        (["cancle"], "Did you mean 'cancel'"),
        (["ps", "--al"], "--all"),
        (["serve", "--port", "70000"], "--port"),
    ],
)
async def test_bad_usage_names_the_argument(shell, arguments, named):
    assert named in (await shell.finish(*arguments, status=2)).stderr.splitlines()[-1]
