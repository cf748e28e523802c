"""The database crashes, or a connection to it is cut."""

import asyncio

import pytest

from tests.cluster.proxy import Proxy
from tests.cluster.waiting import heartbeats, sound_history
from tests.proofs import job
from wakeful import Agent
from wakeful.testing import say

TAKEOVER_SECONDS = 2


@pytest.mark.slow
async def test_a_crash_of_the_database_loses_nothing_and_moves_no_run(node, model, postgres):
    quick = {"cluster": {"takeover_seconds": TAKEOVER_SECONDS}}
    first = await node(**quick)
    answered, call = await first.begin()
    slow, slow_call = await first.begin("helper")
    second, front = await node(**quick), await node(execute=False)
    waiting = asyncio.create_task(front.runtime.request(answered.request_id, wait="final"))
    streaming = asyncio.create_task(front.rig.event(answered.session_id, "run.finished"))
    await heartbeats(postgres, 1)

    await asyncio.to_thread(postgres.stop)
    try:
        call.say("Said meanwhile.")
        sent = asyncio.create_task(second.runtime.chat("other", "Sent meanwhile."))
        await asyncio.sleep(TAKEOVER_SECONDS)  # so that every heartbeat is overdue
    finally:
        await asyncio.to_thread(postgres.start)
    await node(**quick)  # one that never saw the outage
    model.script("other", say("Heard."))
    assert ((await waiting).content, (await sent).content) == ("Said meanwhile.", "Heard.")
    assert (await streaming).outcome == "completed"
    await heartbeats(postgres, 2)
    slow_call.say("Done.")
    assert (await front.rig.final(slow)).content == "Done."
    assert ((await sound_history(front)).events("run.resumed"), len(model.calls)) == ([], 3)


@pytest.fixture
async def proxy(postgres, monkeypatch):
    async with Proxy(postgres.port) as proxy:
        monkeypatch.setenv("WAKEFUL_DATABASE_URL", proxy.url)
        yield proxy


async def test_a_cut_during_any_commit_neither_doubles_nor_loses(proxy, node, model):
    paid = []

    async def pay(tag: str) -> str:
        """Not safe to repeat."""
        paid.append(tag)
        return "Paid."

    for agent in job.AGENTS:
        model.always(agent, job.Job(lambda tag: [("pay", {"tag": tag})]))
    team = await node(*(Agent(name=name, tools=["agent_spawn", "agent_message", pay]) for name in job.AGENTS))
    proxy.cuts = ["before", "after"] * 500
    request = await asyncio.wait_for(team.runtime.chat("lead", job.order("job"), wait="final"), 60)
    assert len(proxy.cuts) < 980
    history = await sound_history(team)
    assert (list(job.faults(history, {"job": request}, paid)), history.events("run.resumed")) == ([], [])
    assert (await team.runtime.trace(request.trace_id)).budget.tokens == 10 * len(model.calls)
