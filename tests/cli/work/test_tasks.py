from contextlib import aclosing

import pytest

from wakeful.cli.host.discovery import find_server
from wakeful.client import Client
from wakeful.testing import Gate, say, use

HOSTILE = "Which\x1b[2J one?\nstate    done"


async def reaches(shell, id, state):
    request_id = (await shell.api("GET", f"/tasks/{id}"))["request_id"]
    await shell.api("GET", f"/requests/{request_id}?wait={'reply' if state == 'waiting_for_input' else 'final'}")
    assert (await shell.api("GET", f"/tasks/{id}"))["state"] == state


async def test_a_task_asks_survives_a_kill_and_is_answered(shell, model, tmp_path):
    model.script("lead", use("ask_user", question=HOSTILE), say("Waiting."))
    (tmp_path / "job").write_text("Choose\x1b]0;x\x07 é")
    with (tmp_path / "job").open() as job:
        id = (await shell.finish("task", "lead", "-", stdin=job)).stdout.decode().strip()
    await reaches(shell, id, "waiting_for_input")
    await shell.kill_servers()

    listed, shown = [(await shell.finish("tasks", *rest)).stdout.decode() for rest in ([], ["show", id[4:-2]])]
    assert "waiting_for_input" in listed and "Choose\\x1b]0;x\\x07 é" in listed
    assert "  | Which\\x1b[2J one?\n  | state    done\n" in shown and "\x1b" not in shown

    model.always("lead", say("Took the left."))
    assert "Started a background server" in (await shell.finish("tasks", "respond", id[:-2], "The left.")).stderr
    await reaches(shell, id, "done")
    assert "The left." in model.calls[-1].news
    assert [task["id"] for task in await shell.json("tasks", "--state", "done")] == [id]
    assert "it is done" in (await shell.finish("tasks", "respond", id, "Again.", status=1)).stderr


async def test_a_task_takes_its_options_and_is_cancelled(shell, model):
    await shell.serve()
    task = await shell.json("task", "lead", "go", "--model", "scripted:other", "--max-tokens", "90000")
    call = await model.next("lead")
    assert call.body["model"] == "other"
    assert (await shell.api("GET", f"/traces/{task['trace_id']}"))["budget"]["limits"]["max_tokens"] == 90000
    assert not (shell.state / "server.log").exists()

    async with aclosing(Client(find_server(shell.state).url, shell.env["WAKEFUL_TOKEN"])) as client:
        model.script("helper", say("Ready."))
        watcher = await client.chat("helper", "Stand by.")
        await client.tasks.subscribe(task["id"], watcher.session_id)
    assert b"Cancelled" in (await shell.finish("tasks", "cancel", task["id"])).stdout
    await call.hung_up()
    assert task["id"] in (await model.next("helper")).news


async def test_bad_input_is_named(shell, model):
    assert "INPUT is empty" in (await shell.finish("task", "lead", "-", status=1)).stderr
    assert "No task's id" in (await shell.finish("tasks", "respond", "nope", "hi", status=1)).stderr
    assert not (shell.state / "server.log").exists()


async def test_a_run_shows_a_task_that_its_agent_starts(shell, model):
    model.script("lead", use("task_create", agent="helper", input="Count."))
    model.always("lead", lambda call: say("Twelve." if "There are 12." in call.seen else "Waiting."))
    model.script("helper", say("There are 12."))
    run = await shell.finish("run", "lead", "go")
    assert run.stdout == b"Twelve."
    assert {"lead request to helper: Count.", "helper final reply to lead: There are 12."} <= set(run.story)


@pytest.mark.parametrize(
    ("reaction", "heard"),
    [
        (use("task_respond", task_id="counter", message="The black ones."), "The black ones."),
        (say("No idea."), "no terminal"),
        (use("agent_message", session_id="counter", message="How is it going?"), "no terminal"),
    ],
)
async def test_with_no_terminal_a_tasks_question_is_left_to_its_creator_first(shell, model, reaction, heard):
    gate = Gate()
    model.script("lead", use("task_create", agent="helper", input="Count.", instance_name="counter"), say("Waiting."))
    model.script("lead", gate.hold(reaction))
    model.always("lead", say("Done."))
    run = await shell.start("run", "lead", "go")
    await run.says("idle, waiting for counter")
    model.script("helper", use("ask_user", question="Which?"))
    model.always("helper", say("Counted."))
    await run.says("asks: Which?")
    assert len(await shell.json("approvals")) == 1
    gate.open()
    assert await run.exit_status() == 0
    assert heard in model.calls_of("helper")[-1].seen
