"""`ps`, `logs`, `trace`, `send`, `cancel` and `resume`, on work that `run --detach` left behind."""

import json
import os
import re
import signal
import subprocess

from wakeful.testing import Gate, fail, say, use, use_all

HOSTILE = "\x1b]0;title\x07"
SPELLED_OUT = r"\x1b]0;title\x07"


def spawn(agent, name):
    return "agent_spawn", {
        "agent": agent,
        "instance_name": name,
        "initial_message": {"message": "Work.", "async_inform": True},
    }


async def output(shell, *arguments, **options):
    return re.sub(" +", " ", (await shell.finish(*arguments, **options)).stdout.decode())


async def test_a_night_of_work_is_watched_interrupted_steered_and_reported(shell, model, terminal):
    (shell.folder / ".wakeful/agents/asker.md").write_text("---\ntools: [ask_user]\n---\nYou ask.\n")
    team = [spawn("helper", "scout"), spawn("asker", "asker"), spawn("reviewer", "tester")]
    model.script("lead", use_all(team, tokens=100_000, cost_usd=0.25))
    model.always("lead", say(f"Waiting.{HOSTILE}"))
    model.script("asker", use("ask_user", question=f"Which{HOSTILE}?"))
    model.script("reviewer", fail("The model is gone."))
    root = (await output(shell, "run", "lead", f"Tidy up.{HOSTILE}", "--detach", "--max-cost", "1")).strip()
    await model.next("helper")

    following = await terminal.start(shell, "logs", "-f", "--tree", NO_COLOR="1")
    for line in ("asks: Which", "The model is gone", "This is an error reply", "This is an interim reply"):
        await terminal.shows(line)
    listed = await output(shell, "ps")
    assert re.search(r"lead .* waiting for .*scout", listed) and re.search(r"├ scout .* thinking\n", listed)
    assert f"asks: Which{SPELLED_OUT}?" in listed and "tester" not in listed and "\x1b" not in listed

    await shell.kill_servers()
    assert "scout" in {each["instance_name"] for each in await shell.json("ps", "--all") if each["interrupted"]}
    report = await output(shell, "trace")
    assert "outcome waiting for you" in report and "$0.25 (25% of its $1.00 budget" in report
    assert re.search(r"Failures\ntester: .*The model is gone", report) and "No server is running" in report
    assert f"asker asks:\n | Which{SPELLED_OUT}?" in report and "\x1b" not in report

    assert "Started a background server" in (await shell.finish("send", "scout", "Only the docs.")).stderr
    (await model.next("helper")).use("sleep", seconds=600)
    await terminal.shows("Only the docs.")
    assert terminal.text.count("reads: Tidy up.") == 1 and b"\x1b" not in terminal.raw

    assert "Cancelled the work of" in await output(shell, "cancel", root[:-3])
    report = await shell.json("trace")
    assert (report["state"], report["pending"], report["trace"]["mail"][0]["session_id"]) == ("cancelled", [], root)
    following.process.send_signal(signal.SIGINT)
    assert await following.exit_status() == 130


async def test_work_that_a_run_leaves_alone_is_interrupted_until_resumed(shell, model):
    crashed = await shell.start("run", "helper", "go")
    interrupted = await model.next("helper")
    crashed.process.kill()
    await crashed.exit_status()
    await shell.start("run", "lead", "go")
    await model.next("lead")
    assert {each["agent"]: each["doing"] for each in await shell.json("ps")} == {
        "helper": "interrupted",
        "lead": "thinking",
    }
    assert await output(shell, "resume", "helper") == "Resumed 1 session.\n"
    assert (await model.next("helper")).session_id == interrupted.session_id
    assert [each["doing"] for each in await shell.json("ps")] == ["thinking", "thinking"]


async def test_a_finished_job_goes_on_by_name_and_is_read_with_no_server(shell, model):
    gate = Gate()
    model.script("lead", say("One."), say("Two."), gate.hold(say("Three.")))
    first = await shell.json("run", "lead", "first")
    assert (first["state"], first["content"], first["spend"]["tokens"]) == ("answered", "One.", 10)
    assert (await shell.finish("run", "lead", "second", "--session", "lead")).stdout == b"Two."
    assert "Did you mean `lead`?" in (await shell.finish("export", "laed", status=1)).stderr

    events = [json.loads(line) for line in (await output(shell, "logs", "--json")).splitlines()]
    assert [event["text"] for event in events if event["type"] == "chat.iteration"] == ["One.", "Two."]
    reader, writer = os.pipe()
    os.close(reader)
    assert (await shell.finish("logs", "-f", stdout=writer)).stderr == ""
    os.close(writer)

    sending = await shell.start("send", first["session_id"][4:-2], "third", "--wait")
    await sending.says("Sent to lead")
    gate.open()
    assert (await sending.exit_status(), sending.stdout) == (0, b"Three.")


async def test_a_helpers_branch_is_in_the_summary_and_the_report(shell, model):
    (shell.folder / ".wakeful/agents/helper.md").write_text("---\nisolation: worktree\n---\nHelp.\n")
    for step in ("init", "add .", "-c user.name=Kim -c user.email=kim@example.com commit -m Start"):
        subprocess.run(["git", *step.split()], cwd=shell.folder, check=True, capture_output=True)
    model.script("lead", use("agent_spawn", agent="helper", instance_name="ada", initial_message="Go."), say("Done."))
    model.script("helper", use("write_file", path="notes.txt", content="Hello."), say("Wrote."))
    run = await shell.finish("run", "lead", "go")
    [worktree] = await shell.json("worktrees")
    assert f"branch {worktree['branch']}\n" in run.stderr
    assert f"Branches\n{worktree['branch']} by ada\n" in await output(shell, "trace")


async def test_reports_leave_out_the_warnings_about_agent_files(shell, model):
    (shell.folder / ".wakeful/agents/painter.md").write_text("---\ntools: [paint]\n---\nPaint.\n")
    model.script("lead", say("Done."))
    assert "`paint`" in (await shell.finish("run", "lead", "Go.")).stderr
    for command in ("ps", "logs", "trace"):
        assert (await shell.finish(command)).stderr == ""
