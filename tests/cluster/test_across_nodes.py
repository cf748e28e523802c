"""What is done on one node shows on the others."""

import asyncio
from contextlib import aclosing

import pytest

from tests.cluster.waiting import heartbeats, sound_history, until
from wakeful import Agent
from wakeful.errors import NotFound
from wakeful.store import tethers
from wakeful.testing import Gate, fail, say, use, use_all

TAKES_ONLY_ITS_OWN = {"resume": False}


@pytest.fixture
async def front(node):
    await node()
    return await node(execute=False)


async def test_a_blocked_parent_is_woken_by_a_child_on_another_node(node, model):
    here, there = await node(**TAKES_ONLY_ITS_OWN), await node(**TAKES_ONLY_ITS_OWN)
    _, expert = await there.begin("expert")
    request, lead = await here.begin()
    await here.block_on(lead, expert, "What is it?")
    expert = await there.step(expert)
    assert "What is it?" in expert.news
    expert.say("Twelve.")
    lead = await model.next("lead")
    assert lead.news.count("Twelve.") == 1
    lead.say("Done.")
    assert (await there.rig.final(request)).content == "Done."
    await sound_history(here)


async def test_an_idle_parent_is_woken_on_another_node_than_its_child(node, model):
    first = await node(**TAKES_ONLY_ITS_OWN)
    request, _, helper = await first.held()
    second = await node()
    model.script("lead", lambda call: say(call.news))
    helper.say("Twelve.")
    assert "Twelve." in (await second.rig.final(request)).content
    await sound_history(second)


async def test_a_stream_has_every_event_once_and_the_tokens(front, model):
    request, call = await front.begin()
    text, seen = "Twelve \0 sheep é. " * 400, []
    async with asyncio.timeout(30), aclosing(front.runtime.events(request.session_id)) as events:
        async for event in events:
            seen.append(event)
            if event.type == "run.started":
                model.always("lead", use("sleep", text, seconds=0.2))  # until the worker knows of its viewer
                call.use("sleep", seconds=0.2)
            if not event.seq:
                model.always("lead", say("End."))
            if event.type == "run.finished":
                break
    stored = [event for event in seen if event.seq]
    assert stored == (await front.rig.log(request.session_id))[: len(stored)]
    live = "".join(event.text for event in seen if not event.seq).removesuffix("End.")
    assert live and text.startswith(live[:100])


async def test_watch_tells_of_a_session_elsewhere(node):
    worker, front = await node(), await node(execute=False)
    async with asyncio.timeout(30), aclosing(front.runtime.watch()) as watch:
        assert (await anext(watch)).resync
        request, call = await worker.begin()
        for status in ("running", "idle"):
            while [(each.id, each.status) for each in (await anext(watch)).sessions] != [(request.session_id, status)]:
                pass
            if status == "running":
                call.say("Done.")


async def test_cancel_hangs_up_a_whole_tree_elsewhere(front):
    request, lead = await front.begin()
    lead, helper = await front.delegate(lead)
    await front.runtime.cancel(request.session_id)
    await lead.hung_up()
    await helper.hung_up()
    assert (await front.rig.final(request)).state == "cancelled"


async def test_an_approval_and_a_question_are_answered_from_another_node(node, model):
    lead, ask = Agent(name="lead", tools=["write_file", "ask_user"]), {"ask": ["write_file"]}
    await node(lead, permissions=ask)
    front = await node(lead, execute=False, permissions=ask)
    request, call = await front.begin()
    call.use("write_file", path="a", content="b")
    asked = await front.rig.event(request.session_id, "approval.requested")
    await front.runtime.decide(asked.approval_id, "allow")
    (await model.next("lead")).use("ask_user", question="Which?")
    assert (front.rig.workspace / "a").read_text() == "b"
    question = await front.rig.event(request.session_id, "approval.requested", after=asked.seq)
    await front.rig.event(request.session_id, "run.finished")
    await front.runtime.answer(question.approval_id, "The blue one.")
    call = await model.next("lead")
    assert "The blue one." in call.news
    call.say("Blue.")
    assert (await front.rig.final(request)).content == "Blue."


async def test_a_trace_on_three_workers_overspends_by_a_call_each_at_most(node, model):
    workers = [await node(limits={"model_calls": 2}) for _ in range(3)]
    job = {"message": "Work.", "async_inform": True}
    spend = use_all([("sleep", {"seconds": 0})], tokens=1000)
    model.always("helper", spend)
    model.script("lead", use_all([("agent_spawn", {"agent": "helper", "initial_message": job})] * 12, tokens=1000))
    model.always("lead", spend)
    request = await workers[0].runtime.chat("lead", "Go.", wait="none", budget_override={"max_tokens": 40_000})
    assert (await workers[1].rig.final(request)).state == "failed"
    await until(lambda: _at_rest(workers[0]))
    spent = (await workers[2].runtime.trace(request.trace_id)).budget.tokens
    assert 40_000 <= spent <= 40_000 + 3 * 1000


async def _at_rest(team):
    return not (await team.runtime.sessions(streaming=True)).items


@pytest.mark.parametrize("count", [1, 3])
async def test_the_days_budget_is_used_up_and_overspent_by_a_call_each_at_most(node, model, postgres, count):
    workers = [await node(daily_budget={"max_tokens": 300}, **TAKES_ONLY_ITS_OWN) for _ in range(count)]
    model.always("lead", use("sleep", seconds=0))
    for request in await asyncio.gather(*(each.runtime.chat("lead", "Go.", wait="final") for each in workers * 2)):
        assert request.state == "failed" and "daily" in request.content
    [(spent,)] = await postgres.sql("SELECT tokens FROM budgets WHERE scope = 'day'")
    assert spent == 10 * len(model.calls)
    assert 300 <= spent <= 300 + 10 * count


