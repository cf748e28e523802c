"""Transactions that are ready together share a commit, and still succeed or fail alone."""

import asyncio
from pathlib import PurePath

import pytest

from wakeful import Settings
from wakeful.core import sending
from wakeful.errors import NotFound, Unavailable
from wakeful.execution.dispatcher import LocalDispatcher
from wakeful.schema.events import SessionStopped
from wakeful.store.postgres.database import Postgres
from wakeful.store.queries import Queries
from wakeful.store.sqlite import Sqlite
from wakeful.store.store import Store


@pytest.fixture
async def database(tmp_path, database_url):
    database = Postgres(database_url) if database_url else Sqlite(tmp_path / "wakeful.db")
    yield database
    await database.close()


@pytest.fixture
async def store(database):
    store = Store(database, LocalDispatcher(), Settings)
    await store.migrate()
    return store


async def create(tx):
    return (await sending.create(tx, sending.Blueprint("solo", "chat", "any", PurePath(), None, "profile", "{}"))).id


async def note(tx, session_id, text):
    tx.append(await tx.lock(session_id), SessionStopped(reason=text))
    return text


async def notes(store, session_id):
    events, _ = await store.read(Queries.log_page, session_id, 1, 1000)
    return [(event.seq, event.reason) for event in events]


@pytest.mark.parametrize("failing", [{0}, {1}, {3}, {0, 1}, {0, 2}, {0, 1, 2, 3}])
async def test_a_failing_transaction_is_undone_alone(store, failing):
    id = await store.write(create)
    published, effects, created = [], [], {}
    store.feed.subscribe(id, published.append)

    async def work(tx, number):
        created[number] = await create(tx)
        await note(tx, id, str(number))
        await tx.save()
        tx.after_commit.append(lambda: effects.append(number))
        if number in failing:
            raise ValueError(number)
        return number

    results = await asyncio.gather(*(store.write(work, number) for number in range(4)), return_exceptions=True)
    kept = [number for number in range(4) if number not in failing]
    assert {result.args[0] for result in results if isinstance(result, ValueError)} == failing
    assert [result for result in results if isinstance(result, int)] == effects == kept
    assert await notes(store, id) == [(event.seq, event.reason) for event in published]
    assert await notes(store, id) == list(enumerate(map(str, kept), 2))
    for number in failing:
        with pytest.raises(NotFound):
            await store.write(note, created[number], "It was never created.")


async def test_changes_to_a_session_by_a_failing_transaction_are_not_seen_by_the_next(store):
    id = await store.write(create)

    async def spoil(tx):
        session = await tx.lock(id)
        session.closed = True
        session.budget_ids.append("spoilt")
        raise ValueError

    await asyncio.gather(
        store.write(note, id, "a"), store.write(spoil), store.write(note, id, "b"), return_exceptions=True
    )
    session = await store.read(Queries.session, id)
    assert (session.closed, session.budget_ids, await store.read(Queries.last_seq, id)) == (False, [], 3)


async def test_events_are_stored_and_published_in_the_order_of_the_writes(store):
    id = await store.write(create)
    published, texts = [], [str(number) for number in range(900)]
    store.feed.subscribe(id, published.append)
    assert await asyncio.gather(*(store.write(note, id, text) for text in texts)) == texts
    assert await notes(store, id) == [(event.seq, event.reason) for event in published] == list(enumerate(texts, 2))


async def test_nothing_is_seen_before_its_commit(store):
    id = await store.write(create)
    published = []
    store.feed.subscribe(id, published.append)

    async def work(tx):
        await note(tx, id, "early")
        await tx.save()
        return await notes(store, id), [*published]

    assert await store.write(work) == ([], [])
    assert await notes(store, id) == [(2, "early")]


async def test_a_write_goes_ahead_when_its_caller_is_cancelled(store):
    id = await store.write(create)
    store.write(note, id, "abandoned").cancel()
    await store.write(note, id, "awaited")
    assert await notes(store, id) == [(2, "abandoned"), (3, "awaited")]


async def test_closing_commits_what_is_queued_and_refuses_more(store, database):
    id = await store.write(create)
    queued = store.write(note, id, "last")
    await database.close()
    assert queued.result() == "last"
    with pytest.raises(Unavailable, match="shut down"):
        await store.write(note, id, "late")
