import pytest

from tests.delivery.team import Team, in_order
from wakeful import Agent


@pytest.fixture
async def team(rig):
    return await Team(rig).start()


async def texts(team, who):
    return [notice.text for notice in await team.mail(who, "notice")]


async def test_a_session_is_addressed_by_id_instance_name_agent_name_or_parent(team):
    _, lead = await team.begin()
    lead, helper = await team.delegate(lead, instance_name="scout")
    lead, expert = await team.delegate(lead, "expert")
    for address in (helper.session_id, "scout", "expert"):
        lead = await team.send(lead, address, address, no_reply=True)
    for address in ("parent", "lead", "expert"):
        helper = await team.send(helper, address, address, no_reply=True)

    assert await texts(team, helper) == [helper.session_id, "scout"]
    assert await texts(team, expert) == ["expert", "expert"]
    assert await texts(team, lead) == ["parent", "lead"]


async def test_a_name_reaches_no_other_tree(team):
    _, other = await team.begin("other")
    await team.delegate(other, instance_name="scout")
    _, lead = await team.begin()
    assert "No session has the id or name 'scout'" in (await team.send(lead, "scout", "Hello.")).news


async def test_an_ambiguous_name_is_refused_with_the_ids(team):
    _, lead = await team.begin()
    lead, first = await team.delegate(lead)
    lead, second = await team.delegate(lead)
    news = (await team.send(lead, "helper", "Hello.", no_reply=True)).news
    assert "Use an id" in news
    assert first.session_id in news
    assert second.session_id in news
    assert await texts(team, first) == await texts(team, second) == []


async def test_ones_own_helper_comes_before_a_namesake(team):
    _, lead = await team.begin()
    lead, helper = await team.delegate(lead)
    lead, expert = await team.delegate(lead, "expert", instance_name="scout")
    helper, other = await team.delegate(helper, "other", instance_name="scout")
    await team.send(lead, "scout", "From the lead.", no_reply=True)
    await team.send(helper, "scout", "From the helper.", no_reply=True)
    assert (await texts(team, expert), await texts(team, other)) == (["From the lead."], ["From the helper."])


async def test_an_instance_name_is_taken_until_its_session_closes(team):
    _, lead = await team.begin()
    lead, helper = await team.delegate(lead, instance_name="scout")
    lead = await team.use(lead, "agent_spawn", agent="expert", instance_name="scout")
    assert in_order(lead.news, helper.session_id, "choose another instance_name")

    lead = await team.use(lead, "agent_control", action="close", session_id="scout")
    lead, expert = await team.delegate(lead, "expert", instance_name="scout")
    await team.send(lead, "scout", "Hello.", no_reply=True)
    assert await texts(team, expert) == ["Hello."]


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("agent_spawn", {"agent": "nobody"}, "expert"),
        ("agent_spawn", {}, "agent_spawn(agent"),
        ("agent_spawn", {"agent": "helper", "mode": "subagent"}, "needs an initial_message"),
        ("agent_spawn", {"agent": "helper", "mode": "forever"}, "subagent"),
        ("agent_spawn", {"agent": "helper", "initial_message": " "}, "Say what you want"),
        ("agent_spawn", {"agent": "helper", "initial_message": {"text": "Hello."}}, "async_inform"),
        ("agent_spawn", {"agent": "helper", "instance_name": "parent"}, "Choose another"),
        ("agent_spawn", {"agent": "helper", "instance_name": "ses_0123"}, "Choose another"),
        ("agent_spawn", {"agent": "helper", "instance_name": "a]: b"}, "instance_name"),
        ("agent_spawn", {"agent": "helper", "cwd": ".."}, "not a folder inside the workspace"),
        ("agent_spawn", {"agent": "helper", "cwd": "missing"}, "not a folder inside the workspace"),
        ("agent_spawn", {"agent": "helper", "budget_override": {"max_iterations": 3}}, "setting of the agent"),
        ("agent_message", {"session_id": "nobody", "message": "Hello."}, 'action "list"'),
        ("agent_message", {"session_id": "a\0b", "message": "Hello."}, 'action "list"'),
        ("agent_message", {"session_id": "parent", "message": "Hello."}, "write your answer as text"),
        ("agent_message", {"session_id": "x", "message": ""}, "Say what you want"),
        ("agent_message", {"session_id": "x", "message": "Hi.", "followup": True, "no_reply": True}, "Drop followup"),
        ("agent_message", {"session_id": "x", "message": "Hi.", "timeout_seconds": -1}, "timeout_seconds"),
        ("agent_message", {"to": "x", "message": "Hello."}, "agent_message(session_id"),
        ("agent_control", {"action": "kill"}, "cancel"),
        ("agent_control", {"action": "cancel"}, "needs a session_id"),
        ("agent_control", {"action": "status", "session_id": "nobody"}, 'action "list"'),
        ("agent_control", {"action": "close", "session_id": "lead"}, "only your own helpers"),
    ],
)
async def test_a_wrong_call_changes_nothing_and_says_how_to_fix_it(team, rig, tool, arguments, advice):
    request, lead = await team.begin()
    assert advice in (await team.use(lead, tool, **arguments)).news
    assert [result.is_error for result in await rig.log(lead.session_id, "tool.result")] == [True]
    trace = await team.runtime.trace(request.trace_id)
    assert (len((await team.runtime.sessions()).items), len(trace.mail), trace.budget.sessions) == (1, 1, 1)


