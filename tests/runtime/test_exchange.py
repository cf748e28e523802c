import asyncio
import sys
from contextlib import aclosing

import pytest

from wakeful import Agent, Runtime, Settings
from wakeful.schema.config import Cluster
from wakeful.schema.events import SessionClosed
from wakeful.store import tethers
from wakeful.testing import Gate, ScriptedModel, say, use

AGENTS = [Agent(name=name, prompt="Help.", tools=["ask_user", "task_create", "task_respond"]) for name in ("a", "b")]
WAITER = """
import asyncio, wakeful

async def main():
    async with wakeful.Runtime(".", state_dir="state") as runtime, runtime.exchange("assistant", "go") as exchange:
        await exchange.settled()

asyncio.run(main())
"""


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model


@pytest.fixture
def team(model, tmp_path):
    places = {"workspace": tmp_path, "state_dir": tmp_path / "state"}
    settings = Settings(cluster=Cluster(takeover_seconds=1))
    return Runtime(agents=AGENTS, providers=model.providers, model=model.name, settings=settings, **places)


async def test_a_question_comes_back_as_the_answer(team, model):
    model.script("a", use("ask_user", question="Which colour?"), say("Which colour do you want?"))
    async with team, team.exchange("a", "Paint.") as exchange:
        assert (await exchange.settled()).content == "Which colour do you want?"
    assert "end with the question" in model.calls[1].news


@pytest.mark.parametrize("knows", [True, False])
async def test_a_tasks_question_is_first_its_creators(team, model, knows):
    gate = Gate()

    def creator(call):
        if not call.steps:
            return use("task_create", agent="b", input="Paint.")
        if knows and "needs input" in call.news:
            return gate.hold(use("task_respond", task_id=model.calls_of("b")[0].session_id, message="Red."))
        return say("Painted." if "Finished." in call.seen else "Waiting.")

    model.always("a", creator)
    model.script("b", use("ask_user", question="Which colour?"), say("Finished."))
    async with team, team.exchange("a", "Paint.") as exchange:
        settling = asyncio.create_task(exchange.settled())
        if knows:
            await gate.reached()
            gate.open()
        assert (await settling).content == "Painted."
    assert ("Red." if knows else "Nobody can be asked") in model.calls_of("b")[1].news


async def test_a_cancellation_while_storing_leaves_nothing_open(team):
    async def wait():
        async with team.exchange("a", "go") as exchange:
            await exchange.settled()

    async def cancel(tx):
        if not waiting.cancelling():
            waiting.cancel()

    async with team:
        waiting = asyncio.create_task(wait())
        team._store.observers.append(cancel)
        await asyncio.wait([waiting])
        assert [session.status for session in (await team.sessions()).items] == ["closed"]


async def test_a_killed_callers_work_is_closed(team, model, tmp_path, monkeypatch, database_url):
    (tmp_path / ".wakeful").mkdir()
    (tmp_path / ".wakeful/settings.toml").write_text(model.settings_toml)
    monkeypatch.setenv("WAKEFUL_TRUST_PROJECT", "1")
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", WAITER, cwd=tmp_path)
    try:
        orphan = (await model.next("assistant", timeout=30)).session_id
    finally:
        process.kill()
        await process.wait()

    async with team:
        await closing_of(team, orphan)
    assert database_url or len(model.calls) == 1  # a cluster may take the run over for a moment


async def test_a_cluster_leaves_a_live_callers_work_alone(team, model, database_url):
    if not database_url:
        pytest.skip("it is about PostgreSQL")
    async with team, team.exchange("a", "go") as exchange:
        for _ in range(2):  # each lasts as long as a silence may
            orphan = (await team.chat("b", "go", wait="none")).session_id
            await team._store.write(tethers.add, orphan)
            await closing_of(team, orphan)
        model.script("a", say("Still here."))
        assert (await exchange.settled()).content == "Still here."


async def closing_of(team, session_id):
    async with asyncio.timeout(20), aclosing(team.events(session_id)) as events:
        while not isinstance(await anext(events), SessionClosed):
            pass
