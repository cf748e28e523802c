"""What `run` does with one request, alone and through a server."""

import signal

import pytest

from tests.pictures import b64, gif, png
from wakeful.testing import fail, say, use

HOSTILE = "\x1b]0;title\x07[bold red]x[/bold red]\r\x9b2J \u2028 🙂"


def spawn(name="scout", **message):
    message = {"message": "Look around.", "async_inform": True, **message}
    return use("agent_spawn", agent="helper", instance_name=name, initial_message=message)


@pytest.fixture(params=["alone", "through a server"])
async def anywhere(request, shell, model):
    if request.param != "alone":
        await shell.serve()


async def unfinished(shell):
    """The sessions that a server finds with a run."""
    if not (shell.state / "server.json").exists():
        await shell.serve()
    return (await shell.api("GET", "/sessions/streaming"))["items"]


async def test_it_tells_the_story_and_ends_with_the_whole_job(shell, model, anywhere):
    (shell.folder / "notes.txt").write_text("hello")
    model.script("lead", spawn(), say("Waiting."), say("All done."))
    run = await shell.start("run", "lead", "go")
    await run.says("idle, waiting for scout")
    model.script("helper", use("read_file", "Reading.", path="notes.txt"), use("no_such_tool"), say("It says hello."))

    assert await run.exit_status() == 0
    assert run.stdout == b"All done."
    assert f"Model: {model.name}" in run.stderr
    assert [line.partition(" failed: ")[0] for line in run.story] == [
        "you request to lead: go",
        "lead spawns scout (helper)",
        "lead request to scout: Look around.",
        "lead says: Waiting.",
        "lead idle, waiting for scout",
        "scout says: Reading.",
        "scout read_file notes.txt",
        "scout no_such_tool",
        "scout no_such_tool",
        "scout final reply to lead: It says hello.",
        "lead woken by scout",
    ]
    summary = run.stderr.splitlines()[-1]
    assert summary.startswith("answered")
    assert summary.endswith(f"60 tokens, $0.00, session {model.calls[0].session_id}")


async def test_a_pipe_gets_the_text_exactly_and_the_progress_no_escapes(shell, model, anywhere):
    answer = HOSTILE + "\x00" + "long " * 200_000
    model.script("lead", use("read_file", HOSTILE, path=HOSTILE), say(answer, cost_usd=0.25))
    run = await shell.finish("run", "lead", "go")
    assert run.stdout == answer.encode()
    assert not set(run.stderr) & set("\x1b\x07\r\x9b")
    assert ", $0.25, " in run.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_cancels_the_tree(shell, model, anywhere, number):
    model.script("lead", spawn(), say("Waiting."))
    run = await shell.start("run", "lead", "go")
    job = await model.next("helper")
    run.process.send_signal(number)
    assert await run.exit_status() == 128 + number
    await job.hung_up()
    assert run.stdout == b"" and run.stderr.splitlines()[-1].startswith("cancelled")
    assert await unfinished(shell) == []


async def test_a_failure_cancels_the_helpers(shell, model, anywhere):
    model.script("lead", spawn())
    run = await shell.start("run", "lead", "go")
    job = await model.next("helper")
    model.script("lead", fail("The credit has run out."))
    assert await run.exit_status() == 1
    await job.hung_up()
    assert run.stdout == b"" and "The credit has run out." in run.stderr
    assert await unfinished(shell) == []


@pytest.mark.parametrize("served", [False, True])
async def test_work_that_outlasts_the_answer_is_left_only_to_a_server(shell, model, served):
    if served:
        await shell.serve()
    notice = use("agent_message", session_id="scout", message="Tidy up.", no_reply=True)
    model.script("lead", use("agent_spawn", agent="helper", instance_name="scout"), notice)
    run = await shell.start("run", "lead", "go")
    await model.next("helper")
    model.script("lead", say("Done."))
    assert await run.exit_status() == 0
    assert len(await unfinished(shell)) == (1 if served else 0)