async def test_a_spawn_whose_message_is_refused_leaves_no_session(rig):
    team = await Team(rig).start(limits={"message_chars": 100})
    _, lead = await team.begin()
    lead = await team.use(lead, "agent_spawn", agent="helper", initial_message="x" * 101)
    assert "Put the text in a file" in lead.news
    assert len((await team.runtime.sessions()).items) == 1


async def test_a_spawn_without_a_message_starts_no_run(team):
    _, lead = await team.begin()
    lead = await team.use(lead, "agent_spawn", agent="helper", instance_name="scout")
    [child] = (await team.runtime.sessions(parent_id=lead.session_id)).items
    assert (child.agent, child.instance_name, child.mode, child.status) == ("helper", "scout", "chat", "idle")
    assert child.id in lead.news


async def test_a_helper_sees_nothing_of_its_parents_conversation(team):
    _, lead = await team.begin(text="A secret.")
    _, helper = await team.delegate(lead)
    assert "A secret." not in helper.system + helper.seen


async def test_cwd_is_relative_to_the_callers_and_is_inherited(team, rig):
    (rig.workspace / "a" / "b").mkdir(parents=True)
    (rig.workspace / "a" / "b" / "note.txt").write_text("Two folders down.")
    _, lead = await team.begin(cwd="a")
    _, helper = await team.delegate(lead, cwd="b")
    _, expert = await team.delegate(helper, "expert")
    assert [session.cwd for session in (await team.runtime.tree(lead.session_id)).sessions] == ["a", "a/b", "a/b"]
    assert "Two folders down." in (await team.use(expert, "read_file", path="note.txt")).news


async def test_a_subagent_takes_one_job_and_then_no_more(team, model):
    _, lead = await team.begin()
    helper = await team.block_on_new(lead, mode="subagent")
    await team.end(helper, "My part.")
    lead = await model.next("lead")
    assert "My part." in lead.news
    assert in_order((await team.send(lead, "helper", "More.")).news, "is closed", "Start a new one")


async def test_the_system_prompt_lists_the_agents_to_those_who_can_spawn(rig):
    expert = Agent(name="expert", description="Knows\n  the answers.", tools=["sleep"])
    team = await Team(rig).start(expert)
    _, lead = await team.begin()
    assert {"- expert: Knows the answers.", "- helper"} <= set(lead.system.splitlines())
    _, expert = await team.delegate(lead, "expert")
    assert "- helper" not in expert.system


