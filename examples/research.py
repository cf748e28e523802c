"""A research fan-out: a lead splits a question, researchers read this folder side by side, and the lead reports.

python research.py "How are errors handled here, and where are the gaps?"
"""

import asyncio
import sys
from dataclasses import dataclass

from wakeful import Agent, Runtime
from wakeful.schema.events import SessionCreated

AGENTS = [
    Agent(
        name="lead",
        prompt="Split the question into up to five parts. In one step, spawn a researcher for each. Then report.",
        tools=["agent_spawn"],
    ),
    Agent(
        name="researcher",
        description="Answers one narrow question from the files.",
        prompt="Answer from the files alone, and name the file behind each claim.",
        tools=["glob", "grep", "read_file"],
    ),
]


@dataclass
class Report:
    summary: str
    sources: list[str]


async def show_progress(runtime: Runtime, session_id: str) -> None:
    async for event in runtime.events(session_id, tree=True):
        if isinstance(event, SessionCreated):
            print(f"Started: {event.instance_name or event.agent}", file=sys.stderr)


async def main(question: str) -> None:
    async with Runtime(".", agents=AGENTS, resume=False) as runtime:
        budget = {"max_tokens": 500_000, "max_sessions": 8}  # for the whole tree
        request = await runtime.chat("lead", question, output_schema=Report, budget_override=budget, wait="none")
        progress = asyncio.create_task(show_progress(runtime, request.session_id))
        try:
            request = await runtime.request(request.request_id, wait="final", output_type=Report)
        finally:
            progress.cancel()
            await runtime.cancel(request.session_id)  # or, after Ctrl-C, the next server here would continue it
    if request.state != "answered":
        sys.exit(f"No report: {request.content}")
    print(request.output.summary, *request.output.sources, sep="\n- ")


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:])))
