import asyncio
import itertools
from contextlib import suppress

import pytest

from tests.delivery.team import Team
from tests.pictures import b64, png
from tests.postgres import rows
from tests.proofs.history import History
from tests.repository.repo import init, sh
from tests.upkeep.database import filled_tables, lengthen
from wakeful import Agent, tool
from wakeful.core import orphans
from wakeful.errors import InvalidInput, NotFound, Unavailable
from wakeful.schema.config import Daemon
from wakeful.schema.images import Image
from wakeful.store import pruning
from wakeful.store.store import Store
from wakeful.testing import say, use, use_all

MONTH = 31 * 86400
ASK = {"ask": ["write_file"]}


@tool
async def look() -> Image:
    """Look."""
    return Image.load(png(7))


@tool
async def ramble() -> str:
    """Say much."""
    return "word " * 50_000


LEAD = Agent(name="lead", tools=[look, ramble, "agent_spawn", "agent_message", "write_file"])


@pytest.fixture
async def team(rig, clock):
    return await Team(rig).start(LEAD, permissions=ASK)


@pytest.fixture
def prune(rig, clock):
    async def a_month_later(**options):
        clock.advance(MONTH)
        return await rig.runtime.upkeep.prune("30d", **options)

    return a_month_later


def fates(pruned):
    return {tree.id: tree.kept_for for tree in pruned.listed}


async def rich_tree(rig, model):
    """A finished tree with a row in every table."""
    spawn = {"agent": "helper", "initial_message": {"message": "Help."}, "budget_override": {"max_hops": 5}}
    calls = [("look", {}), ("ramble", {}), ("agent_spawn", spawn), ("write_file", {"path": "a", "content": "b"})]
    model.script("lead", use_all(calls), say("Done."))
    model.script("helper", say("Helped."))
    request = await rig.runtime.chat("lead", "Go.", images=[png()], idempotency_key="key", wait="none")
    asked = await rig.event(request.session_id, "approval.requested")
    await rig.runtime.decide(asked.approval_id, "deny")
    return await rig.final(request)


async def finished(rig, model, agent="other", **options):
    model.script(agent, say("Done."))
    return await rig.runtime.chat(agent, "Go.", **options)


async def test_an_old_tree_goes_with_all_that_was_its_alone(team, rig, model, prune):
    request = await rich_tree(rig, model)
    tables = filled_tables(rig.state_dir)
    assert tables >= {"outputs", "images", "profiles", "budgets", "idempotency_keys", "approvals"}
    assert (await rig.runtime.upkeep.prune("30d")).trees == 0
    planned = await prune(dry_run=True)
    assert filled_tables(rig.state_dir) == tables

    pruned = await prune()
    assert (pruned.trees, pruned.sessions, pruned.listed) == (1, 2, planned.listed)
    assert filled_tables(rig.state_dir) == set()
    assert rows(rig.state_dir, "SELECT scope FROM budgets") == [("day",)]
    with pytest.raises(NotFound):
        await rig.runtime.cancel(request.session_id)
    with pytest.raises(NotFound):
        await rig.runtime.trace(request.trace_id)
    assert (await rich_tree(rig, model)).request_id != request.request_id


async def test_an_agent_finds_a_pruned_session_gone_and_memory_still_there(team, rig, model, prune):
    await rig.runtime.memory.add("The sky is green.")
    gone = await finished(rig, model)
    await prune()
    _, lead = await team.begin()
    assert [each.content for each in (await rig.runtime.memory.list()).items] == ["The sky is green."]
    assert "No session has the id" in (await team.send(lead, gone, "Hello?")).news


async def test_a_tree_is_as_young_as_its_latest_event_and_keeps_what_it_shares(team, rig, model, clock):
    request = await rich_tree(rig, model)
    await finished(rig, model, "helper", images=[png(7)])
    clock.advance(MONTH)
    child = (await rig.runtime.tree(request.session_id)).sessions[1]
    before = await rig.runtime.trace(request.trace_id)
    await finished(rig, model, "lead", session_id=request.session_id)
    assert (await rig.runtime.upkeep.prune("30d")).sessions == 1

    runtime = await rig.restart()
    assert await runtime.session(child.id) == child
    assert (await runtime.trace(request.trace_id)).mail == before.mail
    await finished(rig, model, "lead", session_id=request.session_id)
    assert {image.data for image in model.calls[-1].images} == {b64(png()), b64(png(7))}
    assert rows(rig.state_dir, "SELECT count(*) FROM budgets WHERE scope = 'subtree'") == [(1,)]


