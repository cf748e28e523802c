"""Who is measured, what each one saves, and the virtual environment that it runs in."""

import hashlib
import platform
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

PINS = Path(__file__).parent / "pins"


@dataclass(frozen=True)
class Contender:
    name: str
    packages: tuple[str, ...]
    """Those whose versions are reported."""
    persistence: str

    @property
    def is_peer(self) -> bool:
        return self not in (WAKEFUL, FLOOR)

    @property
    def module(self) -> str:
        return f"benchmarks.adapters.{self.name.replace('-', '_')}"

    @property
    def python(self) -> Path:
        return self._environment / "bin/python" if self.is_peer else Path(sys.executable)

    def versions(self) -> dict[str, str]:
        if not self.is_peer:
            return {package: version(package) for package in self.packages}
        pinned = dict(line.split("==") for line in self._pins.read_text().split())
        return {package: pinned[package] for package in self.packages}

    def install(self) -> None:
        if not self.is_peer or (stamp := self._environment / "installed").exists():
            return
        print(f"Installing {self.name} into {self._environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", self._environment], check=True)
        pip = [self.python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "install", "--requirement", self._pins], check=True, stdout=sys.stderr)
        stamp.touch()

    @property
    def _pins(self) -> Path:
        return PINS / f"{self.name}.txt"

    @property
    def _environment(self) -> Path:
        digest = hashlib.sha256(self._pins.read_bytes() + platform.python_version().encode()).hexdigest()
        return user_cache_path("wakeful-benchmarks") / f"{self.name}-{digest[:8]}"


WAKEFUL = Contender("wakeful", ("wakeful",), "SQLite, synced: every message, model step and tool result")
FLOOR = Contender("floor", ("aiohttp", "msgspec", "uvloop"), "SQLite, synced: two commits a step, and no other feature")
AGENTOS = Contender("agentos", ("agno", "fastapi", "uvicorn"), "SqliteDb: the session, when a run ends")
PEERS = (
    Contender("agno", ("agno", "openai"), "SqliteDb: the session, when a run ends; children too"),
    Contender("autogen", ("autogen-agentchat", "openai"), "none"),
    Contender(
        "langgraph",
        ("langgraph", "langchain", "langgraph-checkpoint-sqlite", "openai"),
        'AsyncSqliteSaver, durability="sync": a checkpoint after every node; children too',
    ),
    Contender("openai-agents", ("openai-agents", "openai"), "SQLiteSession: the conversation's items; not children"),
)
