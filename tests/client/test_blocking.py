import asyncio
import signal
import sys
import threading

import pytest

from wakeful import Agent, Blocking, Client, Runtime
from wakeful.errors import ConfigError, NotFound, Unavailable
from wakeful.testing import say

INTERRUPTED = """
import signal, sys
from wakeful import Blocking, Client

signal.signal(signal.SIGINT, signal.default_int_handler)
with Blocking(Client(*sys.argv[1:])) as team:
    try:
        team.chat("lead", "Go.", wait="final")
    except KeyboardInterrupt:
        [session] = team.sessions().items
    try:
        for event in team.events(session.id):
            if event.type == "run.started":
                print("streaming", flush=True)
    except KeyboardInterrupt:
        print(session.status, team.cancel(session.id).status)
"""


async def test_ctrl_c_ends_a_call_or_a_stream_and_nothing_else(model, server):
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    script = await asyncio.create_subprocess_exec(
        sys.executable, "-Werror", "-c", INTERRUPTED, server.url, server.token, **pipes
    )
    await model.next("lead")
    script.send_signal(signal.SIGINT)
    assert await script.stdout.readline() == b"streaming\n"
    script.send_signal(signal.SIGINT)
    assert await script.communicate() == (b"running idle\n", b"")
    assert script.returncode == 0


async def test_it_has_namespaces_and_errors_and_ends_its_streams(model, server):
    def script():
        with Blocking(Client(server.url, server.token)) as team:
            task = team.tasks.create("lead", "Go.")
            assert team.request(task.request_id, wait="final").content == "Gone."
            assert "Gone." in "".join(team.upkeep.export(task.id))
            assert team.run(Client.me).owner is None
            with pytest.raises(NotFound):
                next(team.events("ses_0"))
            changes = team.watch()
            assert next(changes).resync
        for late in (team.agents, lambda: list(changes)):
            with pytest.raises(Unavailable):
                late()

    model.always("lead", say("Gone."))
    await asyncio.to_thread(script)


async def test_a_failed_start_is_raised_and_leaves_no_thread(tmp_path):
    runtime = Runtime(agents=[Agent(name="lead")], state_dir=tmp_path, database_url="nonsense")
    with pytest.raises(ConfigError):
        Blocking(runtime).start()
    assert "wakeful" not in [thread.name for thread in threading.enumerate()]


async def test_it_starts_again_after_a_stop_but_not_twice(server):
    def script():
        team = Blocking(Client(server.url, server.token))
        for _ in range(2):
            with team:
                with pytest.raises(RuntimeError, match="running already"):
                    team.start()
                assert team.is_ready()

    await asyncio.to_thread(script)
