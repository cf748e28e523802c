"""The processes of one trial: a mock model and what is measured, in a scratch home with a clean environment."""

import json
import select
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Self

import msgspec

from benchmarks.contenders import Contender
from benchmarks.mock import CHILDREN, Call
from benchmarks.script import order

ROOT = Path(__file__).parent.parent
PATIENCE_SECONDS = 600
ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "PYTHONPATH": str(ROOT),
    "OPENAI_API_KEY": "dummy",
    "AGNO_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}


class Invalid(Exception):
    """A runtime failed, or didn't do the work that it was timed for."""


def expected_calls(kind: str, size: int) -> list[tuple[str, int]]:
    """The kind of each model call that an order takes, and the number of results that the call carries."""
    if kind == "steps":
        return [(kind, done) for done in range(size + 1)]
    if kind not in CHILDREN:
        return [(kind, 0)]
    going_idle = [(kind, 0)] if kind == "wake" else []
    return [(kind, 0), *going_idle, *[(CHILDREN[kind], 0)] * size, (kind, size)]


class Stage(ExitStack):
    def __init__(self, latency: float = 0) -> None:
        super().__init__()
        self._latency = latency

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            undo.push(self)
            self.home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="wakeful-benchmark-")))
            self.workspace = self.home / "workspace"
            self.workspace.mkdir()
            self._log = self.enter_context((self.home / "log").open("a"))
            port = self.read(self.start(sys.executable, "benchmarks.mock", self._latency))
            self.model_url = f"http://127.0.0.1:{port}/v1"
            self._mock = self.connect(port)
            undo.pop_all()
        return self

    def start(self, python: str | Path, module: str, *arguments: object, **variables: str) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [python, "-m", module, *map(str, arguments)],
            cwd=self.workspace,
            env={**ENVIRONMENT, "HOME": str(self.home), **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def connect(self, port: int) -> HTTPConnection:
        return self.enter_context(closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)))

    def read(self, process: subprocess.Popen[bytes]) -> Any:
        """Its next line of JSON."""
        if not select.select([process.stdout], [], [], PATIENCE_SECONDS)[0]:
            raise self.failure(f"no answer in {PATIENCE_SECONDS} s")
        if not (line := process.stdout.readline()):
            raise self.failure(f"the process exited with status {process.wait()}")
        return json.loads(line)

    def tell_mock(self, command: str) -> bytes:
        self._mock.request("GET", f"/{command}")
        return self._mock.getresponse().read()

    def take_calls(self) -> list[Call]:
        return msgspec.json.decode(self.tell_mock("calls"), type=list[Call])

    def calls(self, kind: str, size: int, sessions: int = 1) -> list[Call]:
        """The model calls since the last look, which must be just those that the order takes."""
        calls = self.take_calls()
        made = Counter((call.kind, call.proofs) for call in calls)
        if made != (wanted := Counter(expected_calls(kind, size) * sessions)):
            missing, extra = dict(wanted - made), dict(made - wanted)
            raise self.failure(f"wrong model calls for {order(kind, size)}: missing {missing}, extra {extra}")
        return calls

    def failure(self, reason: str) -> Invalid:
        return Invalid(f"{reason}\n{(self.home / 'log').read_text(errors='replace')[-3000:]}".strip())


@dataclass
class Outcome:
    seconds: float
    cpu_seconds: float
    ended: float
    calls: list[Call]

    @property
    def calls_per_second(self) -> float:
        return len(self.calls) / self.seconds

    @property
    def child(self) -> Call:
        return next(call for call in self.calls if call.kind in CHILDREN.values())

    @property
    def handoff_ms(self) -> float:
        """From the last byte of the only child's answer to its parent's next model call."""
        return 1000 * (self.calls[-1].received - self.child.answered)


class Probe:
    """The near end of `probe.py`."""

    def __init__(self, stage: Stage, contender: Contender, database_url: str = "", **options: object) -> None:
        self.contender, self._stage = contender, stage
        variables = {"WAKEFUL_DATABASE_URL": database_url} if database_url else {}
        arguments = contender.module, stage.model_url, json.dumps(options)
        self.started = time.perf_counter()
        self._process = stage.start(contender.python, "benchmarks.probe", *arguments, **variables)

    def do(self, kind: str, size: int, sessions: int = 1) -> Outcome:
        agent = "lead" if kind in CHILDREN else "worker"
        cost = self._ask({"agent": agent, "message": order(kind, size), "sessions": sessions})
        outcome = Outcome(**cost, ended=time.perf_counter(), calls=self._stage.calls(kind, size, sessions))
        if not all(call.streamed for call in outcome.calls):
            raise self._stage.failure("a model call wasn't streamed")
        return outcome

    def become_worker(self) -> None:
        self._ask(None)

    def resident_mib(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self._process.pid)])) / 1024

    def _ask(self, job: dict[str, object] | None) -> Any:
        self._process.stdin.write(json.dumps(job).encode() + b"\n")
        return self._stage.read(self._process)
