"""The OpenAI Agents SDK with a `SQLiteSession` in a file. A child is `Agent.as_tool`, which has no session."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from uuid import uuid4

from agents import Agent, OpenAIChatCompletionsModel, Runner, SQLiteSession, function_tool
from openai import AsyncOpenAI

from benchmarks.script import MODEL, PROMPT, Chat, work


@dataclass
class Job:
    message: str


async def chat(agent: Agent, message: str) -> str:
    with closing(SQLiteSession(str(uuid4()), "sessions.db")) as session:
        run = Runner.run_streamed(agent, message, session=session, max_turns=10**5)
        async for _ in run.stream_events():
            pass
    return run.final_output


async def agents(url: str) -> dict[str, Chat]:
    define = partial(Agent, instructions=PROMPT, model=OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=url)))
    hand_over = define(name="child").as_tool(
        tool_name="hand_over",
        tool_description="Have a child do a job.",
        parameters=Job,
        input_builder=lambda options: options["params"]["message"],
        on_stream=lambda _: None,  # Without a listener the child wouldn't stream, as every other child does.
    )
    tools = {"worker": function_tool(work), "lead": hand_over}
    return {name: partial(chat, define(name=name, tools=[tool])) for name, tool in tools.items()}
