# What `__init__.py` resolves on first use.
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

__version__: str
