"""Tasks, their subscribers, and questions to a person."""

import pytest

from tests.delivery.team import INTERIM, REFUSED, Team, wrapped
from wakeful import Agent
from wakeful.errors import AlreadyDecided, InvalidInput, NotFound
from wakeful.testing import say

DAY = 86400


async def start_task(team, agent="helper", **options):
    task = await team.runtime.tasks.create(agent, "The long job.", **options)
    return task, await team.model.next(agent)


async def delegate_task(team):
    """Returns the held request, the idle lead's last call, and the task's first."""
    request, lead = await team.begin()
    lead = await team.use(lead, "task_create", agent="helper", input="The long job.")
    assert "task_id: ses_" in lead.news
    await team.end(lead, "Started.")
    return request, lead, await team.model.next("helper")


async def ask(team, call, question="Which colour?"):
    """Returns the question's place in the inbox, once the asker's run has ended."""
    await team.finish(call, lambda: call.use("ask_user", question=question))
    [asked] = (await team.runtime.approvals(session_id=call.session_id)).items
    return asked


async def test_a_task_returns_at_once_and_closes_with_its_result(team):
    task, call = await start_task(team)
    assert (task.input, task.result, task.creator_id) == ("The long job.", None, None)
    assert (await team.runtime.tasks.get(task.id)).state == "running"
    await team.end(call, "Finished.")
    done = await team.runtime.tasks.get(task.id)
    assert (done.state, done.result, done.spend.tokens) == ("done", "Finished.", 10)
    assert (await team.runtime.session(task.id)).status == "closed"
    assert (await team.runtime.tasks.cancel(task.id)).state == "done"


async def test_tasks_are_listed_by_state(team):
    tasks = {}
    for name in ("done", "failed", "cancelled", "waiting_for_input", "running"):
        tasks[name], call = await start_task(team)
        if name == "done":
            await team.end(call, "Finished.")
        elif name == "failed":
            await team.fail(call)
        elif name == "cancelled":
            await team.runtime.tasks.cancel(tasks[name].id)
            await call.hung_up()
        elif name == "waiting_for_input":
            await ask(team, call)
    request, _ = await team.begin()
    for name, task in tasks.items():
        assert [each.id for each in (await team.runtime.tasks.list(state=name)).items] == [task.id]
    first = await team.runtime.tasks.list(limit=3)
    rest = await team.runtime.tasks.list(cursor=first.next)
    assert [each.state for each in first.items + rest.items] == list(tasks)
    assert str(REFUSED) in first.items[1].result
    with pytest.raises(NotFound, match="a chat session"):
        await team.runtime.tasks.get(request.session_id)


async def test_a_retry_starts_no_second_task(team):
    task, _ = await start_task(team, idempotency_key="once")
    assert (await team.runtime.tasks.create("helper", "The long job.", idempotency_key="once")).id == task.id
    assert len((await team.runtime.tasks.list()).items) == 1


async def test_the_task_table_of_an_agent_applies(rig):
    team = await Team(rig).start(Agent(name="helper", task={"tools": ["sleep"]}))
    _, call = await start_task(team)
    assert list(call.tools) == ["sleep"]


async def test_its_outcome_wakes_its_creator(team):
    request, _, task = await delegate_task(team)
    task.say("Finished.")
    lead = await team.model.next("lead")
    assert wrapped(task, "Finished.") in lead.news
    lead.say("All done.")
    assert (await team.rig.final(request)).content == "All done."


async def test_a_question_waits_for_days_across_a_restart_at_no_cost(team, clock):
    task, call = await start_task(team, budget_override={"max_wall_seconds": 60})
    question = await ask(team, call)
    assert (question.kind, question.subject, question.expires_at) == ("question", "Which colour?", None)
    await team.rig.stop()
    clock.advance(9 * DAY)
    await team.rig.restart()
    waiting = await team.runtime.tasks.get(task.id)
    assert (waiting.state, waiting.question, waiting.approval_id) == ("waiting_for_input", "Which colour?", question.id)
    assert await team.activity(call) == ("waiting", 1)
    assert len(team.model.calls) == 1

    assert (await team.runtime.tasks.respond(task.id, "Blue.")).state == "running"
    with pytest.raises(AlreadyDecided, match="no open question"):
        await team.runtime.tasks.respond(task.id, "Red.")
    call = await team.model.next("helper")
    assert call.news.count("Blue.") == 1
    await team.end(call, "Painted blue.")
    assert (await team.runtime.tasks.get(task.id)).result == "Painted blue."
    assert [each.text for each in (await team.runtime.trace(task.trace_id)).mail if not each.reply_kind] == [
        "The long job.",
        "Which colour?",
        "Blue.",
    ]


