import pytest

from tests.delivery.team import Team
from wakeful.execution import transcript
from wakeful.store.queries import Queries
from wakeful.testing import say


@pytest.fixture
def turns_read(monkeypatch):
    """How many turns each read of a transcript took from the database."""
    counts, log_page = [], Queries.log_page

    async def counted(*arguments, turns_only=False):
        page, more = await log_page(*arguments, turns_only=turns_only)
        counts.extend([len(page)] * turns_only)
        return page, more

    monkeypatch.setattr(Queries, "log_page", counted)
    return counts


async def long_session(rig, model):
    model.script("lead", *(say(f"Answer {number}.") for number in range(transcript.KEPT_FROM_TURNS)))
    first = await rig.runtime.chat("lead", "Question.")
    for _ in range(transcript.KEPT_FROM_TURNS - 1):
        await rig.runtime.chat("lead", "Question.", session_id=first.session_id)
    return first


async def test_a_wake_reads_only_what_is_new_and_sends_what_a_restart_would(rig, model, turns_read):
    team = await Team(rig).start()
    session = await long_session(rig, model)
    turns_read.clear()
    await team.ask(session, "One more.")
    from_memory = await model.next("lead")
    assert sum(turns_read) <= 1
    await rig.restart()
    assert (await model.next("lead")).body == from_memory.body


async def test_a_kept_transcript_follows_a_change_of_model(rig, model):
    team = await Team(rig).start()
    await team.ask(await long_session(rig, model), "One more.", model="scripted:other")
    call = await model.next("lead")
    assert (call.body["model"], call.steps) == ("other", transcript.KEPT_FROM_TURNS)


async def test_transcripts_past_the_bound_are_let_go(rig, model, turns_read, monkeypatch):
    monkeypatch.setattr(transcript, "KEPT_CHARS", 1000)
    team = await Team(rig).start()
    await team.ask(await long_session(rig, model), "One more.")
    await model.next("lead")
    assert turns_read[-1] == 2 * transcript.KEPT_FROM_TURNS + 1
