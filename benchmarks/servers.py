"""The `http` row: `wakeful serve` and Agno's AgentOS, each asked by one client over one connection."""

import json
import socket
import subprocess
import time
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode

from benchmarks.contenders import WAKEFUL, Contender
from benchmarks.plan import Figures, Sizes
from benchmarks.script import MODEL, PROMPT, PROOF, order
from benchmarks.stage import PATIENCE_SECONDS, Stage

TOKEN = "a-dummy-token-for-the-benchmark"
MESSAGE = order("answer")
WARM_UP_CHATS = 5


class Server(NamedTuple):
    process: subprocess.Popen[bytes]
    chat_path: str
    chat_body: str
    content_type: str


def _start_wakeful(stage: Stage, port: int) -> Server:
    (project := stage.workspace / ".wakeful").mkdir()
    (project / "settings.toml").write_text(f'[providers.mock]\napi = "chat"\nbase_url = "{stage.model_url}"\n')
    (project / "agents").mkdir()
    (project / "agents/assistant.md").write_text(f"---\nmodel: mock:{MODEL}\ntools: []\n---\n{PROMPT}\n")
    variables = {"WAKEFUL_TOKEN": TOKEN, "WAKEFUL_TRUST_PROJECT": "1"}
    process = stage.start(WAKEFUL.python, "wakeful", "serve", "--port", port, **variables)
    body = json.dumps({"message": MESSAGE, "wait": "final"})
    return Server(process, "/agents/assistant/chat", body, "application/json")


def _start_agentos(stage: Stage, port: int, agentos: Contender) -> Server:
    process = stage.start(agentos.python, agentos.module, stage.model_url, port, OS_SECURITY_KEY=TOKEN)
    body = urlencode({"message": MESSAGE, "stream": "false"})
    return Server(process, "/agents/assistant/runs", body, "application/x-www-form-urlencoded")


def measure(contender: Contender, sizes: Sizes) -> Figures:
    with Stage() as stage:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        client = stage.connect(port)
        started = time.perf_counter()
        server = _start_wakeful(stage, port) if contender is WAKEFUL else _start_agentos(stage, port, contender)
        while not _is_healthy(client):
            if server.process.poll() is not None or time.perf_counter() - started > PATIENCE_SECONDS:
                raise stage.failure("the server didn't start")
            time.sleep(0.005)
        healthy = time.perf_counter() - started

        def chat_ms() -> float:
            headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": server.content_type}
            began = time.perf_counter()
            client.request("POST", server.chat_path, server.chat_body, headers)
            answer = client.getresponse().read()
            seconds = time.perf_counter() - began
            if PROOF not in json.loads(answer).get("content", ""):
                raise stage.failure(f"a wrong answer: {answer[:500]!r}")
            stage.calls("answer", 0)
            return 1000 * seconds

        yield "http-health", healthy
        yield "http-ready", healthy + chat_ms() / 1000
        for _ in range(WARM_UP_CHATS):
            chat_ms()
        yield "http", sizes.typical(chat_ms, at_least=sizes.samples)


def _is_healthy(client: HTTPConnection) -> bool:
    try:
        client.request("GET", "/health")
        response = client.getresponse()
        response.read()
    except ConnectionError:
        client.close()
        return False
    return response.status == 200