async def test_a_creator_is_told_each_question_once_and_can_answer(team):
    request, _, task = await delegate_task(team)
    for colour in ("Blue.", "Red."):
        await ask(team, task)
        lead = await team.model.next("lead")
        assert lead.news.count("Which colour?") == 1
        assert INTERIM not in lead.news
        lead = await team.use(lead, "task_respond", task_id=task.session_id, message=colour)
        await team.end(lead, "Waiting.")
        task = await team.model.next("helper")
        assert wrapped(lead, colour) in task.news
    team.model.script("lead", say("All done."))
    task.say("Finished.")
    assert (await team.rig.final(request)).content == "All done."


async def test_a_persons_answer_wakes_only_the_task(team):
    _, _, task = await delegate_task(team)
    question = await ask(team, task)
    lead = await team.model.next("lead")
    await team.end(lead, "I don't know.")
    await team.runtime.answer(question.id, "Blue.")
    assert "Blue." in (await team.model.next("helper")).news
    assert await team.activity(lead) == ("waiting", 2)


async def test_a_question_frees_a_creator_that_is_blocked_on_the_task(team):
    _, lead = await team.begin()
    lead = await team.use(lead, "task_create", agent="helper", input="The long job.")
    task = await team.model.next("helper")
    lead.use("agent_message", session_id=task.session_id, message="Next job.", followup=True)
    await team.arrival(task, "Next job.")
    await ask(team, task)
    assert "Which colour?" in (await team.model.next("lead")).news


async def test_a_stranger_cannot_answer_for_a_person(team):
    task, call = await start_task(team)
    await ask(team, call)
    _, other = await team.begin("other")
    other = await team.use(other, "task_respond", task_id=task.id, message="Red.")
    assert "only your own tasks" in other.news
    assert (await team.runtime.tasks.get(task.id)).state == "waiting_for_input"


async def test_any_agent_can_ask_and_its_request_is_held(team):
    request, lead = await team.begin()
    question = await ask(team, lead)
    state, kind, content = await team.outcome(request)
    assert (state, kind) == ("held", "interim")
    assert content.endswith("Which colour?")
    assert (await team.runtime.session(lead.session_id)).approvals == 1
    for wrong in (team.runtime.decide(question.id, "allow"), team.runtime.answer(question.id, " ")):
        with pytest.raises(InvalidInput):
            await wrong

    status = await team.ask(lead, "How is it going?")  # a person can still reach it
    await team.end(await team.model.next("lead"), "I need the colour.")
    assert await team.outcome(status) == ("answered", "final", "I need the colour.")

    await team.runtime.decide(question.id, "deny", reason="Any will do.")
    lead = await team.model.next("lead")
    assert "No answer will come" in lead.news
    assert "Any will do." in lead.news
    lead.say("Green, then.")
    assert (await team.rig.final(request)).content == "Green, then."


async def test_a_blocked_caller_waits_through_its_helpers_question(team):
    _, lead = await team.begin()
    question = await ask(team, await team.block_on_new(lead, mode="subagent"))
    await team.runtime.answer(question.id, "Blue.")
    helper = await team.model.next("helper")
    helper.say("Painted blue.")
    assert (await team.model.next("lead")).news == wrapped(helper, "Painted blue.")


async def test_an_answer_wakes_an_agent_that_waits_for_all(rig):
    team = await Team(rig).start(Agent(name="lead", wake_on="all"))
    _, lead = await team.begin()
    lead, _ = await team.delegate(lead)
    await team.runtime.answer((await ask(team, lead)).id, "Blue.")
    assert "Blue." in (await team.model.next("lead")).news


