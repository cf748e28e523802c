"""The console in real Chromium, on a real server.

    async def test_it(console, model):
        model.script("lead", say("Hi."))
        await console.start("lead")          # agents and settings as for `rig.start`; the page is then signed in
        await console.open("#/inbox")
        await console.restart()              # on the same port, with the page left open

A test fails on a page error, a breach of the Content-Security-Policy, or a request to another origin.
The tests share one tab, and so one event loop: an async fixture here needs `loop_scope="session"`.
"""

import os
import shutil
from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.rig import Rig
from wakeful.project.state import api_token
from wakeful.server.serve import serving
from wakeful.testing import ScriptedModel

PATIENCE_MS = 15_000
DESKTOP = {"width": 1280, "height": 800}
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  reportViolation(`${event.violatedDirective} refused ${event.blockedURI} at ${event.sourceFile}:${event.lineNumber}`));
"""

SIGN_OUT = "localStorage.clear(); dispatchEvent(new StorageEvent('storage')); location.hash = '/'"

expect.set_options(timeout=PATIENCE_MS)


def pytest_itemcollected(item):
    if "chromium" in item.fixturenames:
        item.add_marker(pytest.mark.slow)
        item.add_marker(pytest.mark.asyncio(loop_scope="session"), append=False)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def chromium(tmp_path_factory):
    """This process's one tab. Playwright holds the browser by a pipe, so it ends with pytest, however that ends."""
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The console's tests need `chromium` on PATH.")
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("chromium"))}
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS, env=environment)
        tab = Tab(await browser.new_page(viewport=DESKTOP, locale="en-US", reduced_motion="reduce"))
        await tab.watch_for_faults()
        yield tab
        await browser.close()


# As the suite's own, but in the browser's event loop.
@pytest_asyncio.fixture(loop_scope="session")
async def model():
    async with ScriptedModel() as model:
        yield model


@pytest_asyncio.fixture(loop_scope="session")
async def rig(model, tmp_path):
    rig = Rig(model, tmp_path)
    yield rig
    await rig.stop()


class Tab:
    def __init__(self, page):
        self.page = page
        self.url = None
        self.port = 0
        """Every test's server has it. So a sign-in link changes only the hash, and the scripts are loaded once."""
        self.faults = []

    async def watch_for_faults(self):
        context = self.page.context
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda failure: self.faults.append(failure.error.stack or failure.error.message))
        context.on("request", self._check_origin)
        await context.expose_function("reportViolation", lambda violation: self.faults.append(violation))
        await context.add_init_script(REPORT_VIOLATIONS)

    def _check_origin(self, request):
        if not request.url.startswith((f"{self.url}/", f"blob:{self.url}/", "data:")):
            self.faults.append(f"a request to another origin: {request.url}")

    async def reset(self):
        """Undo what a test may have done, and return its faults."""
        page = self.page
        if page.url.startswith("http"):
            await page.evaluate(SIGN_OUT)
        await page.unroute_all()
        await page.context.set_offline(False)
        await page.emulate_media(color_scheme="light")
        if page.viewport_size != DESKTOP:
            await page.set_viewport_size(DESKTOP)
        faults, self.faults = self.faults, []
        return faults


class Console:
    def __init__(self, rig, tab):
        self.rig, self.page, self._tab = rig, tab.page, tab
        self.url = None
        self._server = AsyncExitStack()

    @property
    def runtime(self):
        return self.rig.runtime

    @property
    def token(self):
        return api_token(self.rig.state_dir)

    async def start(self, *agents, signed_in=True, **settings):
        """Agents and settings are as for `rig.start`. Returns the runtime."""
        await self.rig.start(*agents, **settings)
        await self._serve()
        if signed_in:
            await self.sign_in(self.token)
        return self.runtime

    async def sign_in(self, token):
        async with self.page.expect_response(f"{self.url}/watch"):
            await self.page.goto(await self.signin_link(token))

    async def signin_link(self, token):
        response = await self.page.request.post(
            f"{self.url}/signin/codes", headers={"Authorization": f"Bearer {token}"}
        )
        assert response.ok, await response.text()
        return f"{self.url}/#signin={(await response.json())['code']}"

    async def open(self, fragment=""):
        await self.page.goto(f"{self.url}/{fragment}")

    async def stop(self):
        """Stop the server and its runtime, and leave the page open."""
        await self._server.aclose()
        await self.rig.stop()

    async def restart(self):
        """Start a new runtime and server, on the same state and port. Returns the runtime."""
        await self.stop()
        await self.rig.restart()
        await self._serve()
        return self.runtime

    async def _serve(self):
        self.url = await self._server.enter_async_context(serving(self.runtime, self._tab.port))
        self._tab.url = self.url
        self._tab.port = int(self.url.rpartition(":")[2])


@pytest_asyncio.fixture(loop_scope="session")
async def console(chromium, rig):
    console = Console(rig, chromium)
    yield console
    try:
        assert not await chromium.reset()
    finally:
        await console.stop()