async def test_a_session_continues_without_retelling_its_past(shell, model, anywhere):
    model.script("lead", say("One.", tokens=500), say("Two.", tokens=7))
    first = await shell.finish("run", "lead", "first")
    second = await shell.finish("run", "lead", "second", "--session", first.session_id)
    assert model.calls[1].seen == "first\nsecond"
    assert second.stdout == b"Two." and "first" not in second.stderr and " 7 tokens" in second.stderr


@pytest.mark.parametrize(
    ("option", "limit"), [(("--max-tokens", "5"), "max_tokens"), (("--max-cost", "0"), "max_cost_usd")]
)
async def test_a_limit_stops_it(shell, model, option, limit):
    model.always("lead", use("glob", pattern="*"))
    assert limit in (await shell.finish("run", "lead", "go", *option, status=1)).stderr


async def test_in_a_subfolder_the_session_works_there(shell, model, anywhere):
    (shell.folder / "sub").mkdir()
    (shell.folder / "sub/here.txt").write_text("in the subfolder")
    model.script("lead", use("read_file", path="here.txt"), lambda call: say(call.news))
    assert b"in the subfolder" in (await shell.finish("run", "lead", "go", cwd=shell.folder / "sub")).stdout


async def test_the_model_can_be_chosen(shell, model, anywhere):
    model.script("lead", say("Yes."))
    run = await shell.finish("run", "lead", "go", "--model", "scripted:other")
    assert "Model: scripted:other" in run.stderr and model.calls[0].body["model"] == "other"


async def test_bad_input_is_one_message(shell, model, anywhere):
    for arguments, named in [
        (["nobody", "go"], "nobody"),
        (["lead", ""], "message"),
        (["lead", b"caf\xe9"], "MESSAGE"),
        (["lead", "go", "--session", "ses_none"], "ses_none"),
        (["lead", "go", "--model", "nowhere:m"], "nowhere"),
    ]:
        last = (await shell.finish("run", *arguments, status=1)).stderr.splitlines()[-1]
        assert last.startswith("error: ") and named in last
    assert not model.calls


@pytest.mark.parametrize(("reported", "cost"), [(None, "cost unknown"), (0.25, "at least $0.25")])
async def test_an_unknown_price_is_not_shown_as_free(shell, model, reported, cost):
    settings = model.settings_toml + 'providers.scripted.api_key_env = "DUMMY_KEY"\n'
    (shell.folder / ".wakeful/settings.toml").write_text(settings)
    model.script("lead", use("glob", pattern="*"), say("Done.", cost_usd=reported))
    assert cost in (await shell.finish("run", "lead", "go", env={"DUMMY_KEY": "dummy"})).stderr


async def test_a_retry_is_shown(shell, model):
    settings = model.settings_toml.replace("max_retries = 0", "max_retries = 1")
    (shell.folder / ".wakeful/settings.toml").write_text(settings)
    model.script("lead", fail("Overloaded.", 503), say("Done."))
    run = await shell.finish("run", "lead", "go")
    assert any(line.startswith("lead retry 1") and "Overloaded." in line for line in run.story)


@pytest.mark.parametrize("served", [False, True])
async def test_images_and_a_schema_go_with_the_message(shell, model, served):
    pictures = {"a.png": png(padding=2**21), "b.gif": gif()}
    for name, data in {**pictures, "schema.json": b'{"type": "array"}'}.items():
        (shell.folder / name).write_bytes(data)
    if served:
        await shell.serve()
    model.script("lead", say("Two."), say("```json\n[1, 2]\n```"))
    run = await shell.finish("run", "lead", "go", "--image", "a.png", "--image", "b.gif", "--schema", "schema.json")
    assert run.stdout == b"[1, 2]" and "answer doesn't fit the schema" in run.stderr
    assert all(b64(data) in str(model.calls[0].body) for data in pictures.values())


@pytest.mark.parametrize("option", ["--image", "--schema"])
async def test_a_file_of_the_wrong_kind_is_named(shell, option):
    (shell.folder / "notes.txt").write_text("Neither.")
    assert f"`{option} notes.txt`" in (await shell.finish("run", "lead", "go", option, "notes.txt", status=1)).stderr
