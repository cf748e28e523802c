"""`wakeful demo`: a scripted model drives a real team, and captions say what to look at."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from tempfile import TemporaryDirectory

from wakeful.cli.demo import findings
from wakeful.cli.demo import team as script
from wakeful.cli.demo.team import AGENTS, INTRODUCTION, QUESTION
from wakeful.cli.host.process import logging_to, stop_signal
from wakeful.cli.output.display import Display, open_display
from wakeful.cli.output.team import Line, Team, Tone
from wakeful.cli.run.job import Job, Order
from wakeful.runtime import Runtime
from wakeful.schema.config import Settings
from wakeful.schema.events import ToolResult
from wakeful.testing import Answer, Call, Gate, ScriptedModel, Step, say

BEAT_SECONDS = 1.2
"""What a model call takes on a terminal, so that a person can follow."""

NEXT_STEP = f'\nNext, with a real model:\n  wakeful run assistant "{QUESTION}"'


async def demo(*, web: bool = False) -> int:
    if web:
        from wakeful.cli.demo.web import demo_in_browser

        return await demo_in_browser()
    stop, display = stop_signal(), open_display()
    display.note(INTRODUCTION)
    with TemporaryDirectory(prefix="wakeful-demo-") as state, logging_to(display.warn):
        async with ScriptedModel() as model:
            narrator = Narrator(display)
            settings = Settings(model=model.name, providers=model.providers)
            async with Runtime(agents=AGENTS, settings=settings, workspace=Path.cwd(), state_dir=state) as runtime:
                _write_script(model, runtime, narrator)
                status = await Job(Order("lead", QUESTION), narrator, stop).attend(runtime, temporary=True)
    if status == 0:
        display.note(NEXT_STEP)
    return status


class Narrator(Display):
    """Puts captions between a display's lines, and lets the script wait until a line has been shown."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._cues: list[tuple[str, str | None, Gate]] = []

    def cue(self, start: str, caption: str | None = None) -> Gate:
        """Expect, after the cues so far, a line that starts this way. The gate opens when it comes."""
        gate = Gate()
        self._cues.append((start, caption, gate))
        return gate

    def show(self, team: Team, line: Line) -> None:
        if self._cues and f"{line.who} {line.what}".startswith(self._cues[0][0]):
            _, caption, gate = self._cues.pop(0)
            if caption:
                self._display.note(f"\n{caption}", "caption")
            gate.open()
        self._display.show(team, line)

    def note(self, text: str, tone: Tone = "plain") -> None:
        self._display.note(text, tone)

    def status(self, team: Team) -> AbstractAsyncContextManager[None]:
        return self._display.status(team)


def _write_script(model: ScriptedModel, runtime: Runtime, narrator: Narrator) -> None:
    cue = narrator.cue
    cue("you request", "1. The lead hands out two jobs, and goes idle.")
    lead_is_idle = cue("lead idle")
    search_has_begun = cue("searcher grep", "2. The helpers work. Nothing polls, and the idle lead costs nothing.")
    cue("lead woken", "3. The first reply wakes the lead, which asks the busy helper for news.")
    lead_has_asked = cue("lead idle")
    cue("searcher glob", "4. The helper reads that between steps, answers, and keeps working.")
    lead_has_heard = cue("lead idle")
    cue("searcher final reply", "5. The last reply wakes the lead, and only now is your request answered.")

    def paced(step: Step) -> Step:
        async def after_a_beat(_: Call) -> Step:
            await asyncio.sleep(BEAT_SECONDS if sys.stderr.isatty() else 0)
            return step

        return after_a_beat

    def given_results(decide: Callable[..., Answer]) -> Step:
        async def step(call: Call) -> Answer:
            events = runtime.events(call.session_id, follow=False)
            return decide(*[event async for event in events if isinstance(event, ToolResult)])

        return paced(script.until_shutdown(step))

    model.script(
        "lead",
        paced(script.SPAWN),
        paced(say("My helpers are on it.")),
        paced(script.ASK_FOR_NEWS),
        paced(say("The survey is in. The search is still going.")),
        paced(say("Good. I'll wait for the rest.")),
        paced(_report),
    )
    model.script("surveyor", search_has_begun.hold(paced(script.LIST_FILES)))
    model.always("surveyor", given_results(script.survey))
    model.script(
        "searcher",
        lead_is_idle.hold(paced(script.FIND_TODOS)),
        lead_has_asked.hold(paced(script.FIND_PLANS)),
        given_results(script.answer_and_search_on),
        lead_has_heard.hold(given_results(lambda *results: say(findings.open_ends(*results)))),
    )


def _report(call: Call) -> Answer:
    mail = [message["content"] for message in call.messages if message["role"] == "user"]
    survey, open_ends = (text.partition("]: ")[2] for text in (mail[1], mail[-1]))
    return say(f"{survey}\n{open_ends}\n")
