"""A team with every kind of work in mid-flight. For a release, `python -m tests.store.in_flight` saves its database."""

import asyncio
import hashlib
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from tests.rig import Rig
from wakeful import Agent, Daemon, __version__
from wakeful.store.migrate import MIGRATIONS
from wakeful.testing import ScriptedModel, say, use

SECRET_DIGITS = "0" * 64
SETTINGS = {
    "permissions": {"ask": ["deploy"]},
    "limits": {"listed_tool_chars": 0},
    "webhooks": [{"url": "http://hooks.invalid/in", "secret_env": "HOOK_SECRET", "events": ["question.waiting"]}],
}


async def deploy() -> str:
    """Deploy."""
    return "Deployed."


async def page(number: int) -> str:
    """Read a page."""
    return f"Page {number}: " + "words " * 130


AGENTS = [
    Agent(name="lead", tools=["agent_spawn"]),
    Agent(name="manager", tools=["agent_spawn"]),
    Agent(name="deployer", tools=[deploy]),
    Agent(name="asker", tools=["ask_user"]),
    Agent(name="follower", tools=["task_subscribe"]),
    Agent(name="sleeper", tools=["sleep"]),
    Agent(name="watcher", tools=[], daemon=Daemon(every="1h", message="Look around.")),
    Agent(name="reader", tools=[page, "memory_write"], context_window=2000),
]


async def begin(rig):
    """Each request has an idempotency key, by which the test finds it."""
    model, runtime = rig.model, await rig.start(*AGENTS, **SETTINGS)

    async def chat(agent, message, runtime=runtime, **options):
        return await runtime.chat(agent, message, idempotency_key=agent, **options)

    model.summary = say("The early pages were dull.")
    pages = [use("page", number=number) for number in range(8)]
    model.script("reader", *pages, use("memory_write", scope="project", content="Releases need the VPN."), say("Read."))
    reading = await chat("reader", "Read the book.")
    await rig.event(reading.session_id, "context.compacted")

    job = {"message": "Manage it.", "async_inform": True}
    model.script("lead", use("agent_spawn", agent="manager", initial_message=job), say("On it."))
    model.script("manager", use("agent_spawn", agent="deployer", initial_message="Deploy it."))
    await chat("lead", "Release.")
    deploying = await model.next("deployer")
    deploying.use("deploy")
    await rig.event(deploying.session_id, "approval.requested")

    model.script("asker", use("ask_user", question="Which colour?"))
    task = await runtime.tasks.create("asker", "Paint it.")
    await runtime.request(task.request_id, wait="reply")
    model.script("follower", use("task_subscribe", task_id=task.id), say("Following."))
    await chat("follower", "Follow the painter.")

    with patch("secrets.token_hex", return_value=SECRET_DIGITS):
        issued = await runtime.tokens.create("alice", max_tokens=1_000_000)
    model.script("sleeper", use("sleep", seconds=1800))
    sleeping = await chat("sleeper", "Rest.", runtime.acting_as(issued.token), wait="none")
    while not (await runtime.session(sleeping.session_id)).waits:
        await asyncio.sleep(0.01)


def checksums():
    files = sorted(MIGRATIONS.glob("*.sql"))
    return [f"-- {hashlib.sha256(file.read_text('utf-8').encode()).hexdigest()} {file.name}" for file in files]


async def main():
    migrations = checksums()
    os.environ.clear()  # With no secret, the webhook's notification stays unsent.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        os.environ["HOME"] = str(folder / "home")
        async with ScriptedModel() as model, asyncio.timeout(30):
            rig = Rig(model, folder)
            await begin(rig)
            await rig.stop()
        with closing(sqlite3.connect(rig.state_dir / "wakeful.db")) as database:
            dump = "\n".join(database.iterdump())
    assert folder.name not in dump
    with Path(__file__).with_name(f"format_{len(migrations)}.sql").open("x", encoding="utf-8") as file:
        head = f"-- The database of in_flight.py, as version {__version__} wrote it, with these migrations:"
        print(head, *migrations, dump, sep="\n", file=file)


if __name__ == "__main__":
    asyncio.run(main())
