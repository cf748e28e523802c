"""Where `run` finds its runtime, and what it does when that goes away."""

import asyncio
import signal

import pytest

from wakeful import Runtime
from wakeful.testing import say, use

IMPATIENT = ("-c", "import wakeful.cli.run.main; wakeful.cli.run.main.PATIENCE_SECONDS = 0.5; wakeful.cli.main()")
DELEGATE = use("agent_spawn", agent="helper", initial_message="Look around.")


async def test_with_no_project_and_no_key_it_says_what_to_set(shell):
    run = await shell.finish("run", "assistant", "hello", status=1)
    assert "OPENROUTER_API_KEY" in run.stderr
    assert list(shell.folder.iterdir()) == []


async def test_a_broken_agent_file_is_reported_once_and_stops_nothing(shell, model):
    (shell.folder / ".wakeful/agents/broken.md").write_text("---\nmax_iterations: many\n---\n")
    model.script("lead", say("Fine."))
    assert (await shell.finish("run", "lead", "go")).stderr.count("broken.md") == 1


async def test_interrupted_work_is_listed_and_left_alone(shell, model):
    crashed = await shell.start("run", "helper", "go")
    interrupted = await model.next("helper")
    crashed.process.kill()
    await crashed.exit_status()
    model.script("lead", say("Done."))
    assert f"helper ({interrupted.session_id})" in (await shell.finish("run", "lead", "go")).stderr
    assert len(model.calls_of("helper")) == 1


async def test_the_first_of_two_runs_stays_until_the_second_is_done(shell, model):
    first = await shell.start("run", "lead", "one")
    first_call = await model.next("lead")
    second = await shell.start("run", "helper", "two")
    second_call = await model.next("helper")
    first_call.say("One.")
    await first.says("Another `wakeful run`")
    second_call.say("Two.")
    assert (await first.exit_status(), await second.exit_status()) == (0, 0)
    assert (first.stdout, second.stdout) == (b"One.", b"Two.")
    assert len(model.calls) == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
async def test_the_others_carry_on_when_the_first_is_stopped(shell, model, number):
    first = await shell.start("run", "assistant", "one")
    await model.next("assistant")
    model.script("lead", DELEGATE, DELEGATE)
    others = [await shell.start("run", "lead", message) for message in ("two", "three")]
    for _ in others:
        await model.next("helper")
    first.process.send_signal(number)
    await first.exit_status()

    for call in [await model.next("helper", 30) for _ in others]:
        call.say("Seen.")
    model.script("lead", say("Done."), say("Done."))
    for run in others:
        assert (await run.exit_status(), run.stdout) == (0, b"Done.")
        assert run.story.count("lead spawns helper") == 1
    assert len(model.calls_of("assistant")) == 1


async def test_a_second_run_on_the_same_session_is_not_cancelled_with_the_first(shell, model):
    first = await shell.start("run", "lead", "one")
    call = await model.next("lead")
    second = await shell.start("run", "lead", "two", "--session", call.session_id)
    await second.says("request to lead: two")
    call.say("One.")
    await first.says("Another `wakeful run`")
    model.script("lead", say("Two."))
    assert (await second.exit_status(), second.stdout) == (0, b"Two.")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
async def test_it_rides_out_a_restart_of_the_server(shell, model, number):
    server = await shell.serve()
    run = await shell.start("run", "lead", "go", env={"HTTP_PROXY": "not a proxy", "http_proxy": "not a proxy"})
    await model.next("lead")
    server.process.send_signal(number)
    await server.exit_status()
    await shell.serve()
    model.script("lead", say("Done."))
    assert (await run.exit_status(), run.stdout) == (0, b"Done.")
    assert run.story.count("you request to lead: go") == 1
    assert len((await shell.api("GET", "/sessions"))["items"]) == 1


async def test_it_says_so_when_the_server_stays_away(shell, model):
    server = await shell.serve()
    run = await shell.start("run", "lead", "go", python=IMPATIENT)
    call = await model.next("lead")
    await run.says("request to lead")
    server.process.kill()
    assert await run.exit_status() == 1
    last = run.stderr.splitlines()[-1]
    assert "gone away" in last and call.session_id in last and "wakeful serve" in last


async def test_ctrl_c_cancels_even_while_the_server_is_away(shell, model):
    server = await shell.serve()
    run = await shell.start("run", "lead", "go")
    await model.next("lead")
    server.process.kill()
    await server.exit_status()
    run.process.send_signal(signal.SIGINT)
    assert await run.exit_status() == 130
    await shell.serve()
    assert (await shell.api("GET", "/sessions/streaming"))["items"] == []


async def test_a_state_folder_held_by_a_program_with_no_server_is_named(shell, model):
    async with Runtime(shell.folder, state_dir=shell.state):
        run = await shell.finish("run", "lead", "go", python=IMPATIENT, status=1)
    assert str(shell.state) in run.stderr


async def test_a_wrong_token_says_what_to_set(shell, model):
    await shell.serve()
    run = await shell.finish("run", "lead", "go", env={"WAKEFUL_TOKEN": "another-token-0123456789abcdef"}, status=1)
    assert "WAKEFUL_TOKEN" in run.stderr


async def test_alone_it_serves_the_api(shell, model):
    run = await shell.start("run", "lead", "go")
    call = await model.next("lead")
    async with asyncio.timeout(30):
        while not (shell.state / "server.json").exists():
            await asyncio.sleep(0.05)
    await shell.api("POST", f"/sessions/{call.session_id}/cancel")
    assert await run.exit_status() == 1
    assert not (shell.state / "server.json").exists()
