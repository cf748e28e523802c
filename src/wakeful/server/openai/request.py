"""The body of a request. Front ends add fields of their own, so here alone an unknown field is ignored."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field, inspect

from wakeful.errors import InvalidInput
from wakeful.schema.config import BudgetOverride
from wakeful.schema.parse import parse, parse_json, shown

OWN_TOOLS = "agents call their own tools, and never the client's. Turn the client's tools off for this model"
TEXT_ONLY = "the answer is text"


class Unsupported(InvalidInput):
    code = "unsupported_parameter"

    def __init__(self, field: str, why: str) -> None:
        super().__init__(f"{shown(field)} is not supported: {why}.", field)


class ImageUrl(Struct):
    url: str


class Part(Struct):
    type: str
    text: str = ""
    refusal: str = ""
    image_url: ImageUrl | str = ""


class Function(Struct):
    name: str = ""
    arguments: str | dict[str, Any] = ""
    input: str = ""


class ToolCall(Struct):
    id: str = ""
    function: Function | None = None
    custom: Function | None = None


class Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] = ""
    name: str = ""
    refusal: str = ""
    tool_calls: list[ToolCall] = []
    function_call: Function | None = None
    tool_call_id: str = ""


class JsonSchema(Struct):
    schema: dict[str, Any] = {}


class ResponseFormat(Struct):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: JsonSchema | None = None


class StreamOptions(Struct):
    include_usage: bool = False


class Body(Struct):
    model: Annotated[str, Meta(max_length=500)]
    messages: Annotated[list[Message], Meta(min_length=1)]
    stream: bool = False
    stream_options: StreamOptions = field(default_factory=StreamOptions)
    response_format: ResponseFormat = field(default_factory=ResponseFormat)
    budget_override: BudgetOverride | None = None
    # The rest is read only to be refused.
    tools: list[Any] = []
    tool_choice: Any = "auto"
    functions: list[Any] = []
    function_call: Any = "auto"
    n: int = 1
    logprobs: bool = False
    top_logprobs: int = 0
    modalities: list[str] = []
    audio: Any = None
    web_search_options: Any = None
    moderation: Any = None

    @property
    def output_schema(self) -> dict[str, Any] | None:
        wanted = self.response_format
        if wanted.type != "json_schema":
            return {"type": "object"} if wanted.type == "json_object" else None
        if wanted.json_schema is None:
            raise InvalidInput("`response_format.json_schema` is required", "response_format.json_schema")
        return wanted.json_schema.schema or {"type": "object"}


_BODY = inspect.type_info(Body)


def read(data: bytes) -> Body:
    body = parse(_known(parse_json(data, dict[str, Any]), _BODY), Body)
    for name, asked, why in (
        ("tools", body.tools and body.tool_choice != "none", OWN_TOOLS),
        ("tool_choice", body.tool_choice not in ("none", "auto"), OWN_TOOLS),
        ("functions", body.functions and body.function_call != "none", OWN_TOOLS),
        ("function_call", body.function_call not in ("none", "auto"), OWN_TOOLS),
        ("n", body.n != 1, "a team gives one answer, so it must be 1"),
        ("logprobs", body.logprobs, TEXT_ONLY),
        ("top_logprobs", body.top_logprobs, TEXT_ONLY),
        ("modalities", set(body.modalities) - {"text"}, TEXT_ONLY),
        ("audio", body.audio is not None, TEXT_ONLY),
        ("web_search_options", body.web_search_options is not None, "give the agent a search tool instead"),
        ("moderation", body.moderation is not None, "nothing is moderated"),
    ):
        if asked:
            raise Unsupported(name, why)
    return body


def _known(value: Any, kind: inspect.Type) -> Any:
    """`value` without nulls and unknown fields. A budget is ours, so a slip in it is still refused."""
    for option in kind.types if isinstance(kind, inspect.UnionType) else (kind,):
        if isinstance(option, inspect.StructType) and isinstance(value, dict) and option.cls is not BudgetOverride:
            return {f.name: _known(value[f.name], f.type) for f in option.fields if value.get(f.name) is not None}
        if isinstance(option, inspect.ListType) and isinstance(value, list):
            return [_known(item, option.item_type) for item in value]
    return value
