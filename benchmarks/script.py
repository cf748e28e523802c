"""What the mock model and the measured processes agree on. Every peer imports it, so it needs nothing installed."""

import resource
from collections.abc import Awaitable, Callable

MODEL = "scripted"
PROMPT = "Do as you are asked."
PROOF = "accomplished"
"""It is in each tool result and each final answer, so the mock can count those that a request carries."""
TOOL_RESULT = PROOF.ljust(200, ".")
ANSWER = ("The", " job", " is", f" {PROOF}", ".")

Chat = Callable[[str], Awaitable[str]]
"""Sends a message to a new session, and returns the final text."""


def order(kind: str, size: int = 0) -> str:
    """A message that tells the mock how to behave for the rest of its session. `mock.py` lists the kinds."""
    return f"order/{kind}/{size}"


async def work(step: int) -> str:
    """Do one step of the job."""
    return TOOL_RESULT


async def bulk(size: int) -> str:
    """Fetch a large result."""
    return PROOF.ljust(size, ".")


def raise_file_limit() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
