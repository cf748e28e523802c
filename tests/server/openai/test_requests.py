import base64
import struct

import openai
import pytest
from openai.types import Model
from pydantic import BaseModel

from wakeful.errors import IdempotencyConflict, InvalidInput
from wakeful.testing import say

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1, 1)).decode()
TOOL = {"type": "function", "function": {"name": "weather"}}


def user(content, **more):
    return {"role": "user", "content": content, **more}


def image(url=f"data:image/png;base64,{PNG}"):
    return {"type": "image_url", "image_url": {"url": url, "detail": "auto"}}


async def test_agents_are_the_models(sdk):
    listed = [Model.model_validate(each.to_dict()) async for each in sdk.models.list()]
    assert [each.id for each in listed] == ["helper", "lead"]
    assert (await sdk.models.retrieve("lead")).description == "The lead."
    with pytest.raises(openai.NotFoundError, match="Did you mean `lead`"):
        await sdk.models.retrieve("leed")


async def test_a_front_ends_conversation_becomes_real_turns(ask, model):
    model.script("lead", say("A dot."))
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}
    messages = [
        {"role": "system", "content": "Be brief."},
        user([{"type": "text", "text": "Weather?", "cache_control": {}}, image()], name="Ann"),
        {"role": "assistant", "content": None, "tool_calls": [call], "refusal": None, "reasoning_content": "Hm."},
        {"role": "tool", "tool_call_id": "c1", "content": "Rain."},
        {"role": "assistant", "content": ""},
        {"role": "assistant", "content": [{"type": "text", "text": "It rains."}]},
        user([image()]),
        {"role": "developer", "content": "No lists."},
    ]
    harmless = {"tools": [], "tool_choice": "auto", "n": 1, "stop": ["dot"], "max_tokens": 1, "temperature": 0.2}
    extra = {"user": "u1", "metadata": {"a": "b"}, "extra_body": {"chat_id": 1, "stream": None, "logprobs": None}}
    assert (await ask(messages=messages, **harmless, **extra)).choices[0].message.content == "A dot."

    [seen] = model.calls
    assert "Help." in seen.system and "Be brief." not in seen.system
    assert not {"stop", "max_tokens", "temperature"} & seen.body.keys() and len(seen.images) == 2
    turns = [(m["role"], m["content"]) for m in seen.messages if m["role"] != "system"]
    assert [role for role, _ in turns] == ["user", "assistant", "user", "assistant", "user"]
    assert turns[0][1][0]["text"] == "[Instructions from the user's application]: Be brief.\n\n[Ann]: Weather?"
    assert 'weather({"city":"Oslo"})' in turns[1][1] and turns[2][1].endswith("c1]: Rain.")
    assert turns[3][1] == "It rains." and "No lists." in seen.news


async def test_history_in_the_library(runtime, model):
    model.always("lead", say("Hi."))
    greeting = [{"role": "assistant", "content": "Hello."}]
    first = await runtime.chat("lead", "go", history=greeting, idempotency_key="k")
    assert await runtime.chat("lead", "go", history=greeting, idempotency_key="k") == first
    turns = (await runtime.messages(first.session_id)).items
    assert [turn.role for turn in turns] == ["user", "assistant", "user", "assistant"]
    assert [turn.content for turn in turns[1:]] == ["Hello.", "go", "Hi."]
    with pytest.raises(IdempotencyConflict):
        await runtime.chat("lead", "go", history=greeting * 2, idempotency_key="k")
    with pytest.raises(InvalidInput, match="session_id"):
        await runtime.chat("lead", "go", history=greeting, session_id=first.session_id)


async def test_response_formats(sdk, ask, model):
    class Count(BaseModel):
        sheep: int

    model.script("lead", say('{"sheep": "many"}'), say('```json\n{"sheep": 12}\n```'), say("[1]"), say('{"a": 1}'))
    parsed = await sdk.chat.completions.parse(model="lead", messages=[user("Count.")], response_format=Count)
    assert parsed.choices[0].message.parsed == Count(sheep=12)
    assert (await ask(response_format={"type": "json_object"})).choices[0].message.content == '{"a": 1}'


async def test_refusals_name_their_cause_and_store_nothing(ask, api, statuses):
    bad_schema = {"type": "json_schema", "json_schema": {"name": "x", "schema": {"type": 5}}}
    for status, param, fields in [
        (400, "tools", {"tools": [TOOL]}),
        (400, "tool_choice", {"tool_choice": "required"}),
        (400, "functions", {"functions": [TOOL["function"]]}),
        (400, "n", {"n": 2}),
        (400, "logprobs", {"logprobs": True}),
        (400, "modalities", {"modalities": ["text", "audio"]}),
        (400, "web_search_options", {"web_search_options": {}}),
        (400, "response_format", {"response_format": bad_schema}),
        (400, "budget_override.max_token", {"extra_body": {"budget_override": {"max_token": 1}}}),
        (400, "messages", {"messages": []}),
        (400, "messages", {"messages": [{"role": "system", "content": "Hi."}]}),
        (400, "messages[0].role", {"messages": [{"role": "king", "content": "Hi."}]}),
        (400, "messages[0].content", {"messages": [user(None)]}),
        (400, "messages[1].role", {"messages": [user("Hi."), {"role": "assistant", "content": "Well,"}]}),
        (400, "messages[0].content[0]", {"messages": [user([{"type": "file", "file": {"file_id": "f"}}])]}),
        (400, "messages[0].content[0].image_url.url", {"messages": [user([image(f"{api.url}/cat.png")])]}),
        (400, "messages[0].content[0].image_url.url", {"messages": [user([image("data:image/png;base64,AAAA")])]}),
        (413, "messages", {"messages": [user([image()])] * 21}),
        (413, "messages", {"extra_body": {"messages": [user("Hi.")] * 2002}}),
        (413, "messages", {"messages": [user("x" * 800_000)] * 2 + [user("Hi.")]}),
        (404, None, {"model": "gpt-5"}),
    ]:
        with pytest.raises(openai.APIStatusError) as raised:
            await ask(**fields)
        assert (raised.value.status_code, raised.value.param) == (status, param), raised.value.message
    assert raised.value.code == "model_not_found" and await statuses() == []


async def test_every_error_has_openais_shape(sdk, api):
    with pytest.raises(openai.AuthenticationError) as raised:
        await sdk.with_options(api_key="wrong").models.list()
    assert (raised.value.type, raised.value.code) == ("authentication_error", "unauthorized")
    for status, *request in [
        (404, "POST", "/v1/embeddings"),
        (405, "GET", "/v1/chat/completions"),
        (400, "POST", "/v1/chat/completions", b"{"),
        (413, "POST", "/v1/chat/completions", b" " * (2**21 + 1)),
        (403, "GET", "/v1/models", None, {"Origin": "null"}),
    ]:
        async with api.open(*request) as response:
            assert response.status == status
            assert (await response.json())["error"].keys() == {"message", "type", "param", "code"}
