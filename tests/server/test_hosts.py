"""Listening elsewhere than on 127.0.0.1, behind a proxy, and for probes."""

import json

import aiohttp
import pytest

from tests.server.conftest import Api
from wakeful.errors import ConfigError
from wakeful.server.app import create_app
from wakeful.server.hosts import Hosts
from wakeful.server.serve import serving

NAME = "agents.example.com"


@pytest.fixture
async def proxied(runtime, monkeypatch):
    monkeypatch.setenv("WAKEFUL_ALLOWED_HOSTS", f"{NAME.upper()}, other.example.com")
    async with serving(runtime, 0, host="127.0.0.2") as url, aiohttp.ClientSession() as http:
        yield Api(url, http)


async def test_beyond_loopback_the_hosts_must_be_named(runtime):
    for host in ("0.0.0.0", "::", "192.0.2.1"):
        with pytest.raises(ConfigError, match="WAKEFUL_ALLOWED_HOSTS"):
            create_app(runtime, "token", host=host)
    assert [Hosts(host, [NAME]).own for host in ("0.0.0.0", "::", "192.0.2.1")] == ["127.0.0.1", "[::1]", "192.0.2.1"]


@pytest.mark.parametrize("name", ["*", "*.example.com", f"https://{NAME}", f"{NAME}:443", ""])
def test_an_allowed_host_is_a_plain_name(name):
    with pytest.raises(ConfigError, match="no scheme, port or wildcard"):
        Hosts(allowed=[name])


async def test_only_the_named_hosts_are_served_but_a_probe_may_use_an_address(proxied):
    assert proxied.url.startswith("http://127.0.0.2:")
    await proxied.get("/sessions")
    for host in (NAME, f"{NAME}:8443", "other.example.com", "localhost"):
        await proxied.ok("GET", "/sessions", headers={"Host": host})
    for host in (f"x.{NAME}", f"{NAME}.example", "192.0.2.1:5050"):
        assert await proxied.refusal("GET", "/sessions", headers={"Host": host}) == (421, "foreign_host")
    for probe in ("/health", "/ready"):
        for host in ("192.0.2.1:5050", "[2001:db8::1]:5050"):
            await proxied.ok("GET", probe, headers={"Host": host, "Authorization": None})
        assert await proxied.refusal("GET", probe, headers={"Host": "x.example"}) == (421, "foreign_host")


async def test_a_page_behind_a_tls_proxy_is_our_own(proxied):
    for host, origin in (NAME, NAME), (f"{NAME}:8443", f"{NAME}:8443"), ("127.0.0.1:5050", NAME):
        await proxied.ok("GET", "/sessions", headers={"Host": host, "Origin": f"https://{origin}"})
    for origin in ("https://x.example", f"https://{NAME}:8443", f"https://{NAME}.example", "https://localhost", NAME):
        headers = {"Host": NAME, "Origin": origin}
        assert await proxied.refusal("GET", "/sessions", headers=headers) == (403, "foreign_origin")


async def test_a_server_that_is_shutting_down_is_alive_and_not_ready(api, runtime):
    runtime.begin_shutdown()
    assert await api.refusal("GET", "/ready") == (503, "unavailable")
    await api.get("/health")


async def test_a_server_leaves_anothers_announcement(runtime, server):
    note = runtime.state_dir / "server.json"
    async with serving(runtime, 0):
        later = await server.enter_async_context(serving(runtime, 0))
    assert json.loads(note.read_text())["url"] == later
