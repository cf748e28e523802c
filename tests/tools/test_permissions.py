import dataclasses
import json

import pytest
from msgspec.structs import replace

from wakeful.schema.config import Permissions, Restrictions, Settings
from wakeful.testing import say, use
from wakeful.tools import sandbox
from wakeful.tools.permissions import decide
from wakeful.tools.rules import KINDS, check_rule
from wakeful.tools.search import grep


@pytest.fixture
def has_sandbox(monkeypatch):
    def set_to(answer):
        async def available():
            return answer

        monkeypatch.setattr(sandbox, "available", available)

    set_to(False)
    return set_to


@pytest.fixture
def judge(context, has_sandbox):
    def judge(tool, arguments, *, grants=(), above=(), cwd=context.cwd, **rules):
        settings = Settings(permissions=Permissions(**{kind: tuple(each) for kind, each in rules.items()}))
        workspace = dataclasses.replace(context.workspace, settings=lambda: settings)
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return decide(tool, text, replace(context, workspace=workspace, cwd=cwd), above, grants)

    return judge


@pytest.fixture
def action(judge):
    async def action(*arguments, **rules):
        return (await judge(*arguments, **rules)).action

    return action


LS = {"command": "ls"}


def writing(path):
    return {"path": path, "content": ""}


async def test_shell_runs_unasked_only_in_a_sandbox(action, has_sandbox):
    assert await action("shell", LS) == "ask"
    assert await action("shell", LS, allow=["shell"]) == "allow"
    has_sandbox(True)
    assert await action("shell", LS) == "allow"
    assert await action("shell", LS, ask=["shell(ls)"]) == "ask"


async def test_the_claude_clis_shell_has_no_sandbox(action, has_sandbox):
    has_sandbox(True)
    assert await action("Bash", LS) == "ask"
    assert await action("Bash", LS, allow=["shell(ls:*)"]) == "allow"
    assert await action("Bash", LS, allow=["shell"], deny=["shell(ls)"]) == "deny"


async def test_with_no_rule_about_a_tool_its_arguments_are_not_read(action):
    assert await action("read_file", "not JSON", deny=["shell", "write_file(a)"]) == "allow"


async def test_the_order_is_deny_grants_ask_allow(action):
    rules = {}
    for kind, expected in [("allow", "allow"), ("ask", "ask"), ("grants", "allow"), ("deny", "deny")]:
        rules[kind] = ["shell(ls*)"]
        assert await action("shell", LS, **rules) == expected


async def test_a_chain_may_be_part_allowed_and_part_granted(action):
    assert await action("shell", {"command": "ls && pwd"}, allow=["shell(ls)"], grants=["shell(pwd)"]) == "allow"


async def test_the_restrictions_of_every_ancestor_hold(judge):
    above = [Restrictions(), Restrictions(ask=("shell",)), Restrictions(deny=("shell(rm *)",))]
    assert (await judge("shell", LS, above=above, allow=["shell"])).action == "ask"
    verdict = await judge("shell", {"command": "rm x"}, above=above, allow=["shell"], grants=["shell"])
    assert verdict.action == "deny" and "`shell(rm *)`" in verdict.why and "this agent" in verdict.why
    assert "`permissions.deny` in .wakeful/settings.toml" in (await judge("shell", LS, deny=["shell"])).why


@pytest.mark.parametrize(
    ("rule", "tool", "expected"),
    [
        *((rule, "mcp__git__log", "deny") for rule in ("mcp__git", "mcp__git__*", "mcp__git__log", "mcp__*", "*")),
        ("mcp__git", "mcp__github__log", "allow"),
        ("weather", "weather__now", "allow"),
        ("write_file", "edit_file", "allow"),
        ("edit_file", "NotebookEdit", "deny"),
    ],
)
async def test_tool_names(action, rule, tool, expected):
    assert await action(tool, {}, deny=[rule]) == expected


@pytest.mark.parametrize(
    ("tool", "arguments", "rule", "other"),
    [
        ("shell", {"command": "rm *.o"}, r"shell(rm \*.o)", {"command": "rm a.o"}),
        ("shell", {"command": "echo $(a) > b\n"}, "shell(echo $(a) > b)", {"command": "echo $(a) > c"}),
        ("shell", {"command": "echo ')' \\"}, r"shell(echo '\)' \\)", {"command": "echo ')'"}),
        ("shell", {"command": "git:*"}, r"shell(git:\*)", {"command": "git push"}),
        ("write_file", writing("a/../[b]*.md"), r"write_file(\[b]\*.md)", writing("b1.md")),
        ("write_file", writing("a.md"), "write_file(a.md)", writing("docs/a.md")),
        ("web_fetch", {"url": "https://A.example./x"}, "web_fetch(a.example)", {"url": "https://b.a.example/x"}),
        ("agent_spawn", {"agent": "coder"}, "agent_spawn(coder)", {"agent": "coder2"}),
        ("grep", {"pattern": "x"}, "grep(.)", {"pattern": "x", "path": "a"}),
    ],
)
async def test_always_grants_that_call_and_no_other(judge, action, tool, arguments, rule, other):
    assert (await judge(tool, arguments, ask=[tool])).rules == [rule]
    check_rule(rule, KINDS)
    assert await action(tool, arguments, ask=[tool], grants=[rule]) == "allow"
    assert await action(tool, other, ask=[tool], grants=[rule]) == "ask"


async def test_a_tool_that_takes_no_pattern_is_shown_with_its_arguments(judge):
    verdict = await judge("weather", {"city": "Oslo"}, ask=["weather"])
    assert (verdict.action, verdict.subject, verdict.rules) == ("ask", '{"city": "Oslo"}', ["weather"])


