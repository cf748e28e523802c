import asyncio
import json
import os
import signal
import socket
import sys

import aiohttp
import pytest

from wakeful.errors import ConfigError, Unavailable
from wakeful.server.serve import serving
from wakeful.testing import say

SERVER = """
import asyncio, sys
from wakeful import Runtime
from wakeful.server.serve import serving

async def main():
    async with Runtime(state_dir="state") as runtime, serving(runtime, int(sys.argv[1])) as url:
        print(url, "mcp" in sys.modules, flush=True)
        await asyncio.Event().wait()

asyncio.run(main())
"""


async def test_it_is_announced_while_it_is_up(runtime):
    note = runtime.state_dir / "server.json"
    signals = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    async with serving(runtime, 0) as url:
        assert url.startswith("http://127.0.0.1:")
        assert json.loads(note.read_text()) == {"url": url, "pid": os.getpid(), "folder": str(runtime.scratch_dir)}
        assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == signals
    assert not note.exists()
    with pytest.raises(Unavailable):
        await runtime.chat("lead", "go")


async def test_a_port_that_cannot_be_used(runtime):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for bad, complaint in {port: f"{port} is already in use", 70_000: "0 to 65535"}.items():
            with pytest.raises(ConfigError, match=complaint):
                async with serving(runtime, bad):
                    pass
    assert not (runtime.state_dir / "server.json").exists()


async def test_leaving_ends_waits_and_streams(api, model, server, handlers):
    chat = asyncio.create_task(api.problem("POST", "/agents/lead/chat", {"message": "go"}))
    session = f"/sessions/{(await model.next('lead')).session_id}"
    [mail] = (await api.get(f"{session}/mail"))["items"]
    poll = asyncio.create_task(api.refusal("GET", f"/requests/{mail['id']}?wait=final"))
    async with api.open("GET", f"{session}/events") as stream:
        await stream.content.readuntil(b"run.started")
        await handlers(3)
        await server.aclose()
        assert (await stream.read()).endswith(b"\n\n")
    assert await poll == (503, "unavailable")
    assert [(await chat)[field] for field in ("status", "code", "request_id")] == [503, "wait_interrupted", mail["id"]]


async def test_leaving_drops_clients_that_stall(api, model, server, handlers):
    model.script("lead", say("x" * 20_000_000))
    request = await api.chat()
    async with (
        api.raw(f"GET /sessions/{request['session_id']}/events") as (reader, _),
        api.raw("POST /agents/lead/chat", "Content-Length: 100"),
    ):
        await reader.readuntil(b"chat.iteration")
        await handlers(2)
        await server.aclose()
        await handlers(0)


async def test_it_starts_lean_and_can_rebind_after_a_kill(tmp_path):
    port = "0"
    for _ in range(2):
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", SERVER, port, cwd=tmp_path, stdout=asyncio.subprocess.PIPE
        )
        async with aiohttp.ClientSession() as http:
            try:
                url, mcp_loaded = (await process.stdout.readline()).decode().split()
                assert port in ("0", url.rpartition(":")[2]) and mcp_loaded == "False"
                port = url.rpartition(":")[2]
                assert json.loads((tmp_path / "state/server.json").read_text())["pid"] == process.pid
                token = (tmp_path / "state/token").read_text().strip()
                response = await http.get(f"{url}/sessions", headers={"Authorization": f"Bearer {token}"})
                assert (await response.json())["items"] == []
            finally:
                process.kill()  # with a connection open, which keeps the port busy for a while
                await process.communicate()


async def test_a_request_that_offers_http2_keeps_its_body(api, model):
    model.script("lead", lambda call: say(call.news))
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert (await api.ok("POST", "/agents/lead/chat", {"message": "go"}, offer))["content"] == "go"
