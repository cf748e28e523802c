"""B1, for the wall clock."""

import asyncio

import pytest

from tests.budgets.steps import ask, spawn, used, work
from wakeful import Agent
from wakeful.testing import say, use

HOUR = 3600


async def test_b1_the_wall_clock_stops_a_model_call_and_charges_it(rig, model):
    await rig.start("solo")
    model.script("solo", say("Warm."))
    await ask(rig, "solo")  # the first call imports the HTTP client
    request = await ask(rig, "solo", wait="none", max_wall_seconds=0.5)
    await (await model.next("solo")).hung_up()
    request = await rig.final(request)
    assert request.state == "failed"
    assert "s used, and max_wall_seconds is 0.5 in this request's budget" in request.content
    assert "budget_override.max_wall_seconds" in request.content
    assert (await rig.event(request.session_id, "usage.charged")).usage.tokens > 0


async def test_b1_the_wall_clock_stops_a_whole_tree_in_its_tools(rig, model):
    async def hang() -> None:
        await asyncio.Event().wait()

    runtime = await rig.start("lead", Agent(name="helper", tools=[hang]))
    model.script("lead", spawn("helper", 3))
    model.always("helper", use("hang"))
    request = await ask(rig, "lead", max_wall_seconds=0.5)
    assert "max_wall_seconds" in request.content
    assert (await runtime.sessions(streaming=True)).items == []


async def test_b1_a_subtrees_wall_clock_stops_only_the_subtree(rig, model):
    await rig.start("lead", "helper")
    model.script("lead", spawn("helper", budget_override={"max_wall_seconds": 0.05}), lambda call: say(call.news))
    request = await ask(rig, "lead")
    assert request.state == "answered"
    assert "max_wall_seconds is 0.05 in the budget set when this agent or an ancestor was spawned" in request.content


async def test_b1_the_wall_clock_counts_once_for_runs_side_by_side(rig, model, clock):
    await rig.start("lead", "helper")
    model.script("lead", spawn("helper", 3), say("Done."))
    request = await ask(rig, "lead", wait="none")
    calls = [await model.next("helper") for _ in range(3)]
    clock.skip(HOUR)
    for call in calls:
        call.say("Done.")
    await rig.final(request)
    assert (await used(rig, request)).wall_seconds == pytest.approx(HOUR, abs=60)


async def test_b1_the_wall_clock_adds_up_over_restarts_without_the_time_down(rig, model, clock):
    await rig.start("solo")
    request = await ask(rig, "solo", wait="none", max_wall_seconds=1.5 * HOUR)
    await model.next("solo")
    clock.skip(HOUR)
    await rig.stop()
    clock.skip(5 * HOUR)
    await rig.restart()
    call = await model.next("solo")
    assert (await used(rig, request)).wall_seconds == pytest.approx(HOUR, abs=60)
    clock.skip(HOUR)
    call.answer(work())
    assert "max_wall_seconds is 5400" in (await rig.final(request)).content


async def test_b1_time_paused_does_not_count(rig, model, clock):
    await rig.start("solo")
    request = await ask(rig, "solo", wait="none", max_wall_seconds=HOUR)
    await model.next("solo")
    await rig.stop()
    clock.skip(25 * HOUR)
    runtime = await rig.restart()
    await rig.event(request.session_id, "run.paused")
    assert (await runtime.session(request.session_id)).status == "paused"
    clock.skip(5 * HOUR)
    model.script("solo", work(), say("Done."))
    await runtime.resume(request.session_id)
    assert (await rig.final(request)).state == "answered"


async def test_b1_a_subtrees_clock_stands_while_it_is_idle(rig, model, clock):
    await rig.start("lead", "helper")
    model.script("lead", spawn("helper", budget_override={"max_wall_seconds": HOUR}), say("Done."))
    model.script("helper", say("Done."), work(), say("Done again."))
    await ask(rig, "lead")
    clock.skip(5 * HOUR)
    assert (await ask(rig, "helper", session_id=model.calls_of("helper")[0].session_id)).content == "Done again."
