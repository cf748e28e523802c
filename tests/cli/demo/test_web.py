import asyncio
import signal

import aiohttp

from wakeful.cli.demo.team import AGENTS, QUESTION
from wakeful.cli.demo.web import HEARD, write_script

REPORT = "This folder has 1 file, including 1 .py.\nTODO is on 1 line, first at a.py:1.\nNo line says FIXME."


async def test_it_prints_a_link_starts_when_that_is_opened_and_leaves_nothing(shell, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with (tmp_path / "link").open("w") as stdout:
        demo = await shell.start("demo", "--web", stdout=stdout, env={"TMPDIR": str(scratch), "PATH": ""})
    await demo.says("Ctrl-C")
    url, _, code = (tmp_path / "link").read_text().strip().partition("/#signin=")
    async with aiohttp.ClientSession(url, raise_for_status=True) as http, asyncio.timeout(20):
        token = (await (await http.post("/signin", json={"code": code})).json())["token"]
        http.headers["Authorization"] = f"Bearer {token}"
        while not (traces := (await (await http.get("/traces")).json())["items"]):
            await asyncio.sleep(0.01)
    assert [trace["title"] for trace in traces] == [QUESTION]
    demo.process.send_signal(signal.SIGINT)
    assert await demo.exit_status() == 0, demo.stderr
    assert not [*scratch.iterdir(), *shell.folder.iterdir()]


async def test_its_team_takes_a_message_at_any_time(rig, model):
    (rig.workspace / "a.py").write_text("# TODO\n")
    runtime = await rig.start(*AGENTS)
    write_script(model, runtime, beat=0.005)
    request = await runtime.chat("lead", QUESTION)
    team = (await runtime.tree(request.session_id)).sessions
    for session in team[1:]:
        assert HEARD in (await runtime.chat(session.agent, "Hurry.", session_id=session.id)).content
    assert (await rig.final(request)).content.replace(f"{HEARD} ", "").endswith(REPORT)

    again = await runtime.chat("lead", "Once more.", session_id=request.session_id, wait="final")
    assert again.content.endswith(REPORT)
    assert len((await runtime.trace(again.trace_id)).sessions) == 3
