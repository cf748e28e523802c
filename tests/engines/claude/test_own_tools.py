import asyncio
import os
import signal

import pytest

from tests.proofs.server import Server
from tests.tools.test_processes import FAMILY, Witness
from wakeful import Agent
from wakeful.testing import say, use, use_all

pytestmark = pytest.mark.slow

CODER = Agent(name="coder", tools=["Bash", "Read", "Write", "Edit", "sleep", "agent_spawn"])
SHELL = {"allow": ["shell"]}
PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)


async def results(rig, model, *steps):
    """What the model sees after each step."""
    model.script("coder", *steps, say("Done."))
    before = len(model.calls_of("coder"))
    request = await rig.runtime.chat("coder", "Go.", wait="final")
    assert request.content == "Done."
    return [call.news for call in model.calls_of("coder")[before + 1 :]]


async def test_they_run_in_the_cli_and_their_results_are_in_our_log(rig, model, processes):
    await rig.start(CODER, permissions=SHELL)
    *_, read, shown = await results(
        rig,
        model,
        use("Write", file_path="note.txt", content="one\n"),
        use("Edit", file_path="note.txt", old_string="one", new_string="two"),
        use("Read", file_path=str(rig.workspace / "note.txt")),
        use_all([("sleep", {"seconds": 0}), ("Bash", {"command": "cat note.txt; exit 3"})]),
    )
    assert "two" in read
    assert "two" in shown
    stored = (await rig.log(model.calls[0].session_id, "tool.result"))[-1]
    assert stored.is_error
    assert stored.content in shown
    assert len(processes) == 1


async def test_a_file_that_was_read_can_be_edited_after_a_wake(rig, model):
    await rig.start(CODER)
    (rig.workspace / "note.txt").write_text("one\n")
    await results(rig, model, use("Read", file_path=str(rig.workspace / "note.txt")))
    model.script("coder", use("Edit", file_path="note.txt", old_string="one", new_string="two"), say("Done."))
    await rig.runtime.chat("coder", "Edit it.", session_id=model.calls[0].session_id)
    assert (rig.workspace / "note.txt").read_text() == "two\n"


async def test_read_shows_an_image(rig, model):
    await rig.start(CODER)
    (rig.workspace / "dot.png").write_bytes(PIXEL)
    await results(rig, model, use("Read", file_path="dot.png"))
    assert len(model.calls[-1].images) == 1


@pytest.mark.parametrize(
    ("permissions", "call"),
    [
        ({"allow": ["shell"], "deny": ["shell"]}, use("Bash", command="touch made")),
        ({"deny": ["write_file"]}, use("Write", file_path="made", content="")),
    ],
)
async def test_they_have_the_permissions_of_our_tools(rig, model, permissions, call):
    await rig.start(CODER, permissions=permissions)
    [refusal] = await results(rig, model, call)
    assert "Permission denied" in refusal
    assert not (rig.workspace / "made").exists()


@pytest.mark.parametrize("meanwhile", ["nothing", "a restart", "its seat is needed"])
async def test_bash_has_no_sandbox_so_it_is_asked_about_once(rig, model, meanwhile):
    await rig.start(CODER, "other", limits={"claude_processes": 1})
    touch = use("Bash", command="echo once >> made")
    model.always("coder", lambda call: touch if not call.steps or "same call again" in call.news else say("Done."))
    request = await rig.runtime.chat("coder", "Go.", wait="none")
    question = await rig.event(request.session_id, "approval.requested")
    if meanwhile == "a restart":
        await rig.restart()
    elif meanwhile == "its seat is needed":
        model.script("other", say("I got a process."))
        assert (await rig.runtime.chat("other", "Go.")).state == "answered"
    assert not (rig.workspace / "made").exists()

    await rig.runtime.decide(question.approval_id, "allow")
    assert (await rig.final(request)).content == "Done."
    assert (rig.workspace / "made").read_text() == "once\n"
    assert len((await rig.runtime.approvals(state="all")).items) == 1


