import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from wakeful.server.mcp.results import PAGE_CHARS
from wakeful.testing import Gate, fail, say, use

both_eras = pytest.mark.parametrize("mode", ["legacy", "auto"])
LATER = {"message": "Count the sheep.", "async_inform": True}


@asynccontextmanager
async def connect(api, mode="auto", token=None):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token or api.token}"}, timeout=30) as http,
        Client(streamable_http_client(f"{api.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def call(client, tool, progress=None, **arguments):
    """The client checks the result against the tool's output schema."""
    result = await client.call_tool(tool, arguments, progress_callback=progress)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


class Progress(asyncio.Queue):
    async def __call__(self, progress, total, message):
        self.put_nowait(message)

    async def says(self, text):
        async with asyncio.timeout(10):
            while text not in (message := await self.get()):
                pass
        return message


@both_eras
async def test_a_job_is_collected_from_a_new_conversation(api, model, mode):
    gate, progress = Gate(), Progress()
    model.script("lead", use("agent_spawn", agent="helper", initial_message=LATER), say("On it."), say("Twelve."))
    model.script("helper", gate.hold(say("12")))
    async with connect(api, mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == {"agent_wait"}
        assert tools.keys() == {"agent_spawn", "agent_message", "agent_wait", "agent_control"}
        spawn = asyncio.create_task(call(client, "agent_spawn", progress, agent="lead", initial_message="How many?"))
        line = await progress.says("lead waits for helper, helper thinks")
        spawn.cancel()

    async with connect(api, mode) as client:
        listing = await call(client, "agent_control", action="list")
        assert {"name": "lead", "description": "The lead."} in listing["agents"]
        [session] = listing["sessions"]
        status = await call(client, "agent_control", action="status", session_id=session["session_id"])
        [request] = status["requests"]
        assert (session["title"], request["message"]) == ("How many?", "How many?") and request["request_id"] in line
        assert [each["agent"] for each in status["sessions"]] == ["lead", "helper"]

        interim = await call(client, "agent_wait", request_id=request["request_id"], timeout_seconds=0.05)
        assert (interim["state"], interim["kind"], interim["final"]) == ("held", "interim", False)
        assert "interim" in interim["next"]
        gate.open()
        final = await call(client, "agent_wait", request_id=request["request_id"])
        assert (final["content"], final["final"]) == ("Twelve.", True)


@both_eras
async def test_a_dropped_connection_ends_only_the_wait(api, model, handlers, mode):
    async with connect(api, mode) as client:
        progress = Progress()
        spawn = asyncio.create_task(call(client, "agent_spawn", progress, agent="lead", initial_message="go"))
        request_id = (await progress.says("req_")).partition("(")[2].rstrip(")")
        spawn.cancel()
    await handlers(0)
    async with asyncio.timeout(10):
        while {task.get_coro().__name__ for task in asyncio.all_tasks()} & {"run_tool", "_keep_reporting"}:
            await asyncio.sleep(0)
    (await model.next("lead")).say("Done.")
    assert (await api.get(f"/requests/{request_id}?wait=final"))["content"] == "Done."


async def test_steering_and_stopping(api, runtime, model):
    async with connect(api) as client:
        job = await call(client, "agent_spawn", agent="lead", initial_message=LATER)
        first, progress = await model.next("lead"), Progress()
        steer = asyncio.create_task(call(client, "agent_message", progress, sessionId=job["session_id"], message="So?"))
        await progress.says("req_")
        first.use("sleep", seconds=0)
        (await model.next("lead")).use("sleep", text="Halfway.", seconds=600)
        reply = await steer
        assert (reply["kind"], reply["final"]) == ("mid_run", False) and reply["content"].startswith("Halfway.")

        await call(client, "agent_control", action="cancel", session_id=job["session_id"])
        assert '"state":"cancelled"' in await refusal(client, "agent_wait", request_id=job["request_id"])
        await call(client, "agent_control", action="close", session_id=job["session_id"])
        told = await refusal(client, "agent_message", session_id=job["session_id"], message="More.")
        assert told.startswith("session_closed")


@pytest.mark.parametrize(
    ("kind", "step", "settle"),
    [
        ("approval", use("write_file", path="asked/a.txt", content="hi"), lambda team, id: team.decide(id, "allow")),
        ("question", use("ask_user", question="Which a.txt?"), lambda team, id: team.answer(id, "That one.")),
    ],
)
async def test_what_waits_for_a_person_is_told_and_left_to_them(api, runtime, model, kind, step, settle):
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Write."))
    model.script("helper", step)
    model.always("lead", say("Done."))
    model.always("helper", say("Done."))
    async with connect(api) as client:
        job = await call(client, "agent_spawn", agent="lead", initial_message="go")
        [need], [approval] = job["needs_person"], (await runtime.approvals()).items
        assert need["kind"] == kind and "a.txt" in need["text"] and approval.id in need["how"]
        assert (await call(client, "agent_wait", request_id=job["request_id"]))["needs_person"] == [need]
        await call(client, "agent_message", session_id=need["session_id"], message="allow", async_inform=True)
        assert "must be one of" in await refusal(client, "agent_control", action="allow", session_id=approval.id)

        progress = Progress()
        wait = asyncio.create_task(
            call(client, "agent_wait", progress, request_id=job["request_id"], wait_for_person=True)
        )
        await progress.says(f"helper waits for a person ({kind})")
        assert (await runtime.approval(approval.id)).state == "pending"
        await settle(runtime, approval.id)
        assert (await wait)["final"]


async def test_a_budget_only_tightens_even_for_the_admin(api, runtime, model):
    model.always("lead", say("Done."))
    wanted = {"max_tokens": 10**12, "max_hops": 3}
    async with connect(api) as client:
        job = await call(client, "agent_spawn", agent="lead", initial_message="go", budget_override=wanted)
        told = await refusal(client, "agent_message", session_id=job["session_id"], message="a", budget_override=wanted)
    limits = (await runtime.trace((await runtime.request(job["request_id"])).trace_id)).budget.limits
    assert (limits.max_tokens, limits.max_hops) == (runtime.settings.budget.max_tokens, 3)
    assert "`budget_override` is an unknown field" in told


async def test_a_named_token_keeps_its_scopes_and_finds_only_its_own_work(api, runtime, model):
    model.always("lead", say("Done."))
    ann, bob = await runtime.tokens.create("ann"), await runtime.tokens.create("bob", scopes=["read"])
    async with connect(api, token=ann.secret) as client:
        job = await call(client, "agent_spawn", agent="lead", initial_message="go")
        assert job["final"] and len((await call(client, "agent_control", action="list"))["sessions"]) == 1
    async with connect(api, token=bob.secret) as client:
        assert (await call(client, "agent_control", action="list"))["sessions"] == []
        assert (await refusal(client, "agent_wait", request_id=job["request_id"])).startswith("not_found")
        assert (await refusal(client, "agent_spawn", agent="lead", initial_message="go")).startswith("forbidden")


async def test_a_long_answer_comes_in_pages(api, model):
    text = "é\u2028" * (PAGE_CHARS // 2) + "The end."
    model.script("lead", say(text))
    async with connect(api) as client:
        first = await call(client, "agent_spawn", agent="lead", initial_message="go")
        rest = await call(client, "agent_wait", request_id=first["request_id"], offset=first["next_offset"])
    assert first["content"] + rest["content"] == text and "next_offset" not in rest


async def test_errors_say_what_to_do(api, model):
    model.script("lead", fail("No such model."))
    async with connect(api) as client:
        for tool, arguments, expected in [
            ("agent_spawn", {"agent": "laed", "initial_message": "go"}, "Did you mean `lead`"),
            ("agent_spawn", {"agent": "lead"}, "`initial_message` is required"),
            ("agent_spawn", {"agent": "lead", "initial_message": " "}, "empty"),
            ("agent_spawn", {"agent": "lead", "initial_message": "go", "cwd": ".."}, "workspace"),
            ("agent_spawn", {"agent": "lead", "initial_message": "go"}, "No such model."),
            ("agent_wait", {"request_id": "req_0"}, "not_found"),
            ("agent_control", {"action": "cancel"}, "needs a `session_id`"),
        ]:
            assert expected in await refusal(client, tool, **arguments)


async def test_a_stopping_server_still_gives_the_ids(api, runtime, model):
    async with connect(api) as client:
        progress = Progress()
        spawn = asyncio.create_task(call(client, "agent_spawn", progress, agent="lead", initial_message="go"))
        line = await progress.says("req_")
        runtime.begin_shutdown()
        job = await spawn
    assert job["request_id"] in line and not job["final"] and "ended early" in job["next"]


async def test_revoked_work_is_not_said_to_go_on(api, runtime, model):
    progress = Progress()
    async with connect(api, token=(await runtime.tokens.create("ann")).secret) as client:
        await client.list_tools()
        spawn = asyncio.create_task(call(client, "agent_spawn", progress, agent="lead", initial_message="go"))
        await progress.says("lead")
        await runtime.tokens.revoke("ann")
        told = (await spawn)["next"]
    assert "revoked" in told and "goes on" not in told


async def test_it_is_stateless_and_has_the_guard_and_limits_of_the_api(api):
    headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    params = {"name": "agent_control", "arguments": {"action": "list"}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    async with api.open("POST", "/mcp", body, headers) as response:
        assert "The lead." in await response.text() and "Mcp-Session-Id" not in response.headers
    assert await api.refusal("POST", "/mcp", body, {**headers, "Authorization": None}) == (401, "unauthorized")
    assert await api.refusal("POST", "/mcp", {"values": [0] * 200_000}, headers) == (413, "too_large")