async def test_runs_questions_and_daemons_are_kept(rig, model, prune):
    team = await Team(rig).start(LEAD, Agent(name="watch", daemon=Daemon(every="100w")), permissions=ASK)
    running, _ = await team.begin("other")
    asking, lead = await team.begin()
    lead.use("write_file", path="a", content="b")
    await rig.event(asking.session_id, "approval.requested")
    [daemon] = [each for each in (await rig.runtime.sessions()).items if each.mode == "daemon"]
    await rig.runtime.daemons.pause("watch")
    await rig.restart(resume=False)
    assert fates(await prune()) == {running.session_id: "run", asking.session_id: "question", daemon.id: "daemon"}


async def test_a_tree_that_awaits_another_is_kept_even_once_it_is_cancelled(team, rig, model, prune):
    other = await finished(rig, model)
    request, lead = await team.begin()
    await team.send(lead, other, "Well?")
    await model.next("other")
    await rig.runtime.cancel(request.session_id)
    await rig.restart(resume=False)
    assert fates(await prune()) == {request.session_id: "request", other.session_id: "run"}


async def test_a_tree_whose_reply_is_unread_is_kept(team, rig, model, prune):
    other = await finished(rig, model)
    request, lead = await team.begin()
    await team.send(lead, other, "Well?")
    (await model.next("other")).say("Fine.")
    await rig.event(request.session_id, "mail.queued", kind="reply")
    await rig.restart(resume=False)
    assert fates(await prune()) == {request.session_id: "run", other.session_id: "wait"}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("UPDATE mail SET state = 'queued' WHERE session_id = $1", "mail"),
        ("INSERT INTO subscriptions VALUES ('ses_other', $1, 'trc', 'bud', 0, FALSE)", "subscription"),
        ("INSERT INTO subscriptions VALUES ($1, 'ses_other', 'trc', 'bud', 0, FALSE)", "subscription"),
    ],
)
async def test_unread_mail_and_subscriptions_each_keep_a_tree(team, rig, model, prune, change, reason):
    request = await finished(rig, model)
    rows(rig.state_dir, change, request.session_id)
    assert fates(await prune()) == {request.session_id: reason}


async def test_a_worktree_keeps_its_tree_until_it_is_merged(rig, model, prune):
    repo = init(rig.workspace)
    runtime = await rig.start(Agent(name="coder", isolation="worktree"))
    model.script("coder", use("write_file", path="new.txt", content="work"), say("Done."))
    request = await runtime.chat("coder", "Go.")
    assert fates(await prune()) == {request.session_id: "worktree"}
    sh(repo, f"git merge {(await runtime.session(request.session_id)).branch}")
    assert fates(await prune()) == {request.session_id: None}


@pytest.mark.parametrize("survivor", ["lead", "other"])
async def test_a_trace_across_trees_stays_whole_until_its_last_session_goes(team, rig, model, clock, prune, survivor):
    other = await finished(rig, model)
    model.script("lead", use("agent_message", session_id=other.session_id, message="Well?"), say("Done."))
    model.script("other", say("Fine."))
    request = await rig.runtime.chat("lead", "Ask.")
    before = await rig.runtime.trace(request.trace_id)
    clock.advance(MONTH)
    kept = {"lead": request, "other": other}[survivor].session_id
    await finished(rig, model, survivor, session_id=kept)
    assert (await rig.runtime.upkeep.prune("30d")).trees == 1

    after = await rig.runtime.trace(request.trace_id)
    assert (after.mail, after.runs, after.budget) == (before.mail, before.runs, before.budget)
    assert list((await History.of(rig.runtime)).sessions) == [kept]
    assert "Fine." in "".join([text async for text in rig.runtime.upkeep.export(request.trace_id)])
    await prune()
    assert filled_tables(rig.state_dir) == set()


