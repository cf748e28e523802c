import re

import pytest

from wakeful.server.app import create_app
from wakeful.server.routes import routes

ANONYMOUS = {"Authorization": None}


async def test_only_the_probes_and_signing_in_are_open(api, runtime):
    for probe in ("/health", "/ready"):
        assert await api.ok("GET", probe, headers=ANONYMOUS) == {"status": "ok"}
    closed = [route for route in routes if route.path not in ("/health", "/ready", "/signin")]
    known = [(route.method, re.sub(r"\{\w+\}", "lead", route.path)) for route in closed]
    for method, path in [*known, ("GET", "/nowhere"), ("OPTIONS", "/sessions"), ("GET", "/health/x")]:
        assert await api.refusal(method, path, {"message": "go"}, ANONYMOUS) == (401, "unauthorized"), path
    assert not (await runtime.sessions()).items


@pytest.mark.parametrize("form", ["", "Bearer", "Bearer wrong", "Bearer é", "Bearer {}x", "Basic {}", "{}"])
async def test_a_wrong_token_is_refused(api, form):
    async with api.open("GET", "/sessions", headers={"Authorization": form.format(api.token)}) as response:
        assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert api.token not in await response.text()


async def test_the_scheme_may_be_in_any_case(api):
    await api.ok("GET", "/sessions", headers={"Authorization": f"bearer  {api.token}"})


async def test_the_host_must_be_loopback(api):
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8080", "[::1]", "[::1]:5050"):
        await api.ok("GET", "/sessions", headers={"Host": host})
    for host in ("other.example", "localhost.other.example", "127.0.0.1.example:80", "localhost:1@x.example", ""):
        for path in ("/sessions", "/health"):
            assert await api.refusal("GET", path, headers={"Host": host}) == (421, "foreign_host")


async def test_an_origin_must_be_our_own(api):
    await api.ok("GET", "/sessions", headers={"Origin": api.url})
    for origin in ("http://other.example", "null", "", "http://127.0.0.1:1", api.url.replace("http", "https")):
        assert await api.refusal("GET", "/sessions", headers={"Origin": origin}) == (403, "foreign_origin")


async def test_there_is_no_app_without_a_token(runtime):
    with pytest.raises(ValueError, match="token"):
        create_app(runtime, "")
