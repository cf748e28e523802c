"""The console in real Chromium, on a real server.

    async def test_it(console, model):
        model.script("lead", say("Hi."))
        await console.start("lead")          # agents and settings as for `rig.start`; the page is then signed in
        await console.open("#/inbox")
        await console.restart()              # on the same port, with the page left open

A test fails on a page error, a breach of the Content-Security-Policy, or a request to another origin.
"""

import os
import shutil
import signal
import subprocess
from contextlib import AsyncExitStack

import pytest
from playwright.async_api import async_playwright, expect

from wakeful.project.state import api_token
from wakeful.server.serve import serving

PATIENCE_MS = 15_000
CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-port=0",
]
REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  reportViolation(`${event.violatedDirective} refused ${event.blockedURI} at ${event.sourceFile}:${event.lineNumber}`));
"""

expect.set_options(timeout=PATIENCE_MS)


def pytest_configure(config):
    config.addinivalue_line("markers", "browser: needs Chromium")


def pytest_itemcollected(item):
    if "chromium" in item.fixturenames:
        item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """The address of this process's one browser. Each test connects anew, since each has its own event loop."""
    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The console's tests need `chromium` on PATH.")
    home = tmp_path_factory.mktemp("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with subprocess.Popen(
        [program, *CHROMIUM_FLAGS, *as_root, f"--user-data-dir={home}", "about:blank"],
        env={"PATH": os.environ["PATH"], "HOME": str(home)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield _address(process)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def _address(process):
    said = []
    for line in process.stderr:
        if line.startswith("DevTools listening on "):
            process.stderr.close()  # or Chromium would block once the pipe is full
            return line.split()[-1]
        said.append(line)
    pytest.fail(f"Chromium didn't start:\n{''.join(said)}")


class Console:
    def __init__(self, rig, page):
        self.rig, self.page = rig, page
        self.url = None
        self.faults = []
        self._port = 0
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
            async with self.page.expect_response(f"{self.url}/watch"):
                await self.page.goto(await self.signin_link())
        return self.runtime

    async def signin_link(self):
        response = await self.page.request.post(
            f"{self.url}/signin/codes", headers={"Authorization": f"Bearer {self.token}"}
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
        self.url = await self._server.enter_async_context(serving(self.runtime, self._port))
        self._port = int(self.url.rpartition(":")[2])

    async def watch_for_faults(self):
        context = self.page.context
        context.on("weberror", lambda failure: self.faults.append(failure.error.stack or failure.error.message))
        context.on("request", self._check_origin)
        await context.expose_function("reportViolation", lambda violation: self.faults.append(violation))
        await context.add_init_script(REPORT_VIOLATIONS)

    def _check_origin(self, request):
        if not request.url.startswith((f"{self.url}/", f"blob:{self.url}/", "data:")):
            self.faults.append(f"a request to another origin: {request.url}")


@pytest.fixture
async def console(chromium, rig):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        context = await browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-US")
        context.set_default_timeout(PATIENCE_MS)
        console = Console(rig, await context.new_page())
        await console.watch_for_faults()
        try:
            yield console
        finally:
            await context.close()
            await console.stop()
    assert not console.faults
