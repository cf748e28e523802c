import asyncio
import json
import threading

import pytest
from msgspec.structs import replace
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from wakeful import Agent, Runtime
from wakeful.testing import Gate, fail, say, use

CHAT = "chat model"
KEY = "sk-a-dummy-key-0123456789"


async def weather(city: str) -> str:
    """Today's weather."""
    with trace.get_tracer("theirs").start_as_current_span("forecast"):
        return f"Rain in {city}, says {KEY}."


def spawn(agent, **options):
    return use("agent_spawn", agent=agent, initial_message={"message": "Count.", **options})


async def test_a_team_is_one_trace_with_no_content(collector, rig, model, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "shop")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=seven")
    runtime, gate = await rig.start("lead", "middle", "counter"), Gate()
    model.script("lead", spawn("middle", async_inform=True), say("Asked."), say("Twelve sheep."))
    model.script("middle", gate.hold(spawn("counter")), say("Twelve sheep."))
    model.script("counter", use("no_such_tool"), say("Twelve sheep.", tokens=30, cost_usd=0.25))
    request = await runtime.chat("lead", "How many sheep?")
    gate.open()
    await rig.final(request)
    await rig.stop()

    [outline] = collector.outlines()
    assert [line for line in outline if CHAT not in line] == [
        "invoke_agent lead",
        "  execute_tool agent_spawn",
        "  invoke_agent middle",
        "    execute_tool agent_spawn",
        "    invoke_agent counter",
        "      execute_tool no_such_tool",
        "  invoke_agent lead",
    ]
    assert len(collector.spans) == len(outline) and len(collector.named(CHAT)) == len(model.calls)
    assert {span.attributes["wakeful.trace_id"] for span in collector.spans} == {request.trace_id}
    [middle], [_, woken] = collector.named("invoke_agent middle"), collector.named("invoke_agent lead")
    assert [link.span_id for link in woken.raw.links] == [middle.id]
    assert [span.name for span in collector.spans if span.failed] == ["execute_tool no_such_tool"]
    last = [span.attributes for span in collector.named(CHAT) if span.attributes["gen_ai.agent.name"] == "counter"][-1]
    assert last["gen_ai.usage.input_tokens"] + last["gen_ai.usage.output_tokens"] == 30
    assert (last["gen_ai.operation.name"], last["gen_ai.provider.name"]) == ("chat", "scripted")
    assert (collector.resource["service.name"], collector.headers["x-tenant"]) == ("shop", "seven")
    assert b"sheep" not in collector.bytes and b"Count." not in collector.bytes


