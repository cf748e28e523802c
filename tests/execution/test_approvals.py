"""Calls that wait for a person. `deploy` stands for any tool that the rules ask about."""

import asyncio

import pytest

from tests.delivery.team import Team
from wakeful import Agent, tool
from wakeful.errors import AlreadyDecided, InvalidInput, NotFound
from wakeful.schema.config import Restrictions
from wakeful.testing import say, use, use_all

ASK = {"ask": ["deploy"]}


@pytest.fixture
def deployed():
    return []


@pytest.fixture
def start(rig, deployed):
    @tool(exclusive=True)
    async def deploy(where: str = "") -> str:
        """Deploy."""
        deployed.append(where)
        return f"Deployed {where}."

    async def start(restrictions=None, permissions=ASK, **settings):
        tools = [deploy, "agent_spawn", "write_file"]
        agents = [Agent(name=name, tools=tools) for name in ("helper", "expert")]
        lead = Agent(name="lead", tools=tools, permissions=restrictions)
        return await Team(rig).start(lead, *agents, permissions=permissions, **settings)

    return start


async def asked(rig, call, answer=None):
    """Answer a model call with a tool call that needs approval, and return that."""
    last = (await rig.log(call.session_id))[-1]
    call.answer(answer or use("deploy", where="staging"))
    event = await rig.event(call.session_id, "approval.requested", after=last.seq)
    return await rig.runtime.approval(event.approval_id)


async def test_a_call_waits_and_runs_once_it_is_allowed(start, rig, model, deployed):
    _, lead = await (await start()).begin()
    approval = await asked(rig, lead)
    assert (approval.agent, approval.tool, approval.state) == ("lead", "deploy", "pending")
    assert (await rig.runtime.approvals()).items == [approval]
    assert (await rig.runtime.session(lead.session_id)).approvals == 1
    assert not deployed

    await rig.runtime.decide(approval.id, "allow")
    lead = await model.next("lead")
    assert "Deployed staging." in lead.news
    assert (await asked(rig, lead)).id != approval.id
    assert deployed == ["staging"]
    with pytest.raises(AlreadyDecided, match="it was allowed"):
        await rig.runtime.decide(approval.id, "deny")


async def test_the_model_sees_why_it_was_denied(start, rig, model, deployed):
    _, lead = await (await start()).begin()
    await rig.runtime.decide((await asked(rig, lead)).id, "deny", reason="Not on a Friday.")
    assert "Not on a Friday." in (await model.next("lead")).news
    assert not deployed
    assert [each.state for each in (await rig.runtime.approvals(state="all")).items] == ["denied"]


async def test_always_answers_the_same_question_of_others_and_lasts_until_it_is_revoked(start, rig, model, deployed):
    team = await start()
    calls = [(await team.begin(agent))[1] for agent in ("lead", "helper")]
    first, _ = [await asked(rig, call) for call in calls]
    await rig.runtime.decide(first.id, "always")
    await asyncio.gather(model.next("lead"), model.next("helper"))
    await rig.restart()
    lead = await team.use(await model.next("lead"), "deploy")
    assert len(deployed) == 3

    assert await rig.runtime.grants() == first.rules == ["deploy"]
    await rig.runtime.revoke("deploy")
    await asked(rig, lead)
    with pytest.raises(NotFound):
        await rig.runtime.revoke("deploy")


async def test_a_grandchilds_approval_is_answered_after_restarts(start, rig, model, deployed):
    team = await start(limits={"model_calls": 1})
    request, lead = await team.begin()
    expert = await team.block_on_new(await team.block_on_new(lead), "expert")
    calls = [("deploy", {"where": "staging"}), ("write_file", {"path": "after", "content": ""})]
    approval = await asked(rig, expert, use_all(calls))
    for _ in range(11):  # more than K3 allows a run that is at work
        last = (await rig.log(expert.session_id))[-1]
        await rig.restart()
        await rig.event(expert.session_id, "run.resumed", after=last.seq)
    assert (await rig.runtime.approvals(session_id=request.session_id)).items == [approval]

    model.script("other", say("There is room for me."))
    assert (await rig.runtime.chat("other", "Go.")).state == "answered"
    assert not (await rig.runtime.approvals(session_id=model.calls[-1].session_id)).items

    for agent in ("expert", "helper", "lead"):
        model.script(agent, say(f"The {agent} is done."))
    await rig.runtime.decide(approval.id, "allow")
    assert (await rig.final(request)).content == "The lead is done."
    assert deployed == ["staging"]
    assert (rig.workspace / "after").exists()


