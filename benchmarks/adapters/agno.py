"""Agno's `Agent` on `SqliteDb`. A child is another stored agent, which a tool runs."""

from collections.abc import Callable
from functools import partial
from uuid import uuid4

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.run.agent import RunEvent

from benchmarks.script import MODEL, PROMPT, Chat, work


def definer(url: str) -> Callable[..., Agent]:
    return partial(
        Agent,
        model=OpenAIChat(id=MODEL, base_url=url),
        db=SqliteDb(db_file="sessions.db"),
        instructions=PROMPT,
        add_history_to_context=True,
        telemetry=False,
    )


async def chat(agent: Agent, message: str) -> str:
    pieces = []
    async for event in agent.arun(message, session_id=str(uuid4()), stream=True):
        if event.event in (RunEvent.run_content, RunEvent.run_error) and event.content:
            pieces.append(event.content)
    return "".join(pieces)


async def agents(url: str) -> dict[str, Chat]:
    define = definer(url)
    child = define(name="child")

    async def hand_over(message: str) -> str:
        """Have a child do a job."""
        return await chat(child, message)

    worker, lead = define(name="worker", tools=[work]), define(name="lead", tools=[hand_over])
    return {"worker": partial(chat, worker), "lead": partial(chat, lead)}