async def test_content_is_sent_on_request_and_without_secrets(collector, rig, model, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY")
    monkeypatch.setenv("WEATHER_KEY", KEY)
    runtime = await rig.start(Agent(name="lead", prompt="Be brief.", tools=[weather]))
    model.script("lead", use("weather", city="Oslo"), say("Wet."))
    await runtime.chat("lead", "Weather?")
    await rig.stop()

    first, second = (span.attributes for span in collector.named(CHAT))
    [tool] = (span.attributes for span in collector.named("execute_tool weather"))
    assert "Be brief." in first["gen_ai.system_instructions"] and "Weather?" in first["gen_ai.input.messages"]
    assert json.loads(first["gen_ai.output.messages"])[0]["parts"][0]["id"] == tool["gen_ai.tool.call.id"]
    assert [message["role"] for message in json.loads(second["gen_ai.input.messages"])] == ["tool"]
    assert json.loads(tool["gen_ai.tool.call.arguments"]) == {"city": "Oslo"}
    assert tool["gen_ai.tool.call.result"] == "Rain in Oslo, says [hidden]."
    assert KEY.encode() not in collector.bytes and collector.resource["service.name"] == "wakeful"


async def test_retries_failures_and_cancels(collector, model, tmp_path):
    providers = {name: replace(provider, max_retries=1) for name, provider in model.providers.items()}
    options = {"providers": providers, "model": model.name, "workspace": tmp_path, "state_dir": tmp_path / "state"}
    async with Runtime(agents=[Agent(name="lead")], **options) as runtime:
        model.script("lead", fail("Busy.", status=503), fail("No such model.", status=404))
        await runtime.chat("lead", "go")
        request = await runtime.chat("lead", "go", wait="none")
        await model.next("lead")
        await runtime.cancel(request.session_id)

    assert collector.outlines() == [["invoke_agent lead", f"  {CHAT}"]] * 2
    refused, dropped = collector.named(CHAT)
    assert (refused.attributes["error.type"], dropped.attributes["error.type"]) == ("model_error", "cancelled")
    assert "No such model." in refused.raw.status.message and len(refused.raw.events) == 1
    runs = collector.named("invoke_agent lead")
    assert [(run.attributes["wakeful.run.outcome"], run.failed) for run in runs] == [
        ("failed", True),
        ("cancelled", False),
    ]


async def test_a_run_that_joins_another_trace_has_a_span_in_each(collector, rig, model):
    runtime = await rig.start("lead", "other")
    model.script("other", say("Hello."))
    other = await runtime.chat("other", "Hello.")
    model.script("lead", use("agent_message", session_id=other.session_id, message="FYI", no_reply=True), say("Told."))
    await runtime.chat("lead", "Tell them.")
    call = await model.next("other")
    request = await runtime.chat("other", "And this?", session_id=other.session_id, wait="none")
    model.script("other", say("Yes."))
    call.use("sleep", seconds=0)
    await rig.final(request)
    await rig.stop()

    _, notified, asked = collector.outlines()
    assert ["  invoke_agent other", f"    {CHAT}", "    execute_tool sleep"] == [
        line for line in notified if "other" in line or line.startswith("    ")
    ]
    assert asked == ["invoke_agent other", f"  {CHAT}"]


async def test_a_ratio_keeps_or_drops_a_trace_whole(collector, rig, model, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    runtime = await rig.start("lead")
    model.always("lead", say("Done."))
    await asyncio.gather(*(runtime.chat("lead", "go") for _ in range(40)))
    await rig.stop()
    assert 0 < len(collector.outlines()) < 40
    assert {tuple(outline) for outline in collector.outlines()} == {("invoke_agent lead", f"  {CHAT}")}


async def test_a_programs_own_provider_is_used_off_the_loop_and_left_running(collector, rig, model, monkeypatch):
    threads = set()

    class Exporter(InMemorySpanExporter):
        def export(self, spans):
            threads.update(threading.current_thread() for span in spans if span.instrumentation_scope.name == "wakeful")
            return super().export(spans)

    provider, exporter = TracerProvider(shutdown_on_exit=False), Exporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)  # the API lets a process set it only once
    runtime = await rig.start(Agent(name="lead", tools=[weather]))
    model.script("lead", use("weather", city="Oslo"), say("Wet."))
    await runtime.chat("lead", "Weather?")
    await rig.stop()
    provider.get_tracer("theirs").start_span("later").end()

    spans = {span.name: span for span in exporter.get_finished_spans()}
    assert spans["forecast"].parent == spans["execute_tool weather"].context
    assert spans["execute_tool weather"].parent.span_id == spans["invoke_agent lead"].context.span_id
    assert spans["later"].context.trace_id != spans["forecast"].context.trace_id
    assert threading.current_thread() not in threads and not collector.spans


@pytest.mark.parametrize(
    ("variable", "value", "warning"),
    [
        ("OTEL_SDK_DISABLED", "TRUE", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_EXPORTER", "pigeon", "the exporter 'pigeon' isn't installed"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "Install opentelemetry-exporter-otlp-proto-grpc"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json", "Use http/protobuf or grpc"),
    ],
)
async def test_work_goes_on_without_traces(collector, rig, model, monkeypatch, caplog, variable, value, warning):
    monkeypatch.setenv(variable, value)
    model.script("lead", say("Done."))
    assert (await (await rig.start("lead")).chat("lead", "go")).content == "Done."
    await rig.stop()
    assert not collector.spans and warning in caplog.text and bool(warning) == bool(caplog.text)


async def test_a_silent_collector_holds_up_neither_work_nor_shutdown(collector, rig, model, monkeypatch, caplog):
    monkeypatch.setattr("wakeful.telemetry.tracing.FLUSH_SECONDS", 0.05)
    collector.answering.clear()
    model.script("lead", say("Done."))
    assert (await (await rig.start("lead")).chat("lead", "go")).content == "Done."
    await rig.stop()
    assert not collector.spans and "may be lost" in caplog.text
    collector.answering.set()
    await collector.has("invoke_agent lead")


async def test_two_nodes_make_one_trace(collector, rig, model, database_url, tmp_path):
    if not database_url:
        pytest.skip("it needs PostgreSQL")
    await rig.start("lead", "helper")
    model.script("lead", spawn("helper"))
    async with Runtime(
        agents=[Agent(name="lead")],
        model=model.name,
        providers=model.providers,
        workspace=tmp_path,
        state_dir=tmp_path / "door",
        execute=False,
    ) as door:
        request = await door.chat("lead", "go", wait="none")
        call = await model.next("helper")
        await door.cancel(request.session_id)
        await call.hung_up()
    await rig.stop()
    assert collector.outlines() == [
        ["invoke_agent lead", f"  {CHAT}", "  execute_tool agent_spawn", "  invoke_agent helper", f"    {CHAT}"]
    ]
