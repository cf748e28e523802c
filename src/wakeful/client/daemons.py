"""`Client.daemons`."""

from wakeful.client.connection import Connection
from wakeful.schema.views import DaemonInfo, Page


class Daemons:
    def __init__(self, connection: Connection) -> None:
        self._call = connection.call

    async def list(self) -> list[DaemonInfo]:
        return (await self._call(Page[DaemonInfo], "GET", ("daemons",))).items

    async def pause(self, agent: str) -> DaemonInfo:
        return await self._call(DaemonInfo, "POST", ("daemons", agent, "pause"))

    async def resume(self, agent: str) -> DaemonInfo:
        return await self._call(DaemonInfo, "POST", ("daemons", agent, "resume"))

    async def trigger(self, agent: str) -> DaemonInfo:
        return await self._call(DaemonInfo, "POST", ("daemons", agent, "trigger"))
