"""Attributes, by OpenTelemetry's semantic conventions for generative AI."""

import json
import os
from itertools import takewhile
from typing import Any

from wakeful.providers.base import Prompt
from wakeful.schema.events import MailRead, Step, ToolCall, Turn, Usage
from wakeful.telemetry.secrets import hider

Attributes = dict[str, Any]
MAX_TEXT_CHARS = 16_000
MAX_NAME_CHARS = 100
_PROVIDER_NAMES = {"azure": "azure.ai.openai", "gemini": "gcp.gemini", "mistral": "mistral_ai", "xai": "x_ai"}


def captures_content() -> bool:
    wish = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "")
    return wish.strip().lower() in ("true", "span_only", "span_and_event")


def operation(name: str, agent: str, session_id: str, trace_id: str, run_id: str) -> Attributes:
    return {
        "gen_ai.operation.name": name,
        "gen_ai.agent.name": agent,
        "gen_ai.conversation.id": session_id,
        "wakeful.trace_id": trace_id,
        "wakeful.run_id": run_id,
    }


def model(name: str) -> Attributes:
    provider, _, model = (part.strip() for part in name.partition(":"))
    return {"gen_ai.provider.name": _PROVIDER_NAMES.get(provider, provider), "gen_ai.request.model": model}


def usage(usage: Usage) -> Attributes:
    cost = {} if usage.cost_usd is None else {"wakeful.cost_usd": usage.cost_usd}
    return cost | {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write_tokens,
        "wakeful.usage.estimated": usage.estimated,
    }


def tool(call: ToolCall, *, content: bool) -> Attributes:
    arguments = {"gen_ai.tool.call.arguments": safe(call.arguments)} if content else {}
    named = {"gen_ai.tool.name": call.name[:MAX_NAME_CHARS], "gen_ai.tool.call.id": call.id}
    return named | {"gen_ai.tool.type": "function"} | arguments


def safe(text: str) -> str:
    """Cut after the secrets are hidden, as one may lie across the cut."""
    return hider()(text[: 2 * MAX_TEXT_CHARS])[:MAX_TEXT_CHARS].encode(errors="replace").decode()


def asked(prompt: Prompt) -> Attributes:
    """What is new since the model last spoke. Whole prompts would grow with the square of a session's length."""
    news = [*takewhile(lambda turn: not isinstance(turn, Step), reversed(prompt.turns))][::-1]
    attributes = {"gen_ai.input.messages": json.dumps([_message(turn) for turn in news])}
    if len(news) == len(prompt.turns):
        attributes["gen_ai.system_instructions"] = json.dumps([_text(prompt.system)])
    return attributes


def answered(step: Step) -> Attributes:
    reason = "tool_call" if step.tool_calls else "stop"
    return {"gen_ai.output.messages": json.dumps([_message(step) | {"finish_reason": reason}])}


def _message(turn: Turn) -> Attributes:
    if isinstance(turn, MailRead):
        return {"role": "user", "parts": [_text(turn.content)]}
    if isinstance(turn, Step):
        calls = [
            {"type": "tool_call", "id": call.id, "name": call.name[:MAX_NAME_CHARS], "arguments": safe(call.arguments)}
            for call in turn.tool_calls
        ]
        return {"role": "assistant", "parts": [_text(turn.text), *calls] if turn.text else calls}
    result = {"type": "tool_call_response", "id": turn.call_id, "response": safe(turn.content)}
    return {"role": "tool", "parts": [result]}


def _text(text: str) -> Attributes:
    return {"type": "text", "content": safe(text)}
