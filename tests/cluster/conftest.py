"""These tests are always on PostgreSQL."""

from contextlib import AsyncExitStack

import pytest

from tests.delivery.team import Team
from tests.proofs.server import Server
from tests.rig import Rig


@pytest.fixture(autouse=True)
def database_url(postgres, clean_environment, monkeypatch):
    monkeypatch.setenv("WAKEFUL_DATABASE_URL", url := postgres.emptied())
    logged = len(postgres.log)
    yield url
    assert "deadlock" not in postgres.log[logged:]


@pytest.fixture
async def node(model, tmp_path):
    """Starts another runtime, as a `Team`. One that doesn't `execute` makes sure that the work is done elsewhere."""
    async with AsyncExitStack() as stack:

        async def start(*agents, execute=True, folder=tmp_path, **settings):
            rig = Rig(model, folder, execute=execute)
            stack.push_async_callback(rig.stop)
            return await Team(rig).start(*agents, **settings)

        yield start


@pytest.fixture
async def serve(model, tmp_path):
    """Starts another `wakeful serve`."""
    async with AsyncExitStack() as stack:

        async def start(takeover_seconds=2):
            server = await stack.enter_async_context(Server(tmp_path, model, ["lead", "helper"]))
            server.takeover_seconds = takeover_seconds
            await server.start()
            return server

        yield start
