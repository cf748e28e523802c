"""Schedules, memory scopes and webhooks in a project's files, and the trust that they take."""

import pytest

from wakeful.errors import ConfigError
from wakeful.project import trust
from wakeful.project.configuration import wants_of
from wakeful.project.daemons import trusted_daemons
from wakeful.project.project import Project
from wakeful.schema.config import Agent, Daemon, Settings, Webhook

HOOK = '[[webhooks]]\nurl = "http://127.0.0.1:1/in"\nsecret_env = "SECRET"\n'


def agent(front):
    return f"---\ndescription: Watches.\n{front}\n---\nWatch.\n"


def accept(folder):
    trust.save(trust.record_path(folder), wants_of(folder))


def waiting(folder):
    return [(each.subject, each.detail) for each in trust.changes(wants_of(folder), trust.Wants())]


@pytest.mark.parametrize("cron", ["*/5 * * * *", "* * * * *", "@daily", "0,30 9 * * mon#2"])
@pytest.mark.parametrize(
    "form", ["  cron: {}", "\tcron: {}  # often", '  cron: "{}"', "    message: Go.\n    cron: {} "]
)
def test_a_cron_line_needs_no_quotes(tmp_path, write, cron, form):
    write("agents/watch.md", agent(f"daemon:\n{form.format(cron)}"))
    assert Project(tmp_path).agent("watch").daemon.cron == cron


def test_a_cron_line_inside_a_message_stays_as_it_is(tmp_path, write):
    write("agents/watch.md", agent("daemon:\n  every: 1h\n  message: |\n    cron: @daily"))
    assert Project(tmp_path).agent("watch").daemon.message == "cron: @daily\n"


@pytest.mark.parametrize(
    ("written", "scopes"),
    [("project", ("project",)), ("agent, project", ("agent", "project")), ("[agent]", ("agent",)), ("[]", ())],
)
def test_memory_scopes_as_people_write_them(tmp_path, write, written, scopes):
    write("agents/watch.md", agent(f"memory: {written}"))
    project = Project(tmp_path)
    assert (project.agent("watch").memory, project.problems()) == (scopes, [])


@pytest.mark.parametrize(("folder", "scope"), [(".claude", "project"), (".wakeful", "user")])
def test_claude_codes_memory_field_has_no_effect(tmp_path, put, folder, scope):
    put(f"{folder}/agents/watch.md", agent(f"memory: {scope}"))
    project = Project(tmp_path)
    assert project.agent("watch").memory == ("agent", "project") and "no effect" in project.problems()[0]


