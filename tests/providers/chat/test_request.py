import re

import pytest

from tests.providers.endpoint import DONE, PNG, Prompt, call, delta, fragment, mail, result, says, step, usage
from wakeful.schema.events import Image
from wakeful.schema.records import ToolSpec

END = delta("tool_calls") + usage(cost=0) + DONE
LOOK = ToolSpec("look", "Look.", {"type": "object", "properties": {}})


@pytest.fixture
def sent(endpoint, complete):
    """The messages after the system prompt in a request made of these turns."""

    async def send(turns, model="test:m", **settings):
        await complete(model, Prompt(turns), **settings)
        return endpoint.requests[-1].body["messages"][1:]

    return send


@pytest.fixture
def replayed(endpoint, complete, sent):
    """The assistant message that one provider's stream becomes in a request to another, or the same."""

    async def replay(stream, source, target):
        prompt = Prompt()
        endpoint.reply(stream, END)
        prompt.record(await complete(f"{source}:m", prompt))
        return (await sent(prompt.turns, f"{target}:m"))[1]

    return replay


async def test_a_request_has_only_what_it_needs(endpoint, complete):
    await complete("test:some:model")
    assert endpoint.requests[0].target == "/v1/chat/completions"
    assert endpoint.requests[0].body == {
        "model": "some:model",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}],
    }


async def test_quirks_and_extra_body_shape_the_request(endpoint, complete):
    await complete(prompt=Prompt(system=""), like="mistral", extra_body={"max_tokens": 5, "top_p": None})
    messages = [{"role": "user", "content": "Hello"}]
    fields = {"model": "m", "stream": True, "prompt_cache_key": "s1", "max_tokens": 5, "messages": messages}
    assert endpoint.requests[0].body == fields


@pytest.mark.parametrize(("model", "marker"), [("anthropic/claude", {"type": "ephemeral"}), ("openai/gpt", None)])
async def test_claude_through_openrouter_is_asked_to_cache(endpoint, complete, model, marker):
    await complete(f"openrouter:{model}")
    assert endpoint.requests[0].body.get("cache_control") == marker


async def test_each_request_starts_with_the_one_before(endpoint, open_model, listener):
    model, prompt = open_model(), Prompt(tools=(LOOK,))
    for number in range(3):
        endpoint.reply(delta(content="Looking", reasoning_content="Hmm"), fragment("look", "{}"), END)
        prompt.record(await model.complete(prompt, listener))
        prompt.turns.append(mail(f"More {number}"))
    await open_model().complete(prompt, listener)  # as the next run does
    bodies = [request.raw for request in endpoint.requests]
    assert all(bodies[n + 1].startswith(bodies[n].removesuffix(b"]}") + b",") for n in range(3))


async def test_a_turn_is_encoded_once_and_new_tools_are_noticed(endpoint, open_model, listener):
    model, prompt = open_model(), Prompt()
    await model.complete(prompt, listener)
    prompt.turns[0].content, prompt.tools = "Changed", (LOOK,)
    await model.complete(prompt, listener)
    body = endpoint.requests[1].body
    assert body["messages"][1]["content"] == "Hello"
    function = {"name": "look", "description": "Look.", "parameters": LOOK.parameters}
    assert body["tools"] == [{"type": "function", "function": function}]


async def test_mail_is_merged_also_across_an_empty_step(sent):
    turns = [mail('a"\\'), mail("\x00\u2028\U0001f642"), step(" \n"), mail("c")]
    assert await sent(turns) == [{"role": "user", "content": 'a"\\\n\n\x00\u2028\U0001f642\n\nc'}]


async def test_a_large_request_arrives_whole(sent):
    text = "\xe9" * 2**21
    assert await sent([mail(text)]) == [{"role": "user", "content": text}]


@pytest.mark.parametrize(("model", "bridge"), [("test:m", []), ("mistral:m", ["assistant"])])
async def test_results_follow_their_calls_and_a_strict_provider_gets_a_bridge(sent, model, bridge):
    turns = [mail("a"), step("", [call("1", "x"), call("2", "y")], model), result("1"), result("2"), step(), mail("b")]
    messages = await sent(turns, model)
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "tool", *bridge, "user"]
    assert "content" not in messages[1]
    assert ids(messages) == ["x", "y"]


def ids(messages):
    called = [each["id"] for message in messages for each in message.get("tool_calls", ())]
    assert called == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    return called