async def test_a_rate_limit_holds_back_the_other_nodes(node, model, monkeypatch):
    monkeypatch.setattr("wakeful.providers.models._backoff", lambda _: 600)
    here, there = await node(**TAKES_ONLY_ITS_OWN), await node(**TAKES_ONLY_ITS_OWN)
    request, call = await there.begin("other")
    retry = asyncio.create_task(there.rig.event(request.session_id, "model.retry"))
    model.script("lead", fail("Slow down.", 429))
    await here.runtime.chat("lead", "Go.")
    await until(lambda: there.runtime._parts.roster.models.cool_until)
    call.use("sleep", seconds=0)
    assert (await retry).delay_seconds > 300
    assert len(model.calls) == 2


async def test_a_daemon_ticks_once_however_many_nodes_define_it(node, model, clock):
    watcher = Agent(name="watcher", daemon={"every": "1h"})
    nodes = await asyncio.gather(*(node(watcher) for _ in range(3)))
    for count, team in enumerate(nodes, 1):
        [daemon] = await team.runtime.daemons.list()
        if count == 2:
            await team.runtime.daemons.trigger("watcher")
        else:
            clock.set(daemon.next_tick_at)
        await team.end(await model.next("watcher"), "All quiet.")
        assert len(await team.rig.log(daemon.session_id, "run.started")) == len(model.calls) == count
    assert len((await team.runtime.sessions()).items) == 1


async def test_without_resume_a_node_takes_only_its_own_work(node, model, postgres):
    front = await node(execute=False)
    waiting = await front.runtime.chat("other", "Later.", wait="none")
    worker = await node(cluster={"takeover_seconds": 1}, **TAKES_ONLY_ITS_OWN)
    model.script("lead", say("Done."))
    assert (await worker.runtime.chat("lead", "Now.")).content == "Done."
    await until(lambda: postgres.sql("SELECT 1 FROM pgqueuer HAVING count(*) = 1"))
    assert (await postgres.sql("SELECT status::text FROM pgqueuer"), model.calls_of("other")) == ([("queued",)], [])
    model.script("other", say("Later."))
    await worker.runtime.resume(waiting.session_id)
    assert (await front.rig.final(waiting)).content == "Later."


async def test_without_resume_a_node_takes_what_others_start_in_its_trees_and_is_no_worker(node, model):
    front, lone = await node(execute=False), await node(**TAKES_ONLY_ITS_OWN)
    model.always("lead", lambda call: say(call.news))
    own = await lone.runtime.chat("lead", "Go.")
    await front.runtime.chat("other", "Not yours.", wait="none")
    assert "More." in (await front.rig.final(await front.ask(own, "More."))).content
    assert model.calls_of("other") == []

    dispatcher = front.runtime._parts.store._dispatcher
    assert not dispatcher.has_workers()
    await node()
    await until(dispatcher.has_workers)


async def test_tethers_are_looked_at_only_while_there_are_any(node, monkeypatch):
    looks, beats = [], tethers.beats
    monkeypatch.setattr(tethers, "beats", lambda db: looks.append(db) or beats(db))
    monkeypatch.setattr("wakeful.execution.tethers.MISSED_BEATS", 1000)  # a look each millisecond, on one of the two
    front, _ = [await node(execute=False, cluster={"takeover_seconds": seconds}) for seconds in (3600, 1)]
    await until(lambda: looks)
    for _ in range(5):
        request = await front.runtime.chat("lead", "Go.", wait="none")
    assert len(looks) == 1
    await front.runtime._store.write(tethers.add, request.session_id)
    await until(lambda: len(looks) > 5)


@pytest.mark.slow
async def test_a_slow_call_is_not_taken_from_a_healthy_worker(node, model, postgres):
    gate = Gate()
    model.script("lead", gate.hold(say("Done.")))
    team, _ = [await node(cluster={"takeover_seconds": 2}) for _ in range(2)]
    request = await team.runtime.chat("lead", "Go.", wait="none")
    await gate.reached()
    await heartbeats(postgres, 3)
    gate.open()
    assert ((await team.rig.final(request)).content, len(model.calls)) == ("Done.", 1)


async def test_a_node_that_lacks_the_folder_fails_the_run_and_names_it(node, model, tmp_path):
    await node(folder=tmp_path / "elsewhere")
    front = await node(execute=False)
    (front.rig.workspace / "part").mkdir()
    request = await front.runtime.chat("lead", "Go.", cwd="part")
    assert (request.state, model.calls) == ("failed", [])
    assert "elsewhere/workspace/part" in request.content and "no such folder" in request.content


@pytest.mark.parametrize("text", ["a\0b \\u0000 '; \U0001f411", "é\0" * 150_000], ids=["odd", "huge"])
async def test_any_text_crosses_whole(front, model, text):
    model.script("lead", use("agent_spawn", text, agent="helper", initial_message=text[:20_000]), say(text))
    model.script("helper", say(text[:20_000]))
    request = await front.runtime.chat("lead", text[:20_000], wait="final", idempotency_key="a\0")
    assert request.content == text
    assert text[:20_000] in model.calls_of("helper")[0].seen


async def test_an_id_that_postgresql_would_refuse_is_not_found(node):
    runtime = (await node(execute=False)).runtime
    for method in ("session", "cancel", "resume", "request", "approval", "receipt", "trace", "tree", "mail", "log"):
        for id in ("ses_\0", "ses_\ud800"):
            with pytest.raises(NotFound):
                await getattr(runtime, method)(id)
