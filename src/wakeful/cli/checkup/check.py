"""One finding of `wakeful doctor`."""

from typing import Literal

from msgspec import Struct

Area = Literal["state", "settings", "trust", "agents", "daemons", "webhooks", "sandbox", "mcp", "models"]
Status = Literal["ok", "warning", "failed"]


class Check(Struct):
    area: Area
    status: Status
    subject: str
    detail: str
    """Unless all is well, it says what to do."""
