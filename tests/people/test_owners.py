"""What keeps owners apart in the store, and what an admin can share."""

import asyncio
from contextlib import aclosing

import pytest

from wakeful import Agent, ToolContext, tool
from wakeful.errors import Forbidden, InvalidInput, NotFound
from wakeful.store.owned import confined
from wakeful.testing import say, use, use_all

APPROVER = ["read", "chat", "approve"]
SCOPES = ("agent", "project")


def once(*calls):
    """Makes the calls, and answers with their results."""
    return lambda call: say(call.news) if call.steps else use_all(calls)


@tool
async def deploy(context: ToolContext) -> str:
    """Deploy."""
    return f"Deployed for {context.owner}."


async def asked(rig, view, agent="lead"):
    request = await view.chat(agent, "Go.", wait="none")
    return request, (await rig.event(request.session_id, "approval.requested")).approval_id


async def test_an_agent_reaches_only_its_owners_sessions(rig, model, person):
    runtime = await rig.start("lead", "helper")
    alice, bob = await person("alice"), await person("bob")
    model.always("helper", use("ask_user", question="Which?"))
    tasks = [await view.tasks.create("helper", "Go.") for view in (alice, runtime)]
    for view, task in (bob, tasks[0]), (runtime, tasks[0]), (alice, tasks[1]):
        await rig.event(task.id, "run.finished")
        before = await rig.log(task.id)
        attempts = [
            ("agent_message", {"session_id": task.id, "message": "Hi."}),
            ("agent_control", {"session_id": task.id, "action": "status"}),
            ("agent_control", {"session_id": task.id, "action": "cancel"}),
            ("task_subscribe", {"task_id": task.id}),
            ("task_respond", {"task_id": task.id, "message": "That."}),
        ]
        model.always("lead", once(*attempts))
        request = await view.chat("lead", "Go.")
        assert request.content.count("No session has the id") == 5 and await rig.log(task.id) == before
    with pytest.raises(InvalidInput, match="same owner"):
        await runtime.tasks.subscribe(tasks[1].id, request.session_id)
    model.always("lead", once(("agent_control", {"session_id": tasks[0].id, "action": "status"})))
    assert "waiting for a person" in (await alice.chat("lead", "Go.")).content


async def test_idempotency_keys_are_per_owner(rig, model, person):
    views = [await rig.start("lead"), await person("alice"), await person("bob")]
    model.always("lead", say("Done."))
    ids = [(await view.chat("lead", view.caller.name, idempotency_key="k")).request_id for view in views * 2]
    assert len(set(ids)) == 3 and ids[:3] == ids[3:]


async def test_a_watch_has_only_its_owners_sessions(rig, model, person):
    await rig.start("lead")
    alice, bob = await person("alice"), await person("bob")
    model.always("lead", say("Done."))
    async with asyncio.timeout(10), aclosing(alice.watch()) as watch:
        assert (await anext(watch)).resync
        await bob.chat("lead", "Go.")
        hers = await alice.chat("lead", "Go.")
        assert [each.id for each in (await anext(watch)).sessions] == [hers.session_id]


async def test_memory_is_per_owner_unless_shared(rig, model, person):
    runtime = await rig.start("lead")
    alice, bob, staff = await person("alice"), await person("bob"), await person("staff", shared=["memory"])
    projects = await runtime.memory.add("fact of the project")
    for view in (alice, bob, staff):
        notes = [("memory_write", {"scope": scope, "content": f"fact of {view.caller.name}"}) for scope in SCOPES]
        model.always("lead", once(*notes))
        await view.chat("lead", "Go.")
    for view, known in (alice, {"alice"}), (bob, {"bob"}), (staff, {"staff", "the project"}):
        model.always("lead", once(("memory_search", {"query": "fact"})))
        found = (await view.chat("lead", "Go.")).content
        searched = str(await view.memory.search("fact"))
        for text in (found, model.calls[-1].system, await view.memory.export(), searched):
            assert {name for name in ("alice", "bob", "staff", "the project") if f"fact of {name}" in text} == known
    model.always("lead", once(("memory_delete", {"id": projects.id})))
    assert "There is no memory entry" in (await alice.chat("lead", "Go.")).content
    assert {entry.owner for entry in (await runtime.memory.list()).items} == {None, "alice", "bob"}
    assert [entry.content for entry in (await alice.memory.list(agent="lead")).items] == ["fact of alice"]


