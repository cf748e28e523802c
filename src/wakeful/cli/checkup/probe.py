"""The smallest run that shows a model can use a tool. It hosts a real engine, with no store behind it."""

import secrets
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

import msgspec

from wakeful.core.ids import new_id
from wakeful.engines.base import OwnTools
from wakeful.errors import ModelError
from wakeful.providers.base import Listener, Prompt
from wakeful.schema.events import LiveEvent, MailRead, ModelRetry, Step, ToolResult, Turn
from wakeful.schema.records import ToolSpec

TOOL = ToolSpec(
    "get_code",
    "Get the code of a door.",
    {
        "type": "object",
        "properties": {"door": {"type": "string", "description": "The door's name."}},
        "required": ["door"],
        "additionalProperties": False,
    },
)


class _Arguments(msgspec.Struct):
    door: str


class Probe:
    """An engine's host, prompt and listener. It raises ModelError at the first step that goes wrong."""

    agent = "doctor"
    system = "This is a test of tool calls. Be brief."
    effort = None
    tools = (TOOL,)
    waiting = False

    def __init__(self, model: str, cwd: Path) -> None:
        self.model, self.cwd = model, cwd
        self.session_id = new_id("ses")
        self.turns: list[Turn] = []
        self.steps: list[Step] = []
        self.early_results: Mapping[str, ToolResult] = {}
        self.ended = False
        self.last_retry: str | None = None
        self._code = str(100 + secrets.randbelow(900))  # only the tool's result has it
        self._add(MailRead(mail_id=None, content='Call get_code for the door "front", then reply with only the code.'))

    @property
    def prompt(self) -> Prompt:
        return self

    async def read_mail(self) -> None:
        """None arrives."""

    def model_call(self) -> AbstractAsyncContextManager[Listener]:
        return nullcontext(self)

    def show(self, event: LiveEvent) -> None:
        if isinstance(event, ModelRetry):
            self.last_retry = event.reason

    async def wasted(self) -> None:
        """There is no budget to charge."""

    async def record(self, step: Step) -> None:
        self._add(step)
        self.steps.append(step)
        for index, call in enumerate(step.tool_calls):
            call.id = f"{step.seq}.{index}"
        if len(self.steps) == 1:
            _check_call(step)
        elif self._code in step.text:
            self.ended = True
        else:
            raise ModelError(
                "It called the tool, but its answer doesn't have the tool's result. Choose a stronger model or, "
                "on a server of your own, a chat template that passes on tool results."
            )

    async def call_tools(self, own: OwnTools | None = None) -> None:
        for call in () if self.ended else self.steps[-1].tool_calls:
            self._add(ToolResult(call_id=call.id, content=f"The code is {self._code}."))

    def _add(self, turn: Turn) -> None:
        self.turns.append(turn)
        turn.session_id, turn.seq = self.session_id, len(self.turns)


def _check_call(step: Step) -> None:
    remedy = "Choose a model that supports tools or, on a server of your own, turn on its parser for tool calls."
    if not step.tool_calls:
        how = "It wrote the tool call as plain text" if TOOL.name in step.text else "It answered, but called no tool"
        raise ModelError(f"{how}. {remedy}")
    call = step.tool_calls[0]
    if call.error or call.name != TOOL.name:
        raise ModelError(f"Its tool call was cut short, or named a tool that it wasn't given. {remedy}")
    try:
        msgspec.json.decode(call.arguments, type=_Arguments)
    except (msgspec.DecodeError, RecursionError):
        raise ModelError(f"Its tool call's arguments don't fit the tool's schema. {remedy}") from None
