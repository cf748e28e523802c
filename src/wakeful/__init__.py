"""A durable runtime for teams of LLM agents."""

from importlib import import_module

__version__ = "0.2.0"

# Resolved on first use, so that `wakeful --help` imports none of the runtime.
_HOMES = {
    "Agent": "schema.config",
    "Blocking": "client.blocking",
    "Client": "client",
    "Daemon": "schema.config",
    "Image": "schema.images",
    "Provider": "schema.config",
    "Request": "schema.views",
    "Runtime": "runtime",
    "Settings": "schema.config",
    "Tool": "tools.base",
    "ToolContext": "tools.base",
    "ToolError": "tools.base",
    "ToolOutput": "tools.base",
    "WakefulError": "errors",
    "Webhook": "schema.config",
    "tool": "tools.base",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wakeful' has no attribute {name!r}")
    return getattr(import_module(f"wakeful.{_HOMES[name]}"), name)
