"""`wakeful demo`: a scripted model drives a real team, and captions say what to look at."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from tempfile import TemporaryDirectory

from wakeful.cli import findings
from wakeful.cli.display import Display, open_display
from wakeful.cli.job import Job, Order
from wakeful.cli.process import logging_to, stop_signal
from wakeful.cli.team import Line, Team, Tone
from wakeful.runtime import Runtime
from wakeful.schema.config import Agent, Settings
from wakeful.schema.events import ToolResult
from wakeful.testing import Answer, Call, Gate, ScriptedModel, Step, say, use, use_all

BEAT_SECONDS = 1.2
"""What a model call takes on a terminal, so that a person can follow."""

AGENTS = [
    Agent(name="lead", prompt="Have your helpers examine the folder.", tools=["agent_spawn", "agent_message"]),
    Agent(name="surveyor", prompt="Say what the folder holds.", tools=["glob", "read_file"]),
    Agent(name="searcher", prompt="Find unfinished work.", tools=["glob", "grep"]),
]
QUESTION = "What is here, and what is left to do?"
INTRODUCTION = """\
A lead and two helpers will examine this folder. They only read it.
The model is scripted. The runtime, the database and the tools are real."""
NEXT_STEP = f'\nNext, with a real model:\n  wakeful run assistant "{QUESTION}"'


async def demo(*, web: bool = False) -> int:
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

        return paced(step)

    jobs = {"surveyor": "Say what this folder holds.", "searcher": "Find what is unfinished."}
    spawns = [
        ("agent_spawn", {"agent": agent, "initial_message": {"message": job, "async_inform": True}})
        for agent, job in jobs.items()
    ]
    model.script(
        "lead",
        paced(use_all(spawns)),
        paced(say("My helpers are on it.")),
        paced(use("agent_message", session_id="searcher", message="How far along are you?", async_inform=True)),
        paced(say("The survey is in. The search is still going.")),
        paced(say("Good. I'll wait for the rest.")),
        paced(_report),
    )
    model.script("surveyor", search_has_begun.hold(paced(use("glob", pattern="**/*"))))
    model.always("surveyor", given_results(_survey))
    model.script(
        "searcher",
        lead_is_idle.hold(paced(use("grep", pattern="TODO"))),
        lead_has_asked.hold(paced(use("glob", pattern="ROADMAP*"))),
        given_results(_answer_and_search_on),
        lead_has_heard.hold(given_results(lambda *results: say(findings.open_ends(*results)))),
    )


def _survey(listing: ToolResult, readme: ToolResult | None = None) -> Answer:
    if readme is None and (path := findings.readme_in(listing)):
        return use("read_file", path=path)
    return say(findings.survey(listing, readme))


def _answer_and_search_on(todos: ToolResult, _plans: ToolResult) -> Answer:
    only_the_top = {"glob": "./*"} if findings.is_partial(todos) else {}  # A huge folder must not stall the demo.
    return use("grep", findings.progress(todos), pattern="FIXME", **only_the_top)


def _report(call: Call) -> Answer:
    mail = [message["content"] for message in call.messages if message["role"] == "user"]
    survey, open_ends = (text.partition("]: ")[2] for text in (mail[1], mail[-1]))
    return say(f"{survey}\n{open_ends}\n")
