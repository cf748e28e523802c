"""What telemetry can't learn from committed events: which run a task is, and when its calls really begin."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

from wakeful.providers.base import Prompt
from wakeful.schema.events import ModelRetry, Step, ToolCall


@dataclass(slots=True)
class Running:
    session_id: str
    run_id: str
    trace_id: str
    agent: str
    over: bool = False
    """A task that the run started may outlive it."""


running: ContextVar[Running] = ContextVar("running")


class Probe:
    """Each method is called in the run's task, where `running` is set."""

    def model_call(self, model: str, prompt: Prompt | None) -> AbstractContextManager[object]:
        """Around a call and its retries. A call for a summary has no `prompt`."""
        return nullcontext()

    def retried(self, model: str, retry: ModelRetry) -> None:
        """An attempt has failed."""

    def answered(self, step: Step) -> None:
        """The model's answer is whole, and is about to be stored."""

    def tool_call(self, call: ToolCall) -> AbstractContextManager[object]:
        """Around a permitted call. Its result may be stored later, and by another process."""
        return nullcontext()

    def moving(self) -> None:
        """The run has read a request of another trace, and is about to join that."""

    def left(self) -> None:
        """The run's task is ending, whether or not the run has."""


class Probes(list[Probe]):
    @contextmanager
    def run(self, run: Running) -> Iterator[None]:
        running.set(run)
        try:
            yield
        finally:
            run.over = True
            for probe in self:
                probe.left()

    def model_call(self, model: str, prompt: Prompt | None) -> ExitStack:
        """Already entered."""
        stack = ExitStack()
        for probe in self:
            stack.enter_context(probe.model_call(model, prompt))
        return stack

    def tool_call(self, call: ToolCall) -> ExitStack:
        """Already entered."""
        stack = ExitStack()
        for probe in self:
            stack.enter_context(probe.tool_call(call))
        return stack

    def now_in(self, trace_id: str) -> None:
        if (run := running.get()).trace_id != trace_id:
            for probe in self:
                probe.moving()
            run.trace_id = trace_id
