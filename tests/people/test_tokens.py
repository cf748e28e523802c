"""A token's life, its budget and its choice of models."""

import asyncio

import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from tests.rig import Rig
from wakeful.errors import Forbidden, InvalidInput, NotFound, Unauthorized
from wakeful.testing import Gate, say, use, use_all


@pytest.mark.sqlite_only
async def test_no_file_has_the_secret(rig):
    runtime = await rig.start("lead")
    issued = await runtime.tokens.create("alice")
    assert issued.secret.startswith("wkf_") and await runtime.tokens.authenticate(issued.secret) == issued.token
    assert not [file for file in rig.state_dir.iterdir() if issued.secret[4:].encode() in file.read_bytes()]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("admin", "Alice", "..", "a/b", "a\n", "", "a" * 65)),
        ("alice", {"scopes": []}),
        ("alice", {"scopes": "read"}),
        ("alice", {"shared": ["everything"]}),
        ("alice", {"models": ["nameless"]}),
        ("alice", {"max_cost_usd": float("nan")}),
        ("alice", {"scopes": ["admin"], "max_tokens": 1}),
    ],
)
async def test_a_bad_token_is_refused(rig, name, options):
    runtime = await rig.start("lead")
    with pytest.raises(InvalidInput):
        await runtime.tokens.create(name, **options)
    assert not (await runtime.tokens.list()).items


async def test_rotating_keeps_the_work_and_revoking_stops_it_and_keeps_the_name(rig, model, person):
    runtime = await rig.start("lead", "helper")
    alice, bob = await person("alice"), await person("bob")
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Help."))
    request = await alice.chat("lead", "Go.", wait="none")
    helper = await model.next("helper")
    bobs = await bob.chat("lead", "Go.", wait="none")

    again = runtime.acting_as((await runtime.tokens.rotate("alice")).token)
    with pytest.raises(Unauthorized):
        await alice.cancel(request.session_id)
    assert (await again.session(helper.session_id)).status == "running"

    await runtime.tokens.revoke("alice")
    await helper.hung_up()
    assert ((await rig.final(request)).state, (await bob.session(bobs.session_id)).status) == ("cancelled", "running")
    assert "revoked" in (await runtime.chat("lead", "More.", session_id=request.session_id)).content
    with pytest.raises(InvalidInput, match="is taken"):
        await runtime.tokens.create("alice")
    back = runtime.acting_as((await runtime.tokens.rotate("alice")).token)
    assert [each.owner for each in (await back.sessions()).items] == ["alice", "alice"]


async def test_a_view_has_no_more_than_its_token_has_now(rig, person):
    runtime = await rig.start("lead")
    alice, boss = await person("alice"), await person("boss", scopes=["admin"])
    for escape in (lambda: alice.acting_as(runtime.caller), alice.begin_shutdown, lambda: alice.tokens):
        with pytest.raises(Forbidden):
            escape()
    with pytest.raises(Forbidden):
        await alice.upkeep.backup(rig.workspace / "backup")
    await boss.tokens.update("alice", max_tokens=5, scopes=["read", "chat", "approve"])
    await alice.sessions()
    await boss.tokens.update("alice", scopes=["read"])
    with pytest.raises(Forbidden, match="lost some"):
        await alice.chat("lead", "Go.")
    with pytest.raises(NotFound):
        await boss.tokens.revoke("nobody")
    await boss.tokens.revoke("boss")
    with pytest.raises(Unauthorized):
        await boss.tokens.rotate("boss")