async def test_repeated_ids_are_echoed_to_their_provider_and_remapped_for_another(sent):
    theirs = "functions.look:0"
    turns = [mail("a"), step("", [call("1", theirs)]), result("1"), step("", [call("2", theirs)]), result("2")]
    assert ids(await sent(turns, "test:another")) == [theirs, theirs]
    remapped = ids(await sent(turns, "mistral:m"))
    assert len({each for each in remapped if re.fullmatch("[A-Za-z0-9]{9}", each)}) == 2
    assert ids(await sent(turns, "mistral:m")) == remapped


async def test_missing_ids_are_minted(sent):
    minted = ids(await sent([mail("a"), step("", [call("1", ""), call("2", "")]), result("1"), result("2")]))
    assert len(set(minted) - {""}) == 2


@pytest.mark.parametrize(("written", "replay"), [('{"x": 1}', '{"x": 1}'), ('{"x": ', "{}"), ("[1]", "{}"), ("", "{}")])
async def test_replayed_arguments_are_always_a_json_object(sent, written, replay):
    messages = await sent([mail("a"), step("", [call("1", arguments=written)]), result("1")])
    assert messages[1]["tool_calls"][0]["function"]["arguments"] == replay


@pytest.mark.parametrize(
    ("thought", "source", "target", "expected"),
    [
        ({"reasoning_content": "Hmm"}, "deepseek", "deepseek", "Hmm"),
        ({"reasoning_content": ""}, "test", "test", ""),
        ({}, "moonshot", "moonshot", ""),
        ({"reasoning_content": "Hmm"}, "deepseek", "moonshot", ""),
        ({"reasoning_content": "Hmm"}, "deepseek", "mistral", None),
        ({"reasoning": "Hmm"}, "groq", "groq", None),
    ],
)
async def test_reasoning_content_goes_back_only_to_its_origin(replayed, thought, source, target, expected):
    message = await replayed(delta(**thought) + fragment("look", "{}", id="a"), source, target)
    assert message.get("reasoning_content") == expected


async def test_reasoning_details_are_merged_and_echoed(replayed):
    text = {"type": "reasoning.text", "index": 0}
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in "xy"]
    fragments = [{**text, "text": "Hm", "signature": ""}, {**text, "text": "m"}, {**text, "signature": "sig"}, *sealed]
    stream = b"".join(delta(reasoning_details=[each]) for each in fragments) + delta(content="Hi")
    message = await replayed(stream, "openrouter", "openrouter")
    assert message["reasoning_details"] == [{**text, "text": "Hmm", "signature": "sig"}, *sealed]
    assert await replayed(stream, "openrouter", "test") == {"role": "assistant", "content": "Hi"}
    empty = await replayed(delta(content="Hi", reasoning_details=[]), "openrouter", "openrouter")
    assert empty["reasoning_details"] == []


async def test_thought_signatures_go_back_on_the_call_and_the_message(replayed):
    one, two = ({"google": {"thought_signature": text}} for text in ("one", "two"))
    stream = fragment("look", "{", id="a", extra_content=one) + fragment(None, "}") + delta(extra_content=two)
    message = await replayed(stream, "gemini", "gemini")
    assert (message["tool_calls"][0]["extra_content"], message["extra_content"]) == (one, two)
    assert "extra_content" not in str(await replayed(stream, "gemini", "test"))
    foreign = (await replayed(stream, "test", "gemini"))["tool_calls"][0]
    assert foreign["extra_content"] == {"google": {"thought_signature": "skip_thought_signature_validator"}}


async def test_tool_names_are_made_safe_and_restored(endpoint, open_model, listener):
    names = ["files.read", "files_read", "3d", "x" * 70, "x" * 71, "lire\xe9"]
    model, prompt = open_model(), Prompt(tools=tuple(ToolSpec(name, "", LOOK.parameters) for name in names))
    await model.complete(prompt, listener)
    safe = [tool["function"]["name"] for tool in endpoint.requests[0].body["tools"]]
    assert len({name for name in safe if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name)}) == len(names)

    endpoint.reply(*(fragment(name, "{}") for name in safe), END)
    made = await model.complete(prompt, listener)
    assert [each.name for each in made.tool_calls] == names
    prompt.record(made)
    endpoint.reply(says())
    await model.complete(prompt, listener)
    assert [each["function"]["name"] for each in endpoint.requests[2].body["messages"][2]["tool_calls"]] == safe


