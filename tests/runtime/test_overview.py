"""What listings say of sessions, traces and spend, in the library and through a server."""

import asyncio
import time
from contextlib import AsyncExitStack, aclosing

import pytest

from wakeful import Agent
from wakeful.client import Client
from wakeful.errors import InvalidInput, NotFound
from wakeful.project.state import api_token
from wakeful.schema.config import Daemon
from wakeful.server.serve import serving
from wakeful.testing import fail, say, use, use_all

DAY = 86_400


@pytest.fixture(params=["library", "client"])
async def start(request, rig):
    async with AsyncExitStack() as stack:

        async def start(*agents, **settings):
            runtime = await rig.start("lead", "helper", *agents, **settings)
            if request.param == "library":
                return runtime
            url = await stack.enter_async_context(serving(runtime, 0))
            return await stack.enter_async_context(aclosing(Client(url, api_token(rig.state_dir))))

        yield start


def spawn(name, **options):
    return "agent_spawn", {"agent": "helper", "instance_name": name, "initial_message": {"message": "Dig.", **options}}


async def until(team, id, condition):
    async with asyncio.timeout(10), aclosing(team.watch()) as stream:
        async for changes in stream:
            for info in [await team.session(id)] if changes.resync else changes.sessions:
                if info.id == id and condition(info):
                    return info
    raise AssertionError("the watch ended")


async def test_a_session_says_what_it_does_and_waits_for(start, model):
    async def stall(query: str, pages: int) -> str:
        await asyncio.Event().wait()

    busy = Agent(name="busy", tools=[stall, "agent_spawn", "glob"])
    team = await start(busy, permissions={"ask": ["write_file"]})
    calls = [spawn("ada"), ("glob", {"pattern": "*"})]
    model.script("busy", use_all([*calls, ("stall", {"pages": 2, "query": "red\nfox"})]))
    model.script("helper", use("write_file", path="a.txt", content="hi"))
    request = await team.chat("busy", "Find\n  the fox", wait="none")

    lead = await until(team, request.session_id, lambda info: info.waits and len(info.tools) == 1)
    ada = await until(team, (await team.find("ada")).id, lambda info: info.waits)

    assert (lead.title, lead.trace_id, lead.outcome) == ("Find the fox", request.trace_id, None)
    assert [(tool.name, tool.preview) for tool in lead.tools] == [("stall", "red fox")]
    [reply] = lead.waits
    assert (reply.reason, reply.session_id, reply.name, reply.blocking) == ("reply", ada.id, "ada", True)
    [approval], [wait] = (await team.approvals()).items, ada.waits
    assert (wait.reason, wait.approval_id, wait.name, wait.text) == ("approval", approval.id, "write_file", "a.txt")
    assert (ada.root_id, ada.approvals, ada.tools) == (lead.id, 1, [])

    stopped = await team.cancel(lead.id)
    assert (stopped.outcome, stopped.trace_id, stopped.waits, stopped.tools) == ("cancelled", request.trace_id, [], [])
    assert stopped.updated_at == (await team.log(lead.id)).items[0].at > lead.updated_at


async def test_a_watcher_hears_of_waits_that_add_nothing_to_the_log(start, model):
    team = await start()
    helper = await team.chat("helper", "Work.", wait="none")
    await model.next("helper")
    for step, reason in [
        (use("sleep", seconds=500), "sleep"),
        (use("agent_message", session_id=helper.session_id, message="Well?"), "reply"),
    ]:
        id = (await team.chat("lead", "Go", wait="none")).session_id
        call = await model.next("lead")
        async with asyncio.timeout(10), aclosing(team.watch()) as stream:
            await anext(stream)
            call.answer(step)
            while not (told := [info for info in (await anext(stream)).sessions if info.id == id and info.waits]):
                pass
        assert (told[0].tools, [(wait.reason, wait.blocking) for wait in told[0].waits]) == ([], [(reason, True)])


async def test_listings_of_sessions_and_traces(start, model):
    team = await start(Agent(name="nightly", daemon=Daemon(every="1d")))
    model.script("lead", say("Done."), fail("No."), use_all([spawn("ada", async_inform=True)]))
    model.always("lead", say("Wait."))
    model.script("helper", use("ask_user", question="Where?"))
    done, failed, held = [await team.chat("lead", text) for text in ("One", "Two", "Three")]
    ada = await until(team, (await team.find("ada")).id, lambda info: info.status == "waiting")
    await until(team, held.session_id, lambda info: info.status == "waiting" and not info.unread)
    nightly = await team.session((await team.find("nightly")).id)
    assert [(wait.reason, wait.text) for wait in ada.waits] == [("question", "Where?")]
    assert (nightly.status, nightly.trace_id, [wait.reason for wait in nightly.waits]) == ("idle", None, ["tick"])

    async def ids(listing, **filters):
        pages = [await listing(limit=1, **filters)]
        while pages[-1].next:
            pages.append(await listing(limit=1, cursor=pages[-1].next, **filters))
        return [item.id for page in pages for item in page.items]

    newest = [held.session_id, failed.session_id, done.session_id, nightly.id]
    assert await ids(team.sessions, roots=True, newest=True) == newest
    assert await ids(team.sessions, active=True) == [held.session_id, ada.id]

    model.script("nightly", say("Ticked."))
    again = await team.chat("lead", "Four", session_id=done.session_id)
    await team.daemons.trigger("nightly")
    tick = await until(team, nightly.id, lambda info: info.outcome)
    assert await ids(team.traces) == [each.trace_id for each in (tick, again, held, failed, done)]
    assert await ids(team.traces, session_id=done.session_id) == [again.trace_id, done.trace_id]
    assert await ids(team.traces, session_id=ada.id) == [held.trace_id]
    traces = (await team.traces()).items
    assert (traces[0].agent, traces[0].state) == ("nightly", "completed")
    assert [(each.title, each.state) for each in traces[3:]] == [("Two", "failed"), ("One", "completed")]