async def test_arguments_are_read_as_the_tool_reads_them(judge):
    verdict = await judge("shell", '{"command": "ls", "timeoutSeconds": "5", "command": "rm x"}', allow=["shell(ls)"])
    assert (verdict.action, verdict.subject) == ("ask", "rm x")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        *(("shell", each) for each in ("{", {}, {"command": 1}, {"command": " "}, {"command": "ls", "other": 1})),
        *(("write_file", each) for each in ({"path": "a"}, writing("../a"), writing(".git/config"), writing(""))),
        *(("web_fetch", {"url": url}) for url in ("file:///a", "http://", "http://[", "example.org")),
        ("Bash", {"command": ["ls"]}),
        ("weather", "[]"),
    ],
)
async def test_a_call_that_would_fail_anyway_troubles_nobody(judge, tool, arguments):
    verdict = await judge(tool, arguments, ask=["*"])
    assert verdict.action == "deny" and "Permission denied" not in verdict.why


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://docs.a.example:8443/x", "allow"),
        ("https://bücher.example/", "allow"),
        ("https://a.example/", "ask"),
        ("https://docs.a.example.b.example/", "ask"),
        ("https://docs.a.example@b.example/", "deny"),
        ("https://b.example/.a.example", "ask"),
        ("https://OLD.a.example./", "deny"),
    ],
)
async def test_web_fetch_asks_per_host(action, url, expected):
    allow = ["web_fetch(*.a.example)", "web_fetch(domain:bücher.example)"]
    assert await action("web_fetch", {"url": url}, allow=allow, deny=["web_fetch(old.a.example)"]) == expected


@pytest.mark.parametrize("rule", ["write_file(docs/**)", "edit_file(./docs/)", "write_file(docs)", "edit_file(*.md)"])
async def test_a_path_is_denied_however_it_is_reached(action, root, put, rule):
    put("docs/a.md")
    (root / "link").symlink_to("docs")
    for path in ("docs/a.md", "src/../docs/new/a.md", "link/a.md", str(root / "docs/a.md"), "DOCS/A.MD"):
        assert await action("write_file", writing(path), deny=[rule]) == "deny"
        assert await action("edit_file", {"path": path, "oldText": "a", "newText": "b"}, deny=[rule]) == "deny"
        assert await action("Write", {"file_path": f" {path} "}, deny=[rule]) == "deny"
        assert await action("NotebookEdit", {"notebook_path": path, "file_path": "b"}, deny=[rule]) == "deny"
    assert await action("write_file", writing("a.md"), cwd=root / "docs", deny=[rule]) == "deny"
    assert await action("write_file", writing("docs2/a.py"), deny=[rule]) == "allow"
    assert await action("read_file", {"path": "docs/a.md"}, deny=[rule]) == "allow"


async def test_a_link_takes_restrictions_along_but_not_grants(action, root, put):
    put("src/a.py")
    (root / "docs").symlink_to("src")
    assert await action("write_file", writing("docs/a.py"), deny=["write_file(docs/**)"]) == "deny"
    assert await action("write_file", writing("docs/a.py"), ask=["write_file"], grants=["write_file(docs/**)"]) == "ask"


@pytest.mark.parametrize(
    ("denied", "search", "expected"),
    [
        ("keys/**", {}, "deny"),
        ("keys/**", {"path": "keys"}, "deny"),
        ("keys/**", {"path": "keys/a.pem"}, "deny"),
        ("keys/**", {"glob": "*.py"}, "deny"),
        ("keys/a.pem", {"path": "keys"}, "deny"),
        ("keys/**", {"path": "src"}, "allow"),
        ("keys/**", {"path": "src", "glob": "../keys/*"}, "deny"),
        ("keys/**", {"glob": "src/**"}, "allow"),
        ("keys.d", {"glob": "*.py"}, "deny"),
        ("*.pem", {"path": "src"}, "deny"),
        ("*.pem", {"glob": "*.{py,pem}"}, "deny"),
        ("*.pem", {"glob": "*.py"}, "allow"),
        ("*.pem", {"path": "src/a.py"}, "allow"),
    ],
)
async def test_grep_cannot_show_what_read_file_may_not_read(action, call, put, denied, search, expected):
    put("keys/a.pem", "x secret"), put("src/a.py", "x")
    assert expected == "deny" or "secret" not in await call(grep, pattern="x", **search)
    assert await action("grep", {"pattern": "x", **search}, deny=[f"read_file({denied})"]) == expected
    assert await action("glob", {"pattern": "**"}, deny=[f"read_file({denied})"]) == "allow"


async def test_an_agent_that_may_not_spawn_may_not_start_a_task(rig, model):
    runtime = await rig.start("lead", permissions={"deny": ["agent_spawn"]})
    model.script("lead", use("task_create", agent="lead", input="Work."), say("Done."))
    await runtime.chat("lead", "Go.")
    assert "refused by the rule `agent_spawn`" in model.calls[1].news


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git diff", "allow"),
        ("git diff HEAD && git log -3", "allow"),
        ("git push", "deny"),
        ("git diff; touch x", "deny"),
        ("git diff $(touch x)", "deny"),
        ("git diff > x", "deny"),
    ],
)
async def test_a_rule_with_exceptions_stops_all_else(judge, has_sandbox, command, expected):
    has_sandbox(True)
    above = [Restrictions(deny=("shell(except git diff:*, git log *)",))]
    verdict = await judge("shell", {"command": command}, above=above, grants=["shell"])
    assert verdict.action == expected
    assert ("can run: git diff:*, git log *." in verdict.why) == (expected == "deny")
