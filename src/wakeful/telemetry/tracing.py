"""GenAI spans: `invoke_agent` for a run, `chat` for a model call, and `execute_tool`."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace import Span, SpanKind, use_span

from wakeful.core.ids import new_id
from wakeful.errors import ConfigError, WakefulError
from wakeful.execution.probes import Probe, Probes, running
from wakeful.providers.base import Prompt
from wakeful.schema.events import ModelRetry, RunFinished, RunResumed, Step, ToolCall, ToolResult
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction
from wakeful.telemetry import conventions
from wakeful.telemetry.hindsight import Hindsight, fail
from wakeful.telemetry.spans import Spans, provider_from_environment

READ_SECONDS, FLUSH_SECONDS = 1, 3
"""What a shutdown allows for making the last spans, and for sending them."""

log = logging.getLogger("wakeful")


@asynccontextmanager
async def traced(
    store: Store, probes: Probes, programs: TracerProvider | None, exporters: list[str]
) -> AsyncIterator[None]:
    spans = None
    try:
        provider = programs or await asyncio.to_thread(provider_from_environment, exporters)
        spans = Spans(provider, lambda: provider.force_flush() if programs else provider.shutdown())
    except (ConfigError, ValueError) as error:  # a whole machine's variables may be meant for other programs
        log.warning("No traces are sent: %s", error)
    if spans is None:
        yield
        return
    tracing = Tracing(store, spans)
    store.observers.append(tracing.observe)
    probes.append(tracing)
    reader = asyncio.create_task(tracing.read(), name="spans")
    try:
        yield
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(tracing.to_read.join(), READ_SECONDS)
        reader.cancel()
        if not await asyncio.to_thread(spans.close, FLUSH_SECONDS):
            log.warning("The last spans weren't taken within %d s, and may be lost.", FLUSH_SECONDS)


@dataclass(slots=True)
class _Chat:
    span: Span
    step: Step | None = None
    answered_at: float | None = None


class Tracing(Probe):
    def __init__(self, store: Store, spans: Spans) -> None:
        self._store = store
        self._spans = spans
        self._content = conventions.captures_content()
        self._hindsight = Hindsight(spans, content=self._content)
        self._chats: dict[str, _Chat] = {}
        self._tools: dict[str, dict[str, Span]] = {}
        """By run and call, those that this process has begun."""
        self.to_read: asyncio.Queue[Callable[[Queries], Awaitable[None]]] = asyncio.Queue()

    # From committed events

    async def observe(self, tx: Transaction) -> None:
        finished: dict[str, str] = {}  # backwards, since a stop writes its calls' results and then ends the run
        effects: list[Callable[[], None]] = []
        for event in reversed(tx.events):
            if isinstance(event, RunFinished):
                finished[event.session_id] = event.run_id
                read = partial(self._hindsight.run_finished, run_id=event.run_id, reason=event.reason)
                effects.append(partial(self.to_read.put_nowait, read))
            elif isinstance(event, RunResumed):
                effects.append(partial(self.to_read.put_nowait, partial(self._hindsight.run_resumed, resumed=event)))
            elif isinstance(event, ToolResult):
                session = await tx.lock(event.session_id)
                if run_id := finished.get(session.id) or (session.run and session.run.id):
                    effects.append(partial(self._returned, run_id, session.agent, event))
        tx.after_commit += reversed(effects)

    def _returned(self, run_id: str, agent: str, result: ToolResult) -> None:
        if span := self._tools.get(run_id, {}).pop(result.call_id, None):
            self._hindsight.end_tool(span, result)
        else:
            self.to_read.put_nowait(partial(self._hindsight.tool_returned, run_id=run_id, agent=agent, result=result))

    async def read(self) -> None:
        """Apart from the runs, so that tracing neither slows a commit nor can fail one."""
        while True:
            work = await self.to_read.get()
            try:
                await self._store.read(work)
            except WakefulError as error:  # the database is away, or the run was pruned
                log.info("A span is lost. %s", error)
            except Exception:
                log.exception("A span couldn't be made.")
            self.to_read.task_done()
            await asyncio.sleep(0)  # a read of SQLite never yields

    # From a run's task

    @contextmanager
    def model_call(self, model: str, prompt: Prompt | None) -> Iterator[None]:
        run = running.get()
        attributes = conventions.operation("chat", run.agent, run.session_id, run.trace_id, run.run_id)
        attributes |= conventions.model(model)
        if prompt is None:
            attributes["wakeful.summary"] = True
        name = f"chat {attributes['gen_ai.request.model']}"
        span = self._spans.start(name, run.trace_id, new_id("chat"), run.run_id, attributes, kind=SpanKind.CLIENT)
        content = self._content and span.is_recording()
        if content and prompt:
            span.set_attributes(conventions.asked(prompt))
        chat = self._chats[run.run_id] = _Chat(span)
        try:
            with _current(span):
                yield
        except BaseException as error:
            if chat.step is None:
                fail(span, _error_type(error), str(error) if isinstance(error, WakefulError) else None)
            raise
        finally:
            self._chats.pop(run.run_id, None)
            if chat.step:  # by now it is stored, and its calls have their ids
                span.set_attributes(conventions.usage(chat.step.usage))
                span.set_attributes(conventions.answered(chat.step) if content else {})
            self._spans.end(span, chat.answered_at)

    def retried(self, model: str, retry: ModelRetry) -> None:
        if chat := self._chats.get(running.get().run_id):
            details = {"reason": conventions.safe(retry.reason), "delay_seconds": retry.delay_seconds}
            chat.span.add_event("wakeful.retry", {"attempt": retry.attempt, **details})  # type: ignore[dict-item]

    def answered(self, step: Step) -> None:
        if chat := self._chats.get(running.get().run_id):
            chat.step, chat.answered_at = step, time.time()

    def tool_call(self, call: ToolCall) -> AbstractContextManager[object]:
        run = running.get()
        span = self._hindsight.start_tool(call, run.agent, run.session_id, run.trace_id, run.run_id)
        self._tools.setdefault(run.run_id, {})[call.id] = span
        return _current(span)

    def moving(self) -> None:
        run = running.get()
        read = partial(self._hindsight.run_moved, run_id=run.run_id, trace_id=run.trace_id, at=time.time())
        self.to_read.put_nowait(read)

    def left(self) -> None:
        """A span that is never ended is never sent. The process that stores the call's result makes it anew."""
        self._tools.pop(running.get().run_id, None)


def _current(span: Span) -> AbstractContextManager[Span]:
    return use_span(span, record_exception=False, set_status_on_exception=False)


def _error_type(error: BaseException) -> str:
    if isinstance(error, asyncio.CancelledError):
        return "cancelled"
    return error.code if isinstance(error, WakefulError) else type(error).__name__
