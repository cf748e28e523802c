"""A crash leaves the database as some commit left it. So the job is run once, and resumed from a copy of each."""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.proofs import invariants, job
from tests.proofs.history import History
from wakeful import Agent, Runtime, Settings, tool
from wakeful.store.store import Store
from wakeful.testing import Gate

JOB = job.Job(lambda tag: [("look", {"tag": tag}), ("pay", {"tag": tag})])


class World:
    """What is outside the database, and so isn't undone by a crash."""

    def __init__(self, paid=()):
        self.paid, self.looked = list(paid), []

    def runtime(self, model, state_dir, resume=True):
        async def pay(tag: str) -> str:
            """Not safe to repeat."""
            self.paid.append(tag)
            return "Paid."

        @tool(repeatable=True)
        async def look(tag: str) -> str:
            """Safe to repeat."""
            self.looked.append(tag)
            return "Seen."

        return Runtime(
            agents=[Agent(name=name, tools=["agent_spawn", "agent_message", pay, look]) for name in job.AGENTS],
            providers=model.providers,
            model=model.name,
            settings=Settings(wake_window_ms=1),
            workspace=state_dir.parent,
            state_dir=state_dir,
            resume=resume,
        )


@dataclass
class Commit:
    state_dir: Path
    paid: list[str]
    """The process may have lived on until any of these payments from `paid_at_once` on was made."""
    paid_at_once: int


def copy_every_commit(patch, state_dir, world):
    """Let writes through one at a time, so that no two share a commit, and copy the database after each."""
    commits, turn, write = [], asyncio.Lock(), Store.write_near

    async def write_alone(*arguments, **options):
        async with turn:
            result = await write(*arguments, **options)
            if commits:
                commits[-1].paid = list(world.paid)
            copy = state_dir.with_name(f"commit-{len(commits) + 1}")
            copy.mkdir()
            source, target = (sqlite3.connect(folder / "wakeful.db") for folder in (state_dir, copy))
            with closing(source), closing(target):
                source.backup(target)
            commits.append(Commit(copy, list(world.paid), len(world.paid)))
            return result

    patch.setattr(Store, "write_near", lambda *arguments, **options: asyncio.shield(write_alone(*arguments, **options)))
    return commits


async def send(runtime, wait):
    async with asyncio.timeout(10):
        return await runtime.chat("lead", job.order("job"), wait=wait, idempotency_key="job")


def tags(history, tool_name, result):
    """Of the calls of a tool whose stored result has this text or, given None, that have no stored result."""
    calls = [(call, got) for id in history.sessions for call, got in history.calls(id) if call.name == tool_name]
    chosen = [call for call, got in calls if (got is None if result is None else got and result in got.content)]
    return sorted(json.loads(call.arguments)["tag"] for call in chosen)


async def run_once(model, state_dir, monkeypatch):
    world, gate = World(), Gate()
    model.always("asker", lambda call: gate.hold(JOB) if call.steps == 2 else JOB)
    with monkeypatch.context() as patch:
        commits = copy_every_commit(patch, state_dir, world)
        async with world.runtime(model, state_dir) as runtime:
            assert (await send(runtime, "reply")).state == "held"
            gate.open()
            request = await send(runtime, "final")
    assert request.content == "{job/a done} {job/b done} {job/c done}"
    return commits


async def resume_from(model, state_dir, paid):
    """Returns the payments whose outcome was unknown."""
    world = World(paid)
    async with world.runtime(model, state_dir, resume=False) as runtime:
        before = await History.of(runtime)
    async with world.runtime(model, state_dir) as runtime:
        request = await send(runtime, "final")
        after = await History.of(runtime)

    assert [*invariants.faults(after), *job.faults(after, {"job": request}, world.paid)] == []
    assert all(after.logs[id][: len(log)] == log for id, log in before.logs.items())
    everything, unknown = [f"job/{part}" for part in job.PARTS], tags(before, "pay", None)
    assert tags(after, "pay", job.UNKNOWN) == unknown
    assert job.outcomes(request) == [(tag, "unknown" if tag in unknown else "done") for tag in everything]
    assert not set(world.paid[len(paid) :]) & set(unknown)
    assert tags(after, "look", "Seen.") == everything
    assert sorted(world.looked + tags(before, "look", "Seen.")) == everything
    return unknown


@pytest.mark.sqlite_only  # it copies the file
async def test_a_three_level_job_ends_right_after_a_crash_at_any_commit(model, tmp_path, monkeypatch):
    for agent in job.AGENTS:
        model.always(agent, JOB)
    commits = await run_once(model, tmp_path / "state", monkeypatch)

    unknown_cases = set()
    for commit in commits:
        for payments in range(commit.paid_at_once, len(commit.paid) + 1):
            paid = commit.paid[:payments]
            state_dir = shutil.copytree(commit.state_dir, f"{commit.state_dir}-paid-{payments}")
            try:
                unknown_cases |= {(tag, tag in paid) for tag in await resume_from(model, Path(state_dir), paid)}
            except Exception as error:
                error.add_note(f"after a crash at {commit.state_dir.name} of {len(commits)}, with {paid} paid")
                raise

    # Each payment was caught both just before and just after it took effect.
    assert unknown_cases == {(f"job/{part}", made) for part in job.PARTS for made in (False, True)}
