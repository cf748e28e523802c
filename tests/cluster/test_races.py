"""What SQLite's single writer hides."""

import asyncio

from tests.cluster.waiting import sound_history, until
from tests.proofs import job
from wakeful import Agent
from wakeful.core import approvals
from wakeful.store import pruning
from wakeful.store.transaction import Transaction
from wakeful.testing import say, use

OWN = {"resume": False}


async def test_a_send_that_races_the_end_of_a_run_is_answered(node, model):
    worker, front = await node(), await node(execute=False)
    request, call = await worker.begin()
    model.always("lead", lambda call: say(call.news))
    call.say("Ready.")

    async def keep_asking(team, name):
        for number in range(15):
            text = f"<{name} {number}>"
            assert text in (await team.rig.final(await team.ask(request, text))).content

    await asyncio.gather(keep_asking(worker, "a"), keep_asking(front, "b"), keep_asking(front, "c"))
    await sound_history(front)


async def test_two_sessions_on_two_nodes_reply_to_each_other_at_once(node, model):
    here, there = await node(**OWN), await node(**OWN)
    (first, lead), (second, other) = await here.begin(), await there.begin("other")
    for number in range(8):
        lead, other = await asyncio.gather(here.send(lead, other, f"L{number}"), there.send(other, lead, f"O{number}"))
        lead, other = await asyncio.gather(here.step(lead), there.step(other))
        lead, other = await asyncio.gather(here.step(lead, "For you."), there.step(other, "For you."))
    for agent, call in (("lead", lead), ("other", other)):
        model.always(agent, say("Done."))
        call.say("Done.")
    assert [(await here.rig.final(each)).state for each in (first, second)] == ["answered"] * 2
    await until(lambda: _at_rest(here))
    await sound_history(here)


async def _at_rest(team):
    return not (await team.runtime.sessions(active=True)).items


async def test_one_idempotency_key_on_several_nodes_makes_one_request(node, model):
    nodes = [await node() for _ in range(3)]
    model.always("lead", say("Done."))
    for key in "abcde":
        requests = await asyncio.gather(*(each.runtime.chat("lead", "Go.", idempotency_key=key) for each in nodes))
        assert len({request.request_id for request in requests}) == 1
    assert len(model.calls) == 5


async def test_jobs_end_right_when_every_batch_is_run_twice(restarts, node, model):
    for agent in job.AGENTS:
        model.always(agent, job.Job(lambda tag: [("sleep", {"seconds": 0})]))
    nodes = [await node(*(Agent(name=name) for name in job.AGENTS)) for _ in range(2)]
    names = [f"job{number}" for number in range(4)]
    sent = (nodes[at % 2].runtime.chat("lead", job.order(name), wait="final") for at, name in enumerate(names))
    requests = dict(zip(names, await asyncio.wait_for(asyncio.gather(*sent), 60), strict=True))
    effects = [f"{name}/{part}" for name in names for part in job.PARTS]
    assert list(job.faults(await sound_history(nodes[0]), requests, effects)) == []
    assert (await nodes[0].runtime.spend()).today.tokens == 10 * len(model.calls)


async def test_prune_waits_for_a_transaction_that_reuses_a_profile(node, model, postgres):
    here, there = await node(), await node()
    model.script("lead", say("Done."))
    request = await here.runtime.chat("lead", "Go.")
    await here.runtime._store.write(Transaction.add_profile, "old", "{}")
    reusing, may_commit = asyncio.Event(), asyncio.Event()

    async def reuse(tx):
        await tx.add_profile("old", "{}")
        await tx.connection.execute("UPDATE sessions SET profile_id = 'old' WHERE id = :id", {"id": request.session_id})
        await tx.column("SELECT 1 FROM profiles, sessions")  # so that the server has both writes
        reusing.set()
        await may_commit.wait()

    reused = here.runtime._store.write(reuse)
    await reusing.wait()
    pruned = there.runtime._store.write(pruning.delete_unused_profiles, ["old"])
    await until(lambda: pruned.done() or postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
    may_commit.set()
    await asyncio.gather(reused, pruned)
    assert await postgres.sql("SELECT body FROM profiles WHERE id = 'old'") == [("{}",)]


async def test_two_nodes_fill_the_same_shelves_of_memory_in_opposite_orders(node):
    nodes, agents = [await node(execute=False) for _ in range(2)], ["lead", "helper", "expert", "other"]
    await asyncio.gather(
        *(
            team.runtime.memory.add(f"fact {number} {way}", scope="agent", agent=agent)
            for number in range(5)
            for team, way in zip(nodes, (1, -1), strict=True)
            for agent in agents[::way]
        )
    )
    assert len((await nodes[0].runtime.memory.list(limit=100)).items) == 40


async def test_a_job_that_outlived_a_pause_does_not_take_the_run_from_its_worker(node, model, postgres):
    team = await node(cluster={"takeover_seconds": 3})
    request, call = await team.begin()
    await postgres.sql(
        "INSERT INTO pgqueuer (priority, created, heartbeat, status, entrypoint, payload)"
        " SELECT 0, '2000-01-01', '2000-01-01', 'queued', entrypoint, payload || '9' FROM pgqueuer"
    )
    await until(lambda: len(model.calls) > 1 or postgres.sql("SELECT 1 FROM pgqueuer HAVING count(*) = 1"))
    assert await team.rig.log(request.session_id, "run.resumed") == []
    call.say("Done.")
    assert (await team.rig.final(request)).content == "Done."


async def test_always_does_not_overturn_a_denial_that_is_being_committed(node, model, postgres):
    here, there = await node(permissions={"ask": ["sleep"]}), await node(execute=False)
    ids = []
    for agent in "lead", "other":
        request, call = await here.begin(agent)
        model.always(agent, say("Done."))
        call.answer(use("sleep", seconds=0))
        ids.append((await here.rig.event(request.session_id, "approval.requested")).approval_id)
    denying, may_commit = asyncio.Event(), asyncio.Event()

    async def deny(tx):
        await approvals.decide(tx, ids[1], "deny", None, ())
        denying.set()
        await may_commit.wait()

    denied = there.runtime._store.write(deny)
    await denying.wait()
    granted = asyncio.create_task(here.runtime.decide(ids[0], "always"))
    await until(lambda: granted.done() or postgres.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
    may_commit.set()
    await asyncio.gather(denied, granted)
    assert [(await here.runtime.approval(id)).state for id in ids] == ["allowed", "denied"]
