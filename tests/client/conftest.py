from contextlib import AsyncExitStack

import pytest

from wakeful import Client
from wakeful.server.serve import serving


class Server:
    """The rig's runtime, served on a port that it keeps through restarts."""

    token = "test-token"

    def __init__(self, rig):
        self._rig, self._stack, self.port = rig, AsyncExitStack(), 0

    async def start(self):
        runtime = self._rig.runtime or await self._rig.restart()
        self.url = await self._stack.enter_async_context(serving(runtime, self.port))
        self.port = int(self.url.rpartition(":")[2])

    async def stop(self):
        await self._stack.aclose()
        await self._rig.stop()


@pytest.fixture
async def server(rig, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TOKEN", Server.token)
    await rig.start("lead", "helper")
    server = Server(rig)
    await server.start()
    yield server
    await server.stop()


@pytest.fixture
async def client(server):
    async with Client(server.url, server.token) as client:
        yield client
