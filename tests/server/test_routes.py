import asyncio

import msgspec
import pytest

from tests.pictures import b64, png
from wakeful.testing import fail, say, use

CHAT = "/agents/lead/chat"
DELEGATE = use("agent_spawn", agent="helper", initial_message={"message": "job", "async_inform": True})


@pytest.fixture
async def team(api, model):
    """A lead that is held on its helper. Gives the request, the helper's model call and its session's path."""
    model.script("lead", DELEGATE, say("Waiting."))
    request = await api.chat()
    job = await model.next("helper")
    return request, job, f"/sessions/{job.session_id}"


async def pages(api, path):
    items, cursor = [], ""
    while cursor is not None:
        page = await api.get(f"{path}?limit=1{cursor}")
        assert len(page["items"]) <= 1
        items += page["items"]
        cursor = page["next"] and f"&cursor={page['next']}"
    return items


async def test_a_chat_and_its_sequel(api, model):
    model.always("lead", lambda call: say(call.seen))
    first = await api.chat("one", cwd="src")
    assert (first["state"], first["kind"], first["content"]) == ("answered", "final", "one")
    second = await api.chat("two", sessionId=first["session_id"], wait="final")
    assert (second["session_id"], second["content"]) == (first["session_id"], "one\ntwo")
    assert (await api.get(f"/sessions/{first['session_id']}"))["cwd"] == "src"


async def test_without_waiting(api, model):
    request = await api.chat(wait="none")
    path = f"/requests/{request['request_id']}"
    call = await model.next("lead")
    assert [(await api.get(path))[field] for field in ("state", "content")] == ["read", None]
    settled = asyncio.create_task(api.get(f"{path}?wait=final"))
    call.say("Done.")
    assert (await settled)["content"] == "Done."


async def test_the_default_wait_ends_at_an_interim_reply(api, model, team):
    request, job, _ = team
    assert (request["state"], request["kind"]) == ("held", "interim")
    model.script("lead", say("Done."))
    job.say("Result.")
    assert (await api.get(f"/requests/{request['request_id']}?wait=final"))["content"] == "Done."


async def test_a_failed_run_is_no_http_error(api, model):
    model.script("lead", fail("no such model"))
    request = await api.chat()
    assert request["state"] == "failed" and "no such model" in request["content"]


async def test_options_reach_the_runtime(api, model):
    model.script("lead", use("sleep", "Resting.", seconds=0), say("Done."))
    request = await api.chat(model="scripted:other", full_steps=True, budgetOverride={"maxTokens": 777})
    assert "TOOL_CALL" in request["content"] and model.calls[0].body["model"] == "other"
    assert (await api.get(f"/traces/{request['trace_id']}"))["budget"]["limits"]["max_tokens"] == 777


async def test_a_followup_is_not_read_mid_run(api, model):
    session_id = (await api.chat("first", wait="none"))["session_id"]
    call = await model.next("lead")
    await api.chat("later", session_id=session_id, followup=True, wait="none")
    call.use("sleep", seconds=0)
    assert "later" not in (await model.next("lead")).seen


async def test_a_retry_with_the_same_key_sends_nothing(api, model):
    model.always("lead", say("Done."))
    key = {"Idempotency-Key": "k-1"}
    first, second = [await api.ok("POST", CHAT, {"message": "go"}, key) for _ in range(2)]
    assert first == second and len(model.calls) == 1
    assert await api.refusal("POST", CHAT, {"message": "other"}, key) == (422, "idempotency_conflict")


async def test_any_text_goes_through_whole(api, model):
    text = "a\0\u2028\r\n🙂" + "x" * 2**20
    model.script("lead", lambda call: say(call.news))
    request = await api.chat(text)
    assert request["content"] == (await api.get(f"/mail/{request['request_id']}"))["text"] == text
    messages = await api.get(f"/sessions/{request['session_id']}/messages")
    assert [message["content"] for message in messages["items"]] == [text, text]


async def test_agents_and_their_models(api):
    agents = await pages(api, "/agents")
    assert agents == (await api.get("/agents"))["items"] == sorted(agents, key=lambda agent: agent["name"])
    assert {"name": "lead", "description": "The lead."} in agents
    assert await api.get("/agents/lead/model") == {"model": "scripted:model"}
    assert await api.get("/agents/lead/model?model=scripted:a/b") == {"model": "scripted:a/b"}
    assert await api.refusal("GET", "/agents/lead/model?model=nobody:x") == (422, "config_error")


async def test_views_are_those_of_the_library(api, runtime, team):
    request, job, _ = team
    lead = request["session_id"]
    for path, view in {
        f"/sessions/{lead}": runtime.session(lead),
        f"/sessions/{lead}/tree": runtime.tree(lead),
        f"/sessions/{lead}/messages": runtime.messages(lead),
        f"/sessions/{job.session_id}/mail": runtime.mail(job.session_id),
        f"/mail/{request['request_id']}": runtime.receipt(request["request_id"]),
    }.items():
        assert await api.get(path) == msgspec.json.decode(msgspec.json.encode(await view))
    trace = await api.get(f"/traces/{request['trace_id']}")
    assert ({session["id"] for session in trace["sessions"]}, trace["tokens"]) == ({lead, job.session_id}, 20)


