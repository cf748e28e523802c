"""Requests made up from the OpenAPI document get the responses that it describes, and never a 5xx.

For ten times as many: pytest tests/server/test_schemathesis.py --hypothesis-profile=long --timeout=0
"""

import asyncio
import json
from urllib.parse import parse_qsl, quote

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.server.test_people import ROUTES, alice, ids  # noqa: F401
from wakeful import Agent
from wakeful.schema.config import Daemon

pytestmark = pytest.mark.slow

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
AWKWARD_TEXTS = ["a\0b", "a\ud800b", "", " ", "9" * 400 + "d"]
AWKWARD_NUMBERS = [-1, 2**31, 2**63 - 1, 2**63, 10**400, 1e308]


@pytest.fixture
def agents(agents):
    return [*agents, Agent(name="nightly", prompt="Tidy up.", daemon=Daemon(cron="0 3 1 1 *"))]


@pytest.fixture
async def real(runtime, ids):  # noqa: F811
    """By the first word of a route. Made-up ids and names would only ever meet a 404."""
    await runtime.tokens.create("bob")
    return {**ids, "agents": "lead", "tokens": "bob", "daemons": "nightly"}


@pytest.fixture
async def operations(api):
    """In an order that ends things last. `/watch` has no end to check."""
    schema = schemathesis.openapi.from_dict(await api.get("/openapi.json"))
    return [schema[route.split()[1]][route.split()[0]] for route in ROUTES if route != "GET /watch"]


def real_path(operation, real):
    return {parameter.name: real[operation.path.split("/")[1]] for parameter in operation.path_parameters}


def send(api, case):
    for values in (case.query, case.body):
        if isinstance(values, dict) and ("wait" in values or ("message" in values and "/chat" in case.path)):
            values["wait"] = "none"
    if case.path.endswith("/events"):
        case.query = {**(case.query or {}), "follow": "false"}
    return case.call_and_validate(api.url, headers={"Authorization": f"Bearer {api.token}"}, checks=CHECKS).status_code


def fuzz(api, operation, real):
    examples = settings().max_examples // 25
    known = {"session_id": real["sessions"], "parent_id": real["sessions"], "text": real["traces"], "version": 1}

    @settings(max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode]))
    def check(case):
        send(api, case)
        case.path_parameters = real_path(operation, real)
        for values in (case.query, case.body):
            for name in list(values) if isinstance(values, dict) else ():
                if name in known:
                    values[name] = known[name]
                elif name in ("cursor", "cwd", "model", "images"):
                    del values[name]
        send(api, case)

    check()


def awkward(schema, components):
    """Values of the schema's shape, each with one awkward text or number in it."""
    if "$ref" in schema:
        schema = components[schema["$ref"].rpartition("/")[2]]
    for option in schema.get("anyOf", ()):
        yield from awkward(option, components)
    if schema.get("type") == "string":
        yield from AWKWARD_TEXTS
    elif schema.get("type") in ("integer", "number"):
        yield from AWKWARD_NUMBERS
    elif schema.get("type") == "array":
        yield from ([item] for item in awkward(schema["items"], components))
    elif schema.get("type") == "object":
        rest = {"role": "user", "content": "go"} if "role" in schema.get("required", ()) else {}
        for name, field in schema.get("properties", {"title": {"type": "string"}}).items():
            yield from ({**rest, name: value} for value in awkward(field, components))


def spelled(value, place):
    encoded = str(value).encode(errors="surrogatepass")
    return quote(encoded) if place == "path_parameters" else encoded


def sweep(api, operation, real):
    described, components = operation.definition.raw, operation.schema.raw_schema["components"]["schemas"]
    _, query, body = json.loads(json.dumps(ROUTES[operation.label]).replace("<sessions>", real["sessions"]))
    usual = {"path_parameters": real_path(operation, real), "query": dict(parse_qsl(query[1:]))}
    changes = [
        {place: {**usual[place], parameter["name"]: spelled(value, place)}}
        for parameter in described["parameters"]
        if (place := {"path": "path_parameters", "query": "query"}.get(parameter["in"]))
        for value in awkward(parameter["schema"], components)
        if value != "" or place == "query"
    ]
    if "requestBody" in described:
        usual |= {"body": body or {}, "media_type": "application/json"}
        schema = described["requestBody"]["content"]["application/json"]["schema"]
        fresh = {"message": "go"} if operation.path.endswith("/chat") else usual["body"]  # or the mailbox would fill
        changes += [{"body": fresh | change} for change in awkward(schema, components)]
    return {send(api, operation.Case(**usual | change)) for change in [*changes, {}]}


# The runtime draws from `random` in its own thread, which Hypothesis takes for a strategy's doing.
@pytest.mark.filterwarnings("ignore:Do not use the `random` module inside strategies")
async def test_made_up_requests(api, operations, real):
    for operation in operations:
        await asyncio.to_thread(fuzz, api, operation, real)


async def test_awkward_texts_and_numbers_in_every_place(api, operations, real):
    statuses = {each.label: await asyncio.to_thread(sweep, api, each, real) for each in operations}
    never_done = {route for route, seen in statuses.items() if min(seen) >= 300}
    assert never_done == {"POST /signin", "POST /approvals/{id}/answer", "POST /grants/revoke"}
