"""Wakeful's library, with default settings but for the caps that a large size would reach."""

import os
from functools import partial

from uvloop import run as run

from benchmarks.script import MODEL, PROMPT, Chat, work
from wakeful import Agent, Provider, Runtime, Settings
from wakeful.schema.config import Limits

CAP = 100_000


async def agents(url: str, *, execute: bool = True, model_calls: int = 0, signed: bool = False) -> dict[str, Chat]:
    """With `signed`, each model call names the process that made it."""
    define = partial(Agent, prompt=PROMPT, model=f"mock:{MODEL}", max_iterations=CAP)
    team = [define(name="worker", tools=[work]), define(name="lead", tools=["agent_spawn"])]
    runtime = Runtime(
        agents=[*team, define(name="child", tools=[])],
        providers={
            "mock": Provider(api="chat", base_url=url, headers={"X-Process": str(os.getpid())} if signed else {})
        },
        settings=Settings(limits=Limits(model_calls=model_calls)) if model_calls else None,
        state_dir=f"state-{os.getpid()}",
        execute=execute,
    )
    await runtime.__aenter__()  # It ends with the process.

    async def chat(agent: str, message: str) -> str:
        request = await runtime.chat(agent, message, wait="final", budget_override={"max_sessions": CAP})
        return request.content or ""

    return {"worker": partial(chat, "worker"), "lead": partial(chat, "lead")}
