import json

import pytest

from wakeful.errors import ConfigError
from wakeful.project.project import Project, for_mode
from wakeful.schema.config import Agent
from wakeful.tools.names import BUILT_IN


@pytest.fixture
def load(tmp_path, put):
    def load(front, name="a"):
        put(".claude/agents/team/a.md", f"---\n{front}\n---\nThe prompt.\n")
        project = Project(tmp_path)
        return project.agent(name), "\n".join(project.problems())

    return load


def test_the_name_field_counts_and_wakefuls_own_folder_wins(tmp_path, put):
    put(".claude/agents/deep/er/file.md", "---\nname: vue-3.5\n---\nTheirs.")
    put(".claude/agents/both.md", "---\nname: both\n---\nTheirs.")
    put(".claude/agents/coder.md", "---\nname: coder\n---\nTheirs.")
    put(".claude/agents/z/again.md", "---\nname: coder\n---\nA copy.")
    put(".wakeful/agents/both.md", "---\n---\nOurs.")
    project = Project(tmp_path)
    assert [project.agent(name).prompt for name in ("vue-3.5", "both", "coder")] == ["Theirs.", "Ours.", "Theirs."]
    assert ["the first is used" in problem for problem in project.problems()] == [True]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("category: data", "a.md:3: `category` is a field that has no effect"),
        ("argument-hint: [file] [depth]", "`argument-hint`"),
        ("examples:\n- ask: Why: this?\n  tools: Bash\n   odd", "`examples`"),
        ("hooks:\n  pre: echo: a: b", "`hooks`"),
        ("color: #ff0000", "`color`"),
        ("model: some-model-4", "not in `model_aliases`"),
        ("effort: turbo", "The field is ignored"),
        ("maxTurns: many", "The field is ignored"),
        ("permissionMode: bypassPermissions", "can't allow anything"),
        ("permissions:\n  allow: [shell]", "`permissions` has no effect"),
    ],
)
def test_what_has_no_use_here_is_reported_and_not_fatal(load, lines, words):
    agent, problems = load(f"description: Use it: often\n{lines}\ntools: Grep")
    assert (agent.description, agent.tools, agent.model, agent.permissions) == ("Use it: often", ["grep"], None, None)
    assert words in problems


@pytest.mark.parametrize(
    ("lines", "tools"),
    [
        ("tools:", []),
        ("tools: null", []),
        ("tools: []", []),
        ("tools: Teleport", []),
        ("tols: Read", []),
        ("allowed-tools: Read", ["read_file"]),
        ('tools: "Read", "Grep"', ["read_file", "grep"]),
        ("tools:\n  read: true\n  bash: false", ["read_file"]),
        ("color: red\n tools: Read", ["read_file"]),
    ],
)
def test_an_odd_list_never_means_all_tools(load, lines, tools):
    assert load(lines)[0].tools == tools


def test_a_name_with_spaces(load):
    assert "is called `api-tester`" in load("name: API Tester", "api-tester")[1]


def test_a_restriction_that_cannot_be_read_refuses_the_agent(load):
    with pytest.raises(ConfigError, match=r"a\.md:3: `permissions.deny\[0\]`"):
        load("permissions:\n  deny: [shel]")


def test_aliases_follow_the_settings(tmp_path, put, write):
    put(".claude/agents/a.md", "---\nmodel: Sonnet\n---\n")
    write("agents/b.md", "---\nmodel: quick\n---\n")
    project = Project(tmp_path)
    assert (project.agent("a").model, "b" in project.agents()) == (None, False)
    write("settings.toml", 'model_aliases = {sonnet = "p:big", quick = "p:small"}')
    assert (project.agent("a").model, project.agent("b").model) == ("p:big", "p:small")


@pytest.mark.parametrize(
    ("lines", "servers", "deny"),
    [
        ("disallowedTools: Write", ["mcp__db", "mcp__mail"], None),
        ("disallowedTools: mcp__db__*", ["mcp__mail"], None),
        ("disallowedTools: mcp__db__drop", ["mcp__db", "mcp__mail"], ("mcp__db__drop",)),
        ("disallowedTools: mcp__db__drop_*", ["mcp__db", "mcp__mail"], ("mcp__db__drop_*",)),
        ("disallowedTools: mcp__*", [], None),
        ("permissionMode: plan", [], None),
        ("permissionMode: plan\ntools: mcp__db__drop", [], None),
    ],
)
def test_restrictions_cover_mcp_tools(load, put, trusted, lines, servers, deny):
    put(".mcp.json", json.dumps({"mcpServers": {"db": {"command": "x"}, "mail": {"command": "x"}}}))
    agent, _ = load(lines)
    assert [name for name in agent.tools if name not in BUILT_IN] == servers
    assert (agent.permissions and agent.permissions.deny) == deny


