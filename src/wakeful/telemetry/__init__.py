"""Traces, metrics and logs. They watch the store and the probes, and each is imported only once it is in use."""

import asyncio
import logging
import os
import sys
from contextlib import AsyncExitStack
from importlib import import_module

from wakeful.execution.probes import Probes
from wakeful.store.store import Store
from wakeful.telemetry import logs
from wakeful.telemetry.secrets import Sources, hiding

log = logging.getLogger("wakeful")


async def start(stack: AsyncExitStack, store: Store, probes: Probes, secrets: Sources) -> None:
    stack.enter_context(hiding(secrets))
    logs.watch(store)
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return
    provider, exporters = _programs_provider(), _exporters()
    if provider is None and not exporters:
        return
    try:
        tracing = await asyncio.to_thread(import_module, "wakeful.telemetry.tracing")
    except ModuleNotFoundError as error:
        log.warning("No traces are sent: %s is missing. Install Wakeful with its extra `otel`.", error.name)
    else:
        await stack.enter_async_context(tracing.traced(store, probes, provider, exporters))


def _programs_provider() -> object | None:
    """A program that has set one has imported the API."""
    if trace := sys.modules.get("opentelemetry.trace"):
        provider: object = trace.get_tracer_provider()
        if not isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
            return provider
    return None


def _exporters() -> list[str]:
    endpoint = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    names = os.environ.get("OTEL_TRACES_EXPORTER") or ("otlp" if endpoint else "")
    return [name for each in names.lower().split(",") if (name := each.strip()) not in ("", "none")]
