import asyncio
from dataclasses import dataclass

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Span:
    name: str
    trace: bytes
    id: bytes
    parent: bytes
    attributes: dict
    raw: object

    @property
    def failed(self):
        return self.raw.status.code == self.raw.status.STATUS_CODE_ERROR


def _values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


class Collector:
    """An OTLP/HTTP receiver."""

    def __init__(self):
        self.spans, self.bytes, self.headers, self.resource = [], b"", {}, {}
        self.answering = asyncio.Event()
        self.answering.set()
        self._changed = asyncio.Event()

    async def receive(self, request):
        body, self.headers = await request.read(), request.headers
        await self.answering.wait()
        self.bytes += body
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.resource = _values(batch.resource.attributes)
            for raw in (raw for scope in batch.scope_spans for raw in scope.spans):
                span = Span(raw.name, raw.trace_id, raw.span_id, raw.parent_span_id, _values(raw.attributes), raw)
                self.spans.append(span)
        self._changed.set()
        return web.Response(content_type="application/x-protobuf")

    async def has(self, name):
        async with asyncio.timeout(10):
            while not self.named(name):
                self._changed.clear()
                await self._changed.wait()

    def named(self, name):
        return sorted((span for span in self.spans if span.name == name), key=lambda s: s.raw.start_time_unix_nano)

    def outlines(self):
        """For each trace, its spans' names as an indented tree. A span whose parent is missing fails the test."""
        spans = {(span.trace, span.id): span for span in self.spans}
        assert [span.name for span in self.spans if span.parent and (span.trace, span.parent) not in spans] == []
        in_order = sorted(spans.values(), key=lambda span: (span.raw.start_time_unix_nano, span.name))

        def lines(span, depth):
            yield "  " * depth + span.name
            for child in in_order:
                if (child.trace, child.parent) == (span.trace, span.id):
                    yield from lines(child, depth + 1)

        roots = [span for span in in_order if not span.parent]
        assert len(roots) == len({span.trace for span in self.spans})
        return [list(lines(root, 0)) for root in roots]


@pytest.fixture
async def collector(monkeypatch):
    collector, app = Collector(), web.Application()
    app.router.add_post("/v1/traces", collector.receive)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    collector.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    yield collector
    collector.answering.set()
    await runner.cleanup()
