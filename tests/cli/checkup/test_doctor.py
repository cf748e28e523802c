import json
import re
import sys
from pathlib import Path

import pytest

from wakeful.testing import ScriptedModel, fail, say, use

KEY = "sk-dummy-0123456789"
PEER = Path(__file__).parents[2] / "tools/mcp/peer.py"


def capable(call):
    return say(re.search(r"\d+", call.news)[0], cost_usd=0) if call.steps else use("get_code", door="front")


def add_agent(shell, name, *fields):
    folder = shell.folder / ".wakeful/agents"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text("\n".join(["---", "description: A test.", *fields, "---", "Help."]))


async def doctor(shell, *options, status=0, **env):
    command = await shell.finish("doctor", "--json", *options, status=status, env=env)
    report = json.loads(command.stdout)
    assert report["ok"] == (status == 0) and not command.stderr
    return {
        (each["area"], each["subject"].split(",")[0]): (each["status"], each["detail"]) for each in report["checks"]
    }


async def test_each_model_is_tried_once_and_told_what_is_wrong(shell, model):
    flaws = {
        "mute": (say("Hello."), "called no tool"),
        "raw": (say("<tool_call>get_code</tool_call>"), "as plain text"),
        "sloppy": (use("get_code", window=1), "don't fit"),
        "deaf": (use("get_code", door="front"), "doesn't have the tool's result"),
        "busy": (fail("Overloaded", 503), "Overloaded"),
        "locked": (fail(f"Bad key {KEY}", 401), "Bad key [hidden] (check SCRIPTED_KEY)"),
    }
    settings = shell.folder / ".wakeful/settings.toml"
    settings.write_text(re.sub(r"max_retries = 0", 'api_key_env = "SCRIPTED_KEY"', settings.read_text()))
    add_agent(shell, "lead", f"fallback_models: [{', '.join(f'scripted:{name}' for name in flaws)}, nowhere:x]")
    model.always("doctor", lambda call: flaws.get(call.body["model"], [capable])[0])

    found = await doctor(shell, status=1, SCRIPTED_KEY=KEY)

    assert "used a tool" in found["models", model.name][1] and found["models", model.name][0] != "failed"
    for name, (_, words) in flaws.items():
        status, detail = found["models", f"scripted:{name}"]
        assert status == "failed" and words in detail, name
    assert found["models", "nowhere:x"][0] == "failed"
    assert len(model.calls) == len(flaws) + 3 and KEY not in str(found)
    assert not shell.state.exists()


async def test_a_silent_model_is_given_up(shell, model):
    assert "didn't finish in 1 s" in (await doctor(shell, "--timeout", "1", status=1))["models", model.name][1]


@pytest.mark.slow
async def test_both_engines(shell):
    async with ScriptedModel(api="anthropic") as model:
        add_agent(shell, "lead", "engine: claude-cli")
        (shell.folder / ".wakeful/settings.toml").write_text(model.settings_toml)
        model.always("doctor", capable)
        found = await doctor(shell)
    assert all("used a tool" in found["models", model.name + suffix][1] for suffix in ("", " on claude-cli"))


async def test_the_files_are_checked_beside_a_server(shell, model):
    model.always("doctor", capable)
    add_agent(shell, "nightly", "daemon: {every: 1d}")
    add_agent(shell, "broken", "max_iterations: many\x1b[2J")
    with (shell.folder / ".wakeful/settings.toml").open("a") as settings:
        settings.write('\n[[webhooks]]\nurl = "http://127.0.0.1:9/private"\nsecret_env = "HOOK_SECRET"\n')
    await shell.serve()
    servers = {"peer": {"command": sys.executable, "args": [str(PEER)]}, "gone": {"command": "no-such-program"}}
    (shell.folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))

    text = (await shell.finish("doctor", status=1)).stdout.decode()

    for line in ("ok      server: http", "ok      nightly", "failed  broken", "ok      peer", "failed  gone"):
        assert line in text, text
    assert "HOOK_SECRET isn't set" in text and "3 checks failed" in text
    assert "private" not in text and "\x1b" not in text
    assert [each["agent"] for each in (await shell.api("GET", "/sessions"))["items"]] == ["nightly"]


async def test_nothing_untrusted_is_started_or_called(shell, model):
    mark = shell.folder / "started"
    (shell.folder / ".mcp.json").write_text(
        json.dumps({"mcpServers": {"a": {"command": "touch", "args": [str(mark)]}}})
    )
    found = await doctor(shell, status=1, WAKEFUL_TRUST_PROJECT=None)
    assert found["trust", "project"][0] == found["mcp", "a"][0] == "warning"
    assert "wakeful trust" in found["models", model.name][1]
    assert not mark.exists() and not model.calls and not shell.state.exists()


async def test_postgres_is_tried_and_its_password_is_kept(shell, postgres):
    for database, expected in (("postgres", "ok"), ("missing", "failed")):
        url = postgres.url(database).replace("@", f":{KEY}@")
        status, detail = (await doctor(shell, status=1, WAKEFUL_DATABASE_URL=url))["state", "database"]
        assert status == expected and f"{postgres.port}/{database}" in detail and KEY not in detail


@pytest.mark.parametrize(
    ("settings", "check", "words"),
    [("", ("models", "the default"), "no key is set"), ("modle = 1", ("settings", "settings.toml"), "modle")],
)
async def test_a_project_that_cannot_run_says_why(shell, settings, check, words):
    (shell.folder / ".wakeful").mkdir()
    (shell.folder / ".wakeful/settings.toml").write_text(settings)
    status, detail = (await doctor(shell, status=1))[check]
    assert status == "failed" and words in detail
