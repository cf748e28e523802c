"""One model call as a test sees it, and the gate that holds calls back."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeAlias, TypeVar

from wakeful.core import summaries
from wakeful.testing import answers
from wakeful.testing.answers import Answer, Arguments
from wakeful.testing.wire import Transcript

T = TypeVar("T")
TIMEOUT_SECONDS = 10.0

Step: TypeAlias = "Answer | Callable[[Call], Step | Awaitable[Step | None] | None]"
"""An answer, or a function of the call that returns a step or answers the call itself."""


async def within(seconds: float, event: Awaitable[T], complaint: Callable[[], str]) -> T:
    """Wait for something that should happen, and fail the test if it doesn't."""
    try:
        async with asyncio.timeout(seconds):
            return await event
    except TimeoutError:
        raise AssertionError(f"after {seconds:g} s, {complaint()}") from None


class Call:
    def __init__(self, agent: str, session_id: str, body: dict[str, Any], transcript: Transcript) -> None:
        self.agent = agent
        self.session_id = session_id
        self.body = body
        self.messages = transcript.messages
        self.system = transcript.system
        self.tools = transcript.tools
        self.images = transcript.images
        self._turns = transcript.turns
        self._answer: Answer | None = None
        self._answered = asyncio.Event()
        self._dropped = asyncio.Event()

    def __repr__(self) -> str:
        return f"<Call {self.steps + 1} of {self.agent}: {self.news[:200]!r}>"

    @property
    def is_summary(self) -> bool:
        """It asks for a summary of the session, for compaction, and is no step of the agent's."""
        return summaries.SYSTEM in self.system

    @property
    def steps(self) -> int:
        """Assistant turns so far."""
        return sum(turn.role == "assistant" for turn in self._turns)

    @property
    def seen(self) -> str:
        """All mail and tool results, a turn to a line."""
        return "\n".join(turn.text for turn in self._turns if turn.role != "assistant")

    @property
    def news(self) -> str:
        """The part of `seen` since the model last spoke."""
        spoke = max((place for place, turn in enumerate(self._turns) if turn.role == "assistant"), default=-1)
        return "\n".join(turn.text for turn in self._turns[spoke + 1 :])

    def answer(self, answer: Answer) -> None:
        """Answer the call. If the runtime has hung up, the answer goes nowhere."""
        if not isinstance(answer, Answer):
            raise TypeError(f"{self!r} needs an Answer, such as say(...) or use(...), and got {answer!r}")
        if self._answer is not None:
            raise AssertionError(f"{self!r} has already been answered")
        self._answer = answer
        self._answered.set()

    def say(self, text: str, tokens: int = 10) -> None:
        self.answer(answers.say(text, tokens))

    def use(self, tool: str, /, text: str = "", **arguments: Any) -> None:
        self.answer(answers.use(tool, text, **arguments))

    def use_all(self, calls: Iterable[tuple[str, Arguments]], text: str = "", tokens: int = 10) -> None:
        self.answer(answers.use_all(calls, text, tokens))

    def fail(self, message: str, status: int = 400) -> None:
        self.answer(answers.fail(message, status))

    async def hung_up(self, timeout: float = TIMEOUT_SECONDS) -> None:
        """Return once the runtime has dropped the connection without waiting for the answer."""
        await within(timeout, self._dropped.wait(), lambda: f"the runtime has not hung up on {self!r}")

    async def _outcome(self) -> Answer:
        await self._answered.wait()
        assert self._answer is not None
        return self._answer


class Gate:
    """Holds model calls until the test opens it. Once open, it stays open."""

    def __init__(self) -> None:
        self._arrivals: asyncio.Queue[Call] = asyncio.Queue()
        self._opened = asyncio.Event()

    def hold(self, step: Step) -> Step:
        """A step that waits for the gate to open, and then does what `step` does."""

        async def held(call: Call) -> Step:
            self._arrivals.put_nowait(call)
            await self._opened.wait()
            return step

        return held

    async def reached(self, timeout: float = TIMEOUT_SECONDS) -> Call:
        """The next call to have arrived at the gate. Each is returned once."""
        return await within(timeout, self._arrivals.get(), lambda: "no further call has reached the gate")

    def open(self) -> None:
        self._opened.set()
