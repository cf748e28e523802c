"""The demo's agents, and the steps that its scripted model takes in the terminal and in the console alike."""

from collections.abc import Awaitable, Callable

from wakeful.cli.demo import findings
from wakeful.errors import Unavailable
from wakeful.schema.config import Agent
from wakeful.schema.events import ToolResult
from wakeful.testing import Answer, Call, Step, fail, say, use, use_all

AGENTS = [
    Agent(name="lead", prompt="Have your helpers examine the folder.", tools=["agent_spawn", "agent_message"]),
    Agent(name="surveyor", prompt="Say what the folder holds.", tools=["glob", "read_file"]),
    Agent(name="searcher", prompt="Find unfinished work.", tools=["glob", "grep"]),
]
QUESTION = "What is here, and what is left to do?"
INTRODUCTION = """\
A lead and two helpers will examine this folder. They only read it.
The model is scripted. The runtime, the database and the tools are real."""

JOBS = {"surveyor": "Say what this folder holds.", "searcher": "Find what is unfinished."}
SPAWN = use_all(
    ("agent_spawn", {"agent": agent, "initial_message": {"message": job, "async_inform": True}})
    for agent, job in JOBS.items()
)
ASK_FOR_NEWS = use("agent_message", session_id="searcher", message="How far along are you?", async_inform=True)
LIST_FILES = use("glob", pattern="**/*")
FIND_TODOS = use("grep", pattern="TODO")
FIND_PLANS = use("glob", pattern="ROADMAP*")


def until_shutdown(step: Callable[[Call], Awaitable[Answer]]) -> Step:
    """For a step that reads the runtime, which Ctrl-C may close under it."""

    async def guarded(call: Call) -> Answer:
        try:
            return await step(call)
        except Unavailable as error:
            return fail(str(error))

    return guarded


def survey(listing: ToolResult, readme: ToolResult | None = None) -> Answer:
    if readme is None and (path := findings.readme_in(listing)):
        return use("read_file", path=path)
    return say(findings.survey(listing, readme))


def answer_and_search_on(todos: ToolResult, _plans: ToolResult) -> Answer:
    only_the_top = {"glob": "./*"} if findings.is_partial(todos) else {}  # A huge folder must not stall the demo.
    return use("grep", findings.progress(todos), pattern="FIXME", **only_the_top)
