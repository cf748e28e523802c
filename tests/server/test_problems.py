import inspect
import json
from pathlib import Path

import pytest

from wakeful import errors
from wakeful.server import problems
from wakeful.testing import say

CHAT = "/agents/lead/chat"


def test_every_error_has_a_status_of_its_own_in_the_table():
    assert {kind for _, kind in inspect.getmembers(errors, inspect.isclass)} <= problems.STATUSES.keys()


def test_the_manual_lists_every_status_and_code():
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text("utf-8")
    for kind in [*problems.STATUSES, problems.WaitInterrupted]:
        assert f"| {problems.status_of(kind)} | `{kind.code}` |" in manual


def test_an_unexpected_error_is_logged_but_not_shown(caplog):
    response = problems.problem(problems.known(KeyError("private")))
    assert response.status_code == 500 and b"private" not in response.body
    assert "private" in caplog.text
    caplog.clear()


async def test_unknown_routes_and_methods(api):
    assert await api.refusal("GET", "/nowhere") == (404, "not_found")
    assert await api.refusal("PUT", "/sessions") == (405, "method_not_allowed")
    async with api.open("GET", CHAT) as response:
        assert response.status == 405 and "POST" in response.headers["Allow"]


@pytest.mark.parametrize("id", ["missing", "%00", "%ff", "%F0%9F%99%82", "x" * 5000], ids=lambda id: id[:12])
async def test_unknown_ids(api, id):
    reads = ["requests/{}", "mail/{}", "traces/{}", "agents/{}/model", "sessions/{}"]
    reads += [f"sessions/{{}}/{part}" for part in ("tree", "messages", "mail", "events")]
    writes = [("POST", "sessions/{}/cancel"), ("POST", "sessions/{}/resume"), ("DELETE", "sessions/{}")]
    for method, path in [*(("GET", path) for path in reads), *writes]:
        assert await api.refusal(method, "/" + path.format(id)) == (404, "not_found"), path
    assert await api.refusal("POST", f"/agents/{id}/chat", {"message": "go"}) == (404, "not_found")
    assert await api.refusal("POST", CHAT, {"message": "go", "session_id": id + "\0"}) == (404, "not_found")


BAD_BODIES = [
    (None, "message"),
    ({}, "message"),
    ({"message": 5}, "message"),
    ({"message": ""}, "message"),
    ({"message": "go", "wait": "soon"}, "wait"),
    ({"message": "go", "followup": "yes"}, "followup"),
    ({"message": "go", "colour": 1}, "colour"),
    ({"message": "go", "cwd": "../.."}, "cwd"),
    ({"message": "go", "cwd": "a\0b"}, "cwd"),
    ({"message": "go", "cwd": "x" * 5000}, "cwd"),
    ({"message": "go", "budget_override": {"max_tokens": -1}}, "budget_override.max_tokens"),
    ({"message": "go", "budget_override": {"max_tokens": 10**30}}, "budget_override.max_tokens"),
    ({"message": "go", "budget_override": {"max_iterations": 4}}, "budget_override.max_iterations"),
    (b"{", None),
    (b"[]", None),
    (b'{"message": "\xff"}', None),
    (b'{"message": "\\ud800"}', None),
    (b"[" * 50_000, None),
]


async def test_a_bad_body_names_its_field_and_stores_nothing(api, runtime):
    for body, field in BAD_BODIES:
        problem = await api.problem("POST", CHAT, body)
        assert (problem["status"], problem["code"], problem.get("field")) == (400, "invalid_input", field), problem
    assert await api.refusal("POST", CHAT, {"message": "go", "model": "nobody:x"}) == (422, "config_error")
    assert await api.refusal("POST", CHAT, {"message": "x" * 1_500_001}) == (413, "too_large")
    assert not (await runtime.sessions()).items


@pytest.mark.parametrize("value", [[], {}, 0, ""], ids=repr)
async def test_a_body_of_countless_values_is_refused_but_not_a_message_that_quotes_them(api, model, value):
    values = [value] * 200_000
    problem = await api.problem("POST", CHAT, {"message": "go", "images": values})
    assert problem["status"] == 413 and "100,000 JSON values" in problem["detail"]
    model.script("lead", lambda call: say(call.news))
    assert (await api.chat(message=json.dumps(values)))["content"] == json.dumps(values)


async def test_a_bad_parameter_is_named(api, model):
    model.script("lead", say("hi"))
    request = await api.chat()
    session = f"/sessions/{request['session_id']}"
    for method, path, headers, field in [
        *(("GET", f"/sessions?limit={limit}", {}, "limit") for limit in ("0", "1001", "x", "", "1&limit=2")),
        *(
            ("GET", f"{path}?cursor={cursor}", {}, "cursor")
            for path in ("/sessions", f"{session}/messages", f"{session}/mail")
            for cursor in ("%00", "%ff", "9" * 5000)
        ),
        ("GET", "/sessions?parent=x", {}, "parent"),
        ("GET", f"/requests/{request['request_id']}?wait=soon", {}, "wait"),
        ("DELETE", f"{session}?tree=maybe", {}, "tree"),
        ("POST", f"{session}/cancel?tree=false", {}, "tree"),
        *(("GET", f"{session}/events", {"Last-Event-ID": id}, "Last-Event-ID") for id in ("x", "-1", "9" * 30)),
    ]:
        problem = await api.problem(method, path, headers=headers)
        assert (problem["status"], problem["code"], problem.get("field")) == (400, "invalid_input", field), path[:80]
    for key in ("", "k" * 256):
        assert (await api.problem("POST", CHAT, {"message": "go"}, {"Idempotency-Key": key}))[
            "field"
        ] == "Idempotency-Key"
    assert (await api.problem("DELETE", session, {"tree": False}))["field"] == "tree"
    assert [session["status"] for session in (await api.get("/sessions"))["items"]] == ["idle"]


async def test_a_full_mailbox(api, model):
    session_id = (await api.chat(wait="none"))["session_id"]
    await model.next("lead")
    for _ in range(3):
        await api.chat(session_id=session_id, wait="none")
    assert await api.refusal("POST", CHAT, {"message": "go", "session_id": session_id}) == (429, "mailbox_full")