async def test_lists_are_filtered_and_paged(api, team):
    request, job, _ = team
    lead = request["session_id"]
    for path in (f"/sessions?parent_id={lead}", f"/sessions?parentId={lead}", "/sessions/streaming"):
        assert [session["id"] for session in (await api.get(path))["items"]] == [job.session_id]
    await api.chat("more", "helper", session_id=job.session_id, wait="none")
    for path, count in {"/sessions": 2, f"/sessions/{lead}/messages": 4, f"/sessions/{job.session_id}/mail": 2}.items():
        whole = (await api.get(path))["items"]
        assert await pages(api, path) == whole and len(whole) == count


@pytest.mark.parametrize(("method", "suffix", "status"), [("POST", "/cancel", "idle"), ("DELETE", "", "closed")])
async def test_stopping_takes_the_tree(api, team, method, suffix, status):
    request, job, _ = team
    assert (await api.ok(method, f"/sessions/{request['session_id']}{suffix}"))["status"] == status
    await job.hung_up()
    assert (await api.get(f"/requests/{request['request_id']}?wait=final"))["state"] == "cancelled"


@pytest.mark.parametrize(
    ("method", "suffix", "body"), [("POST", "/cancel", {"tree": False}), ("DELETE", "?tree=false", None)]
)
async def test_stopping_one_session(api, team, method, suffix, body):
    request, _, helper = team
    await api.ok(method, f"/sessions/{request['session_id']}{suffix}", body)
    assert (await api.get(f"/requests/{request['request_id']}"))["state"] == "cancelled"
    assert (await api.get(helper))["status"] == "running"


async def test_a_closed_session_refuses_requests(api, model):
    model.script("lead", say("Done."))
    session_id = (await api.chat())["session_id"]
    await api.ok("DELETE", f"/sessions/{session_id}")
    assert await api.refusal("POST", CHAT, {"message": "go", "session_id": session_id}) == (409, "session_closed")


async def test_resuming_a_running_session_changes_nothing(api, model, team):
    *_, helper = team
    assert (await api.ok("POST", f"{helper}/resume"))["status"] == "running"
    assert len(model.calls_of("helper")) == 1


async def test_chat_takes_images_and_a_schema(api, model):
    model.script("lead", say("```json\n[1]\n```"))
    request = await api.chat(images=[f"data:image/png;base64,{b64(png())}"], outputSchema={"type": "array"})
    assert (request["content"], request["output"]) == ("[1]", [1])
    [image] = (await api.get(f"/sessions/{request['session_id']}/messages"))["items"][0]["images"]
    assert image == {"media_type": "image/png", "id": image["id"], "size": len(png())}


async def test_bad_images_and_schemas_are_refused_by_field(api, tmp_path):
    (tmp_path / "work/a.png").write_bytes(png())
    for fields, refusal in [
        ({"images": [str(tmp_path / "work/a.png")]}, (400, "images[0]")),
        ({"images": [b64(png()), f"{api.url}/health"]}, (400, "images[1]")),
        ({"images": [b64(png())] * 21}, (413, "images")),
        ({"output_schema": {"type": 1}}, (400, "output_schema")),
        ({"output_schema": "int"}, (400, "output_schema")),
    ]:
        problem = await api.problem("POST", CHAT, {"message": "go", **fields})
        assert (problem["status"], problem["field"]) == refusal
    assert (await api.get("/sessions"))["items"] == []


async def test_a_new_session_goes_on_from_a_history(api, model):
    model.script("lead", say("Cold."))
    history = [{"role": "user", "content": "I'm in Oslo."}, {"role": "assistant", "content": "Noted."}]
    session_id = (await api.chat("How is it?", history=history))["session_id"]
    turns = (await api.get(f"/sessions/{session_id}/messages"))["items"]
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * 2 and turns[1]["content"] == "Noted."
    for bad, field in ({"session_id": session_id}, "history"), ({"history": [{"role": "tool"}]}, "history[0].role"):
        problem = await api.problem("POST", "/agents/lead/chat", {"message": "go", "history": history, **bad})
        assert (problem["status"], problem["field"]) == (400, field)


async def test_tasks_can_be_listed_newest_first(api, runtime):
    ids = [(await runtime.tasks.create("lead", "A job.")).id for _ in range(3)]
    first = await api.get("/tasks?newest=true&limit=2")
    rest = await api.get(f"/tasks?newest=true&cursor={first['next']}")
    assert [task["id"] for task in first["items"] + rest["items"]] == ids[::-1]
