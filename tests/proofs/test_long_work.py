"""Tasks, questions, daemons and sleep, through the API of a server that is killed."""

import signal

import pytest

from tests.proofs.server import Server
from wakeful.testing import say, use

pytestmark = pytest.mark.slow


@pytest.fixture
async def server(model, tmp_path):
    async with Server(tmp_path, model, ["lead", "helper"]) as server:
        yield server


async def crash(server):
    await server.stop(signal.SIGKILL)
    await server.start()


async def test_a_task_its_question_and_its_subscriber(server, model):
    await server.start()
    model.script("helper", use("ask_user", question="Which colour?"))
    model.script("lead", say("Idle."))
    task = await server.api("POST", "/agents/helper/tasks", json={"input": "Paint."})
    lead = await server.final(await server.send("lead", "Stand by."))
    await server.api("POST", f"/tasks/{task['id']}/subscribe", json={"session_id": lead.session_id})
    await server.api("GET", f"/requests/{task['request_id']}?wait=reply")
    await crash(server)

    [waiting] = (await server.api("GET", "/tasks?state=waiting_for_input"))["items"]
    assert waiting["question"] == "Which colour?"
    await server.api("POST", f"/tasks/{task['id']}/respond", json={"message": "Blue."})
    await model.next("helper")
    await crash(server)

    call = await model.next("helper")
    assert call.seen.count("Blue.") == 1
    call.say("Painted.")
    await model.next("lead")
    await crash(server)
    assert (await model.next("lead")).seen.count("Painted.") == 1
    assert (await server.api("GET", f"/tasks/{task['id']}"))["state"] == "done"
    assert server.complaints == []


async def test_a_tick_and_its_sleep_are_continued_and_not_doubled(server, model):
    (server.workspace / ".wakeful/agents/watcher.md").write_text("---\ndaemon:\n  every: 1d\n---\nWatch.\n")
    await server.start()
    await server.api("POST", "/daemons/watcher/trigger")
    await model.next("watcher")
    await crash(server)

    call = await model.next("watcher")
    call.use("sleep", "Going to sleep.", seconds=7200)
    await server.event(call.session_id, "chat.iteration")
    await crash(server)

    request = await server.send("watcher", "Wake up.", session_id=call.session_id)
    call = await model.next("watcher")
    assert "Woke early" in call.news
    assert call.seen.count("Do your scheduled work.") == 1
    call.say("Done.")
    await server.final(request)
    [daemon] = (await server.api("GET", "/daemons"))["items"]
    assert (daemon["state"], daemon["last_tick"]["outcome"]) == ("scheduled", "completed")
    assert (await server.api("POST", "/daemons/watcher/pause"))["next_tick_at"] is None
    assert server.complaints == []
