import json
import re
from pathlib import Path
from typing import get_args

import pytest

from wakeful.schema.events import Event

MANUAL = Path(__file__).parents[2] / "docs"


@pytest.fixture
async def document(api):
    return await api.get("/openapi.json")


def resolve(document, content):
    [media] = content.values()
    return document["components"]["schemas"][media["schema"]["$ref"].rpartition("/")[2]]


async def test_every_reference_resolves(document):
    named = set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(document)))
    assert named == document["components"]["schemas"].keys()


async def test_chat_is_described_in_full(document):
    chat = document["paths"]["/agents/{name}/chat"]["post"]
    assert [(each["in"], each["name"]) for each in chat["parameters"]] == [
        ("path", "name"),
        ("header", "Idempotency-Key"),
    ]
    body = resolve(document, chat["requestBody"]["content"])
    assert (body["required"], body["additionalProperties"]) == (["message"], False)
    assert set(body["properties"]["wait"]["enum"]) == {"reply", "final", "none"}
    assert chat["responses"]["202"]["content"] == chat["responses"]["200"]["content"]
    assert "session_closed" in chat["responses"]["409"]["description"]
    assert list(chat["responses"]["401"]["content"]) == ["application/problem+json"]


async def test_optional_parts(document):
    paths = document["paths"]
    assert paths["/sessions/{id}/cancel"]["post"]["requestBody"]["required"] is False
    assert {each["name"]: each["schema"] for each in paths["/sessions"]["get"]["parameters"]} == {
        "limit": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 100},
        "cursor": {"type": "string"},
        "parent_id": {"type": "string"},
        **{name: {"type": "boolean", "default": False} for name in ("roots", "active", "newest")},
    }
    assert document["components"]["securitySchemes"] == {"token": {"type": "http", "scheme": "bearer"}}
    assert (document["security"], paths["/health"]["get"]["security"]) == ([{"token": []}], [])


async def test_responses_have_the_documented_fields(api, runtime, model, document):
    request, approval = await api.asked(model)
    ids = {"sessions": request["session_id"], "traces": request["trace_id"], "approvals": approval["id"]}
    ids["memory"] = (await api.ok("POST", "/memory", {"content": "A fact."}))["id"]
    ids["tasks"] = (await runtime.tasks.create("lead", "A job.")).id
    await runtime.tokens.create("lead")
    for path, operations in document["paths"].items():
        if "get" in operations and not path.endswith(("/events", "/watch", "/metrics", ".json")):
            path += f"?text={ids['sessions']}" * (path == "/find")
            body = await api.get(path.format(name="lead", id=ids.get(path.split("/")[1], request["request_id"])))
            schema = resolve(document, operations["get"]["responses"]["200"]["content"])
            assert body.keys() == schema["properties"].keys(), path


async def test_the_manual_lists_every_route_and_event(document):
    manual = "".join(page.read_text("utf-8") for page in MANUAL.glob("*.md"))
    routes = {f"{method.upper()} {path}" for path, operations in document["paths"].items() for method in operations}
    assert set(re.findall(r"^\| `([A-Z]+ /\S*)` \|", manual, re.MULTILINE)) == routes
    for event in get_args(Event):
        assert f"| `{event.__struct_config__.tag}` |" in manual
