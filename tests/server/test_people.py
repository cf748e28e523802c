"""Named tokens over HTTP. The walks take their routes from the OpenAPI document, so none can be left out."""

import asyncio
import re
from contextlib import aclosing

import pytest

from tests.server.mcp.test_tools import connect, refusal
from wakeful.client import Client
from wakeful.errors import Forbidden, Unauthorized
from wakeful.testing import say, use

PRIVATE = "marmalade"
SCOPES = ["read", "chat", "approve"]
PUBLIC, ANY = "public", "any"
MESSAGE = {"message": "go"}
# For each route: the scopes of which it needs one, what follows its path, and its body.
# The order suits the owner's walk, which uses things up.
ROUTES = {
    "GET /health": (PUBLIC, "", None),
    "GET /ready": (PUBLIC, "", None),
    "POST /signin": (PUBLIC, "", None),
    "POST /signin/codes": (ANY, "", None),
    "GET /openapi.json": (ANY, "", None),
    "GET /me": (ANY, "", None),
    "GET /agents": (ANY, "", None),
    "GET /agents/{name}/model": (ANY, "", None),
    "GET /requests/{id}": ("read chat", "", None),
    "GET /mail/{id}": ("read", "", None),
    "GET /sessions": ("read", "", None),
    "GET /sessions/streaming": ("read", "", None),
    "GET /sessions/{id}": ("read", "", None),
    "GET /sessions/{id}/tree": ("read", "", None),
    "GET /sessions/{id}/messages": ("read", "", None),
    "GET /sessions/{id}/log": ("read", "", None),
    "GET /sessions/{id}/mail": ("read", "", None),
    "GET /sessions/{id}/events": ("read", "?follow=false&tree=true", None),
    "GET /sessions/{id}/export": ("read", "?format=json&tree=true", None),
    "GET /traces": ("read", "", None),
    "GET /traces/{id}": ("read", "", None),
    "GET /traces/{id}/export": ("read", "", None),
    "GET /watch": ("read", "", None),
    "GET /find": ("read", "?text=<sessions>", None),
    "GET /spend": ("read", "", None),
    "GET /tasks": ("read", "", None),
    "GET /tasks/{id}": ("read", "", None),
    "GET /memory": ("read", "", None),
    "GET /memory/{id}": ("read", "", None),
    "GET /approvals": ("read approve", "?state=all", None),
    "GET /approvals/{id}": ("read approve", "", None),
    "POST /memory": ("chat", "", {"content": "A fact."}),
    "PUT /memory/{id}": ("chat", "", {"content": "Another fact.", "version": 1}),
    "DELETE /memory/{id}": ("chat", "", None),
    "POST /agents/{name}/chat": ("chat", "", {**MESSAGE, "session_id": "<sessions>", "wait": "none"}),
    "POST /agents/{name}/tasks": ("chat", "", {"input": "go"}),
    "POST /tasks/{id}/subscribe": ("chat", "", {"session_id": "<sessions>"}),
    "POST /approvals/{id}/answer": ("chat", "", MESSAGE),
    "POST /approvals/{id}": ("approve", "", {"decision": "deny"}),
    "POST /tasks/{id}/respond": ("chat", "", MESSAGE),
    "POST /tasks/{id}/cancel": ("chat", "", None),
    "POST /sessions/{id}/resume": ("chat", "", None),
    "POST /sessions/{id}/cancel": ("chat", "", None),
    "DELETE /sessions/{id}": ("chat", "", None),
    "GET /metrics": ("metrics", "", None),
    "GET /grants": ("admin", "", None),
    "POST /grants/revoke": ("admin", "", {"rule": "shell"}),
    "GET /daemons": ("admin", "", None),
    "POST /daemons/{name}/pause": ("admin", "", None),
    "POST /daemons/{name}/resume": ("admin", "", None),
    "POST /daemons/{name}/trigger": ("admin", "", None),
    "POST /prune": ("admin", "", {"older_than": "1d"}),
    "GET /tokens": ("admin", "", None),
    "POST /tokens": ("admin", "", {"name": "eve"}),
    "GET /tokens/{name}": ("admin", "", None),
    "PATCH /tokens/{name}": ("admin", "", {"scopes": ["admin"]}),
    "POST /tokens/{name}/rotate": ("admin", "", None),
    "DELETE /tokens/{name}": ("admin", "", None),
}


def bearer(issued):
    return {"Authorization": f"Bearer {issued.secret}"}


async def first(view, session_id, type):
    async with asyncio.timeout(10), aclosing(view.events(session_id)) as events:
        return await anext(event async for event in events if event.type == type)


