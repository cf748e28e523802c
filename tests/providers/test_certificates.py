import asyncio
import base64
from contextlib import suppress

import pytest

from tests.providers.authority import make_authority, needs_openssl, serving
from tests.providers.endpoint import Endpoint
from wakeful.errors import ModelError
from wakeful.providers.transport import CA_VARIABLES
from wakeful.schema.config import Price

pytestmark = needs_openssl


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return make_authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
async def secure(authority):
    async with Endpoint(serving(authority)) as started:
        yield started


async def test_an_unknown_authority_is_refused_without_a_retry(secure, complete, listener):
    with pytest.raises(ModelError, match="SSL_CERT_FILE"):
        await complete(base_url=secure.url)
    assert (secure.requests, listener.retries) == ([], [])


@pytest.mark.parametrize("variable", CA_VARIABLES)
async def test_each_usual_variable_names_an_authority(secure, complete, authority, monkeypatch, variable):
    monkeypatch.setenv(variable, str(authority if variable.endswith("DIR") else authority / "cert"))
    assert (await complete(base_url=secure.url)).text == "ok"


async def test_a_bundle_that_cannot_be_read_is_named_only_where_it_is_needed(secure, complete, monkeypatch, tmp_path):
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "missing"))
    assert (await complete()).text == "ok"
    with pytest.raises(ModelError, match=r"CURL_CA_BUNDLE names .*missing"):
        await complete(base_url=secure.url)


async def test_https_is_tunnelled_through_a_proxy(secure, complete, models, authority, monkeypatch):
    asked, closed = [], asyncio.Event()

    async def pipe(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()

    async def tunnel(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await asyncio.open_connection(*secure.address.split(":"))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))
        closed.set()

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority / "cert"))
        step = await complete(base_url="https://models.invalid/v1", prices={"m": Price(input=1, output=1)})
        await models.close()
        await closed.wait()
    assert (step.text, [head.split()[:2] for head in asked]) == ("ok", [[b"CONNECT", b"models.invalid:443"]])
    assert b"Proxy-Authorization: Basic " + base64.b64encode(b"me:p@ss") in asked[0]
    assert not {"proxy-authorization", "authorization"} & set(secure.requests[0].headers)
