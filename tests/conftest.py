import os
import time

import pytest
from hypothesis import HealthCheck, settings

from tests.postgres import Postgres
from tests.rig import Rig
from wakeful.testing import ScriptedModel

KEPT_VARIABLES = ("PATH", "LANG", "TMPDIR", "SYSTEMROOT", "CI")

# Both are seeded. For the long one: pytest tests/proofs --hypothesis-profile=long
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
    max_examples=100,
    stateful_step_count=40,
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=1000, stateful_step_count=60)
settings.load_profile("quick")


def pytest_addoption(parser):
    choices = ["chat", "responses", "anthropic", "claude-cli"]
    parser.addoption("--engine", default="chat", choices=choices, help="the built-in engine's API, or the Claude CLI")
    parser.addoption("--database", default="sqlite", choices=["sqlite", "postgres"])
    parser.addoption("--restarts", action="store_true", help="on PostgreSQL, roll each batch back and run it again")


@pytest.fixture
def engine(pytestconfig):
    return pytestconfig.getoption("--engine")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path_factory):
    """No test sees a key, login or endpoint of whoever runs it."""
    for name in list(os.environ):
        if name not in KEPT_VARIABLES and not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(autouse=True)
def database_url(request, clean_environment, monkeypatch):
    """With `--database postgres`, every runtime of a test is on one empty database."""
    if request.config.getoption("--database") == "sqlite":
        return None
    if request.node.get_closest_marker("sqlite_only"):
        pytest.skip("it is about SQLite")
    url = request.getfixturevalue("postgres").emptied()
    monkeypatch.setenv("WAKEFUL_DATABASE_URL", url)
    if request.config.getoption("--restarts"):
        request.getfixturevalue("restarts")
    return url


@pytest.fixture
def restarts(monkeypatch):
    """Every batch of writes runs twice, as it does when it loses a race."""
    from wakeful.store.postgres.writer import Writer

    run = Writer._run

    async def twice(self, raw, *arguments):
        await run(self, raw, *arguments)
        await raw.execute("ROLLBACK")
        return await run(self, raw, *arguments)

    monkeypatch.setattr(Writer, "_run", twice)


@pytest.fixture
async def model(engine):
    async with ScriptedModel(api="anthropic" if engine == "claude-cli" else engine) as model:
        yield model


@pytest.fixture
async def rig(model, engine, tmp_path):
    rig = Rig(model, tmp_path, engine="claude-cli" if engine == "claude-cli" else None)
    yield rig
    await rig.stop()


class Clock:
    """The time of day, which runs as usual and can be moved on."""

    def __init__(self):
        self._real, self._ahead = time.time, 0

    def time(self):
        return self._real() + self._ahead

    def advance(self, seconds):
        self._ahead += seconds

    def set(self, moment):
        self.advance(moment - self.time())


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr("time.time", clock.time)
    monkeypatch.setattr("wakeful.execution.clock.GLANCE_SECONDS", 0.005)
    return clock
