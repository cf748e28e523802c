import json
import os

import pytest

from wakeful.project.agent_file import AgentFile
from wakeful.schema.config import Agent, ModeOverrides
from wakeful.tools.names import BUILT_IN


def read(path):
    file = AgentFile(path)
    file.refresh()
    return file


@pytest.fixture
def load(write):
    return lambda front: read(write("agents/a.md", f"---\n{front}\n---\nThe prompt.\n"))


CLEAN = "---\ndescription: Café.\ntools:\n  - grep\nchat:\n  maxIterations: 4\n---\nOne.\n\n---\nTwo.\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("---\n", "--- \n", 2),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("tools:", "# model: a:b\nmodel:\ntools:  # few"),
    ],
)
def test_how_a_file_is_saved_changes_nothing(write, text):
    assert read(write("agents/a.md", text)).agent == Agent(
        name="a", description="Café.", prompt="One.\n\n---\nTwo.", tools=["grep"], chat=ModeOverrides(max_iterations=4)
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('When: "a", "b". Or: c', 'When: "a", "b". Or: c'),
        ("Fixes bug #12 in C:\\new # a comment", "Fixes bug #12 in C:\\new"),
        ("[draft] *Fast* one", "[draft] *Fast* one"),
        ('"Why" questions', '"Why" questions'),
        ("'It''s: quoted'", "It's: quoted"),
        (json.dumps("An \N{OWL}\n"), "An \N{OWL}\n"),
        ("Folded: over\n  two lines", "Folded: over two lines"),
        ("\n  On the next line", "On the next line"),
        (">-\n  A block\n  model: x", "A block model: x"),
        ("First\nSecond: more\nhttps://example.org", "First\nSecond: more\nhttps://example.org"),
        ("Ask.\nContext: c\nuser: u\nassistant: a", "Ask.\nContext: c\nuser: u\nassistant: a"),
        ("Ask.\\n<example>\nmodel: m\n# h\n</example>", "Ask.\n<example>\nmodel: m\n# h\n</example>"),
    ],
)
def test_descriptions_as_people_write_them(load, written, expected):
    agent = load(f"description: {written}\ntools: Grep").agent
    assert (agent.description, agent.tools, agent.model) == (expected, ["grep"], None)


@pytest.mark.parametrize(
    "line", ["tols: Read", "Tools: Read", "Allowed-Tools: Read", " tools: Read", "tools:Read", "tools = Read"]
)
def test_a_mistyped_field_does_not_pass_for_part_of_the_description(load, line):
    file = load(f"description: Use: often\n{line}")
    assert file.agent is None
    assert "a.md:3: " in file.error


@pytest.mark.parametrize(
    ("written", "tools", "warning"),
    [
        ("Read, Edit, MultiEdit, bash,", ["read_file", "edit_file", "shell"], None),
        ("[Task, read_file]", ["agent_spawn", "read_file"], None),
        ("Read Grep", ["read_file", "grep"], None),
        ("*", list(BUILT_IN), None),
        ("[]", [], None),
        ("", [], "is blank"),
        ("WebSearch", [], "unknown tool `WebSearch`"),
        ("WebFetch, mcp__a, mcp__b__*, mcp__c__d", ["web_fetch", "mcp__a", "mcp__b__*", "mcp__c__d"], None),
        ("mcp__db__list_*, mcp__d*", ["mcp__db__list_*"], "unknown tool `mcp__d*`"),
        ("Read, Skill", ["read_file"], None),
        ("Raed, Grep", ["grep"], "Did you mean `Read`?"),
        ("Edit(docs/*, Write), Grep", ["grep"], "patterns are not supported"),
        ("Bash(git add:*), Task", ["agent_spawn"], "patterns are not supported"),
        ("Bash( ), Grep", ["grep"], "patterns are not supported"),
    ],
)
def test_tools_never_widen(load, written, tools, warning):
    file = load(f"tools: {written}")
    assert file.agent.tools == tools
    assert [warning in each and "a.md:2: " in each for each in file.warnings] == ([True] if warning else [])


def test_some_commands_become_the_shell_and_a_rule_against_the_rest(load):
    file = load("tools: Bash(git diff:*, git log:*), Read, Bash(make test)\npermissions: {deny: [web_fetch]}")
    assert (file.agent.tools, file.warnings) == (["read_file", "shell"], [])
    assert file.agent.permissions.deny == ("web_fetch", "shell(except git diff:*, git log:*, make test)")


