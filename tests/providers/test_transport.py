import asyncio
import base64
import gzip
import os
import socket
from pathlib import Path

import pytest
from yarl import URL

from tests.providers.endpoint import DONE, HANG_UP, Endpoint, Prompt, delta, gate, says, send, stay_open
from wakeful.errors import ModelError
from wakeful.providers import transport
from wakeful.providers.failures import Failure
from wakeful.schema.config import Price

PRICES = {"m": Price(input=1, output=1)}


async def test_a_connection_is_used_again_even_if_the_body_ends_late(endpoint, complete, listener, monkeypatch):
    monkeypatch.setattr(transport, "DRAIN_SECONDS", 60)
    opened = asyncio.Event()
    endpoint.reply(says(), gate(opened))
    endpoint.refuse(500, "busy")
    first = asyncio.create_task(complete())
    await listener.shown.get()
    opened.set()
    await first
    await complete()
    assert (len(endpoint.requests), endpoint.connections) == (3, 1)


@pytest.mark.parametrize("ending", [DONE, DONE.rstrip(), delta("stop")])
async def test_a_socket_left_open_after_the_answer_is_closed(endpoint, complete, monkeypatch, ending):
    monkeypatch.setattr(transport, "DRAIN_SECONDS", 0.01)
    monkeypatch.setattr(transport, "USAGE_SECONDS", 0.01)
    endpoint.reply(delta(content="Hi") + ending, stay_open)
    assert (await complete()).text == "Hi"
    await endpoint.hung_up.wait()


async def test_a_connection_lost_after_the_finish_loses_nothing(endpoint, complete):
    endpoint.reply(delta("stop", content="Hi"), HANG_UP)
    assert (await complete()).text == "Hi"


async def test_a_kept_connection_that_the_server_has_closed_is_replaced_at_once(endpoint, complete, listener):
    await complete()
    endpoint.reply(status=None)
    assert (await complete(max_retries=0)).text == "ok"
    assert (endpoint.connections, listener.retries) == (2, [])
    endpoint.reply(status=None, times=2)
    with pytest.raises(ModelError, match="the connection broke"):
        await complete(max_retries=0)


async def test_cancelling_hangs_up(endpoint, complete, listener):
    endpoint.reply(delta(content="Hi"), stay_open)
    call = asyncio.create_task(complete())
    await listener.shown.get()
    call.cancel()
    await endpoint.hung_up.wait()
    assert call.cancelled()


def drip(data, times):
    async def write(reader, writer):
        for _ in range(times):
            send(writer, data)
            await writer.drain()
            await asyncio.sleep(0.01)

    return write


async def test_comments_are_not_progress(endpoint, complete):
    endpoint.reply(drip(b": wait\n\n", times=10**6))
    with pytest.raises(ModelError, match=r"no progress in 0\.1 s"):
        await complete(idle_timeout_seconds=0.1, max_retries=0)


async def test_a_slow_answer_may_outlast_the_idle_timeout(endpoint, complete):
    endpoint.reply(drip(delta(content="a"), times=120), DONE)
    assert (await complete(idle_timeout_seconds=1, max_retries=0)).text == "a" * 120


async def test_a_response_is_bounded(endpoint, complete, monkeypatch):
    monkeypatch.setattr("wakeful.providers.exchange.MAX_RESPONSE_BYTES", 1000)
    endpoint.reply(b"data: " + b"x" * 1000, stay_open)
    with pytest.raises(ModelError, match="longer than 1,000 bytes"):
        await complete()
    endpoint.reply(b"x" * transport.MAX_ERROR_BYTES, stay_open, status=400)
    with pytest.raises(ModelError, match=r"HTTP 400: x{1000,2000}$"):
        await complete()


async def test_calls_are_not_capped(endpoint, complete, listener):
    opened = asyncio.Event()
    endpoint.reply(delta(content="Hi"), gate(opened), DONE, times=110)
    calls = asyncio.gather(*(complete() for _ in range(110)))
    for _ in range(110):
        await listener.shown.get()
    opened.set()
    assert {step.text for step in await calls} == {"Hi"}


async def test_a_compressed_answer_from_a_url_with_a_query(endpoint, complete):
    endpoint.reply(gzip.compress(says("Unpacked.")), headers={"Content-Encoding": "gzip"})
    assert (await complete(base_url=f"{endpoint.url}?api-version=a%2Bb&x=1")).text == "Unpacked."
    assert endpoint.requests[0].target == "/v1/chat/completions?api-version=a%2Bb&x=1"


async def test_a_refusal_that_comes_before_the_body_is_read(complete):
    done = asyncio.Event()

    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 401 No\r\nContent-Length: 7\r\n\r\nBad key")
        await done.wait()
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        try:
            with pytest.raises(ModelError, match="HTTP 401: Bad key"):
                await complete(prompt=Prompt(system="x" * 2**24), base_url=url)
        finally:
            done.set()


async def test_a_server_that_is_down_is_named(complete):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"(can't connect to {address}|no progress).*tried 3 times"):
            await complete(base_url=f"http://{address}", idle_timeout_seconds=3)


async def test_redirects_are_not_followed(endpoint, complete):
    async with Endpoint() as other:
        endpoint.refuse(307, "", {"Location": other.url})
        with pytest.raises(ModelError, match=f"Check base_url: it leads to {other.url}"):
            await complete()
        assert not other.connections


async def test_no_cookies_no_netrc_and_no_proxy_for_loopback(endpoint, complete, monkeypatch):
    Path(os.environ["HOME"], ".netrc").write_text("default login me password dummy\n")
    endpoint.reply(says(), headers={"Set-Cookie": "a=b"})
    async with Endpoint() as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"http://{proxy.address}")
        for _ in range(2):
            await complete(base_url=endpoint.url.replace("127.0.0.1", "localhost"))
        assert not proxy.connections
    assert not {"cookie", "authorization"} & set(endpoint.requests[1].headers)


async def test_a_proxy_is_used_and_looked_up_once(endpoint, complete, monkeypatch):
    async with Endpoint() as later:
        for proxy in (endpoint, later):
            monkeypatch.setenv("HTTP_PROXY", f"http://me:dummy@{proxy.address}")
            await complete(base_url="http://models.invalid/v1", prices=PRICES)
    assert [request.target for request in endpoint.requests] == ["http://models.invalid/v1/chat/completions"] * 2
    assert endpoint.requests[0].headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:dummy').decode()}"


async def test_a_proxys_refusal_hides_its_password(endpoint, complete, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"me:dummy@{endpoint.address}")
    endpoint.refuse(407)
    with pytest.raises(ModelError, match=r"^test:m: HTTP 407: the proxy refused the connection$"):
        await complete(base_url="https://models.invalid/v1", prices=PRICES)


def test_no_proxy_exempts_a_host_from_a_proxy_that_cannot_be_used(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.invalid")
    monkeypatch.setenv("NO_PROXY", "inside.invalid")
    assert transport.find_proxy(URL("https://models.inside.invalid")) is None
    with pytest.raises(Failure, match="ALL_PROXY must be an http or https URL"):
        transport.find_proxy(URL("https://models.invalid"))
