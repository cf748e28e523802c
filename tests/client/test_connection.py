import asyncio
import ssl
import subprocess
from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from wakeful import Client
from wakeful.errors import ConfigError, InvalidInput, NotFound, Unauthorized, Unavailable
from wakeful.testing import say, use


async def test_a_wait_a_send_and_the_streams_outlive_a_restart(rig, model, server, client):
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Count."), say("Twelve."))
    waiting = asyncio.create_task(client.chat("lead", "How many?", wait="final"))
    call = await model.next("helper")
    root = (await client.session(call.session_id)).root_id
    async with aclosing(client.events(root, tree=True)) as events, aclosing(client.watch()) as changes:
        assert (await anext(changes)).resync
        seen = [await anext(events)]
        while (seen[-1].session_id, seen[-1].type) != (call.session_id, "run.started"):
            seen.append(await anext(events))

        await server.stop()
        sending = asyncio.create_task(client.chat("helper", "Meanwhile.", wait="final"))
        model.always("helper", say("12"))
        await server.start()

        assert [(await waiting).content, (await sending).content] == ["Twelve.", "12"]
        while not (await anext(changes)).resync:
            pass
        stored = [event async for event in rig.runtime.events(root, tree=True, follow=False)]
        while len([event for event in seen if event.seq]) < len(stored):
            seen.append(await anext(events))
    for id in (root, call.session_id):
        assert [e for e in seen if e.seq and e.session_id == id] == [e for e in stored if e.session_id == id]
    assert len((await client.sessions(roots=True)).items) == 2


@asynccontextmanager
async def proxy(port, losses, context=None):
    """It passes each request on, and hangs up in place of the first `losses` answers."""

    async def pipe(reader, writer, lossy):
        nonlocal losses
        while data := await reader.read(2**16):
            if lossy and (losses := losses - 1) >= 0:
                break
            writer.write(data)
        writer.transport.abort()

    async def connect(reader, writer):
        pipes.append(asyncio.current_task())
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, to_server, False), pipe(from_server, writer, True), return_exceptions=True)

    pipes = []
    async with await asyncio.start_server(connect, "127.0.0.1", 0, ssl=context) as listener:
        yield f"{'https' if context else 'http'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
        await asyncio.gather(*pipes)


async def test_only_a_change_with_a_key_is_repeated_when_its_answer_is_lost(rig, model, server):
    model.always("lead", say("Hi."))
    async with proxy(server.port, losses=3) as url, Client(url, server.token) as client:
        with pytest.raises(Unavailable):
            await client.tokens.create("alice")
        assert (await client.chat("lead", "Hello.")).content == "Hi."
    assert len((await rig.runtime.sessions()).items) == 1


async def test_https_checks_the_certificate(server, tmp_path):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out crt"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "crt", tmp_path / "key")
    trust = ssl.create_default_context(cafile=tmp_path / "crt")
    async with (
        proxy(server.port, 0, context) as url,
        Client(url, "x") as wary,
        Client(url, server.token, ssl=trust) as client,
    ):
        assert len(await client.agents()) == 2
        with pytest.raises(ConfigError, match="certificate"):
            await wary.agents()


async def test_it_gives_up_in_time_or_at_once_when_refused(rig, model, server, client):
    model.always("lead", say("Hi."))
    for id in ("ses_0", "..", "a/tree"):
        with pytest.raises(NotFound):
            await anext(client.events(id))
    async with Client(server.url, (await client.tokens.create("alice")).secret) as alice:
        await anext(changes := alice.watch())
        await client.tokens.revoke("alice")
        with pytest.raises(Unauthorized):
            await anext(changes)

    request = await client.chat("lead", "Hello.")
    rig.runtime.begin_shutdown()  # Its streams now end at once, as if they were complete.
    async with Client(server.url, server.token, reconnect_seconds=0.01) as hasty:
        with pytest.raises(Unavailable, match=r"Gave up after 0\.01 s"):
            await anext(hasty.events(request.session_id, follow=False))
        await server.stop()
        with pytest.raises(Unavailable, match=r"Gave up.*idempotency_key="):
            await hasty.chat("lead", "Hello.")
    async with Client(server.url, server.token, reconnect_seconds=0) as once:
        with pytest.raises(Unavailable, match=r"doesn't answer\.$"):
            await once.agents()


async def test_a_redirect_is_not_followed():
    paths = []

    async def redirect(request):
        paths.append(request.path)
        return web.Response(status=307, headers={"Location": "/elsewhere"})

    async with RawTestServer(redirect) as mock, Client(str(mock.make_url("/team")), "token") as client:
        with pytest.raises(ConfigError, match="redirects to `/elsewhere`"):
            await client.agents()
    assert paths == ["/team/agents"]


async def test_a_missing_token_and_a_body_that_is_no_json_are_refused_by_name(server, client):
    with pytest.raises(ConfigError, match="not blank"):
        Client(server.url, None)
    with pytest.raises(InvalidInput, match="as JSON"):
        await client.chat("lead", "Go.", output_schema={"enum": [object()]})
