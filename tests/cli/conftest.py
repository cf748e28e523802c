import asyncio
import json
import os
import pty
import re
import signal
import termios
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress

import aiohttp
import pytest

from tests import forks
from wakeful.cli.host.discovery import lasting_pids
from wakeful.testing import ScriptedModel

TOKEN = "a-token-for-the-cli-tests-0123456789"
SECONDS = 30


class Command:
    """A running `wakeful`, and what it has written so far."""

    def __init__(self, process):
        self.process = process
        self.stdout, self.stderr = b"", ""
        self._wrote = asyncio.Event()
        self._reading = asyncio.gather(self._read_stdout(), self._read_stderr())

    async def _read_stdout(self):
        self.stdout = await self.process.stdout.read() if self.process.stdout else b""

    async def _read_stderr(self):
        while self.process.stderr and (line := await self.process.stderr.readline()):
            self.stderr += line.decode()
            self._wrote.set()

    async def says(self, text, times=1):
        with suppress(TimeoutError):
            async with asyncio.timeout(SECONDS):
                while self.stderr.count(text) < times:
                    self._wrote.clear()
                    await self._wrote.wait()
        assert self.stderr.count(text) >= times, self.stderr

    async def exit_status(self):
        await asyncio.wait([self._reading], timeout=SECONDS)
        assert self._reading.done(), self.stderr
        status = await asyncio.wait_for(self.process.wait(), SECONDS)
        assert "Traceback" not in self.stderr, self.stderr
        return status

    @property
    def story(self):
        """The progress lines, without their clock and padding."""
        return [" ".join(line[7:].split()) for line in self.stderr.splitlines() if line[2:3] == ":"]

    @property
    def session_id(self):
        return self.stderr.rpartition("session ")[2].split()[0]


class Shell:
    """Starts commands in a scratch folder, with nothing of the tester's environment."""

    def __init__(self, tmp_path):
        self.folder, self.state = tmp_path / "folder", tmp_path / "state"
        self.folder.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": os.environ["HOME"],
            "LANG": "C.UTF-8",
            "WAKEFUL_STATE_DIR": str(self.state),
            "WAKEFUL_TOKEN": TOKEN,
            "WAKEFUL_TRUST_PROJECT": "1",
        }
        self.commands = []

    async def start(self, *arguments, env=None, python=("-m", "wakeful"), **options):
        options = {"cwd": self.folder, "stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE, **options}
        variables = {name: value for name, value in {**self.env, **(env or {})}.items() if value is not None}
        process = await forks.python(*python, *arguments, env=variables, **options)
        self.commands.append(Command(process))
        return self.commands[-1]

    async def finish(self, *arguments, status=0, **options):
        command = await self.start(*arguments, **options)
        assert await command.exit_status() == status, command.stderr
        return command

    async def serve(self, **options):
        server = await self.start("serve", "--port", "0", **options)
        await server.says("  token")
        return server

    async def json(self, *arguments):
        return json.loads((await self.finish(*arguments, "--json")).stdout)

    async def kill_servers(self):
        """Also those in the background, which are no children of ours."""
        async with asyncio.timeout(SECONDS):
            while pids := lasting_pids(self.state):
                with suppress(ProcessLookupError):
                    os.kill(pids[0], signal.SIGKILL)
                await asyncio.sleep(0.01)

    async def api(self, method, path, token=TOKEN):
        url = json.loads((self.state / "server.json").read_text())["url"]
        async with aiohttp.request(method, url + path, headers={"Authorization": f"Bearer {token}"}) as response:
            assert response.ok, await response.text()
            return await response.json()


class Terminal:
    """A pseudo-terminal of 24 rows and 80 columns."""

    def __init__(self):
        self._ours, self._theirs = pty.openpty()
        termios.tcsetwinsize(self._theirs, (24, 80))
        self.raw = b""
        self._wrote = asyncio.Event()
        asyncio.get_running_loop().add_reader(self._ours, self._read)

    def _read(self):
        self.raw += os.read(self._ours, 65536)
        self._wrote.set()

    async def start(self, shell, *arguments, python=("-m", "wakeful"), **env):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        return await shell.start(*arguments, env={"TERM": "xterm-256color", **env}, python=python, **streams)

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*[A-Za-z]|\r", "", self.raw.decode(errors="replace"))

    def type(self, text):
        os.write(self._ours, text.encode())

    async def shows(self, text, times=1):
        with suppress(TimeoutError):
            async with asyncio.timeout(30):
                while self.text.count(text) < times:
                    self._wrote.clear()
                    await self._wrote.wait()
        assert self.text.count(text) >= times, self.text

    def hang_up(self):
        if asyncio.get_running_loop().remove_reader(self._ours):
            os.close(self._ours)
            os.close(self._theirs)


@pytest.fixture
async def terminal():
    terminal = Terminal()
    yield terminal
    terminal.hang_up()


@pytest.fixture
async def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for command in shell.commands:
        if command.process.returncode is None:
            command.process.kill()
    await shell.kill_servers()
    for command in shell.commands:
        await command.exit_status()


@pytest.fixture
async def model(shell):
    """The scripted model, and a project in the shell's folder whose agents `lead` and `helper` use it."""
    async with ScriptedModel() as model:
        agents = shell.folder / ".wakeful/agents"
        agents.mkdir(parents=True)
        (agents.parent / "settings.toml").write_text(model.settings_toml)
        for name in ("lead", "helper"):
            (agents / f"{name}.md").write_text(f"---\ndescription: Plays the {name}.\n---\nYou are the {name}.\n")
        yield model
