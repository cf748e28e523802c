import re
from asyncio.subprocess import PIPE

from wakeful.testing import say, use, use_all

CTRL_C, UP, ALT_ENTER = "\x03", "\x1b[A", "\x1b\r"
COLOUR = re.compile(rb"\x1b\[(\d+;)*[39]\d(;\d+)*m")


def delegate():
    return use("agent_spawn", agent="helper", initial_message={"message": "Count them.", "async_inform": True})


def write(path):
    return use("write_file", path=path, content="hi")


async def test_steering_and_a_wake_leave_a_half_typed_line_alone(shell, model, chat):
    window = await chat("lead")
    window.type("How many sheep?\r")
    first = await model.next("lead")
    window.type("Only black ones.\r")
    await window.shows("> Only black ones.  (unread)")
    model.script("lead", say("I have **asked**."))
    first.answer(use_all([*delegate().tool_calls, ("sleep", {"seconds": 0})]))
    counting = await model.next("helper")
    await window.shows("> Only black ones.  (read mid-run)", "I have asked.", "waiting for helper", "● sleep 0")

    window.type("half a li")
    model.script("lead", say("# Sheep\n\n- twelve\n- all black", cost_usd=0.25))
    counting.say("There are 12.")
    await window.shows("✉ helper → lead  final reply\n  There are 12.", "woken by helper", "• all black", "$0.25")
    assert window.line == "> half a li" and window.text.count("half a li") == window.text.count("Only black") == 1

    window.resize(24, 40)
    window.type(f"ne{ALT_ENTER}\x1b[200~pasted\r/exit\x1b[201~\r")
    call = await model.next("lead")
    assert call.news == "half a line\npasted\n/exit"
    call.say("word " * 10)
    await window.shows(f"\n {' word' * 7}\n {' word' * 3}\n")
    window.type("/cost\r")
    await window.shows("in all")
    await window.leave()
    assert b"\x1b[?1049h" not in window.raw and (shell.state / "chat-history").stat().st_mode & 0o777 == 0o600

    window = await chat("--resume")
    await window.shows("> How many sheep?", "• all black")
    window.type(UP + UP)
    await window.shows("> half a line\n  pasted\n  /exit\n\n  lead ·")


async def test_only_a_deliberate_line_answers_an_approval_or_a_question(shell, model, chat):
    (shell.folder / ".wakeful/settings.toml").write_text(f'{model.settings_toml}\n[permissions]\nask = ["write_file"]')
    (shell.folder / ".wakeful/agents/helper.md").write_text("---\ntools: [write_file, ask_user]\n---\nHelp.\n")
    model.script("lead", delegate(), say("Asked."), say("It asks you."), say("All done."))
    window = await chat("lead")
    window.type("go\r")
    call = await model.next("helper")
    window.type("/y")
    await window.until(lambda: window.line == "> /y")
    model.script("helper", write("b.txt"), write("c.txt"), use("ask_user", question="Which colour?"), say("Done."))
    call.answer(write("a.txt"))
    await window.shows("helper wants to call write_file", "| a.txt", "first send or clear your line")
    window.type("\r")
    await window.shows("typed before this appeared", "/y allow once")
    window.type("y\r")
    await window.shows("To decide, type")
    assert not (shell.folder / "a.txt").exists()
    window.type("/y\r")

    await window.shows("allowed: write_file a.txt", "| b.txt", "/y allow once")
    window.type("/y")
    await window.until(lambda: window.line == "> /y")
    [approval] = (await shell.api("GET", "/approvals"))["items"]
    await shell.finish("approvals", "deny", approval["id"])
    await window.shows("denied: write_file b.txt", "| c.txt")
    assert "| b.txt" not in window.text
    window.type("\r")  # meant for b.txt
    await window.shows("typed before this appeared", "/y allow once")
    window.type("/n Not there.\r")

    await window.shows("| Which colour?", "It asks you.", "answer >")
    window.type("Blue.\r")
    await window.shows("All done.")
    assert [path.name for path in shell.folder.glob("*.txt")] == ["a.txt"]
    assert "Not there." in model.calls_of("helper")[-2].news and "Blue." in model.calls_of("helper")[-1].news


