import asyncio
from pathlib import Path

import pytest

from wakeful import Agent, Runtime
from wakeful.errors import (
    ConfigError,
    IdempotencyConflict,
    InvalidInput,
    NotFound,
    SessionClosed,
    TooLarge,
    Unavailable,
)
from wakeful.testing import say, use, use_all


async def pages(listing, *args, **kwargs):
    found, cursor = [], None
    while True:
        page = await listing(*args, cursor=cursor, **kwargs)
        found.append(page.items)
        if (cursor := page.next) is None:
            return found


@pytest.mark.parametrize(("limit", "sizes"), [(1, [1] * 6), (3, [3, 3]), (4, [4, 2]), (1000, [6])])
async def test_pages_hold_every_item_once_and_in_order(rig, model, limit, sizes):
    runtime = await rig.start("lead", "helper")
    model.script("lead", use_all([("agent_spawn", {"agent": "helper"})] * 6))
    model.always("lead", say("Done."))
    model.always("helper", say("Done."))
    lead = (await runtime.chat("lead", "0")).session_id
    for number in range(1, 6):
        await runtime.chat("lead", str(number), session_id=lead)
    helpers = [event.child_id for event in await rig.log(lead, "session.spawned")]
    for text in "abc":
        await runtime.chat("helper", text, session_id=helpers[0])

    for found, field, expected in [
        (await pages(runtime.sessions, parent_id=lead, limit=limit), "id", helpers),
        (await pages(runtime.mail, lead, limit=limit), "text", list("012345")),
        (await pages(runtime.messages, helpers[0], limit=limit), "content", ["a", "Done.", "b", "Done.", "c", "Done."]),
    ]:
        assert list(map(len, found)) == sizes
        assert [getattr(item, field) for page in found for item in page] == expected


@pytest.mark.parametrize(
    "bad",
    [
        {"limit": 0},
        {"limit": 1001},
        {"limit": "5"},
        *({"cursor": each} for each in ("x", "-1", "²", "9" * 30, "ses_\0", 5)),
    ],
)
async def test_bad_paging_is_refused_by_field(rig, bad):
    runtime = await rig.start("solo")
    id = (await runtime.chat("solo", "Go.", wait="none")).session_id
    for listing in runtime.sessions(**bad), runtime.messages(id, **bad), runtime.mail(id, **bad):
        with pytest.raises(InvalidInput) as refusal:
            await listing
        assert refusal.value.field in bad


@pytest.mark.parametrize("id", ["nothing", "", "a\0b", "\ud800", "x" * 100_000], ids=lambda id: ascii(id[:8]))
async def test_an_unknown_id_is_not_found_by_any_method(rig, id):
    runtime = await rig.start("solo")
    for name in "request", "receipt", "trace", "session", "tree", "messages", "mail", "cancel", "close", "resume":
        with pytest.raises(NotFound) as refusal:
            await getattr(runtime, name)(id)
        assert len(str(refusal.value)) < 200
    with pytest.raises(NotFound):
        await runtime.sessions(parent_id=id)


@pytest.mark.parametrize(
    ("arguments", "error", "complaint"),
    [
        ({"agent": "sol"}, NotFound, "solo"),
        ({"message": " \n"}, InvalidInput, "empty"),
        ({"message": None}, InvalidInput, "message"),
        ({"message": "\ud800"}, InvalidInput, "surrogate"),
        ({"wait": True}, InvalidInput, "wait"),
        ({"followup": "yes"}, InvalidInput, "followup"),
        ({"session_id": "ses_0"}, NotFound, "ses_0"),
        ({"model": "nowhere:model"}, ConfigError, "nowhere"),
        ({"cwd": ".."}, InvalidInput, "inside the workspace"),
        ({"cwd": "missing"}, InvalidInput, "missing"),
        ({"cwd": "a\0b"}, InvalidInput, "cwd"),
        ({"idempotency_key": 7}, InvalidInput, "idempotency_key"),
        ({"idempotency_key": ""}, InvalidInput, "idempotency_key"),
    ],
)
async def test_a_bad_chat_says_why_and_stores_nothing(rig, arguments, error, complaint):
    runtime = await rig.start("solo")
    with pytest.raises(error, match=complaint):
        await runtime.chat(**{"agent": "solo", "message": "Go.", "wait": "none", **arguments})
    assert (await runtime.sessions()).items == []


async def test_a_session_takes_requests_for_its_own_agent_until_it_is_closed(rig):
    runtime = await rig.start("solo", "other")
    id = (await runtime.chat("solo", "Go.", wait="none")).session_id
    with pytest.raises(InvalidInput, match="of the agent solo"):
        await runtime.chat("other", "Go.", session_id=id)
    assert (await runtime.close(id)).status == "closed"
    with pytest.raises(SessionClosed):
        await runtime.chat("solo", "Go.", session_id=id)


async def test_any_text_goes_through_whole(rig, model):
    runtime = await rig.start("echo")
    text = "a\0b\u2028c\r\n🦉" * 150_000
    model.script("echo", lambda call: say(call.news))
    assert (await runtime.chat("echo", text)).content == text


async def test_an_idempotency_key_sends_once_at_once_and_after_a_restart(rig, model):
    runtime = await rig.start("solo")
    model.script("solo", say("Once."))
    requests = await asyncio.gather(*(runtime.chat("solo", "Go.", idempotency_key="key") for _ in range(5)))
    runtime = await rig.restart()
    assert requests == [await runtime.chat("solo", "Go.", idempotency_key="key", wait="none")] * 5
    assert len(model.calls) == len((await runtime.sessions()).items) == 1


