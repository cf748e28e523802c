"""Daemons (W6), and a long sleep."""

import asyncio
from datetime import datetime

import pytest

from tests.delivery.team import Team
from wakeful import Agent
from wakeful.errors import NotFound, Unavailable
from wakeful.testing import say

HOUR, DAY = 3600, 86400


def watcher(prompt="Watch.", **daemon):
    return Agent(name="watcher", prompt=prompt, daemon=daemon or {"every": "1h"})


async def info(team):
    [daemon] = await team.runtime.daemons.list()
    return daemon


async def tick(team, clock):
    clock.set((await info(team)).next_tick_at)
    return await team.model.next("watcher")


@pytest.fixture
async def team(rig, clock):
    return await Team(rig).start(watcher())


async def test_it_ticks_in_one_session_and_each_tick_is_a_trace(team, clock):
    before = await info(team)
    assert (before.state, before.last_tick) == ("scheduled", None)
    assert before.next_tick_at == pytest.approx(clock.time() + HOUR, abs=60)
    assert await team.activity(before) == ("idle", 0)
    traces = set()
    for count in (1, 2, 3):
        call = await tick(team, clock)
        assert (call.session_id, call.seen.count("Do your scheduled work.")) == (before.session_id, count)
        assert (await info(team)).state == "running"
        await team.end(call, "All quiet.")
        now = await info(team)
        assert now.next_tick_at == pytest.approx(before.next_tick_at + count * HOUR, abs=0.001)
        assert now.last_tick.outcome == "completed"
        assert (await team.runtime.trace(now.last_tick.trace_id)).budget.tokens == 10
        traces.add(now.last_tick.trace_id)
    assert len(traces) == 3


async def test_cron_keeps_local_time_across_a_change_of_the_clocks(rig, clock):
    clock.set(datetime.fromisoformat("2031-03-29T12:00+01:00").timestamp())
    team = await Team(rig).start(watcher(cron="30 2 * * *", timezone="Europe/Berlin"))
    for local in ("2031-03-30 03:00 CEST", "2031-03-31 02:30 CEST"):
        call = await tick(team, clock)
        assert local in call.news
        await team.end(call, "Done.")


async def test_mail_waits_for_the_next_tick_and_a_blocking_call_returns_at_once(team, clock):
    daemon = await info(team)
    request, lead = await team.begin()
    lead = await team.use(lead, "agent_message", session_id=daemon.session_id, message="Check the disk.")
    assert "next tick" in lead.news
    await team.end(lead, "Asked.")
    assert await team.activity(daemon) == ("idle", 0)
    assert (await info(team)).unread == 1

    call = await tick(team, clock)
    assert "Check the disk." in call.news
    team.model.script("lead", say("It is fine."))
    await team.end(call, "Half full.")
    assert (await team.rig.final(request)).content == "It is fine."
    assert (await team.runtime.trace(request.trace_id)).tokens == 30  # the lead's steps, and not the tick's


async def test_a_helpers_reply_does_not_wake_it_and_hops_do_not_add_up(rig, clock):
    team = await Team(rig).start(watcher(), budget={"max_hops": 1})
    for _ in range(2):
        call, helper = await team.delegate(await tick(team, clock))
        await team.end(call, "Delegated.")
        await team.end(helper, "A finding.")
    assert await team.activity(call) == ("idle", 2)
    assert call.seen.count("A finding.") == 1


async def test_ticks_never_overlap(team, clock):
    call = await tick(team, clock)
    clock.advance(3.5 * HOUR)
    await team.end(await team.step(call), "That took long.")
    assert (await info(team)).next_tick_at == pytest.approx(clock.time() + HOUR / 2, abs=60)
    assert await team.activity(call) == ("idle", 1)


async def test_ticks_missed_while_down_become_one(team, clock):
    await team.rig.stop()
    clock.advance(5 * DAY + HOUR / 2)
    await team.rig.restart()
    call = await team.model.next("watcher")
    await team.end(call, "Caught up.")
    assert (await info(team)).next_tick_at > clock.time()
    assert await team.activity(call) == ("idle", 1)


async def test_a_spent_budget_fails_only_its_own_tick(rig, clock):
    team = await Team(rig).start(watcher(every="1h", budget={"max_tokens": 5}))
    for _ in range(2):
        call = await tick(team, clock)
        await team.finish(call, lambda call=call: call.use("sleep", seconds=0))
        now = await info(team)
        assert (now.state, now.last_tick.outcome) == ("scheduled", "failed")


