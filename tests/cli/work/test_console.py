import asyncio
import re
from pathlib import Path

import aiohttp


async def token_for(link):
    url, _, code = link.partition("/#signin=")
    async with aiohttp.request("POST", f"{url}/signin", json={"code": code}) as response:
        return (await response.json()).get("token")


async def test_serve_prints_a_link_that_signs_in(shell):
    server = await shell.serve()
    assert await token_for(re.search(r"console +(\S+)", server.stderr)[1]) == shell.env["WAKEFUL_TOKEN"]
    assert shell.env["WAKEFUL_TOKEN"] not in server.stderr


async def test_console_starts_a_server_whose_log_has_no_code(shell, tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" >{opened}.new; mv {opened}.new {opened}\n')
    browser.chmod(0o700)
    link = (await shell.finish("console", env={"BROWSER": str(browser)})).stdout.decode().strip()
    async with asyncio.timeout(10):
        while not opened.exists():
            await asyncio.sleep(0.01)
    assert link.partition("=")[2] not in opened.read_text()
    assert link in Path(opened.read_text().removeprefix("file://")).read_text()
    assert await token_for(link) == shell.env["WAKEFUL_TOKEN"]
    assert "signin" not in (shell.state / "server.log").read_text()
