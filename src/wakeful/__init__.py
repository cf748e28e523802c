"""A durable runtime for teams of LLM agents."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wakeful.client import Client as Client
    from wakeful.client.blocking import Blocking as Blocking
    from wakeful.errors import WakefulError as WakefulError
    from wakeful.runtime import Runtime as Runtime
    from wakeful.schema.config import Agent as Agent
    from wakeful.schema.config import Daemon as Daemon
    from wakeful.schema.config import Provider as Provider
    from wakeful.schema.config import Settings as Settings
    from wakeful.schema.config import Webhook as Webhook
    from wakeful.schema.images import Image as Image
    from wakeful.schema.views import Request as Request
    from wakeful.tools.base import Tool as Tool
    from wakeful.tools.base import ToolContext as ToolContext
    from wakeful.tools.base import ToolError as ToolError
    from wakeful.tools.base import ToolOutput as ToolOutput
    from wakeful.tools.base import tool as tool

__version__ = "0.1.0"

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


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'wakeful' has no attribute {name!r}")
    return getattr(import_module(f"wakeful.{_HOMES[name]}"), name)