@pytest.mark.parametrize(
    ("front", "words"),
    [
        ("daemon:\n  cron: 61 * * * *", "watch.md:4: the agent `watch`: `daemon.cron` can't be `61 * * * *`"),
        ("daemon:\n  cron: @daily\n  timezone: Berlin", "watch.md:5: the agent `watch`: `daemon.timezone`"),
        ("daemon: {cron: */5 * * * *}", "Put the schedule in quotes"),
        ("memory: agent, team", "watch.md:3: the agent `watch`: `memory[1]` must be one of `agent`, `project`"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, write, front, words):
    write("agents/watch.md", agent(front))
    ticking, held = trusted_daemons(Project(tmp_path))
    assert not ticking and words in held["watch"]


def test_a_bare_number_in_json_is_told_to_have_a_unit(tmp_path, write):
    write("agents/watch/agent.json", '{"prompt": "Watch.", "daemon": {"every": 60}}')
    with pytest.raises(ConfigError, match="`60s` for seconds"):
        Project(tmp_path).agent("watch")


def test_what_is_given_in_code_is_checked_and_needs_no_trust(tmp_path, write):
    with pytest.raises(ConfigError, match=r"The agent `watch`: `daemon\.every`"):
        Project(None, agents=[Agent(name="watch", daemon=Daemon(every="soon"))])
    with pytest.raises(ConfigError, match=r"`webhooks\[0\]\.events\[0\]` must be one of"):
        Project(None, settings=Settings(webhooks=[Webhook(url="http://a/", secret_env="A", events=["done"])]))
    write("agents/watch.md", "broken")
    own, settings = (
        Agent(name="watch", daemon=Daemon(every="1h")),
        Settings(webhooks=(Webhook(url="http://a/", secret_env="A"),)),
    )
    project = Project(tmp_path, agents=[own], settings=settings)
    assert trusted_daemons(project) == ({"watch": own}, {}) and project.settings.webhooks == settings.webhooks


def test_a_daemon_ticks_only_on_the_schedule_that_was_trusted(tmp_path, write):
    write("agents/watch.md", agent("daemon: {every: 1h, model: sonnet, budget: {maxCostUsd: 1}}"))
    project = Project(tmp_path)
    ticking, held = trusted_daemons(project)
    assert not ticking and "`watch` isn't trusted. Run `wakeful trust`" in held["watch"]
    assert waiting(tmp_path) == [
        ("daemon watch", 'runs by itself, and spends money: {"budget": {"max_cost_usd": 1.0}, "every": "1h"}')
    ]
    accept(tmp_path)
    assert trusted_daemons(project) == ({"watch": project.agent("watch")}, {})
    write("agents/watch.md", agent("daemon: {every: 1h, budget: {max_cost_usd: 1}}") + "And report.")
    assert list(trusted_daemons(project)[0]) == ["watch"]
    write("agents/watch.md", agent("daemon: {every: 1h}"))
    ticking, held = trusted_daemons(project)
    assert not ticking and "has changed since it was trusted" in held["watch"]


def test_the_variable_trusts_every_daemon(tmp_path, write, trusted):
    write("agents/watch.md", agent("daemon: {every: 1h}"))
    assert list(trusted_daemons(Project(tmp_path))[0]) == ["watch"]


def test_a_webhook_holds_only_while_it_is_both_wanted_and_trusted(tmp_path, write):
    write("settings.toml", HOOK)
    project = Project(tmp_path)
    assert project.settings.webhooks == () and "SECRET" not in project.problems()[0]
    [(subject, detail)] = waiting(tmp_path)
    assert subject == "webhooks[0]" and '{"secret_env": "SECRET", "url": "http://127.0.0.1:1/in"}' in detail
    accept(tmp_path)
    assert project.settings.webhooks == (Webhook(url="http://127.0.0.1:1/in", secret_env="SECRET"),)
    for edited in (HOOK.replace("SECRET", "OTHER_KEY"), HOOK.replace("/in", "/out"), ""):
        write("settings.toml", edited)
        assert project.settings.webhooks == ()
    assert project.problems() == []


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('url = "example.com/?k=hush"\nsecret_env = "A"', ":5: `webhooks[1].url` must be an http"),
        ('url = "https://me:hush@a:x/"\nsecret_env = "A"', ":5: `webhooks[1].url` must be an http"),
        ('url = "http://me:hush@127.0.0.1:1/in"\nsecret_env = "A"', "is also that of `webhooks[0]`"),
        ('url = "http://a/"\nsecret_env = "whsec_hush"', ":6: `webhooks[1].secret_env` takes a variable's name"),
        ('url = "http://a/"\nsecret = "hush"', ":6: `webhooks[1].secret` is an unknown field"),
        ('url = "http://a/"', ":4: `webhooks[1].secret_env` is required"),
        ('url = "http://a/"\nsecret_env = "A"\nevents = []', ":7: `webhooks[1].events` is empty"),
    ],
)
def test_a_bad_webhook_is_refused_without_quoting_a_secret(tmp_path, write, second, words):
    write("settings.toml", f"{HOOK}[[webhooks]]\n{second}")
    with pytest.raises(ConfigError) as refusal:
        Project(tmp_path)
    assert words in str(refusal.value) and "hush" not in str(refusal.value)


def test_single_brackets_are_explained(tmp_path, write):
    write("settings.toml", HOOK.replace("[[webhooks]]", "[webhooks]"))
    with pytest.raises(ConfigError, match="double brackets"):
        Project(tmp_path)