async def test_an_approval_longer_than_the_screen_is_printed_whole_behind_its_margin(shell, model, chat):
    (shell.folder / ".wakeful/settings.toml").write_text(f'{model.settings_toml}\n[permissions]\nask = ["shell"]')
    command = "\n".join(f"echo {number} {'x' * 90}" for number in range(30))
    model.script("lead", use("shell", command=command))
    window = await chat("lead", "--model", "scripted:other")
    window.type("go\r")
    await window.shows("scripted:other", "see above", "/y allow once")
    shown = window.text.partition("asks first):\n")[2].partition("\n    (30 lines")[0]
    assert shown.replace("\n    + ", "").replace("    | ", "") == command


async def test_ctrl_c_cancels_the_tree_and_so_does_leaving_with_no_server(shell, model, chat):
    model.script("lead", delegate(), say("Asked."))
    window = await chat("lead")
    window.type("go\r")
    call = await model.next("helper")
    await window.shows("waiting for helper")
    window.type("/new\r")
    await window.shows("still at work")
    window.type(f"a thought{CTRL_C}")
    await call.hung_up()
    await window.shows("cancelled", "· /help")
    assert window.line == "> a thought"
    window.type(f"{CTRL_C}/new\rafresh\r")
    call = await model.next("lead")
    assert call.seen == "afresh"
    await window.leave()
    await call.hung_up()
    assert "Cancelled the open work" in window.text


async def test_work_outlasts_a_restart_and_leaving_but_not_a_closed_terminal(shell, model, chat):
    server = await shell.serve()
    model.script("lead", use("sleep", "First step.", seconds=0))
    window = await chat("lead")
    window.type("go\r")
    await model.next("lead")
    await window.shows("First step.")
    server.process.kill()
    await window.shows("waiting for the server")
    window.type("Meanwhile.\r")
    await window.shows("(sending)")
    await shell.serve()
    await window.shows("(unread)")
    (await model.next("lead")).answer(use("sleep", "Second step.", seconds=0))
    call = await model.next("lead")
    await window.shows("Second step.", "(read mid-run)")
    await window.leave()
    assert [window.text.count(text) for text in ("> go", "First step.", "Meanwhile.", "Second step.")] == [1] * 4
    assert call.seen.count("Meanwhile.") == 1 and "goes on in the server" in window.text

    window = await chat("--session", call.session_id[:-2])
    await window.shows("Second step.", "thinking")
    window.close()
    assert await window.command.exit_status() == 129
    await call.hung_up()


async def test_text_stays_text(shell, model, chat):
    hostile = "\x1b]0;title\x07[bold red]x[/oops] <http://a/%1b]0;b%07> [c](http://d/\x1b]8;;e) &#x202e;&#13; <T>"
    model.script("lead", use("read_file", hostile, path=hostile), say(f"```\x1b]\n{hostile}\n```\n\nThe end."))
    window = await chat("lead", NO_COLOR="1")
    window.type("go\r")
    await window.shows("The end.", r"\x1b]0;title\x07[bold red]x[/oops]", "<T>")
    await window.leave()
    assert not any(unsafe.encode() in window.raw for unsafe in ("\x1b]", "\x07", "\u202e"))
    assert not COLOUR.search(window.raw)


async def test_through_pipes_it_takes_turns_and_keeps_to_one_cap(shell, model):
    model.script("lead", use("sleep", "Wait.", seconds=0), say("**One**\x1b", cost_usd=0.6), say("Two.", cost_usd=0.6))
    chat = await shell.start("chat", "lead", "--max-cost", "1", stdin=PIPE)
    chat.process.stdin.write(b"one\n\n/cost\n/cots\ntwo\nthree")
    chat.process.stdin.close()
    assert await chat.exit_status() == 1
    assert chat.stdout == b"Wait.\n**One**\\x1b\nTwo.\n" and model.calls[-1].news == "two"
    assert "Did you mean /cost?" in chat.stderr and "spent its --max-cost of $1.00" in chat.stderr
    assert "\x1b" not in chat.stderr
    assert "no chat with helper" in (await shell.finish("chat", "helper", "--resume", status=1)).stderr
