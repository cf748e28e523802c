import json
import os
import socket
from pathlib import Path

import pytest

import wakeful
from tests.cli.conftest import TOKEN, model, shell  # noqa: F401
from tests.telemetry.test_metrics import scrape
from wakeful.testing import say, use

pytestmark = pytest.mark.slow

LIBRARY = """
import asyncio, sys
from wakeful import Runtime

async def main():
    async with Runtime(".") as runtime:
        await runtime.chat("lead", "go")
    print(*sorted(name for name in sys.modules if "telemetry." in name or "prometheus" in name))

asyncio.run(main())
"""


@pytest.fixture
def project(shell, model, database_url):  # noqa: F811
    shell.env["PYTHONPATH"] = str(Path(wakeful.__file__).parents[1])
    if database_url:
        shell.env["WAKEFUL_DATABASE_URL"] = os.environ["WAKEFUL_DATABASE_URL"]
        (shell.folder / ".wakeful/settings.toml").write_text(f"{model.settings_toml}cluster.takeover_seconds = 1\n")
    return shell, model


async def test_a_kill_leaves_one_trace_and_no_span_without_its_parent(project, collector):
    commands, script = project
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "WAKEFUL_LOG_FORMAT": "json", "WAKEFUL_LOG_LEVEL": "info"}
    first = await commands.serve(env={**env, "OTEL_BSP_SCHEDULE_DELAY": "600000"})  # so all that it has ended is lost
    job = {"message": "Count.", "async_inform": True}
    script.script("lead", use("agent_spawn", agent="helper", initial_message=job), say("Asked."), say("Twelve."))
    script.script("helper", use("sleep", seconds=0))
    run = await commands.start("run", "lead", "go")
    await script.next("helper")
    await first.says("Run of lead completed")
    run.process.kill()
    await run.exit_status()
    first.process.kill()
    await first.exit_status()
    assert not collector.spans

    script.script("helper", say("Twelve."))
    second = await commands.serve(env=env)
    await second.says("Run of lead completed")
    second.process.terminate()
    assert await second.exit_status() == 0
    assert collector.outlines() == [
        ["invoke_agent lead", "  invoke_agent helper", "    chat model", "  invoke_agent lead", "    chat model"]
    ]
    records = [json.loads(line) for line in (first.stderr + second.stderr).splitlines()]
    [trace_id] = {record["trace_id"] for record in records if "event" in record}
    assert collector.spans[0].attributes["wakeful.trace_id"] == trace_id and TOKEN not in str(records)


async def test_a_worker_is_scraped_on_a_port_of_its_own(project, database_url):
    if not database_url:
        pytest.skip("it needs PostgreSQL")
    commands, _ = project
    worker = await commands.start("worker", "--metrics-port", "0")
    await worker.says("/metrics")
    assert (await scrape(worker.stderr.split()[-1]))["wakeful_runs", "running"] == 0


async def test_a_database_that_is_away_is_named_without_its_password(project):
    commands, _ = project
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}/db"
        env = {"WAKEFUL_DATABASE_URL": f"postgresql://me:a-dummy-password@{address}", "WAKEFUL_LOG_LEVEL": "debug"}
        worker = await commands.finish("worker", env=env, status=1)
    assert address in worker.stderr and "a-dummy-password" not in worker.stderr


async def test_a_library_imports_none_of_it(project):
    commands, script = project
    script.script("lead", say("Done."))
    loaded = (await commands.finish(python=("-c", LIBRARY))).stdout.decode().split()
    assert loaded == [f"wakeful.telemetry.{name}" for name in ("logs", "metrics", "secrets")]


async def test_a_missing_extra_is_named(project, collector):
    commands, script = project
    script.script("lead", say("Done."))
    program = f"import sys; sys.modules['opentelemetry'] = None\n{LIBRARY}"
    finished = await commands.finish(python=("-c", program), env={"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url})
    assert "Install Wakeful with its extra `otel`" in finished.stderr
