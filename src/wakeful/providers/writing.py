"""What the requests of OpenAI's two APIs share: a head of settings and tools, and a list that only grows."""

from abc import abstractmethod
from typing import Any, ClassVar

from msgspec.json import decode, encode

from wakeful.providers import portable
from wakeful.providers.base import Listener, Prompt
from wakeful.providers.catalog import Endpoint
from wakeful.providers.reading import StreamReader
from wakeful.providers.wire import BYTES_PER_TOKEN, Wire
from wakeful.schema.config import Effort
from wakeful.schema.events import Image, MailRead, Step, ToolCall, ToolResult
from wakeful.schema.records import ToolSpec

Json = dict[str, Any]
TOKENS_PER_IMAGE = 1500
"""For estimates. Providers scale an image down, so its bytes say little."""
MAX_CACHE_KEY_CHARS = 64


class ListWire(Wire):
    PATH: ClassVar[str]
    READER: ClassVar[type[StreamReader]]
    TEXT_PART: ClassVar[str]

    def __init__(self, endpoint: Endpoint) -> None:
        self.url = endpoint.url(self.PATH)
        self.auth = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        self._endpoint = endpoint
        self._quirks = endpoint.quirks
        self._preamble: tuple[str, tuple[ToolSpec, ...], Effort | None] | None = None
        self._head = b""  # the request up to its first turn
        self._entries = bytearray()
        self._turns_encoded = 0
        self._last_role: str | None = None
        self._last_start = 0
        self._call_ids: dict[str, str] = {}  # ours to the provider's, for calls that await their result
        self._tool_names: dict[str, str] = {}  # the provider's to ours
        self._size = self._image_excess = 0

    def body(self, prompt: Prompt) -> bytes:
        if (preamble := (prompt.system, prompt.tools, prompt.effort)) != self._preamble:
            self._tool_names = {portable.tool_name(tool.name): tool.name for tool in prompt.tools}
            self._preamble, self._head = preamble, self._encode_head(prompt)
        turns = prompt.turns
        for turn in turns[self._turns_encoded :]:
            if isinstance(turn, Step):
                if turn.tool_calls or turn.text.strip():  # some providers refuse an empty message
                    self._add_step(turn, native=turn.model.partition(":")[0] == self._endpoint.provider)
            elif not isinstance(turn, MailRead):
                self._add_result(turn, self._call_ids.pop(turn.call_id))
            elif turn.images:
                self._add_user(self._parts(turn.content, turn.images))
            else:
                self._add_user(turn.content)
        self._turns_encoded = len(turns)
        body = b"".join((self._head, self._entries, b"]}"))
        self._size = len(body)
        return body

    def remark(self, text: str) -> None:
        self._add_user(text)

    def reader(self, listener: Listener) -> StreamReader:
        return self.READER(self._endpoint.name, self._tool_names, self._size - self._image_excess, listener.show)

    @abstractmethod
    def _encode_head(self, prompt: Prompt) -> bytes: ...

    @abstractmethod
    def _add_step(self, step: Step, *, native: bool) -> None: ...

    @abstractmethod
    def _add_result(self, result: ToolResult, call_id: str) -> None: ...

    @abstractmethod
    def _image_part(self, url: str) -> Json: ...

    def _opening(self, prompt: Prompt, own: Json, *, cache_key: bool, nested_effort: bool) -> bytes:
        """The request's fields, with `own` among them, and no closing brace."""
        fields: Json = {"model": self._endpoint.model, "stream": True, **own}
        if cache_key:
            fields["prompt_cache_key"] = prompt.session_id[:MAX_CACHE_KEY_CHARS]
        if self._endpoint.model.startswith(self._quirks.cache_control_models):
            fields["cache_control"] = {"type": "ephemeral"}  # at the top level, it follows the end of the prompt
        fields |= self._endpoint.settings.extra_body
        if prompt.effort:
            effort = self._quirks.nearest_effort(self._endpoint.model, prompt.effort)
            if nested_effort:
                others = fields.get("reasoning")
                fields["reasoning"] = (others if isinstance(others, dict) else {}) | {"effort": effort}
            elif effort == "none" and self._quirks.no_reasoning:
                fields |= self._quirks.no_reasoning
            else:
                fields["reasoning_effort"] = effort
        return encode({name: value for name, value in fields.items() if value is not None})[:-1]

    def _function(self, tool: ToolSpec) -> Json:
        parameters = portable.tool_schema(tool.parameters, typed=self._quirks.rejects_untyped_properties)
        return {"name": portable.tool_name(tool.name), "description": tool.description, "parameters": parameters}

    def _open_call(self, call: ToolCall, native: bool) -> tuple[str, Json]:
        """The id that its result must have, and its name and arguments."""
        call_id = self._call_ids[call.id] = portable.call_id(call, native=native)
        arguments = call.arguments if portable.is_json_object(call.arguments) else "{}"
        return call_id, {"name": portable.tool_name(call.name), "arguments": arguments}

    def _parts(self, text: str, images: list[Image]) -> list[Json]:
        self._image_excess += sum(len(image.data) - TOKENS_PER_IMAGE * BYTES_PER_TOKEN for image in images)
        parts = [self._image_part(f"data:{image.media_type};base64,{image.data}") for image in images]
        return [{"type": self.TEXT_PART, "text": text}, *parts] if text.strip() else parts

    def _add_user(self, content: str | list[Json]) -> None:
        """Some templates refuse two user messages in a row, so a second one joins the first."""
        entries = self._entries
        if self._last_role != "user":
            self._add({"role": "user", "content": content})
        elif entries.endswith(b"]}"):
            if parts := self._parts(content, []) if isinstance(content, str) else content:
                entries[-2:] = b"," + encode(parts)[1:] + b"}"
        elif isinstance(content, str):
            entries[-2:] = encode("\n\n" + content)[1:] + b"}"
        else:
            before = self._parts(decode(entries[self._last_start :])["content"], [])
            entries[self._last_start :] = encode({"role": "user", "content": before + content})

    def _add(self, entry: Json) -> None:
        if self._entries:
            self._entries += b","
        self._last_start, self._last_role = len(self._entries), entry.get("role")
        self._entries += encode(entry)
