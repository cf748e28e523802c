"""A real `wakeful serve` on a scratch project, to be killed and started again."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

import aiohttp
import msgspec

import wakeful
from tests.proofs.history import History
from wakeful import Request, Runtime

TOKEN = "a-token-for-a-scratch-server-0123456789"
PATIENCE_SECONDS = 60


class Server:
    takeover_seconds = 2

    def __init__(self, folder, model, agents):
        self.workspace, self.state_dir = folder / "workspace", folder / "state"
        self._home = folder
        self._model = model
        self._process = None
        self.complaints = []
        """The warnings and errors that it logged, in any life."""
        definitions = self.workspace / ".wakeful/agents"
        definitions.mkdir(parents=True, exist_ok=True)
        for name in agents:
            (definitions / f"{name}.md").write_text(f"---\ndescription: The {name}.\n---\nYou are the {name}.\n")

    async def __aenter__(self):
        self._http = aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"})
        return self

    async def __aexit__(self, *_):
        await self._http.close()
        if self._process:
            await self.stop(signal.SIGKILL)

    async def start(self, settings=""):
        settings = f'{self._model.settings_toml}permissions.allow = ["shell"]\n{settings}'
        if "WAKEFUL_DATABASE_URL" in os.environ:
            settings += f"\ncluster.takeover_seconds = {self.takeover_seconds}\n"
        file = self.workspace / ".wakeful/settings.toml"
        if not file.exists() or file.read_text() != settings:  # another server may be reading it
            file.write_text(settings)
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self._home),
            "PYTHONPATH": str(Path(wakeful.__file__).parents[1]),
            "WAKEFUL_STATE_DIR": str(self.state_dir),
            "WAKEFUL_TOKEN": TOKEN,
            "WAKEFUL_TRUST_PROJECT": "1",
        }
        env |= {name: os.environ[name] for name in ["WAKEFUL_DATABASE_URL"] if name in os.environ}
        command = (sys.executable, "-m", "wakeful", "serve", "--port", "0")
        self._process = await asyncio.create_subprocess_exec(
            *command, cwd=self.workspace, env=env, stdin=DEVNULL, stderr=PIPE
        )
        line = await self.says("Listening on ")
        self._url = line.split()[-1]

    async def says(self, text):
        said = []
        async with asyncio.timeout(PATIENCE_SECONDS):
            while line := (await self._process.stderr.readline()).decode():
                self._note(line)
                if text in line:
                    return line
                said.append(line)
        raise AssertionError(f"the server exited before it said {text!r}:\n{''.join(said)}")

    def _note(self, line):
        if any(word in line for word in ("WARNING", "ERROR", "Traceback")):
            self.complaints.append(line.strip())

    def signal(self, number):
        if self._process.returncode is None:
            self._process.send_signal(number)

    async def exit_status(self):
        async with asyncio.timeout(PATIENCE_SECONDS):
            _, rest = await self._process.communicate()
        for line in rest.decode().splitlines():
            self._note(line)
        status, self._process = self._process.returncode, None
        return status

    async def stop(self, number):
        self.signal(number)
        return await self.exit_status()

    async def api(self, method, path, **options):
        async with self._http.request(method, self._url + path, **options) as response:
            body = await response.read()
        if response.status == 503:
            response.raise_for_status()  # like a lost connection, a reason to try again
        assert response.ok, f"{method} {path}: {response.status} {body.decode()}"
        return msgspec.json.decode(body)

    async def send(self, agent, message, key=None, **fields):
        body, headers = {"message": message, "wait": "none", **fields}, {"Idempotency-Key": key} if key else {}
        return msgspec.convert(await self.api("POST", f"/agents/{agent}/chat", json=body, headers=headers), Request)

    async def final(self, request):
        return msgspec.convert(await self.api("GET", f"/requests/{request.request_id}?wait=final"), Request)

    async def event(self, session_id, type):
        """Wait until the session's log has such an event."""
        async with (
            asyncio.timeout(PATIENCE_SECONDS),
            self._http.get(f"{self._url}/sessions/{session_id}/events") as sse,
        ):
            async for line in sse.content:
                if line.startswith(b"data:") and msgspec.json.decode(line[5:])["type"] == type:
                    return

    async def history(self):
        """Of a server that has ended."""
        async with Runtime(workspace=self.workspace, state_dir=self.state_dir, resume=False) as runtime:
            return await History.of(runtime)
