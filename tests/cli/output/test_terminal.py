import re
import signal

import pytest

from wakeful.testing import say, use, use_all

HOSTILE = "\x1b]0;title\x07[bold red]x[/oops]"
SPELLED_OUT = r"\x1b]0;title\x07[bold red]x[/oops]"
COLOUR = re.compile(r"\x1b\[(\d+;)*3\dm")


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}])
async def test_text_stays_text(shell, model, terminal, env):
    model.script("lead", use("read_file", HOSTILE, path=HOSTILE), say(f"Answer {HOSTILE}"))
    run = await terminal.start(shell, "run", "lead", "go", **env)
    await terminal.shows("answered in")
    assert await run.exit_status() == 0
    assert b"\x1b]" not in terminal.raw and b"\x07" not in terminal.raw
    assert f"says: {SPELLED_OUT}" in terminal.text and f"Answer {SPELLED_OUT}" in terminal.text
    assert bool(COLOUR.search(terminal.raw.decode())) == (not env)


async def test_the_live_view_of_200_agents_fits_the_screen(shell, model, terminal):
    job = {"message": "Work.", "async_inform": True}
    spawns = [
        ("agent_spawn", {"agent": "helper", "instance_name": f"h{n}", "initial_message": job}) for n in range(200)
    ]
    model.script("lead", use_all(spawns), say("Waiting."))
    run = await terminal.start(shell, "run", "lead", "go")
    await terminal.shows("200 running, 1 waiting")
    before = terminal.text.partition("200 running, 1 waiting")[0]
    frame = before[before.rindex(" ○ lead") :].splitlines()
    assert len(frame) <= 12 and max(map(len, frame)) <= 80
    assert "waiting for h" in frame[0] and "and 193 more" in frame[-2]

    run.process.send_signal(signal.SIGINT)
    await terminal.shows("cancelled in")
    assert await run.exit_status() == 130
    assert terminal.raw.rindex(b"\x1b[?25h") > terminal.raw.rindex(b"\x1b[?25l")  # the cursor is back


async def test_closing_the_terminal_still_cancels(shell, model, terminal):
    await shell.serve()
    run = await terminal.start(shell, "run", "lead", "go")
    call = await model.next("lead")
    await terminal.shows("thinking")
    terminal.hang_up()
    run.process.send_signal(signal.SIGHUP)
    assert await run.exit_status() == 129
    await call.hung_up()
