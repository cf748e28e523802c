"""Starts spans whose ids follow from ours, so that any process can name any of them, and ends them off the loop."""

import hashlib
import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from importlib.metadata import entry_points
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import Tracer, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import Link, NonRecordingSpan, Span, SpanContext, SpanKind, TraceFlags

from wakeful.errors import ConfigError

BATCH_DELAY_MS = 200
"""A kill loses the spans that wait for their batch, for which the SDK's default is 5 s."""
MAX_WAITING = 8192

log = logging.getLogger("wakeful")


def provider_from_environment(exporters: list[str]) -> TracerProvider:
    """The SDK reads the sampler, limits, endpoint and headers by itself."""
    unnamed = SERVICE_NAME not in OTELResourceDetector().detect().attributes
    resource = Resource.create({SERVICE_NAME: "wakeful"} if unnamed else {})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    delay = None if os.environ.get("OTEL_BSP_SCHEDULE_DELAY") else BATCH_DELAY_MS
    for exporter in [_exporter(name) for name in exporters]:
        provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=delay))
    return provider


def _exporter(name: str) -> SpanExporter:
    remedy = "Install its package, or change OTEL_TRACES_EXPORTER."
    if name == "otlp":
        protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
        match (protocol or "http/protobuf").strip().lower():
            case "http/protobuf":
                name, remedy = "otlp_proto_http", "Install Wakeful with its extra `otel`."
            case "grpc":
                name = "otlp_proto_grpc"
                remedy = "Install opentelemetry-exporter-otlp-proto-grpc, or use the protocol http/protobuf."
            case other:
                raise ConfigError(f"the OTLP protocol is {other[:40]!r}. Use http/protobuf or grpc.")
    for entry in entry_points(group="opentelemetry_traces_exporter", name=name):
        exporter: SpanExporter = entry.load()()
        return exporter
    raise ConfigError(f"the exporter {name[:40]!r} isn't installed. {remedy}")


def _number(text: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:size])


class _NextIds(IdGenerator):
    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id


class Spans:
    """A span is known by our trace's id and a key, such as a run's id."""

    def __init__(self, provider: TracerProvider, finish: Callable[[], object]) -> None:
        """`finish` flushes the provider, and may block."""
        tracer = provider.get_tracer("wakeful")
        if not isinstance(tracer, Tracer):
            raise ConfigError(f"the tracer provider, {type(provider).__name__}, isn't the OpenTelemetry SDK's.")
        # The API can't be told a span's id. A copy can, and leaves the provider and its other tracers as they are.
        self._tracer = copy(tracer)
        self._ids = self._tracer.id_generator = _NextIds()
        self._ended: queue.SimpleQueue[tuple[Span, int] | None] = queue.SimpleQueue()
        self._has_dropped = False
        self._thread = threading.Thread(target=self._end_all, args=(finish,), name="wakeful-spans", daemon=True)
        self._thread.start()

    def context(self, trace_id: str, key: str) -> SpanContext:
        """The sampler is asked as for the trace's root, so that a ratio keeps or drops a trace whole."""
        number = _number(trace_id, 16)
        decision = self._tracer.sampler.should_sample(Context(), number, "invoke_agent").decision
        flags = TraceFlags(TraceFlags.SAMPLED if decision is Decision.RECORD_AND_SAMPLE else TraceFlags.DEFAULT)
        return SpanContext(number, _number(f"{trace_id}/{key}", 8), is_remote=False, trace_flags=flags)

    def start(
        self,
        name: str,
        trace_id: str,
        key: str,
        parent: str | None,
        attributes: Mapping[str, Any],
        *,
        at: float | None = None,
        kind: SpanKind = SpanKind.INTERNAL,
        links: Sequence[str] = (),
    ) -> Span:
        above = Context()
        if parent:
            above = trace.set_span_in_context(NonRecordingSpan(self.context(trace_id, parent)), above)
        self._ids.trace_id, self._ids.span_id = _number(trace_id, 16), _number(f"{trace_id}/{key}", 8)
        linked = [Link(self.context(trace_id, each)) for each in links]
        return self._tracer.start_span(name, above, kind, attributes, linked, _nanoseconds(at))

    def end(self, span: Span, at: float | None = None) -> None:
        """In a thread, since a program's own processor may export as a span ends."""
        if self._ended.qsize() < MAX_WAITING:
            self._ended.put((span, _nanoseconds(at)))
        elif not self._has_dropped:
            self._has_dropped = True
            log.warning("Spans are dropped, as they end faster than the tracer provider takes them.")

    def _end_all(self, finish: Callable[[], object]) -> None:
        while ended := self._ended.get():
            with suppress(Exception):  # one span that a processor refuses must not stop the rest
                ended[0].end(ended[1])
        finish()

    def close(self, seconds: float) -> bool:
        """Blocks. Returns whether everything was handed over in time."""
        self._ended.put(None)
        self._thread.join(seconds)
        return not self._thread.is_alive()


def _nanoseconds(at: float | None) -> int:
    return int((at or time.time()) * 1e9)