@pytest.mark.parametrize("change", [{"message": "Stop."}, {"full_steps": True}, {"budget_override": {"max_hops": 1}}])
async def test_an_idempotency_key_is_refused_for_another_request(rig, change):
    runtime = await rig.start("solo")
    arguments = {"agent": "solo", "message": "Go.", "wait": "none", "idempotency_key": "key"}
    first = await runtime.chat(**arguments)
    with pytest.raises(IdempotencyConflict, match=first.request_id):
        await runtime.chat(**arguments | change)


async def test_cancelling_a_wait_leaves_the_work_running(rig, model):
    runtime = await rig.start("solo")
    waiting = asyncio.create_task(runtime.chat("solo", "Go.", idempotency_key="key"))
    call = await model.next("solo")
    waiting.cancel()
    call.say("Done.")
    assert (await runtime.chat("solo", "Go.", idempotency_key="key")).content == "Done."


async def test_a_session_keeps_its_cwd_for_life_and_its_children_inherit_it(rig, model):
    (rig.workspace / "shop").mkdir()
    (rig.workspace / "shop/stock.txt").write_text("12 sheep")
    runtime = await rig.start("lead", "helper")
    id = (await runtime.chat("lead", "Go.", cwd=rig.workspace / "shop", wait="none")).session_id
    (await model.next("lead")).say("Ready.")
    await rig.event(id, "run.finished")
    runtime = await rig.restart()
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Count."), lambda call: say(call.news))
    model.script("helper", use("read_file", path="stock.txt"), lambda call: say(call.news))
    assert "12 sheep" in (await runtime.chat("lead", "Count.", session_id=id, cwd="shop/")).content
    assert [session.cwd for session in (await runtime.tree(id)).sessions] == ["shop", "shop"]
    with pytest.raises(InvalidInput, match="for life"):
        await runtime.chat("lead", "Move.", session_id=id, cwd=".")


async def interrupt(rig, **settings):
    """Leave a lead blocked on its helper, and a bystander, for a runtime that doesn't resume."""
    runtime = await rig.start("lead", "helper", "bystander", **settings)
    rig.model.script("lead", use("agent_spawn", agent="helper", initial_message="Work."))
    request = await runtime.chat("lead", "Go.", wait="none", idempotency_key="key")
    bystander = await runtime.chat("bystander", "Go.", wait="none")
    await rig.model.next("helper")
    await rig.model.next("bystander")
    await rig.restart(resume=False)
    return request, bystander


@pytest.mark.parametrize("address", ["request", "retry", "resume"])
async def test_without_resume_only_the_tree_that_is_addressed_continues(rig, model, address):
    request, bystander = await interrupt(rig)
    model.always("helper", say("Worked."))
    model.always("lead", say("Done."))
    if address == "request":
        await rig.runtime.chat("lead", "Any news?", session_id=request.session_id, wait="none")
    elif address == "retry":
        await rig.runtime.chat("lead", "Go.", wait="none", idempotency_key="key")
    else:
        await rig.runtime.resume(request.session_id)
    assert (await rig.final(request)).content == "Done."
    assert await rig.log(bystander.session_id, "run.resumed") == []


async def test_without_resume_a_refused_request_continues_nothing(rig, model):
    request, bystander = await interrupt(rig, limits={"message_chars": 10})
    with pytest.raises(TooLarge):
        await rig.runtime.chat("lead", "Far too long a message.", session_id=request.session_id)
    await rig.runtime.resume(bystander.session_id)
    await model.next("bystander")
    assert await rig.log(request.session_id, "run.resumed") == []


@pytest.mark.parametrize("inherited", [False, True])
async def test_without_resume_steering_does_not_take_a_live_run_for_an_interrupted_one(rig, model, inherited):
    runtime = await rig.start("solo", resume=False, resume_max_age_seconds=0)
    id = (await runtime.chat("solo", "Go.", wait="none")).session_id
    await model.next("solo")
    if inherited:
        runtime = await rig.restart(resume=False)
        await runtime.resume(id)
        await model.next("solo")
    await runtime.chat("solo", "Any news?", session_id=id, wait="none")
    assert (await runtime.session(id)).status == "running"


async def test_a_runtime_says_when_it_is_not_started_or_has_stopped_and_can_start_again(tmp_path):
    runtime = Runtime(state_dir=tmp_path)
    with pytest.raises(Unavailable, match="async with"):
        await runtime.sessions()
    for _ in range(2):
        async with runtime:
            assert (await runtime.sessions()).items == []
        with pytest.raises(Unavailable, match="shut down"):
            await runtime.sessions()


async def test_an_agent_with_an_unusable_tool_is_refused_at_the_start(rig):
    with pytest.raises(ConfigError, match="no_such_tool"):
        await rig.start(Agent(name="solo", tools=["no_such_tool"]))


def test_its_paths_may_start_at_the_home_folder():
    runtime = Runtime("~", workspace="~/work", state_dir="~/state")
    assert (runtime.workspace, runtime.state_dir) == (Path.home().resolve() / "work", Path.home().resolve() / "state")


def test_what_is_no_agent_is_refused_by_name():
    with pytest.raises(ConfigError, match="has a dict"):
        Runtime(agents=[{"name": "lead"}])
