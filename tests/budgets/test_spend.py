"""B1, for tokens and cost."""

import pytest

from tests.budgets.steps import ask, at_rest, provider, spawn, used, work
from wakeful import Agent
from wakeful.testing import Gate, say, use_all

DOLLAR_A_THOUSAND = {"model": {"input": 1000, "output": 1000}}


async def test_b1_every_default_but_cost_is_finite(rig, model):
    await rig.start("solo")
    model.script("solo", say("Done."))
    limits = (await used(rig, await ask(rig, "solo"))).limits
    assert (limits.max_tokens, limits.max_cost_usd, limits.max_wall_seconds) == (500_000_000, None, 86_400)
    assert (limits.max_spawn_depth, limits.max_sessions, limits.max_hops) == (8, 2000, 200)


async def test_b1_tokens_are_checked_before_every_call_and_the_error_says_what_to_do(rig, model):
    await rig.start("solo")
    model.always("solo", work(400))
    request = await ask(rig, "solo", max_tokens=1000)
    assert (request.state, len(model.calls)) == ("failed", 3)
    assert request.content == (
        "Budget spent: 1,200 tokens used, and max_tokens is 1,000 in this request's budget. To raise it, "
        "send a request with a higher budget_override.max_tokens, or set budget.max_tokens in the settings, "
        "which is the most that a request can ask for over MCP or with a token that isn't an admin's."
    )


@pytest.mark.parametrize("key", ["max_tokens", "max_cost_usd", "max_wall_seconds"])
async def test_b1_a_limit_of_zero_allows_no_call(rig, model, key):
    await rig.start("solo")
    request = await ask(rig, "solo", **{key: 0})
    assert (request.state, model.calls) == ("failed", [])
    assert f"{key} is 0" in request.content.replace("$", "")


async def test_b1_an_answer_that_passes_the_cap_is_still_delivered(rig, model):
    await rig.start("solo")
    model.script("solo", say("Done.", tokens=5000))
    request = await ask(rig, "solo", max_tokens=1000)
    assert (request.state, request.content) == ("answered", "Done.")


async def test_b1_cost_is_counted_at_the_configured_price(rig, model):
    await rig.start("solo", providers={"paid": provider(model, prices=DOLLAR_A_THOUSAND)})
    model.always("solo", work(400))
    request = await ask(rig, "solo", model="paid:model", max_cost_usd=1)
    assert (request.state, len(model.calls)) == ("failed", 3)
    assert "$1.2000 used, and max_cost_usd is $1 in this request's budget" in request.content
    assert "budget_override.max_cost_usd" in request.content


async def test_b1_the_providers_figure_wins_over_the_configured_price(rig, model):
    await rig.start("solo", providers={"paid": provider(model, prices=DOLLAR_A_THOUSAND)})
    model.always("solo", work(400, cost_usd=0.25))
    request = await ask(rig, "solo", model="paid:model", max_cost_usd=1)
    assert (request.state, len(model.calls), (await used(rig, request)).cost_usd) == ("failed", 4, 1)


async def test_b1_a_loopback_provider_with_no_key_is_free(rig, model):
    await rig.start("solo")
    model.script("solo", work(10**6), work(10**6), say("Done."))
    request = await ask(rig, "solo", max_cost_usd=0.01)
    trace = await rig.runtime.trace(request.trace_id)
    assert (request.state, trace.cost_usd, trace.unpriced_tokens) == ("answered", 0, 0)


async def test_b1_an_unpriced_model_is_refused_under_a_cost_cap_and_only_there(rig, model, monkeypatch):
    monkeypatch.setenv("DUMMY_KEY", "dummy")
    await rig.start("solo", providers={"vague": provider(model, api_key_env="DUMMY_KEY")})
    model.script("solo", work(100))
    capped = await ask(rig, "solo", model="vague:model", max_cost_usd=1)
    assert (capped.state, len(model.calls)) == ("failed", 1)  # only a call shows that it reports no cost
    assert 'Set providers.vague.prices."model"' in capped.content

    model.script("solo", work(100), say("Done.", tokens=100))
    uncapped = await ask(rig, "solo", model="vague:model")
    assert (uncapped.state, (await rig.runtime.trace(uncapped.trace_id)).unpriced_tokens) == ("answered", 200)