def test_claude_code_fields(load):
    file = load("name: no\nmodel: sonnet\nmaxTurns: 7\ncolor: red")
    assert (file.agent.name, file.agent.model, file.agent.max_iterations) == ("no", None, 7)
    assert file.warnings == [f"{file.path}:5: `color` is a Claude Code field that has no effect here"]
    assert load("model: inherit").agent.model == "inherit"


def test_restrictions_apply_in_every_mode(load):
    agent = load("disallowedTools: Write, Bash(rm *), TodoWrite\nchat:\n  tools: Write, Read").agent
    assert set(BUILT_IN) - set(agent.tools) == {"write_file"}
    assert agent.permissions.deny == ("shell(rm *)",)
    assert agent.chat.tools == ["read_file"]
    assert load("permissionMode: plan\ntools: Read, Edit, Bash, Task").agent.tools == ["read_file"]


@pytest.mark.parametrize(
    ("front", "line", "words"),
    [
        ("name: a\nwake_in: all", 3, "Did you mean `wake_on`?"),
        (
            "description: x\ny\nchat:\n  model: a:b\n  maxIterations: many",
            6,
            "`chat.max_iterations` must be an integer",
        ),
        ("name: a\nmaxTurns: 0", 3, "must be at least 1"),
        ("maxTurns: 1\nmax_iterations: 2", 2, "keep one"),
        ("name: My Agent", 2, "`name` must start with"),
        ("model: gpt-5", 2, "must be PROVIDER:MODEL"),
        ("tools: []\ntools: Bash", 3, "`tools` is given twice"),
        ("tools: {Read: false}", 2, "must be a list of tool names"),
        ("name: a\ntools: [Read\nmodel: inherit\n", 3, "not valid YAML"),
        ('name: "\\UFFFFFFFF"', 2, "not valid YAML"),
        ("name: a\nmodel: \0", 3, "not valid YAML"),
        ("- a", 2, "must be lines of"),
        ("prompt: Another.", 2, "`prompt` is given twice"),
        ("disallowedTools: Wrte", 2, "Did you mean `Write`?"),
        ("isolation: remote", 2, "`isolation` must be"),
        ("permissions:\n  allow: [shell]", 3, "`permissions.allow` is an unknown field"),
        ("permissions:\n  ask: [grep]\n  deny: [shel(ls)]", 4, "`permissions.deny[0]`: `shel(ls)` names no tool"),
        ("tools: &a [*a]", 2, "too many values"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25)), 2, "too many"),
        ("tools:\n" + "- " * 5000, 2, "nested too deeply"),
        ("description: " + "x" * 70_000, 2, "longer than"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_an_error_has_the_file_line_and_field(load, front, line, words):
    file = load(front)
    assert file.error.startswith(f"{file.path}:{line}: ")
    assert words in file.error


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"tools: Read\n---\nPrompt", "must start with front matter"),
        (b"---\ntools: Read\nPrompt", "no closing `---`"),
        (b"---\n---\nCaf\xe9", "a.md:3: this is not UTF-8"),
        (b"---\n---\n" + b"x" * 2**20, "larger than 1 MiB"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_unusable_files(write, content, words):
    assert words in read(write("agents/a.md", content)).error


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "a.md")
    assert "not a regular file" in read(tmp_path / "a.md").error


def test_json_with_its_prompt_beside_it(write):
    file = read(write("agents/lead/agent.json", '\ufeff{"wakeOn": "all", "tools": ["Task"]}'))
    assert "AGENT.md: can't be read: it is missing" in file.error
    write("agents/lead/AGENT.md", "Lead.\r\n")
    assert file.refresh()
    assert file.agent == Agent(name="lead", prompt="Lead.", wake_on="all", tools=["agent_spawn"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\n"description": "{",\n"chat": {\n"model": "a:b"},\n"model": 5}', "agent.json:5: `model` must be a string"),
        ('{\n"chat": {\n"maxIterations": 0}}', "agent.json:3: `chat.max_iterations`"),
        ('{\n"tools": [],\n"tools": ["shell"]}', "agent.json:3: `tools` is given twice"),
        ('{\n"tools": []\n"model": null}', "agent.json:3: this is not valid JSON"),
        ('{"tools": [],\n}', "comma"),
        ("// Leads.\n{}", "JSON has no comments"),
        ("[]", "must be a JSON object"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_json_errors(write, text, words):
    write("agents/lead/AGENT.md", "Lead.")
    assert words in read(write("agents/lead/agent.json", text)).error
