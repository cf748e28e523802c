import asyncio
import json
import logging
from contextlib import AsyncExitStack, asynccontextmanager
from io import BytesIO

import aiohttp
import pytest

from wakeful import Agent, Runtime, Settings
from wakeful.schema.config import Limits, Permissions
from wakeful.server.serve import serving
from wakeful.testing import ScriptedModel, say, use

TOKEN = "test-token-0123456789"
AGENTS = [Agent(name=name, description=f"The {name}.", prompt="Help.") for name in ("lead", "helper")]
SETTINGS = Settings(
    limits=Limits(body_bytes=2**21, message_chars=1_500_000, mailbox=3),
    permissions=Permissions(ask=("write_file(asked/**)",)),
)


class Api:
    """A client of the server under test."""

    def __init__(self, url, http):
        self.url, self.http, self.token = url, http, TOKEN
        self.port = int(url.rpartition(":")[2])

    def open(self, method, path, body=None, headers=None):
        headers = {"Authorization": f"Bearer {TOKEN}", **(headers or {})}
        given = {name: value for name, value in headers.items() if value is not None}
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        return self.http.request(
            method, self.url + path, data=BytesIO(data) if isinstance(data, bytes) else data, headers=given
        )

    async def ok(self, method, path, body=None, headers=None, status=200):
        async with self.open(method, path, body, headers) as response:
            assert (response.status, response.content_type) == (status, "application/json"), await response.text()
            return await response.json()

    async def get(self, path):
        return await self.ok("GET", path)

    async def problem(self, method, path, body=None, headers=None):
        async with self.open(method, path, body, headers) as response:
            assert response.content_type == "application/problem+json", await response.text()
            problem = json.loads(await response.read())
        assert problem["status"] == response.status and problem["title"] and problem["detail"]
        return problem

    async def refusal(self, *args, **kwargs):
        problem = await self.problem(*args, **kwargs)
        return problem["status"], problem["code"]

    async def chat(self, message="go", agent="lead", **fields):
        status = 202 if fields.get("wait") == "none" else 200
        return await self.ok("POST", f"/agents/{agent}/chat", {"message": message, **fields}, status=status)

    async def asked(self, model):
        """A request whose agent wants to write `asked/a.txt`, and the approval that it waits for."""
        write = use("write_file", path="asked/a.txt", content="hi")
        model.always("lead", lambda call: say("Done.") if call.steps else write)
        request = await self.chat(wait="none")
        async with asyncio.timeout(10), self.open("GET", f"/sessions/{request['session_id']}/events") as events:
            while b"approval.requested" not in await events.content.readline():
                pass
        [approval] = (await self.get(f"/approvals?session_id={request['session_id']}"))["items"]
        return request, approval

    @asynccontextmanager
    async def raw(self, request_line, *headers):
        """Send a request's head on a connection of its own, and yield the reader and the writer."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        lines = [f"{request_line} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {TOKEN}", *headers, "", ""]
        writer.write("\r\n".join(lines).encode())
        try:
            yield reader, writer
        finally:
            writer.transport.abort()


@pytest.fixture(autouse=True)
def quiet_log(caplog):
    """No test here gives the server a reason to log an error, or its token."""
    caplog.set_level(logging.DEBUG)
    yield
    records = [record for phase in ("setup", "call", "teardown") for record in caplog.get_records(phase)]
    assert not [record for record in records if record.levelno >= logging.ERROR or TOKEN in record.getMessage()]


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model


@pytest.fixture
def agents():
    return AGENTS


@pytest.fixture
async def runtime(model, agents, tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TOKEN", TOKEN)
    (tmp_path / "work/src").mkdir(parents=True)
    places = {"workspace": tmp_path / "work", "state_dir": tmp_path / "state"}
    async with Runtime(
        agents=agents, providers=model.providers, model=model.name, settings=SETTINGS, **places
    ) as runtime:
        yield runtime


@pytest.fixture
async def server():
    """Closing it stops the server."""
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def api(runtime, server):
    url = await server.enter_async_context(serving(runtime, 0))
    async with aiohttp.ClientSession(read_bufsize=2**22) as http:
        yield Api(url, http)
    await server.aclose()


@pytest.fixture
def handlers():
    """`await handlers(n)` returns once the server is handling exactly n requests."""

    async def reach(count):
        async with asyncio.timeout(10):
            while sum(task.get_coro().__name__ == "run_asgi" for task in asyncio.all_tasks()) != count:
                await asyncio.sleep(0)

    return reach
