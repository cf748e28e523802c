"""What the scripted model can answer. Answers are values, and one may be given any number of times."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

Arguments = Mapping[str, Any] | str


@dataclass(frozen=True, slots=True)
class Answer:
    text: str = ""
    """What the model says or, if `status` is not 200, the provider's error message."""
    tool_calls: tuple[tuple[str, str], ...] = ()
    """Each one's name, and its arguments as the model writes them."""
    tokens: int = 10
    """Input and output together."""
    reasoning: str | None = None
    cost_usd: float | None = None
    """The provider's own figure for the call."""
    status: int = 200


def say(text: str, tokens: int = 10, *, reasoning: str | None = None, cost_usd: float | None = None) -> Answer:
    """Text alone, which ends the run."""
    return Answer(text, tokens=tokens, reasoning=reasoning, cost_usd=cost_usd)


def use(tool: str, /, text: str = "", **arguments: Any) -> Answer:
    """One tool call. For a tool with an argument named `text`, see `use_all`."""
    return use_all([(tool, arguments)], text)


def use_all(
    calls: Iterable[tuple[str, Arguments]],
    text: str = "",
    tokens: int = 10,
    *,
    reasoning: str | None = None,
    cost_usd: float | None = None,
) -> Answer:
    """Tool calls of one step. Arguments given as a string are sent as they are, so they may be broken JSON."""
    written = tuple((tool, given if isinstance(given, str) else json.dumps(dict(given))) for tool, given in calls)
    return Answer(text, written, tokens, reasoning, cost_usd)


def fail(message: str, status: int = 400) -> Answer:
    """An error from the provider."""
    if not isinstance(message, str):
        raise TypeError(f"fail takes the message first and then the status, and got {message!r} first")
    return Answer(message, status=status)