async def test_an_answer_given_while_nothing_runs_takes_effect_at_the_next_start(start, rig, model, deployed):
    _, lead = await (await start()).begin()
    approval = await asked(rig, lead)
    await (await rig.restart(resume=False)).decide(approval.id, "allow")
    assert not deployed
    await rig.restart()
    assert "Deployed staging." in (await model.next("lead")).news


async def test_k2_an_allowed_call_that_had_begun_is_not_made_again(rig, model, monkeypatch):
    monkeypatch.setattr("wakeful.runtime.lifecycle.SHUTDOWN_GRACE_SECONDS", 0)
    begun = asyncio.Queue()

    async def deploy(where: str) -> str:
        """Deploy."""
        begun.put_nowait(where)
        return await asyncio.Future()

    _, lead = await (await Team(rig).start(Agent(name="lead", tools=[deploy]), permissions=ASK)).begin()
    await rig.runtime.decide((await asked(rig, lead)).id, "allow")
    await begun.get()
    await rig.restart()
    assert "outcome is unknown" in (await model.next("lead")).news
    assert begun.empty()


async def test_a_cancel_withdraws_the_question(start, rig, deployed):
    team = await start()
    _, lead = await team.begin()
    approval = await asked(rig, lead)
    await rig.runtime.cancel(lead.session_id)
    with pytest.raises(AlreadyDecided, match="it was cancelled"):
        await rig.runtime.decide(approval.id, "allow")
    assert "Stopped before it began" in (await team.transcript(lead, "tool"))[0]
    assert not deployed


@pytest.mark.parametrize("seconds", [0, 0.05])
async def test_a_question_that_nobody_answers_is_denied_in_time(start, rig, model, deployed, seconds):
    team = await start(approval_timeout_seconds=seconds)
    _, lead = await team.begin()
    assert "approval_timeout_seconds" in (await team.use(lead, "deploy")).news
    assert [each.state for each in (await rig.runtime.approvals(state="all")).items] == ["expired"]
    assert not deployed


async def test_b1_waiting_for_a_person_is_not_on_the_clock(start, rig, model, caplog):
    team = await start()
    request, lead = await team.begin()
    approval = await asked(rig, lead)
    before = (await rig.runtime.trace(request.trace_id)).budget.wall_seconds
    await asyncio.sleep(1)  # the time that mustn't count
    assert "lead waits for approval of deploy" in caplog.text
    await rig.runtime.decide(approval.id, "allow")
    await team.end(await model.next("lead"), "Done.")
    assert (await rig.runtime.trace(request.trace_id)).budget.wall_seconds < before + 0.9


async def test_a_descendant_has_no_more_permissions_than_its_ancestors(start, rig, model, deployed):
    team = await start(Restrictions(deny=("deploy",)), {"allow": ["deploy"]})
    _, lead = await team.begin()
    expert = await team.block_on_new(await team.block_on_new(lead), "expert")
    assert "Permission denied" in (await team.use(expert, "deploy")).news
    assert "Deployed" in (await team.use((await team.begin("expert"))[1], "deploy")).news


async def test_a_bad_answer_is_refused_and_changes_nothing(start, rig):
    _, lead = await (await start()).begin()
    approval = await asked(rig, lead)
    for decision, options in [("yes", {}), ("allow", {"rules": ["shell"]}), ("always", {"rules": ["shel"]})]:
        with pytest.raises(InvalidInput):
            await rig.runtime.decide(approval.id, decision, **options)
    assert await rig.runtime.approval(approval.id) == approval