async def test_b1_children_that_wait_their_turn_are_refused_once_their_model_proves_unpriced(rig, model, monkeypatch):
    monkeypatch.setenv("DUMMY_KEY", "dummy")
    vague = provider(model, api_key_env="DUMMY_KEY")
    await rig.start("lead", Agent(name="helper", model="vague:model"), providers={"vague": vague})
    model.script("lead", spawn("helper", 50), lambda call: say(call.news))
    model.always("helper", say("Done."))
    request = await ask(rig, "lead", max_cost_usd=0.5)
    assert (len(model.calls_of("helper")), request.content.count("price of vague:model is unknown")) == (1, 49)


async def test_b1_a_trace_is_counted_over_its_sessions_and_runs(rig, model):
    await rig.start("lead", "helper")
    model.always(
        "lead", lambda call: say("Waiting.", 100) if call.steps % 2 else spawn("helper", wait=False, tokens=100)
    )
    model.always("helper", say("Done.", 100))
    request = await ask(rig, "lead", max_tokens=1000)
    await at_rest(rig, request)
    assert (request.state, len(model.calls), (await used(rig, request)).tokens) == ("failed", 10, 1000)


async def test_b1_spend_outlasts_a_restart_and_new_defaults(rig, model):
    await rig.start("solo", budget={"max_tokens": 100_000})
    model.script("solo", work(40_000))
    request = await ask(rig, "solo", wait="none")
    await model.next("solo")
    await rig.start("solo")
    model.always("solo", work(40_000))
    request = await rig.final(request)
    assert "max_tokens is 100,000" in request.content
    assert len(model.calls) == 3  # one finished, one interrupted and charged as much again, and one more
    [estimate] = await rig.log(request.session_id, "usage.charged")
    assert (await used(rig, request)).tokens == 80_000 + estimate.usage.tokens


@pytest.mark.parametrize("call_tokens", [100, 3000, 16_000])
@pytest.mark.parametrize("calls_covered", [5, 20])
async def test_b1_fifty_children_overshoot_tokens_by_about_one_call(rig, model, call_tokens, calls_covered):
    """The lead's own calls are tiny, so they give no warning of how large the helpers' are."""
    await rig.start("lead", Agent(name="helper", tools=["sleep"]))
    model.script("lead", spawn("helper", 50))
    model.always("helper", work(call_tokens))
    cap = calls_covered * call_tokens
    request = await ask(rig, "lead", max_tokens=cap)
    assert request.state == "failed"
    assert cap <= (await used(rig, request)).tokens <= cap + call_tokens + 10


@pytest.mark.parametrize("scope", ["trace", "subtree", "day"])
async def test_b1_fifty_children_overshoot_cost_by_about_one_call(rig, model, scope):
    """A cheap lead, and helpers on a dear model that write at length."""
    cap = {"max_cost_usd": 3}
    await rig.start(
        "top",
        "lead",
        Agent(name="helper", model="dear:model", tools=["sleep"]),
        providers={"dear": provider(model, prices={"model": {"input": 75, "output": 75}})},
        daily_budget=cap if scope == "day" else {},
    )
    model.script("top", spawn("lead", budget_override=cap if scope == "subtree" else None), say("Done."))
    model.script("lead", spawn("helper", 50))
    model.always("helper", work(4000))
    request = await ask(rig, "top", **(cap if scope == "trace" else {}))
    assert 3 <= round((await used(rig, request)).cost_usd, 6) <= 3.3