def test_disallowed_patterns_become_rules(load):
    agent, problems = load(
        "disallowedTools: Bash(rm *, git push:*), Edit(./*.{c,h}), Read(/etc/**)\nisolation: worktree"
    )
    assert agent.permissions.deny == ("shell(rm *)", "shell(git push*)", "write_file(*.{c,h})", "edit_file(*.{c,h})")
    assert ("read_file" in agent.tools, "shell" in agent.tools, agent.isolation) == (False, True, "worktree")
    assert "removes the whole tool" in problems


@pytest.mark.parametrize(("matcher", "ask"), [("Bash", ("shell",)), ("'.*'", ("shell", "write_file", "edit_file"))])
def test_a_person_is_asked_in_place_of_a_guarding_hook(load, matcher, ask):
    agent, problems = load(f"hooks:\n  PreToolUse:\n    - matcher: {matcher}")
    assert agent.permissions.ask == ask
    assert "`hooks` are not run" in problems


def test_a_warning_that_many_files_share_is_logged_once(tmp_path, put, caplog):
    for number in range(30):
        put(f".claude/agents/a{number}.md", "---\ncolor: red\n---\n")
    assert len(Project(tmp_path).problems()) == 30
    assert ["(and so in 29 more)" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    "lines",
    [
        "memory: user",
        "memory: project",
        "daemon:\n  every: 1m\n  tools: Bash",
        "daemon: true",
        "task: Review: all of it",
        "task:\n  tools: Bash\n  owner: me",
        "context_window: [200k",
    ],
)
def test_fields_for_lasting_work_are_not_read_from_a_foreign_file(load, lines):
    agent, problems = load(f"{lines}\ntools: Grep")
    assert agent == Agent(name="a", prompt="The prompt.", tools=["grep"])
    assert f"`{lines.partition(':')[0]}`" in problems


def test_a_description_may_have_a_line_about_its_task(load):
    agent, _ = load("description: Reviews.\nTask: read the diff\n  daemon: none")
    assert agent.description == "Reviews.\nTask: read the diff\n  daemon: none"


@pytest.mark.parametrize(
    ("entry", "removed"),
    [
        ("Task", {"agent_spawn", "task_create"}),
        ("AskUserQuestion", {"ask_user"}),
        ("MemoryWrite", {"memory_write"}),
        ("TaskCreate", set()),
    ],
)
def test_disallowing_tools_for_lasting_work(load, entry, removed):
    agent, _ = load(f"disallowedTools: {entry}")
    assert set(BUILT_IN).difference(agent.tools or BUILT_IN) == removed


def test_disallowing_the_search_denies_it(load):
    assert load("disallowedTools: ToolSearch")[0].permissions.deny == ("tool_search",)


@pytest.mark.parametrize(
    ("value", "scopes"),
    [("project", ("project",)), ("agent, project", ("agent", "project")), ("[]", ()), ("local", ("agent", "project"))],
)
def test_memory_in_wakefuls_own_folder(tmp_path, put, value, scopes):
    put(".wakeful/agents/a.md", f"---\nmemory: {value}\n---\n")
    put(".wakeful/agents/b.md", "---\nmemory: galaxy\n---\n")
    project = Project(tmp_path)
    assert project.agent("a").memory == scopes
    with pytest.raises(ConfigError, match=r"b\.md:2.*memory"):
        project.agent("b")


def test_a_daemons_table_changes_only_the_agents_own_fields(tmp_path, put):
    put(".wakeful/agents/a.md", "---\ndaemon:\n  every: 1h\n  tools: Read\ntask:\n  maxTurns: 3\n---\n")
    agent = Project(tmp_path).agent("a")
    assert (for_mode(agent, "daemon").tools, for_mode(agent, "task").max_iterations) == (["read_file"], 3)