async def test_agent_message_tells_the_model_what_a_second_message_gets(team):
    _, lead = await team.begin()
    spec = lead.tools["agent_message"]
    arguments = spec["parameters"]["properties"]
    for description in (spec["description"], arguments["async_inform"]["description"]):
        assert "first mid-run response, not the final one" in description
        assert "full_steps has no effect on mid-run replies" in description
    assert "no effect on mid-run replies" in arguments["full_steps"]["description"]


async def test_list_shows_the_callers_parent_and_descendants(team):
    _, lead = await team.begin()
    lead = await team.use(lead, "agent_control", action="list")
    assert "You have no helpers." in lead.news
    lead, helper = await team.delegate(lead, instance_name="scout")
    helper, expert = await team.delegate(helper, "expert")
    lead, other = await team.delegate(lead, "other")
    await team.end(other, "Done.")

    news = (await team.use(lead, "agent_control", action="list")).news
    assert f"- scout (session: {helper.session_id}), agent helper, running" in news
    assert f"(session: {expert.session_id}), agent expert, running, 0 tokens, a helper of {helper.session_id}" in news
    assert f"(session: {other.session_id}), agent other, idle" in news
    news = (await team.use(helper, "agent_control", action="list")).news
    assert in_order(news, f"Your parent: lead (session: {lead.session_id})", expert.session_id)
    assert other.session_id not in news


async def test_status_says_what_an_agent_is_doing_without_disturbing_it(team):
    _, lead = await team.begin()
    lead, helper = await team.delegate(lead)
    await team.step(await team.use(helper, "glob", pattern="*"))
    await team.ask(helper, "Unread.")
    news = (await team.use(lead, "agent_control", action="status", session_id="helper")).news
    assert in_order(news, "running", "Unread messages: 1.", "Step 2", "called sleep.")
    assert await team.states(helper, None) == ["read", "queued"]


@pytest.mark.parametrize(("action", "status"), [("cancel", "idle"), ("close", "closed")])
async def test_cancel_and_close_stop_a_helper_and_its_helpers(team, action, status):
    request, lead = await team.begin()
    lead, helper = await team.delegate(lead)
    expert = await team.block_on_new(helper, "expert")
    lead = await team.use(lead, "agent_control", action=action, session_id="helper")
    await expert.hung_up()
    assert (await team.activity(helper), await team.activity(expert)) == ((status, 1), ("idle", 1))
    assert await team.states(helper) == await team.states(expert) == ["cancelled"]

    await team.end(lead, "I stopped it.")
    assert await team.outside_replies(request) == [("final", "I stopped it.")]


@pytest.mark.parametrize("action", ["cancel", "close"])
async def test_only_descendants_can_be_stopped(team, action):
    _, stranger = await team.begin("other")
    _, lead = await team.begin()
    lead, helper = await team.delegate(lead)
    lead, sibling = await team.delegate(lead, "expert")
    for target in (lead, sibling, stranger):
        helper = await team.use(helper, "agent_control", action=action, session_id=target.session_id)
        assert "only your own helpers" in helper.news
        assert await team.activity(target) == ("running", 1)

    _, grandchild = await team.delegate(helper, "other")
    await team.use(lead, "agent_control", action=action, session_id=grandchild.session_id)
    assert await team.states(grandchild) == ["cancelled"]


async def test_a_step_can_spawn_a_helper_and_send_to_it(rig, model):
    runtime = await rig.start("lead", "helper")
    await runtime.memory.add("A fact, so that a spawn has something to read first.")
    spawn = "agent_spawn", {"agent": "helper", "instance_name": "scout"}
    send = "agent_message", {"session_id": "scout", "message": "Look around."}
    await runtime.chat("lead", "Go.", wait="none")
    (await model.next("lead")).use_all([spawn, send])
    assert "Look around." in (await model.next("helper")).news
