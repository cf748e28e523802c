"""The near end of `host.py`."""

import json
import sys
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

import aiohttp

from benchmarks.script import PROOF
from benchmarks.servers import TOKEN
from benchmarks.stage import PATIENCE_SECONDS, Invalid, Stage
from wakeful.client import Client
from wakeful.schema.views import Request

Row = list[object]


class Node:
    def __init__(self, stage: Stage, variables: dict[str, str] | None = None, **options: object) -> None:
        self.stage = stage
        self.variables = {"WAKEFUL_TOKEN": TOKEN, "WAKEFUL_STATE_DIR": str(stage.home / "state"), **(variables or {})}
        arguments = stage.model_url, json.dumps(options)
        self._process = stage.start(sys.executable, "benchmarks.scale.host", *arguments, **self.variables)
        self.url = stage.read(self._process)

    def ask(self, *command: object) -> Any:
        self._process.stdin.write(json.dumps(command).encode() + b"\n")
        return self.stage.read(self._process)

    def run(self, job: Callable[..., Any], *arguments: object) -> Any:
        """Awaits `job(runtime, *arguments)` in the measured process."""
        return self.ask(job.__module__, job.__name__, *arguments)

    def command(self, *arguments: object) -> str:
        """What a `wakeful` command prints."""
        process = self.stage.start(sys.executable, "wakeful", *arguments, **self.variables)
        process.stdin.close()
        printed = process.stdout.read().decode()
        if process.wait():
            raise self.stage.failure(f"`wakeful {arguments[0]}` failed")
        return printed

    def cpu(self) -> float:
        return self.ask("gauges")["cpu"]

    def stop(self) -> None:
        self._process.stdin.close()
        self._process.wait()

    def client(self) -> aclosing[Client]:
        return aclosing(Client(self.url, TOKEN, reconnect_seconds=0))

    def http(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            self.url,
            headers={"Authorization": f"Bearer {TOKEN}"},
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(PATIENCE_SECONDS),
            raise_for_status=True,
        )


def figure(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Invalid(otherwise)


def answered(request: Request) -> Request:
    require(request.kind == "final" and PROOF in (request.content or ""), f"a wrong answer: {request}"[:500])
    return request


async def complete(http: aiohttp.ClientSession, *texts: str, stream: bool = False) -> None:
    """Through the OpenAI endpoint. The texts are the user's and the assistant's in turn."""
    messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
    body = {"model": "worker", "messages": messages, "stream": stream}
    async with http.post("/v1/chat/completions", json=body) as response:
        require(PROOF in await response.text(), "a wrong answer from the OpenAI endpoint")


async def spawn_over_mcp(http: aiohttp.ClientSession, agent: str, message: str) -> None:
    call = {"name": "agent_spawn", "arguments": {"agent": agent, "initial_message": message}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    async with http.post("/mcp", json=body, headers={"Accept": "application/json, text/event-stream"}) as response:
        require(PROOF in await response.text(), "a wrong answer over MCP")