async def test_they_obey_our_path_rules(rig, model, tmp_path):
    await rig.start(CODER)
    for secret in (tmp_path / "outside.txt", rig.workspace / ".env"):
        secret.write_text("4711")
    (rig.workspace / "link").symlink_to(tmp_path / "outside.txt")
    calls = [
        *(("Read", {"file_path": path}) for path in ("../outside.txt", "link", ".env", " link")),
        ("Write", {"file_path": ".wakeful/settings.toml", "content": ""}),
        ("Edit", {"file_path": "link", "old_string": "4712", "new_string": "1"}),
        ("Write", {"file_path": "allowed.txt", "content": "Fine."}),
    ]
    [news] = await results(rig, model, use_all(calls))
    assert (news.count("outside the workspace"), news.count(".env file"), news.count("is protected")) == (4, 1, 1)
    assert "4711" not in news
    assert sorted(path.name for path in rig.workspace.iterdir()) == [".env", "allowed.txt", "link"]


async def test_they_touch_only_a_regular_file_of_the_name_that_was_checked(rig, model, tmp_path):
    await rig.start(CODER)
    os.mkfifo(rig.workspace / "pipe")
    (tmp_path / "outside.png").write_bytes(PIXEL)
    (rig.workspace / "Shot 1\N{NARROW NO-BREAK SPACE}PM.png").symlink_to(tmp_path / "outside.png")
    calls = [
        ("Read", {"file_path": "Shot 1 PM.png"}),
        ("Read", {"file_path": "pipe"}),
        ("Write", {"file_path": "pipe", "content": ""}),
    ]
    [news] = await results(rig, model, use_all(calls))
    assert (news.count("doesn't exist"), news.count("not a regular file")) == (1, 2)
    assert not model.calls[-1].images


async def test_each_command_starts_in_the_working_folder(rig, model):
    await rig.start(CODER, permissions=SHELL)
    await results(rig, model, use("Bash", command="mkdir below; cd below"), use("Bash", command="touch made"))
    assert (rig.workspace / "made").exists()


async def test_one_runs_while_a_blocking_call_before_it_waits_for_a_seat(rig, model):
    await rig.start(CODER, "helper", permissions=SHELL, limits={"claude_processes": 1})
    model.script("helper", lambda _: say(f"I see {os.listdir(rig.workspace)}."))  # noqa: PTH208
    calls = [("agent_spawn", {"agent": "helper", "initial_message": "Go."}), ("Bash", {"command": "touch made"})]
    [news] = await results(rig, model, use_all(calls))
    assert "I see ['made']." in news


async def test_a_command_sees_no_secret_of_the_runtime(rig, model, monkeypatch):
    for name in ("OPENAI_API_KEY", "WAKEFUL_TOKEN", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"):
        monkeypatch.setenv(name, "hunter2")
    await rig.start(CODER, permissions=SHELL)
    [variables] = await results(rig, model, use("Bash", command="env"))
    assert "PATH=" in variables
    assert "hunter2" not in variables
    assert "OPENAI_API_KEY" not in variables


@pytest.fixture
def witness(tmp_path):
    witnesses = []
    yield lambda folder: witnesses.append(Witness(folder / "witness")) or witnesses[0]
    os.close(witnesses[0].fd)


async def test_a_cancel_ends_all_that_a_command_started(rig, model, witness):
    await rig.start(CODER, permissions=SHELL)
    family = witness(rig.workspace)
    model.script("coder", use("Bash", command=f"{FAMILY} wait"))
    request = await rig.runtime.chat("coder", "Go.", wait="none")
    await asyncio.to_thread(family.group)
    await rig.runtime.cancel(request.session_id)
    assert await asyncio.to_thread(family.all_ended)


async def test_the_cli_and_its_commands_die_with_a_killed_server(model, tmp_path, witness):
    async with Server(tmp_path, model, []) as server:
        agents = server.workspace / ".wakeful/agents"
        (agents / "coder.md").write_text("---\nengine: claude-cli\ntools: Bash\n---\nYou code.\n")
        family = witness(server.workspace)
        await server.start()
        model.script("coder", use("Bash", command=f"{FAMILY} wait"))
        await server.send("coder", "Go.")
        await asyncio.to_thread(family.group)
        await server.send("coder", "Think.")
        thinking = await model.next("coder")

        await server.stop(signal.SIGKILL)
        await thinking.hung_up()
        assert await asyncio.to_thread(family.all_ended)

        await server.start()
        resumed = [await model.next("coder"), await model.next("coder")]
        assert sorted("outcome is unknown" in call.news for call in resumed) == [False, True]