async def test_shared_tasks_and_approvals_are_the_projects_without_its_transcripts(rig, model, person):
    runtime = await rig.start("lead", Agent(name="deployer", tools=[deploy]), permissions={"ask": ["deploy"]})
    staff = await person("staff", scopes=APPROVER, shared=["tasks", "approvals"])
    model.always("lead", lambda call: say(call.news) if call.steps else use("ask_user", question="Which?"))
    model.always("deployer", once(("deploy", {})))
    task = await runtime.tasks.create("lead", "Go.")
    await rig.event(task.id, "run.finished")
    request, approval_id = await asked(rig, runtime, "deployer")
    assert [each.id for each in (await staff.tasks.list()).items] == [task.id]
    assert len((await staff.approvals()).items) == 2
    await staff.tasks.respond(task.id, "Blue.")
    await staff.decide(approval_id, "allow")
    assert "Deployed for None" in (await rig.final(request)).content and "Blue." in (await rig.final(task)).content
    for attempt in (staff.messages(task.id), staff.cancel(request.session_id), staff.request(request.request_id)):
        with pytest.raises(NotFound):
            await attempt


async def test_grants_are_the_admins_and_for_the_projects_own_agents(rig, model, person):
    runtime = await rig.start(Agent(name="lead", tools=[deploy]), permissions={"ask": ["deploy"]})
    alice = await person("alice", scopes=APPROVER)
    model.always("lead", once(("deploy", {})))
    request, hers = await asked(rig, alice)
    with pytest.raises(Forbidden, match="Only an admin"):
        await alice.decide(hers, "always")
    with pytest.raises(InvalidInput, match="alice's"):
        await runtime.decide(hers, "always")
    await runtime.decide((await asked(rig, runtime))[1], "always")
    _, later = await asked(rig, alice)
    assert [each.id for each in (await alice.approvals()).items] == [hers, later]
    await alice.decide(hers, "allow")
    assert "Deployed for alice" in (await rig.final(request)).content


async def test_who_sent_approved_answered_and_cancelled_is_recorded(rig, model, person):
    runtime = await rig.start(Agent(name="lead", tools=[deploy, "ask_user"]), permissions={"ask": ["deploy"]})
    alice, boss = await person("alice"), await person("boss", scopes=["admin"])
    model.script("lead", use("deploy"), use("ask_user", question="Which?"))
    request, approval_id = await asked(rig, alice)
    await boss.decide(approval_id, "allow")
    question = await rig.event(request.session_id, "approval.requested", kind="question")
    await alice.answer(question.approval_id, "That.")
    await runtime.close(request.session_id)
    assert [each.sent_by for each in (await alice.mail(request.session_id)).items] == ["alice", "alice"]
    assert [each.decided_by for each in (await alice.approvals(state="all")).items] == ["boss", "alice"]
    assert [(event.type, event.by) for event in await rig.log(request.session_id) if hasattr(event, "by")] == [
        ("mail.queued", "alice"),
        ("approval.decided", "boss"),
        ("approval.decided", "alice"),
        ("mail.queued", "alice"),
        ("session.stopped", "admin"),
        ("session.closed", "admin"),
    ]


@pytest.mark.parametrize(
    "source", ["FROM tokens", "from grants", "FROM mail m, log", "FROM log JOIN outbox", "FROM (log)"]
)
def test_a_table_with_no_rule_cannot_be_read(source):
    with pytest.raises(LookupError, match="No rule"):
        confined(f"SELECT 1 {source}", walk=True)


@pytest.mark.sqlite_only
async def test_an_owners_reads_cost_the_same_however_much_others_have(rig, model, person):
    runtime = await rig.start("lead")
    alice, bob = await person("alice"), await person("bob")
    model.always("lead", lambda call: say("Done.") if call.steps else use("ask_user", question="Which?"))

    async def job(view):
        task = await view.tasks.create("lead", "Go.")
        await rig.event(task.id, "run.finished")
        await view.tasks.cancel(task.id)
        await view.memory.add(f"fact {task.id}")
        return task

    async def instructions(read):
        counted = []
        connection = runtime._store.database._writer.raw
        connection.set_progress_handler(lambda: counted.append(1), 1)
        await read()
        connection.set_progress_handler(None, 1)
        return len(counted)

    hers, his = await job(alice), await job(bob)
    reads = {
        "sessions": alice.sessions,
        "roots": lambda: alice.sessions(roots=True, newest=True),
        "active": lambda: alice.sessions(active=True),
        "traces": alice.traces,
        "tasks": alice.tasks.list,
        "approvals": lambda: alice.approvals(state="all"),
        "spend": alice.spend,
        "memory": alice.memory.list,
        "search": lambda: alice.memory.search("fact"),
        "find": lambda: alice.find("ses_"),
        "find a trace": lambda: alice.find("trc_"),
        "trace": lambda: alice.trace(hers.trace_id),
        "one of many": lambda: bob.tree(his.id),
        "a page of many": lambda: bob.traces(limit=1),
    }
    await asyncio.gather(job(bob), job(bob))  # so that his page is full already
    for read in reads.values():
        await read()
    few = {name: await instructions(read) for name, read in reads.items()}
    await asyncio.gather(*(job(bob) for _ in range(60)))
    many = {name: await instructions(read) for name, read in reads.items()}
    assert not {name: (few[name], count) for name, count in many.items() if count > few[name] + 30}
