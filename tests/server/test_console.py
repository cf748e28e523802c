import pytest

from wakeful.server import console, signin

ANONYMOUS = {"Authorization": None}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "console"
    (folder / "views").mkdir(parents=True)
    for name in ("index.html", "views/a.js", "notes.py", ".hidden.js", "../outside.js"):
        (folder / name).write_text(name)
    monkeypatch.setattr(console, "FOLDER", folder)
    return folder


async def test_the_page_needs_no_token_and_allows_nothing_foreign(api):
    async with api.open("GET", "/", headers=ANONYMOUS) as page:
        assert (page.status, page.content_type) == (200, "text/html")
        policy = page.headers["Content-Security-Policy"]
        assert {word for part in policy.split("; ") for word in part.split()[1:]} == {"'none'", "'self'", "'script'"}
        assert (page.headers["X-Content-Type-Options"], page.headers["Referrer-Policy"]) == ("nosniff", "no-referrer")
    assert await api.refusal("GET", "/", headers={"Host": "example.com"}) == (421, "foreign_host")
    assert await api.refusal("POST", "/", headers=ANONYMOUS) == (405, "method_not_allowed")


def test_every_file_of_the_console_has_a_media_type():
    assert {path.suffix for path in console.FOLDER.rglob("*") if path.is_file()} <= console.MEDIA_TYPES.keys()


async def test_a_file_is_revalidated(api, folder):
    async with api.open("GET", "/console/views/a.js") as first:
        assert (first.content_type, first.headers["Cache-Control"]) == ("text/javascript", "no-cache")
    cached = {"If-None-Match": first.headers["ETag"]}
    async with api.open("GET", "/console/views/a.js", headers=cached) as same:
        assert same.status == 304
    (folder / "views/a.js").write_text("upgraded")
    async with api.open("GET", "/console/views/a.js", headers=cached) as changed:
        assert await changed.text() == "upgraded"
    async with api.open("HEAD", "/console/views/a.js") as head:
        assert (head.status, await head.read()) == (200, b"")


async def test_only_the_consoles_own_files_are_served(api, folder):
    names = ["../outside.js", "%2e%2e/outside.js", "..%5coutside.js", f"{folder.parent}/outside.js", "../sessions"]
    for name in [*names, "notes.py", ".hidden.js", "views", "", "a%00.js", "x" * 5000 + ".js"]:
        async with api.raw(f"GET /console/{name}") as (reader, _):
            assert b" 404 " in await reader.readline(), name


async def test_a_code_signs_in_once(api):
    code = {"code": (await api.ok("POST", "/signin/codes"))["code"]}
    foreign = {**ANONYMOUS, "Origin": "http://example.com"}
    assert await api.refusal("POST", "/signin", code, foreign) == (403, "foreign_origin")
    async with api.open("POST", "/signin", code, ANONYMOUS) as response:
        assert await response.json() == {"token": api.token}
    for body in (code, {"code": ""}, {"code": api.token}):
        assert await api.refusal("POST", "/signin", body, ANONYMOUS) == (401, "unauthorized")
    assert await api.refusal("POST", "/signin", {"code": "x" * 5000}, ANONYMOUS) == (413, "too_large")


def test_a_code_expires(clock):
    codes = signin.SignIn()
    early, late = codes.issue(), codes.issue()
    clock.advance(signin.LIFETIME_SECONDS - 60)
    assert codes.redeem(early.code)
    clock.advance(61)
    assert not codes.redeem(late.code)