@pytest.fixture
async def routes(api):
    paths = (await api.get("/openapi.json"))["paths"]
    listed = {f"{method.upper()} {path}" for path, operations in paths.items() for method in operations}
    assert listed == ROUTES.keys(), "Say in ROUTES who may use a new route."
    return {route: needs.split() for route, (needs, _, _) in ROUTES.items() if needs != PUBLIC}


@pytest.fixture
async def alice(runtime):
    return await runtime.tokens.create("alice", scopes=SCOPES)


@pytest.fixture
async def ids(runtime, model, alice):
    """One of each thing that Alice can have, by the first word of its routes."""
    view = runtime.acting_as(alice.token)
    model.always(
        "lead", lambda call: say("Done.") if call.steps else use("write_file", path="asked/a", content=PRIVATE)
    )
    model.always("helper", lambda call: say("Done.") if call.steps else use("ask_user", question=PRIVATE))
    request, task = await view.chat("lead", PRIVATE, wait="none"), await view.tasks.create("helper", PRIVATE)
    approval = await first(view, request.session_id, "approval.requested")
    await first(view, task.id, "run.finished")
    return {
        **dict.fromkeys(("requests", "mail"), request.request_id),
        "sessions": request.session_id,
        "traces": request.trace_id,
        "approvals": approval.approval_id,
        "tasks": task.id,
        "memory": (await view.memory.add(PRIVATE)).id,
    }


async def visit(api, route, ids, issued):
    def filled(text):
        return text.replace("<sessions>", ids["sessions"]) if isinstance(text, str) else text

    (method, path), (_, query, body) = route.split(), ROUTES[route]
    path = path.format(name="lead", id=ids.get(path.split("/")[1])) + filled(query)
    body = body and {key: filled(value) for key, value in body.items()}
    async with api.open(method, path, body, bearer(issued)) as response:
        endless = path == "/watch" and response.ok
        return response.status, (await (response.content.readline() if endless else response.read())).decode()


@pytest.mark.parametrize("shared", [[], ["memory", "tasks", "approvals", "workspace"]])
async def test_to_a_stranger_every_route_answers_as_if_nothing_were_there(api, runtime, routes, ids, alice, shared):
    stranger = await runtime.tokens.create("bob", scopes=SCOPES, shared=shared)
    made_up = {kind: id[:-4] + "zzzz" for kind, id in ids.items()}
    before = await runtime.acting_as(alice.token).upkeep.export_part(ids["traces"], format="json")
    for route, needs in routes.items():
        status, text = await visit(api, route, ids, stranger)
        if needs in (["admin"], ["metrics"]):
            assert status == 403, route
        elif "{id}" in route or "<sessions>" in str(ROUTES[route]):
            _, of_nothing = await visit(api, route, made_up, stranger)
            assert (status, re.sub(r"_\w{15,}", "", text)) == (404, re.sub(r"_\w{15,}", "", of_nothing)), route
        else:
            assert status in (200, 202), route
            assert not [word for word in (PRIVATE, "alice", *ids.values()) if word in text], route
    assert await runtime.acting_as(alice.token).upkeep.export_part(ids["traces"], format="json") == before
    assert (await runtime.memory.get(ids["memory"])).content == PRIVATE


async def test_filters_and_searches_find_nothing_of_another(api, runtime, ids):
    headers = bearer(await runtime.tokens.create("bob"))
    for path in ("/sessions?parent_id=", "/traces?session_id=", "/approvals?session_id="):
        assert await api.refusal("GET", path + ids["sessions"], headers=headers) == (404, "not_found")
    for text in ("ses_", "trc_", ids["traces"]):
        assert await api.refusal("GET", f"/find?text={text}", headers=headers) == (404, "not_found")
    for path in ("/sessions?active=true", f"/memory?query={PRIVATE}", f"/memory?query={ids['memory']}"):
        assert (await api.get(path))["items"] and not (await api.ok("GET", path, headers=headers))["items"]
    spend = await api.ok("GET", "/spend", headers=headers)
    assert (spend["rows"], spend["today"]["tokens"]) == ([], 0) and (await api.get("/spend"))["today"]["tokens"]


async def test_every_route_needs_its_scope_and_no_other(api, runtime, routes, ids, alice):
    for route, needs in routes.items():
        if needs != [ANY]:
            await runtime.tokens.update("alice", scopes=[scope for scope in SCOPES if scope not in needs])
            status, text = await visit(api, route, ids, alice)
            assert status == 403 and f"`{needs[0]}`" in text, route
        for scope in SCOPES if needs == [ANY] else {*needs} - {"admin"}:
            await runtime.tokens.update("alice", scopes=[scope])
            status, text = await visit(api, route, ids, alice)
            assert status in (200, 202) or (route.endswith("/answer") and "not a question" in text), (route, text)


