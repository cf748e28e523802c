"""No test here can leave the machine: names resolve from a table, and a socket connects only to a test's servers."""

import asyncio
import gzip
import socket
import ssl
import subprocess
import sys
from functools import partial
from urllib.parse import urlsplit

import aiohttp
import pytest
from aiohttp import web

from tests.providers.authority import make_authority, needs_openssl, serving
from wakeful.testing import say, use
from wakeful.tools import fetch
from wakeful.tools.addresses import is_public
from wakeful.tools.base import ToolError
from wakeful.tools.web import web_fetch

PUBLIC = "11.0.0.1"


class Internet:
    def __init__(self):
        self.names = {"site.test": [PUBLIC], "other.test": [PUBLIC]}
        self.pages, self.requests, self.dialled = {}, [], []
        self.model_address = None

    def serve(self, path, body=b"", kind="text/plain", status=200, **headers):
        headers = {"Content-Type": kind} | {name.replace("_", "-"): value for name, value in headers.items()}
        self.pages[path] = {"body": body, "status": status, "headers": headers}

    async def answer(self, request):
        self.requests.append(request)
        page = self.pages[request.path]
        response = await page() if callable(page) else web.Response(**page)
        response.force_close()
        return response

    async def resolve(self, host, port, **_):
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [
            (socket.AF_INET6, socket.SOCK_STREAM, 6, "", (each, port, 0, 0))
            if ":" in each
            else (socket.AF_INET, socket.SOCK_STREAM, 6, "", (each, port))
            for each in self.names[host]
        ]


@pytest.fixture(autouse=True)
async def internet(monkeypatch):
    internet, loop = Internet(), asyncio.get_running_loop()
    runner = web.ServerRunner(web.Server(internet.answer, handler_cancellation=True))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    internet.runner = runner

    class Tethered(socket.socket):
        def connect(self, address):
            if address == internet.model_address:
                return super().connect(address)
            internet.dialled.append(address[0])
            if self.family != socket.AF_INET:
                raise ConnectionRefusedError
            return super().connect(runner.addresses[-1 if address[1] == 443 else 0])

    monkeypatch.setattr(socket, "socket", Tethered)
    monkeypatch.setattr(loop, "getaddrinfo", internet.resolve)
    yield internet
    await runner.cleanup()


@pytest.fixture
def get(call):
    return lambda path: call(web_fetch, url=path if ":" in path else f"http://site.test{path}")


@needs_openssl
async def test_https_needs_a_known_authority_and_the_right_name(internet, get, tmp_path, monkeypatch):
    await web.TCPSite(internet.runner, "127.0.0.1", 0, ssl_context=serving(make_authority(tmp_path))).start()
    internet.names["models.invalid"] = [PUBLIC]
    internet.serve("/", b"Private.")
    with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
        await get("https://models.invalid/")
    trust = ssl.create_default_context(cafile=tmp_path / "cert")
    monkeypatch.setattr(aiohttp, "TCPConnector", partial(aiohttp.TCPConnector, ssl=trust))
    with pytest.raises(ToolError, match="Hostname mismatch"):
        await get("https://site.test/")
    assert await get("https://models.invalid/") == "Private."
    assert [request.secure for request in internet.requests] == [True]


async def test_a_page_as_text(internet, get):
    page = """<!doctype html><title>A &amp; B</title><style>p{}</style><script>if (a<b) "<p>no"</script><!-- <p>no -->
        <h2>Use  <code>f()</code></h2><p>See <a title="a>b" href='../x?a&copy=1&amp;b'>this</a>,<br>1 < 2.
        <a href="javascript:go()">Go</a><a href=/empty></a><svg><text>no</text></svg>
        <ul><li><p>one<li><img alt=two></ul><pre><code>if a:\n    <b>b</b> &lt; 1\n</code></pre>
        <table><tr><th>k<th>v<tr><td>1</td> <td>2</td></table>"""
    internet.serve("/docs/a/b", page.encode(), "text/html")
    assert await get("/docs/a/b#part") == (
        "# A & B\n\n## Use `f()`\n\nSee [this](http://site.test/docs/x?a&copy=1&b),\n1 < 2. Go\n\n- one\n- two\n\n"
        "```\nif a:\n    b < 1\n```\n\nk | v\n1 | 2"
    )
    assert internet.dialled == [PUBLIC]


@pytest.mark.parametrize(
    ("body", "kind", "text"),
    [
        (b'{"a":  "<b>"}', "application/problem+json", '{"a":  "<b>"}'),
        ("é  <b>\n".encode(), "text/plain", "é  <b>\n"),
        (b"\x93\xe9", "text/plain; charset=ISO-8859-1", "“é"),
        ("<meta charset='shift_jis'>日本".encode("shift_jis"), "text/html", "日本"),
        ("é".encode("utf-16"), "text/plain; charset=utf-8", "é"),
        (b"a\xff", "text/plain; charset=zlib", "a\ufffd"),
        (rb"\ud800", "text/plain; charset=unicode_escape", r"\ud800"),
    ],
)
async def test_text_in_its_charset(internet, get, body, kind, text):
    internet.serve("/", body, kind)
    assert await get("/") == text


@pytest.mark.parametrize("piece", ["<a ", "<!--", "<a b='", "<script>", "&#1", "1", "<", "</", "<a href=x>y", "<code>"])
async def test_a_broken_page_is_read_to_its_end(internet, get, piece):
    internet.serve("/", f"start &#{piece * (200_000 // len(piece))}".encode(), "text/html")
    assert (await get("/")).startswith("start")


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.1", "2130706433", "0x7f.0.0.1", "0177.0.0.1", "127.0.0.1.", "0", "10.0.0.1"),
        *("[::1]", "[::]", "[::ffff:127.0.0.1]", "[::ffff:7f00:1]", "[fe80::1%25lo]", "\uff11\uff12\uff17.0.0.1"),
    ],
)
async def test_a_private_address_in_any_spelling(internet, get, host):
    with pytest.raises(ToolError, match="not a public address"):
        await get(f"http://{host}/")
    assert not internet.dialled


