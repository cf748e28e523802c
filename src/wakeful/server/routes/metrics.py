"""The route that Prometheus scrapes."""

from wakeful.runtime import Runtime
from wakeful.server.routing import Routes, Text
from wakeful.telemetry.metrics import MEDIA_TYPE

routes = Routes()


@routes.add("GET", "/metrics")
async def get_metrics(runtime: Runtime) -> Text:
    """Get metrics, in Prometheus' text format."""
    return Text(await runtime.metrics.text(), MEDIA_TYPE)