async def test_every_route_refuses_a_revoked_token(api, runtime, routes, ids, alice):
    await runtime.tokens.revoke("alice")
    assert {(await visit(api, route, ids, alice))[0] for route in routes} == {401}


async def test_mcp_and_openai_keep_to_scopes_and_owners(api, runtime, model, ids, alice):
    session = {"session_id": ids["sessions"]}
    on_hers = [
        ("agent_wait", {"request_id": ids["requests"], "timeout_seconds": 0}),
        ("agent_message", {**session, **MESSAGE, "timeout_seconds": 0}),
        *(("agent_control", {**session, "action": action}) for action in ("status", "cancel", "close")),
    ]
    spawn = ("agent_spawn", {"agent": "lead", "initial_message": "go", "timeout_seconds": 0})
    completion = ("POST", "/v1/chat/completions", {"model": "lead", "messages": [{"role": "user", "content": "go"}]})

    async def codes(issued, calls):
        async with connect(api, token=issued.secret) as client:
            return {(await refusal(client, tool, **arguments)).partition(":")[0] for tool, arguments in calls}

    async def status(*request):
        async with api.open(*request, headers=bearer(alice)) as response:
            return response.status

    before = await runtime.sessions(), await runtime.mail(ids["sessions"])
    assert await codes(await runtime.tokens.create("bob", scopes=SCOPES), on_hers) == {"not_found"}
    await runtime.tokens.update("alice", scopes=["chat"])
    assert await codes(alice, [*on_hers, spawn]) == {"forbidden"}
    await runtime.tokens.update("alice", scopes=["read", "approve"])
    assert await codes(alice, [on_hers[1], *on_hers[3:], spawn]) == {"forbidden"}
    assert (await status("GET", "/v1/models"), await status(*completion)) == (200, 403)
    assert (await runtime.sessions(), await runtime.mail(ids["sessions"])) == before
    await runtime.tokens.revoke("alice")
    assert {await status(*each) for each in (("GET", "/v1/models"), completion, ("POST", "/mcp", {}))} == {401}


async def test_a_tokens_life_through_the_client(api):
    async with aclosing(Client(api.url, api.token)) as admin:
        assert (await admin.me()).name == "admin"
        issued = await admin.tokens.create("alice", max_tokens=5, max_cost_usd=2)
        changed = await admin.tokens.update("alice", max_tokens=None, shared=["memory"])
        assert (changed.scopes, changed.max_tokens, changed.max_cost_usd) == (("read", "chat"), None, 2)
        assert (await admin.tokens.list()).items == [changed] == [await admin.tokens.get("alice")]
        async with aclosing(Client(api.url, issued.secret)) as alice:
            assert ((await alice.me()).name, (await alice.me()).shared) == ("alice", ("memory",))
            with pytest.raises(Forbidden):
                await alice.tokens.rotate("alice")
            rotated = await admin.tokens.rotate("alice")
            with pytest.raises(Unauthorized):
                await alice.me()
        assert (await api.ok("GET", "/me", headers=bearer(rotated)))["name"] == "alice"
        assert (await admin.tokens.revoke("alice")).revoked_at


async def test_a_code_signs_in_whoever_made_it_and_nobody_pushes_out_anothers(api, alice):
    admins = await api.ok("POST", "/signin/codes")
    hers = [await api.ok("POST", "/signin/codes", headers=bearer(alice)) for _ in range(101)]
    for made, token in (admins, api.token), (hers[-1], alice.secret):
        assert await api.ok("POST", "/signin", {"code": made["code"]}, {"Authorization": None}) == {"token": token}
    assert await api.refusal("POST", "/signin", {"code": hers[0]["code"]}) == (401, "unauthorized")


async def test_revoking_ends_streams_and_waits(api, runtime, ids, alice, handlers):
    await handlers(0)
    waiting = asyncio.create_task(api.refusal("GET", f"/requests/{ids['requests']}?wait=final", headers=bearer(alice)))
    async with (
        asyncio.timeout(10),
        api.open("GET", "/watch", headers=bearer(alice)) as watch,
        api.open("GET", f"/sessions/{ids['sessions']}/events", headers=bearer(alice)) as events,
    ):
        await handlers(3)
        await runtime.tokens.revoke("alice")
        assert b"session.stopped" not in await events.read()
        await watch.read()
        assert await waiting == (401, "unauthorized")