async def test_a_run_that_owes_a_text_goes_on_after_asking(team):
    first, lead = await team.begin()
    second = await team.ask(lead, "How is it going?")
    lead = await team.step(lead)
    lead = await team.use(lead, "ask_user", question="Which colour?")
    lead = await team.use(lead, "ask_user", question="Which size?")
    assert "asked a question already" in lead.news
    await team.end(lead, "I need the colour.")
    assert await team.outcome(first) == ("held", "interim", "I need the colour.")
    assert (await team.outcome(second))[0] == "coalesced"


@pytest.mark.parametrize("tree", [True, False])
async def test_a_cancel_withdraws_the_question(team, tree):
    request, lead = await team.begin()
    question = await ask(team, lead)
    assert (await team.runtime.cancel(lead.session_id, tree=tree)).status == "idle"
    assert (await team.outcome(request))[0] == "cancelled"
    with pytest.raises(AlreadyDecided, match="cancelled"):
        await team.runtime.answer(question.id, "Blue.")


@pytest.mark.parametrize("ending", ["done", "failed", "cancelled"])
async def test_a_subscriber_gets_one_notice_that_wakes_it(team, ending):
    task, call = await start_task(team)
    request, other = await team.begin("other")
    for _ in range(2):
        other = await team.use(other, "task_subscribe", task_id=task.id)
    await team.end(other, "Subscribed.")
    if ending == "cancelled":
        await team.runtime.tasks.cancel(task.id)
    else:
        await (team.end(call, "Finished.") if ending == "done" else team.fail(call))
    assert f"has ended: {ending}" in (await team.model.next("other")).news
    [notice] = await team.mail(other, "notice")
    assert notice.trace_id == request.trace_id  # so the task's budget, which may be spent, is not drawn on


async def test_subscribing_to_a_task_that_has_ended_tells_at_once(team):
    task, call = await start_task(team)
    await team.end(call, "Finished.")
    _, other = await team.begin("other")
    await team.end(other, "Idle.")
    await team.runtime.tasks.subscribe(task.id, other.session_id)
    assert "Finished." in (await team.model.next("other")).news


async def test_a_cancelled_subscriber_is_not_woken(team):
    task, call = await start_task(team)
    _, other = await team.begin("other")
    await team.use(other, "task_subscribe", task_id=task.id)
    await team.runtime.cancel(other.session_id)
    await team.end(call, "Finished.")
    assert await team.activity(other) == ("idle", 1)
    assert await team.states(other, "notice") == ["queued"]


async def test_a_creator_is_not_told_twice(team):
    _, lead, task = await delegate_task(team)
    with pytest.raises(InvalidInput, match="creator"):
        await team.runtime.tasks.subscribe(task.session_id, lead.session_id)


async def test_a_creators_late_answer_is_not_taken_for_the_next_question(team):
    _, _, task = await delegate_task(team)
    await ask(team, task, "Run the tests?")
    lead = await team.model.next("lead")
    await team.runtime.tasks.respond(task.session_id, "Yes.")
    await ask(team, await team.model.next("helper"), "Drop the database?")
    lead = await team.use(lead, "task_respond", task_id=task.session_id, message="Yes.")
    assert (await team.runtime.tasks.get(task.session_id)).question == "Drop the database?"
    assert "Not sent" in lead.news and "Drop the database?" in lead.news
    await team.use(lead, "task_respond", task_id=task.session_id, message="No.")
    assert wrapped(lead, "No.") in (await team.model.next("helper")).news


async def test_a_subscriber_that_closes_with_its_job_is_told_how_to_wait(team):
    task, working = await start_task(team)
    _, call = await start_task(team, "expert")
    call = await team.use(call, "task_subscribe", task_id=task.id)
    assert "wait with sleep" in call.news
    call.use("sleep", seconds=DAY)
    await team.end(working, "Finished.")
    assert "Finished." in (await team.model.next("expert")).news


async def test_an_agent_that_can_only_create_tasks_is_told_of_the_agents(rig):
    team = await Team(rig).start(Agent(name="lead", tools=["task_create"]))
    _, call = await team.begin()
    assert "Agents that task_create can start:" in call.system and "- helper" in call.system
