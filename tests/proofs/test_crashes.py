"""Rules K1 to K3, and what a signal leaves behind. The tests with a `server` kill a real process."""

import asyncio
import os
import signal

import pytest

from tests.proofs import invariants
from tests.proofs.server import Server
from wakeful.testing import say, use, use_all

pytestmark = pytest.mark.slow


@pytest.fixture
async def server(model, tmp_path):
    async with Server(tmp_path, model, ["lead", "helper"]) as server:
        await server.start()
        yield server


@pytest.fixture
async def witness(server):
    """Reads a FIFO in the workspace. Its end comes once every process that has it open has ended."""
    path, reader = server.workspace / "witness", asyncio.StreamReader()
    os.mkfifo(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as fifo, path.open("wb") as held_open:
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), fifo
        )

        class Witness:
            async def started(self):
                assert await asyncio.wait_for(reader.readline(), 30) == b"started\n"
                held_open.close()

            async def all_ended(self):
                assert await asyncio.wait_for(reader.read(), 30) == b""

        yield Witness()
        transport.close()


async def crash(server, settings=""):
    assert await server.stop(signal.SIGKILL) == -signal.SIGKILL
    await server.start(settings)


async def sound_history(server):
    assert await server.stop(signal.SIGTERM) == 0
    history = await server.history()
    assert [*server.complaints, *invariants.faults(history)] == []
    return history


async def test_k1_a_run_continues_by_itself_and_reads_accepted_mail_once(server, model):
    first = await server.send("lead", "first")
    before = await model.next("lead")
    second = await server.send("lead", "second", key="once", session_id=first.session_id)
    await crash(server)

    after = await model.next("lead")  # before anybody has asked the new server for anything
    assert after.session_id == before.session_id
    assert (after.seen.count("first"), after.seen.count("second")) == (1, 1)
    again = await server.send("lead", "second", key="once", session_id=first.session_id)
    assert again.request_id == second.request_id
    after.say("Both done.")
    assert (await server.final(first)).content == (await server.final(second)).content == "Both done."
    assert len((await sound_history(server)).events("run.started")) == 1


async def test_k2_a_command_dies_with_the_server_and_is_not_repeated_but_a_safe_call_is(server, model, witness):
    (server.workspace / "notes").write_text("Read after the crash.")
    command = "echo ran >> effects; exec 9>witness; (trap '' TERM HUP; sleep 300) & echo started >&9; sleep 300"
    model.script("lead", use_all([("shell", {"command": command}), ("read_file", {"path": "notes"})]))
    request = await server.send("lead", "go")
    await witness.started()
    await server.stop(signal.SIGKILL)
    await witness.all_ended()  # with no restart to reap them

    await server.start()
    call = await model.next("lead")
    command_result, file_result = (message["content"] for message in call.messages[-2:])
    assert "outcome is unknown" in command_result and "Read after the crash." in file_result
    call.say("Done.")
    assert (await server.final(request)).state == "answered"
    assert (server.workspace / "effects").read_text() == "ran\n"
    await sound_history(server)


async def test_k2_a_spawn_takes_effect_once_and_a_blocking_call_picks_up_its_wait(server, model):
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Count."))
    request = await server.send("lead", "go")
    before = await model.next("helper")
    await crash(server)

    after = await model.next("helper")
    assert (after.session_id, after.messages) == (before.session_id, before.messages)
    after.say("Twelve.")
    call = await model.next("lead")
    assert call.messages[-1]["role"] == "tool" and call.news.count("Twelve.") == 1
    call.say("Done.")
    assert (await server.final(request)).state == "answered"
    assert len((await sound_history(server)).sessions) == 2


async def test_k3_a_run_interrupted_too_long_ago_is_paused_until_a_person_resumes_it(server, model):
    request = await server.send("lead", "go")
    await model.next("lead")
    path = f"/sessions/{request.session_id}"
    for settings in ("resume_max_age_seconds = 0", ""):  # a later start with a longer limit is no go-ahead
        await crash(server, settings)
        await server.event(request.session_id, "run.paused")
        assert (await server.api("GET", path))["status"] == "paused"
    assert len(model.calls) == 1

    model.script("lead", say("Done."))
    await server.api("POST", f"{path}/resume")
    assert (await server.final(request)).content == "Done."
    await sound_history(server)


async def test_k3_resuming_a_session_resumes_the_helper_that_it_is_blocked_on(rig, model):
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Count."), say("Done."))
    request = await (await rig.start("lead", "helper", resume_max_age_seconds=0)).chat("lead", "go", wait="none")
    helper = await model.next("helper")
    runtime = await rig.restart()
    for each in (request, helper):
        await rig.event(each.session_id, "run.paused")
    assert [session.status for session in (await runtime.tree(request.session_id)).sessions] == ["paused", "paused"]

    model.script("helper", say("Twelve."))
    await runtime.resume(request.session_id)
    assert (await rig.final(request)).content == "Done."


async def restart_in_mid_call(rig, times):
    for _ in range(times):
        await rig.model.next("lead")
        await rig.restart()


async def test_k3_a_run_resumed_ten_times_with_no_step_is_failed(rig):
    request = await (await rig.start("lead")).chat("lead", "go", wait="none")
    await restart_in_mid_call(rig, 10)
    request = await rig.final(request)
    assert request.state == "failed" and "resumed 10 times" in request.content


async def test_k3_a_step_starts_the_count_of_resumes_anew(rig, model):
    request = await (await rig.start("lead")).chat("lead", "go", wait="none")
    for answer in (use("sleep", seconds=0), say("Done.")):
        await restart_in_mid_call(rig, 9)
        (await model.next("lead")).answer(answer)
    assert (await rig.final(request)).content == "Done."


async def test_k3_resumes_do_not_count_against_a_run_that_is_blocked_on_a_working_helper(rig, model):
    model.script("lead", use("agent_spawn", agent="helper", initial_message="Count."), say("Done."))
    request = await (await rig.start("lead", "helper")).chat("lead", "go", wait="none")
    for _ in range(11):
        (await model.next("helper")).use("sleep", seconds=0)
        await model.next("helper")
        await rig.restart()
    model.script("helper", say("Twelve."))
    assert (await rig.final(request)).content == "Done."


async def test_sigterm_lets_a_command_finish_and_loses_nothing(server, model, witness):
    os.mkfifo(server.workspace / "gate")
    command = "exec 8<>gate; echo started > witness; read -r word <&8; echo $word | tee -a effects"
    helper = {"agent": "helper", "initial_message": {"message": "Count.", "async_inform": True}}
    model.script("lead", use_all([("agent_spawn", helper), ("shell", {"command": command})]))
    request = await server.send("lead", "go")
    await witness.started()
    counting = await model.next("helper")
    queued = await server.send("lead", "And then this.", session_id=request.session_id, followup=True)

    server.signal(signal.SIGTERM)
    await counting.hung_up()  # so the shutdown is under way
    (server.workspace / "gate").write_text("finished\n")
    assert await server.exit_status() == 0

    await server.start()
    call = await model.next("lead")
    assert call.messages[-1]["content"] == "Exit status 0\nfinished\n"
    call.say("Waiting.")
    model.always("lead", lambda call: say(f"Heard: {call.news}"))
    model.script("helper", say("Twelve."))
    assert "Twelve." in (await server.final(request)).content
    assert "And then this." in (await server.final(queued)).content
    assert (server.workspace / "effects").read_text() == "finished\n"
    await sound_history(server)