async def test_a_reply_stays_while_a_request_of_another_trace_points_at_it(team, rig, model, clock, prune):
    other = await finished(rig, model)
    first, lead = await team.begin()
    second = await team.ask(lead, "And this.")
    (await team.use(lead, "ramble")).say("Both done.")
    await rig.final(second)
    # As if the second trace had reached another tree.
    rows(rig.state_dir, "UPDATE runs SET trace_id = $1 WHERE session_id = $2", second.trace_id, other.session_id)
    assert rows(rig.state_dir, "SELECT trace_id FROM mail WHERE text LIKE '%Both done.%'") == [(first.trace_id,)]
    clock.advance(MONTH)
    await finished(rig, model, session_id=other.session_id)
    assert (await rig.runtime.upkeep.prune("30d")).trees == 1
    assert (await rig.runtime.request(second.request_id)).content == "Both done."
    assert "Both done." in "".join([text async for text in rig.runtime.upkeep.export(second.trace_id)])
    await prune()
    assert filled_tables(rig.state_dir) == set()


@pytest.fixture
def before_write(monkeypatch):
    """`before_write(action)` awaits `action(work)` ahead of each transaction that the calling task starts."""

    def install(action):
        write, pruner = Store.write, asyncio.current_task()

        async def delayed(store, work, *args):
            await asyncio.create_task(action(work))
            return await write(store, work, *args)

        def route(store, work, *args, **kwargs):
            return (delayed if asyncio.current_task() is pruner else write)(store, work, *args, **kwargs)

        monkeypatch.setattr(Store, "write", route)
        return lambda: monkeypatch.setattr(Store, "write", write)

    return install


async def test_mail_that_comes_after_a_tree_is_chosen_saves_it(team, rig, model, prune, before_write):
    old, sent = await finished(rig, model), []

    async def send(_):
        if not sent:
            sent.append(await finished(rig, model, session_id=old.session_id))

    before_write(send)
    assert (await prune()).trees == 0
    assert (await rig.runtime.request(old.request_id), sent[0].content) == (old, "Done.")


async def test_images_and_profiles_that_come_back_into_use_meanwhile_stay(team, rig, model, prune, before_write):
    await rich_tree(rig, model)
    sent = []

    async def reuse(work):
        if work is pruning.delete_unused_profiles:
            await finished(rig, model, "lead")
        elif work.__name__ == "delete_image_if_unused" and not sent:
            model.script("lead", use("look"))
            sent.append(await finished(rig, model, "lead", images=[png()]))

    before_write(reuse)
    assert (await prune()).trees == 1
    await rig.restart()
    await finished(rig, model, "lead", session_id=sent[0].session_id)
    assert {image.data for image in model.calls[-1].images} == {b64(png()), b64(png(7))}


async def test_a_prune_can_stop_after_any_transaction(team, rig, model, clock, before_write, monkeypatch):
    monkeypatch.setattr(orphans, "SLICE_SECONDS", 0)
    for allowed in itertools.count(1):
        request = await rich_tree(rig, model)
        lengthen(rig.state_dir, request.session_id, 100)
        clock.advance(MONTH)
        survivor, left = await finished(rig, model), [None] * allowed

        async def fail_at_last(_, left=left):
            if not left:
                raise Unavailable("Stopped.")
            left.pop()

        undo = before_write(fail_at_last)
        outcome = None
        with suppress(Unavailable):
            outcome = await rig.runtime.upkeep.prune("30d")
        undo()
        assert list((await History.of(rig.runtime)).sessions) == [survivor.session_id]
        assert len((await rig.runtime.trace(survivor.trace_id)).mail) == 2
        if rows(rig.state_dir, "SELECT 1 FROM mail WHERE trace_id = $1", request.trace_id):
            await rig.runtime.trace(request.trace_id)
        await rig.runtime.upkeep.prune("0s")
        assert filled_tables(rig.state_dir) == set()
        if outcome:
            break
    assert allowed > 10


@pytest.mark.parametrize("age", ["", "30", "-1d", "6M", "1y", "9" * 50 + "d", 30])
async def test_an_age_that_is_unclear_is_refused(team, age):
    with pytest.raises(InvalidInput, match=r"`older_than` (must be a length of time|needs a unit|has `M`)"):
        await team.runtime.upkeep.prune(age)


async def test_an_age_is_written_like_a_daemons_interval(team, clock):
    _, call = await team.begin()
    await team.end(call, "Done.")
    clock.advance(40 * 3600)
    found = [(await team.runtime.upkeep.prune(age, dry_run=True)).trees for age in ("2 days", "1.5d", "1d 15h", "0s")]
    assert found == [0, 1, 1, 1]