async def test_finding(start, model):
    team = await start()
    model.always("lead", lambda call: say("Done.") if call.steps else use_all([spawn("ada")]))
    model.always("helper", say("Dug."))
    first = await team.chat("lead", "Go", wait="final")
    ada = await team.find("ada")
    for text in (first.session_id, first.session_id[:-3], first.session_id[4:-3]):
        assert (await team.find(text)).id == first.session_id
    assert (ada.kind, (await team.find(first.trace_id[:10])).kind) == ("session", "trace")
    await team.chat("lead", "Go", wait="final")
    for text in ("ada", "ses_"):
        with pytest.raises(InvalidInput, match=f"ambiguous.*{ada.id} .helper."):
            await team.find(text)
    for text in ("%", "ses_%", "a\0", "ses"):
        with pytest.raises(NotFound):
            await team.find(text)


async def test_the_log_is_paged_backwards(start, model, rig):
    team = await start()
    model.script("lead", use("glob", pattern="*"), say("Done."))
    id = (await team.chat("lead", "Go")).session_id
    page = await team.log(id, limit=3)
    events = page.items
    while page.next:
        page = await team.log(id, before=int(page.next), limit=3)
        events += page.items
    assert events[::-1] == await rig.log(id)
    assert [event async for event in team.events(id, after=2, follow=False)] == events[::-1][2:]
    with pytest.raises(InvalidInput, match="before"):
        await team.log(id, before=2**70)


async def test_spend_by_agent_and_day(start, model, clock, monkeypatch):
    monkeypatch.setattr("wakeful.core.ids._last", 0)  # so that later tests get no ids from the future
    monkeypatch.setattr("time.time_ns", lambda: int(clock.time() * 1e9))
    clock.set((time.time() // DAY + 1.5) * DAY)
    team = await start(Agent(name="nightly", daemon=Daemon(every="30d")))
    model.script("lead", say("A", tokens=100, cost_usd=1), use_all([("sleep", {"seconds": 500})], tokens=20))
    model.script("nightly", say("Ticked.", tokens=7, cost_usd=0.5))
    await team.chat("lead", "Yesterday")
    clock.advance(DAY)
    await team.daemons.trigger("nightly")
    await until(team, (await team.find("nightly")).id, lambda info: info.outcome)
    await until(team, (await team.chat("lead", "Today", wait="none")).session_id, lambda info: info.waits)

    report = await team.spend()
    rows = [(row.day == report.today.day, row.agent, row.tokens, row.cost_usd) for row in report.rows]
    assert rows == [(False, "lead", 100, 1), (True, "lead", 20, 0), (True, "nightly", 7, 0.5)]
    assert (report.today.tokens, report.today.cost_usd) == (27, 0.5)
    assert (await team.spend(days=1)).rows == report.rows[1:]


async def test_a_watch_can_keep_to_one_tree(start, model):
    team = await start()
    model.script("lead", say("Ready."), use_all([spawn("a")]), say("Done."))
    model.always("helper", say("Dug."))
    root = (await team.chat("lead", "Get ready")).session_id
    async with asyncio.timeout(10), aclosing(team.watch(root_id=root)) as stream:
        assert (await anext(stream)).resync
        await team.chat("helper", "Another tree")
        await team.chat("lead", "Go", session_id=root, wait="final")
        seen = set()
        while (root, root) not in seen:
            seen |= {(each.root_id, each.parent_id) for each in (await anext(stream)).sessions}
    assert seen <= {(root, None), (root, root)}


async def test_watchers_share_a_read_and_leave_nothing_behind(rig, model):
    runtime = await rig.start("lead")
    feed = runtime._store.feed
    model.script("lead", say("Done."))
    async with asyncio.timeout(10), aclosing(runtime.watch()) as quick, aclosing(runtime.watch()) as slow:
        assert (await anext(quick)).resync and (await anext(slow)).resync
        await runtime.chat("lead", "Go", wait="none")
        while not (latest := (await anext(quick)).sessions[0]).outcome:
            pass
        [only] = (await anext(slow)).sessions
        assert only is latest
        feed.changed("")
        assert (await anext(quick)).resync
        runtime.begin_shutdown()
        assert [changes async for changes in quick] == []
    assert not feed.watchers