def test_which_addresses_are_public():
    private = "169.254.0.1 100.64.0.1 172.16.0.1 192.168.0.1 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 fd00::1"
    wrapped = "::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1 fec0::1 ff0e::1"
    assert not [address for address in f"{private} {wrapped}".split() if is_public(address)]
    assert all(map(is_public, [PUBLIC, "2a00::1", f"64:ff9b::{PUBLIC}"]))


@pytest.mark.parametrize("answer", [["127.0.0.1"], ["::ffff:10.0.0.1"], ["::1", "127.0.0.1"]])
async def test_a_name_that_resolves_to_a_private_address(internet, get, answer):
    internet.names["site.test"] = answer
    with pytest.raises(ToolError, match="not a public address"):
        await get("/")
    assert not internet.dialled


async def test_a_name_that_turns_private_for_a_redirect(internet, get):
    async def rebind():
        internet.names["site.test"] = ["127.0.0.1"]
        return web.Response(status=302, headers={"Location": "http://site.test:81/secret"})

    internet.pages["/"] = rebind
    with pytest.raises(ToolError, match="not a public address"):
        await get("/")
    assert internet.dialled == [PUBLIC]


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("file:///nothing", "https://"),
        ("ftp://site.test/", "https://"),
        ("http://user:word@site.test/", "password"),
        ("http://10.0.0.1/", "not a public address"),
        ("http://site.test:99999/", "not valid|out of range"),
        ("http://[site/", "IPv6"),
    ],
)
async def test_what_is_refused_directly_is_refused_after_a_redirect(internet, get, url, why):
    internet.serve("/", status=302, Location=url)
    for start in (url, "/"):
        with pytest.raises(ToolError, match=why):
            await get(start)
    assert internet.dialled == [PUBLIC]


async def test_redirects_stay_on_the_host(internet, get):
    internet.serve("/a", status=301, Location="b")
    internet.serve("/b", b"here")
    internet.serve("/away", status=307, Location="//other.test/b")
    assert await get("/a") == "here"
    assert (await get("/away")).endswith("call web_fetch with http://other.test/b")
    assert {request.host for request in internet.requests} == {"site.test"}


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("/loop", "10 redirects"),
        ("/gone", "status 404.\nNo such page"),
        ("/image", "image/png"),
        ("/binary", "only text"),
        ("/corrupt", "failed"),
        ("http://unknown.test/", "not known"),
        ("http://site.test\\@other.test/", "backslash"),
        (f"http://{'a' * 70}.test/", "failed|not valid"),
    ],
)
async def test_failures_name_their_cause(internet, get, url, why):
    internet.serve("/loop", status=302, Location="/loop")
    internet.serve("/gone", b"<p>No such page", "text/html", status=404)
    internet.serve("/image", b"x", "image/png")
    internet.serve("/binary", b"\0\1", "application/octet-stream")
    internet.serve("/corrupt", b"not gzip", Content_Encoding="gzip")
    with pytest.raises(ToolError, match=why):
        await get(url)


async def test_a_body_is_bounded_after_decompression(internet, get):
    internet.serve("/", gzip.compress(b"a" * 4 * fetch.MAX_BYTES), Content_Encoding="gzip")
    note, text = (await get("/")).split("\n")
    assert ("5,242,880 bytes" in note, len(text)) == (True, fetch.MAX_BYTES)


async def test_a_silent_server_is_given_up_on(internet, get, monkeypatch):
    monkeypatch.setattr(fetch, "TIMEOUT_SECONDS", 0.05)
    internet.pages["/"] = asyncio.Event().wait
    with pytest.raises(ToolError, match="took more than"):
        await get("/")


async def test_no_proxy_or_login_of_the_user_is_used(internet, get, put, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://other.test")
    monkeypatch.setenv("NETRC", str(put("netrc", "machine site.test login user password dummy")))
    internet.names["other.test"] = ["11.0.0.2"]
    internet.serve("/", b"here")
    await get("/")
    assert (internet.dialled, "Authorization" in internet.requests[0].headers) == ([PUBLIC], False)


def test_it_is_repeatable_and_imports_nothing_until_used():
    script = "import sys, wakeful.tools.web; sys.exit('aiohttp' in sys.modules or 'yarl' in sys.modules)"
    assert web_fetch.repeatable
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


async def test_an_agent_is_asked_once_for_a_host_and_an_allowed_one_is_still_checked(internet, rig, model):
    internet.model_address = ("127.0.0.1", urlsplit(model.providers["scripted"].base_url).port)
    internet.names["inner.test"] = ["127.0.0.1"]
    internet.serve("/", b"Hello.")
    runtime = await rig.start("lead", permissions={"allow": ["web_fetch(inner.test)"]})
    fetches = (use("web_fetch", url=f"http://{host}.test/") for host in ("site", "site", "inner"))
    model.script("lead", *fetches, say("Read."))
    request = await runtime.chat("lead", "Read.", wait="none")
    asked = await rig.event(request.session_id, "approval.requested")
    assert not internet.dialled
    await runtime.decide(asked.approval_id, "always")
    await rig.final(request)
    assert ["Hello." in call.news for call in model.calls[1:]] == [True, True, False]
    assert (await runtime.grants(), internet.dialled) == (["web_fetch(site.test)"], [PUBLIC, PUBLIC])