async def test_a_pause_outlasts_a_restart_and_a_trigger_ticks_once(team, clock):
    paused = await team.runtime.daemons.pause("watcher")
    assert (paused.state, paused.next_tick_at) == ("paused", None)
    clock.advance(DAY)
    await team.rig.restart()
    assert await info(team) == paused

    await team.runtime.daemons.trigger("watcher")
    await team.end(await team.model.next("watcher"), "Done.")
    assert ((await info(team)).state, (await info(team)).next_tick_at) == ("paused", None)
    assert (await team.runtime.daemons.resume("watcher")).next_tick_at == pytest.approx(clock.time() + HOUR, abs=60)
    assert len(team.model.calls) == 1
    with pytest.raises(NotFound, match="watcher"):
        await team.runtime.daemons.pause("wacher")


async def test_triggers_during_a_tick_become_one_more(team, clock):
    call = await tick(team, clock)
    for _ in range(3):
        await team.runtime.daemons.trigger("watcher")
    await team.end(call, "First.")
    await team.end(await team.model.next("watcher"), "Second.")
    assert await team.activity(call) == ("idle", 2)


async def test_a_cancel_stops_the_tick_and_keeps_the_schedule(team, clock):
    call = await tick(team, clock)
    await team.runtime.daemons.trigger("watcher")
    for _ in range(2):
        assert (await team.runtime.cancel(call.session_id)).status == "idle"
    await call.hung_up()
    assert (await info(team)).last_tick.outcome == "cancelled"
    assert (await tick(team, clock)).session_id == call.session_id


async def test_closing_its_session_pauses_it_and_resuming_starts_afresh(team, clock):
    old = await tick(team, clock)
    await team.runtime.close(old.session_id)
    await team.rig.restart()
    assert ((await info(team)).state, (await info(team)).next_tick_at) == ("paused", None)
    await team.runtime.daemons.resume("watcher")
    assert (await tick(team, clock)).session_id != old.session_id


async def test_an_edited_definition_applies_to_the_same_session(team, clock):
    old = await tick(team, clock)
    await team.end(old, "Done.")
    await team.start(watcher("Watch closely.", every="5m"))
    assert (await info(team)).next_tick_at == pytest.approx(clock.time() + 300, abs=60)
    new = await tick(team, clock)
    assert new.session_id == old.session_id
    assert "Watch closely." in new.system


async def test_a_daemon_that_is_no_longer_defined_does_not_tick(team, clock):
    daemon = await info(team)
    await team.rig.stop()
    clock.advance(DAY)
    await team.start(Agent(name="watcher"))
    assert await team.runtime.daemons.list() == []
    assert (await team.rig.log(daemon.session_id))[-1].due_at is None
    assert await team.activity(daemon) == ("idle", 0)


async def test_a_runtime_that_does_not_resume_ticks_nothing(team, clock, database_url):
    daemon = await info(team)
    await team.rig.stop()
    clock.advance(DAY)
    await team.rig.restart(resume=False)
    request = await team.ask(daemon, "Status?")
    await team.runtime.resume(daemon.session_id)
    if not database_url:  # in a cluster, a worker would do it
        with pytest.raises(Unavailable):
            await team.runtime.daemons.trigger("watcher")
    assert await team.activity(daemon) == ("idle", 0)
    await team.rig.restart()
    (await team.model.next("watcher")).say("Fine.")
    assert (await team.rig.final(request)).content == "Fine."


async def test_a_long_sleep_keeps_its_end_through_restarts(rig, clock):
    team = await Team(rig).start()
    _, call = await team.begin()
    call.use("sleep", seconds=5 * DAY)
    await team.rig.event(call.session_id, "chat.iteration")
    async with asyncio.timeout(10):
        while not (await team.runtime._store.read(lambda db: db.session(call.session_id))).run.sleep:
            await asyncio.sleep(0)
    for down in (2 * DAY, *[60] * 11):  # past resume_max_age_seconds, and more often than a run may be resumed
        await team.rig.stop()
        clock.advance(down)
        await team.rig.restart()
        await team.rig.event(call.session_id, "run.resumed", after=(await team.rig.log(call.session_id))[-1].seq - 1)
    assert len(team.model.calls) == 1
    await team.rig.stop()
    clock.advance(3 * DAY)
    await team.rig.restart()
    assert "Slept for" in (await team.model.next("lead")).news


async def test_it_is_told_that_an_answer_waits_for_its_next_tick(team, clock):
    call = await team.use(await tick(team, clock), "ask_user", question="Which colour?")
    assert "next tick" in call.news and "wakes you" not in call.news
    await team.end(call, "Asked.")
    [question] = (await team.runtime.approvals()).items
    await team.runtime.answer(question.id, "Blue.")
    assert await team.activity(call) == ("idle", 1)
    assert "Blue." in (await tick(team, clock)).news


async def test_the_next_tick_is_told_that_a_failed_one_withdrew_its_question(team, clock):
    await team.fail(await team.use(await tick(team, clock), "ask_user", question="Which colour?"))
    assert not (await team.runtime.approvals()).items
    assert "No answer will come:\nWhich colour?" in (await tick(team, clock)).news
