"""`wakeful demo --web`: the demo team in the console.

A person may write to any session at any time, so each step is chosen from the session's log, not from a list.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from wakeful.cli.demo import findings, team
from wakeful.cli.host.process import logging_to, stop_signal, unless_stopped
from wakeful.cli.output.browser import open_link
from wakeful.cli.output.display import open_display
from wakeful.runtime import Runtime
from wakeful.schema.config import Settings
from wakeful.schema.events import CHARS_PER_TOKEN, MailQueued, MailRead, RunStarted, Step, ToolResult
from wakeful.server.serve import serving
from wakeful.server.signin import SignIn
from wakeful.testing import Answer, Call, ScriptedModel, say, use_all

USD_PER_TOKEN = 5e-6
HEARD = "I have your message. My model is scripted, so I can't act on it."
INVITATION = """\
The team starts when you open the link. Its token counts and prices are made up.
Open the trace to watch, and write to any session, even while it works. Ctrl-C ends the demo."""


async def demo_in_browser() -> int:
    stop, display = stop_signal(), open_display()
    display.note(team.INTRODUCTION)
    codes = _Doorbell()
    with TemporaryDirectory(prefix="wakeful-demo-") as state, logging_to(display.warn):
        async with ScriptedModel() as model:
            settings = Settings(model=model.name, providers=model.providers)
            runtime = Runtime(agents=team.AGENTS, settings=settings, workspace=Path.cwd(), state_dir=state)
            async with runtime, serving(runtime, 0, codes) as url:
                write_script(model, runtime)
                address = codes.issue().link(url)
                print(address, flush=True)
                display.note(INVITATION)
                open_link(address, Path(state))
                if await unless_stopped(stop, codes.rung.wait()):
                    await runtime.chat("lead", team.QUESTION, wait="none")
                await stop
    return 0


class _Doorbell(SignIn):
    """Tells when somebody has come to watch."""

    def __init__(self) -> None:
        super().__init__()
        self.rung = asyncio.Event()

    def redeem(self, code: str) -> bool:
        if valid := super().redeem(code):
            self.rung.set()
        return valid


@dataclass
class Scene:
    """What a session has before it at a model call."""

    results: list[ToolResult] = field(default_factory=list)
    """Of this run."""
    news: list[MailQueued] = field(default_factory=list)
    """The mail that it has read since its last step."""
    replies: dict[str | None, str] = field(default_factory=dict)
    """By sender, the id of the latest reply that it has read."""
    helpers: int = 0

    @property
    def from_a_person(self) -> bool:
        return any(mail.from_session_id is None for mail in self.news)


def write_script(model: ScriptedModel, runtime: Runtime, beat: float = 1.0) -> None:
    """A model call takes a few times `beat` seconds."""

    def play(agent: str, beats: float, decide: Callable[[Scene, Call], Awaitable[Answer]]) -> None:
        async def step(call: Call) -> Answer:
            answer = await decide(await _scene(runtime, call.session_id), call)
            await asyncio.sleep(beats * beat)
            tokens = len(str(call.body)) // CHARS_PER_TOKEN
            return replace(answer, tokens=tokens, cost_usd=tokens * USD_PER_TOKEN)

        model.always(agent, team.until_shutdown(step))

    async def lead(scene: Scene, call: Call) -> Answer:
        waits = (await runtime.session(call.session_id)).waits
        if not scene.helpers:
            return team.SPAWN
        if waits:
            return _keep_waiting(scene, {wait.name for wait in waits})
        if scene.news and all(mail.from_session_id is None for mail in scene.news):
            jobs = [{"session_id": name, "message": job, "async_inform": True} for name, job in team.JOBS.items()]
            return use_all([("agent_message", job) for job in jobs], f"{HEARD} I'll have my helpers look again.")
        replies = [await runtime.receipt(scene.replies[name]) for name in team.JOBS if name in scene.replies]
        return say("\n".join(reply.text for reply in replies))

    play("lead", 1.3, lead)
    play("surveyor", 1.5, _survey)
    play("searcher", 3.4, _search)


async def _scene(runtime: Runtime, session_id: str) -> Scene:
    scene, queued = Scene(), {}
    async for event in runtime.events(session_id, follow=False):
        match event:
            case RunStarted():
                scene.results = []
            case ToolResult():
                scene.results.append(event)
            case Step():
                scene.news = []
            case MailQueued():
                queued[event.mail_id] = event
            case MailRead(mail_id=str(id)):
                scene.news.append(queued[id])
                if queued[id].kind == "reply":
                    scene.replies[queued[id].from_name] = id
        scene.helpers += event.type == "session.spawned"
    return scene


def _keep_waiting(scene: Scene, awaited: set[str | None]) -> Answer:
    if scene.from_a_person:
        return say(f"{HEARD} My helpers are still at work.")
    if "searcher" in awaited and any(mail.from_name == "surveyor" for mail in scene.news):
        return replace(team.ASK_FOR_NEWS, text="The survey is in.")
    return say("Good. I'll wait for the rest." if scene.news else "My helpers are on it.")


async def _survey(scene: Scene, _: Call) -> Answer:
    return _acknowledging(scene, team.survey(*scene.results) if scene.results else team.LIST_FILES)


async def _search(scene: Scene, _: Call) -> Answer:
    match scene.results:
        case []:
            answer = team.FIND_TODOS
        case [_]:
            answer = replace(team.FIND_PLANS, text="I'm looking for plans." if scene.news else "")
        case [todos, plans]:
            answer = team.answer_and_search_on(todos, plans)
        case _:
            answer = say(findings.open_ends(*scene.results))
    return _acknowledging(scene, answer)


def _acknowledging(scene: Scene, answer: Answer) -> Answer:
    return replace(answer, text=f"{HEARD} {answer.text}".strip()) if scene.from_a_person else answer