async def test_the_daily_budget_is_checked_before_each_call_across_traces_and_restarts(rig, model, person, clock):
    clock.set(clock.time() // 86400 * 86400 + 86400 + 60)
    await rig.start("lead")
    alice, bob = await person("alice", max_tokens=250), await person("bob", max_tokens=250)
    model.always("lead", lambda call: say("Done.", tokens=100) if call.steps else use_all([("glob", {})], tokens=100))
    assert (await alice.chat("lead", "Go.")).state == "answered"
    runtime = await rig.restart()
    alice, bob = runtime.acting_as(alice.caller), runtime.acting_as(bob.caller)
    spent = await alice.chat("lead", "Go.", budget_override={"max_tokens": 10**6})
    assert (spent.state, len(model.calls)) == ("failed", 3) and "token's daily budget" in spent.content
    await runtime.upkeep.prune("0s")
    assert ((await alice.chat("lead", "Go.")).state, len(model.calls)) == ("failed", 3)
    assert (await bob.chat("lead", "Go.")).state == "answered"
    reports = [await view.spend() for view in (alice, bob, runtime)]
    assert [each.today.tokens for each in reports] == [300, 200, 500] and reports[0].daily_budget.max_tokens == 250

    await runtime.tokens.update("alice", max_tokens=450)
    assert [(await alice.chat("lead", "Go.")).state for _ in range(2)] == ["answered", "failed"]
    clock.advance(86400)
    assert (await alice.chat("lead", "Go.")).state == "answered"


async def test_requests_at_once_overshoot_by_one_call(rig, model, person):
    await rig.start("lead")
    alice = await person("alice", max_cost_usd=0.25)
    gate = Gate()
    model.always("lead", gate.hold(say("Done.", cost_usd=0.1)))
    requests = [await alice.chat("lead", "Go.", wait="none") for _ in range(10)]
    gate.open()
    states = [(await rig.final(request)).state for request in requests]
    assert (states.count("answered"), len(model.calls)) == (3, 3)


@pytest.fixture
async def capped(rig, model, person, monkeypatch):
    """An owner with a cost cap, who may choose a model that has no price."""
    monkeypatch.setenv("DUMMY_KEY", "dummy")  # with no key, a model on loopback is free
    remote = replace(model.providers["scripted"], api_key_env="DUMMY_KEY")
    await rig.start("lead", providers={"remote": to_builtins(remote)})
    return await person("alice", max_cost_usd=0.1, models=["remote:unlisted"])


async def test_calls_that_are_cancelled_before_they_show_a_price_use_up_a_cost_cap(rig, model, capped):
    long = "Go on. " * 10_000
    request = await capped.chat("lead", long, model="remote:unlisted", wait="none")
    await model.next("lead")
    await capped.cancel(request.session_id)
    await rig.event(request.session_id, "usage.charged")
    model.always("lead", say("Done."))
    assert "this token's daily budget" in (await capped.chat("lead", long, model="remote:unlisted")).content
    assert (await rig.runtime.spend()).today.cost_usd == 0  # the project's figure has only what is known


async def test_a_model_with_no_price_is_no_way_round_a_cost_cap(model, capped):
    model.always("lead", say("Done."))
    first, second = [await capped.chat("lead", "Go.", model="remote:unlisted") for _ in range(2)]
    assert (first.state, second.state) == ("answered", "failed") and "price" in second.content


@pytest.mark.sqlite_only
async def test_the_projects_own_work_never_looks_at_tokens(rig, model):
    runtime = await rig.start("lead")
    statements, database = [], runtime._store.database
    for connection in (database._writer, database._reader):
        connection.raw.set_trace_callback(statements.append)
    model.script("lead", use("memory_search", query="fact"), say("Done."))
    assert (await runtime.chat("lead", "Go.")).content == "Done."
    assert statements and not [sql for sql in statements if "FROM tokens" in sql or "own.owner" in sql]


async def test_an_override_only_tightens(rig, model, person):
    runtime = await rig.start("lead", budget={"max_tokens": 1000, "max_hops": 5})
    model.always("lead", say("Done."))
    override = {"max_tokens": 5000, "max_hops": 2, "max_cost_usd": 3}
    for view, tokens in (await person("alice"), 1000), (runtime, 5000):
        limits = (await view.trace((await view.chat("lead", "Go.", budget_override=override)).trace_id)).budget.limits
        assert (limits.max_tokens, limits.max_hops, limits.max_cost_usd) == (tokens, 2, 3)


async def test_only_the_agents_model_or_a_listed_one_can_be_chosen(rig, model, person):
    await rig.start("lead")
    alice = await person("alice", models=["scripted:other"])
    model.always("lead", say("Done."))
    for chosen in (model.name, "scripted:other"):
        request = await alice.chat("lead", "Go.", model=chosen)
        assert request.state == "answered"
    for attempt in (
        alice.chat("lead", "Go.", model="scripted:dear"),
        alice.chat("lead", "Go.", model="scripted:dear", session_id=request.session_id),
        alice.tasks.create("lead", "Go.", model="scripted:dear"),
        alice.model_for("lead", "scripted:dear"),
    ):
        with pytest.raises(Forbidden, match="scripted:other"):
            await attempt


async def test_a_budget_and_a_revocation_hold_on_every_node(postgres, monkeypatch, rig, model, person, tmp_path):
    monkeypatch.setenv("WAKEFUL_DATABASE_URL", postgres.emptied())
    here, other = await rig.start("lead"), Rig(model, tmp_path)
    try:
        there = await other.start("lead")
        alice = await person("alice", max_tokens=350)
        views = [alice, there.acting_as(alice.caller)]
        model.always("lead", say("Done.", tokens=100))
        states = [(await views[turn % 2].chat("lead", "Go.")).state for turn in range(6)]
        assert states == ["answered"] * 4 + ["failed"] * 2

        watch = views[1].watch()
        await anext(watch)
        await here.tokens.revoke("alice")
        with pytest.raises(Unauthorized):
            await views[1].sessions()
        async with asyncio.timeout(10):
            async for _ in watch:
                pass
    finally:
        await other.stop()
        await rig.stop()


async def test_a_runtime_is_not_ready_while_its_database_is_away(postgres, monkeypatch, rig):
    monkeypatch.setenv("WAKEFUL_DATABASE_URL", postgres.emptied())
    runtime = await rig.start("lead")
    assert await runtime.is_ready()
    await asyncio.to_thread(postgres.stop)
    try:
        assert not await runtime.is_ready()
    finally:
        await asyncio.to_thread(postgres.start)
    async with asyncio.timeout(10):
        while not await runtime.is_ready():
            await asyncio.sleep(0.01)