async def test_b1_far_from_the_cap_fifty_children_call_at_once(rig, model):
    """Their model has made no call yet. At a guessed price they wouldn't fit, and at its own they do."""
    cheap = provider(model, prices={"model": {"input": 0.1, "output": 0.4}})
    await rig.start("lead", Agent(name="helper", model="cheap:model"), providers={"cheap": cheap})
    gate = Gate()
    model.script("lead", spawn("helper", 50), say("Done."))
    model.always("helper", gate.hold(say("Done.")))
    request = await ask(rig, "lead", wait="none", max_cost_usd=2)
    assert len({(await gate.reached()).session_id for _ in range(50)}) == 50
    gate.open()
    assert (await rig.final(request)).state == "answered"


async def test_b1_a_cancelled_call_is_charged_an_estimate(rig, model):
    runtime = await rig.start(
        Agent(name="solo", tools=[]), providers={"paid": provider(model, prices=DOLLAR_A_THOUSAND)}
    )
    request = await runtime.chat("solo", "word" * 1000, model="paid:model", wait="none")
    await model.next("solo")
    await runtime.cancel(request.session_id)
    usage = (await rig.event(request.session_id, "usage.charged")).usage
    assert usage.estimated
    assert (usage.tokens, usage.cost_usd) == pytest.approx((1000, 1), rel=0.1)
    trace = await runtime.trace(request.trace_id)
    assert (
        trace.tokens == trace.budget.tokens == (await runtime.session(request.session_id)).spend.tokens == usage.tokens
    )


async def test_b1_cancelling_helpers_in_mid_call_again_and_again_spends_the_budget(rig, model):
    await rig.start("lead", Agent(name="helper", prompt="word" * 100_000, tools=[]))

    async def close_once_it_calls(_):
        helper = await model.next("helper")
        return use_all([("agent_control", {"action": "close", "session_id": helper.session_id})])

    model.script("lead", *[spawn("helper", wait=False), close_once_it_calls] * 2)
    request = await ask(rig, "lead", max_tokens=1_000_000, wait="none")
    last = await model.next("lead")
    for call in model.calls_of("helper"):
        await rig.event(call.session_id, "usage.charged")
    assert (await used(rig, request)).tokens == pytest.approx(200_000, rel=0.01)
    last.say("Done.")


async def test_b1_spend_is_visible_for_a_session_a_tree_and_a_trace_while_they_run(rig, model):
    runtime = await rig.start("lead", "helper")
    model.script("lead", spawn("helper", tokens=100))
    model.script("helper", work(20, cost_usd=0.5))
    request = await ask(rig, "lead", wait="none")
    helper = await runtime.session((await model.next("helper")).session_id)
    tree, trace = await runtime.tree(request.session_id), await runtime.trace(request.trace_id)
    assert (helper.status, helper.spend.tokens, helper.spend.cost_usd) == ("running", 20, 0.5)
    assert (await runtime.session(request.session_id)).spend.tokens == 100
    assert [(each.tokens, each.cost_usd) for each in (tree.spend, trace, trace.budget)] == [(120, 0.5)] * 3
    assert [run.spend.tokens for run in trace.runs] == [100, 20]


async def test_b1_the_daily_cap_is_on_by_default_and_no_request_or_restart_lifts_it(rig, model):
    await rig.start("solo")
    model.always("solo", say("Done.", cost_usd=30))
    assert [(await ask(rig, "solo")).state for _ in range(2)] == ["answered"] * 2
    await rig.restart()
    refused = await ask(rig, "solo", max_cost_usd=1000)
    assert (refused.state, len(model.calls)) == ("failed", 2)
    assert "$60.0000 used, and max_cost_usd is $50 in the project's daily budget" in refused.content
    assert "set daily_budget.max_cost_usd" in refused.content

    await rig.start("solo", daily_budget={"max_cost_usd": 100})
    assert (await ask(rig, "solo")).state == "answered"


async def test_b1_the_daily_cap_on_tokens_bounds_a_free_model_until_midnight(rig, model, clock):
    await rig.start("solo")
    model.always("solo", say("Done.", tokens=2_000_000_000))
    await ask(rig, "solo")
    assert "set daily_budget.max_tokens" in (await ask(rig, "solo")).content
    clock.skip(86_400)
    assert (await ask(rig, "solo")).state == "answered"
