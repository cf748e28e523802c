"""The application, mounted in a user's own."""

import asyncio
import socket

import aiohttp
import openai
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from yarl import URL

from tests.server.conftest import TOKEN, Api
from tests.server.mcp.test_tools import call, connect
from wakeful.server.app import create_app
from wakeful.testing import say

ANONYMOUS = {"Authorization": None}


@pytest.fixture
async def api(runtime, prefix):
    app = create_app(runtime, TOKEN, allowed_hosts=["shop.example"])
    site = Starlette(routes=[Mount(prefix.replace("acme", "{id}"), app)]) if prefix else app
    server = uvicorn.Server(uvicorn.Config(site, log_config=None, access_log=False, lifespan="on", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        async with aiohttp.ClientSession() as http:
            api = Api(f"http://127.0.0.1:{listener.getsockname()[1]}", http)
            api.url += prefix
            yield api
        server.should_exit = True
        await serving


@pytest.mark.parametrize("prefix", ["/shops/acme"])
async def test_every_door_is_under_the_prefix(api, model):
    model.always("lead", say("Hello."))
    request = await api.chat()
    assert (await api.get(f"/requests/{request['request_id']}"))["content"] == "Hello."
    async with openai.AsyncOpenAI(base_url=f"{api.url}/v1", api_key=TOKEN) as sdk:
        completion = await sdk.chat.completions.create(model="lead", messages=[{"role": "user", "content": "go"}])
        assert completion.choices[0].message.content == "Hello."
    async with connect(api) as client:
        assert (await call(client, "agent_spawn", agent="lead", initial_message="go"))["content"] == "Hello."
    for path in ("", "/", "/console/main.js"):
        async with api.open("GET", path, headers=ANONYMOUS) as response:
            assert response.status == 200
    await api.ok("GET", "/sessions", headers={"Host": "shop.example", "Origin": "https://shop.example"})
    assert await api.refusal("GET", "/sessions", headers={"Host": "other.example"}) == (421, "foreign_host")


@pytest.mark.parametrize("prefix", ["", "/console", "/health", "/v1"])
async def test_no_prefix_or_spelling_makes_a_route_public(api, prefix):
    await api.ok("GET", "/health", headers=ANONYMOUS)
    await api.get("/sessions/")
    for path in ("/sessions", "//sessions", "/health/../sessions", "/sessions%0A", "/mcp", "/v1/models"):
        for spelling in (path, prefix + path, "/console" + path):
            async with api.http.get(URL(api.url + spelling, encoded=True)) as response:
                assert response.status in (401, 404) and (spelling != path or "%" in path or response.status == 401)