@pytest.mark.parametrize(("provider", "added"), [("test", {}), ("moonshot", {"type": "integer"})])
async def test_references_are_inlined_and_types_added_where_needed(endpoint, complete, provider, added):
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}, "definitions": {"enum": [1, 2]}}}
    schema = {
        "type": "object",
        "properties": {"nodes": {"type": "array", "items": {"$ref": "#/$defs/Node", "description": "A node."}}},
        "$defs": {"Node": node},
    }
    await complete(f"{provider}:m", Prompt(tools=(ToolSpec("look", "", schema),)))
    properties = {"next": {"type": "object"}, "definitions": {"enum": [1, 2], **added}}
    items = {"type": "object", "properties": properties, "description": "A node."}
    assert endpoint.requests[0].body["tools"][0]["function"]["parameters"] == {
        "type": "object",
        "properties": {"nodes": {"type": "array", "items": items}},
    }


@pytest.mark.parametrize(
    ("provider", "effort", "fields"),
    [
        ("test", "xhigh", {"reasoning_effort": "xhigh"}),
        ("openrouter", "low", {"reasoning": {"effort": "low"}}),
        ("groq", "max", {"reasoning_effort": "high"}),
        ("mistral", "medium", {"reasoning_effort": "high"}),
        ("moonshot", "none", {"reasoning_effort": "low"}),
        ("deepseek", "xhigh", {"reasoning_effort": "high"}),
        ("deepseek", "none", {"thinking": {"type": "disabled"}}),
        ("deepseek", None, {}),
    ],
)
async def test_effort_is_sent_in_the_providers_form(endpoint, complete, provider, effort, fields):
    await complete(prompt=Prompt(effort=effort), like=None if provider == "test" else provider)
    body = endpoint.requests[0].body
    assert {name: body[name] for name in ("reasoning_effort", "reasoning", "thinking") if name in body} == fields


@pytest.mark.parametrize(
    ("provider", "model", "effort", "sent"),
    [
        ("mistral", "mistral-large-4", "low", "low"),
        ("mistral", "mistral-large-4", "none", "low"),
        ("mistral", "mistral-small-latest", "low", "none"),
        ("gemini", "gemini-3.8-flash", "none", "low"),
        ("groq", "openai/gpt-oss-120b", "none", "low"),
        ("xai", "grok-4.7", "none", "low"),
        ("xai", "grok-4.3", "none", "none"),
    ],
)
async def test_a_model_gets_an_effort_that_it_has(endpoint, complete, provider, model, effort, sent):
    await complete(f"test:{model}", Prompt(effort=effort), like=provider)
    assert endpoint.requests[0].body["reasoning_effort"] == sent


async def test_xai_is_told_the_session_so_that_it_finds_its_cache(endpoint, complete):
    await complete(like="xai")
    assert endpoint.requests[0].headers["x-grok-conv-id"] == "s1"


IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}


async def test_mail_with_images_is_merged_in_order(sent):
    a, b, c = ({"type": "text", "text": text} for text in ('a"]', "b", "c"))
    turns = [mail('a"]'), mail("b", PNG), mail(" "), mail("c"), mail("", PNG)]
    assert await sent(turns) == [{"role": "user", "content": [a, b, IMAGE, c, IMAGE]}]


@pytest.mark.parametrize(("model", "bridge"), [("test:m", []), ("mistral:m", ["assistant"])])
async def test_a_tools_images_follow_all_the_results_of_its_step(sent, model, bridge):
    calls = step("", [call("1", "first"), call("2", "second")], model)
    messages = await sent([mail("a"), calls, result("1", "a.png", PNG), result("2"), mail("b")], model)
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "tool", *bridge, "user"]
    label, image, text = messages[-1]["content"]
    assert ("first" in label["text"], image, text["text"], messages[2]["content"]) == (True, IMAGE, "b", "a.png")


async def test_an_images_bytes_are_not_taken_for_tokens(endpoint, complete):
    prompt = Prompt([mail("See", Image("image/png", "A" * 10**6))])
    endpoint.reply(delta("stop", content="Hi"), DONE)
    assert 1500 < (await complete(prompt=prompt)).usage.input_tokens < 2000
    assert (await complete("ollama:m", prompt)).text == "ok"  # and not a prompt that the server cut
