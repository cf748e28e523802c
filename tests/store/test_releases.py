"""Each release's database opens, and its work finishes. Never edit one: a later version has to cope with it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.execution.test_webhooks import receiver  # noqa: F401
from tests.proofs.history import History
from tests.proofs.invariants import faults
from tests.store.in_flight import AGENTS, SECRET_DIGITS, SETTINGS, checksums
from wakeful.runtime.moving import migrate_to
from wakeful.testing import say, use

DUMPS = sorted(file for file in Path(__file__).parent.glob("format_*.sql") if file.name != "format_1.sql")
each_release = pytest.mark.parametrize("dump", DUMPS, ids=lambda file: file.stem)


@each_release
def test_no_released_migration_has_been_edited(dump):
    released = dump.read_text("utf-8").partition("\nBEGIN")[0].splitlines()[1:]
    assert f"format_{len(released)}" == dump.stem
    assert checksums()[: len(released)] == released, "add a migration instead"


@each_release
@pytest.mark.sqlite_only
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
async def test_its_work_finishes(dump, database, rig, model, clock, receiver, monkeypatch, request):  # noqa: F811
    (rig.state_dir / "people/alice/workspace").mkdir(parents=True)
    with closing(sqlite3.connect(rig.state_dir / "wakeful.db")) as file:
        file.executescript(f"PRAGMA synchronous = OFF; {dump.read_text('utf-8')}")
        [(written_at,)] = file.execute("SELECT created_at FROM tokens")
        sessions = dict(file.execute("SELECT agent, id FROM sessions"))
    clock.set(written_at + 60)
    if database == "postgres":
        url = request.getfixturevalue("postgres").emptied()
        await migrate_to(url, rig.state_dir)
        monkeypatch.setenv("WAKEFUL_DATABASE_URL", url)
    monkeypatch.setenv("HTTP_PROXY", receiver.url)  # The stored notification is for a host that doesn't exist.
    for agent in AGENTS:
        model.always(agent.name, say(f"The {agent.name} is done."))
    runtime = await rig.start(*AGENTS, **SETTINGS)

    def news(agent):
        [call] = model.calls_of(agent)
        return call.news

    notification = (await receiver.next()).answer()
    assert (notification.type, notification.data["text"]) == ("question.waiting", "Which colour?")

    release = await runtime.chat("lead", "Release.", idempotency_key="lead")
    assert (release.state, release.session_id, model.calls) == ("held", sessions["lead"], [])
    pending = {each.kind: each for each in (await runtime.approvals()).items}
    await runtime.decide(pending["approval"].id, "allow")
    assert (await rig.final(release)).content == "The lead is done."
    assert news("deployer") == "Deployed."
    assert "The deployer is done." in news("manager") and "The manager is done." in news("lead")

    before = len(await rig.log(sessions["follower"]))
    await runtime.answer(pending["question"].id, "Blue.")
    await rig.event(sessions["follower"], "run.finished", after=before)
    task = await runtime.tasks.get(sessions["asker"])
    assert task.state == "done" and "Blue." in news("asker") and "The asker is done." in news("follower")

    model.script("reader", use("page", number=99))
    await runtime.chat("reader", "One more.", session_id=sessions["reader"], wait="final")
    first = model.calls_of("reader")[0]
    assert "The early pages were dull." in first.seen and "Page 0" not in first.seen and "page" in first.tools
    assert [entry.content for entry in await runtime.memory.search("vpn")] == ["Releases need the VPN."]

    alice = runtime.acting_as(await runtime.tokens.authenticate(f"wkf_{SECRET_DIGITS}"))
    assert [session.id for session in (await alice.sessions()).items] == [sessions["sleeper"]]
    rest = await alice.chat("sleeper", "Rest.", idempotency_key="sleeper", wait="none")
    assert (rest.state, model.calls_of("sleeper")) == ("read", [])
    clock.advance(1800)
    assert (await rig.final(rest)).state == "answered"

    assert model.calls_of("watcher") == []
    clock.advance(1800)
    await rig.event(sessions["watcher"], "run.finished", outcome="completed")
    assert "Look around." in news("watcher")
    assert not list(faults(await History.of(runtime)))
