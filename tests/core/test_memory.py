import asyncio
import hashlib
import itertools
import json
import random
from collections import Counter

import msgspec
import pytest

from tests.postgres import rows
from wakeful.core import memory as rules
from wakeful.core import recall
from wakeful.errors import TooLarge
from wakeful.schema import words


@pytest.fixture
async def memory(rig):
    return (await rig.start("lead", "helper")).memory


async def found(memory, query, **options):
    return [entry.content for entry in await memory.search(query, **options)]


async def test_concurrent_writers_lose_nothing_and_one_text_is_one_entry(memory):
    added = await asyncio.gather(*(memory.add(f"{' ' * (n % 3)}fact {n % 100}") for n in range(300)))
    entries = (await memory.list(limit=1000)).items
    assert sorted(entry.content for entry in entries) == sorted(f"fact {n}" for n in range(100))
    assert {entry.id for entry in added} == {entry.id for entry in entries}
    assert len(await memory.search("fact", limit=1000)) == 100


async def test_of_concurrent_edits_one_wins_and_the_others_are_told(memory):
    entry = await memory.add("first")
    edits = (memory.edit(entry.id, f"edit {n}", version=entry.version) for n in range(10))
    outcomes = await asyncio.gather(*edits, return_exceptions=True)
    assert [each for each in outcomes if not isinstance(each, Exception)] == [await memory.get(entry.id)]


async def test_a_full_memory_refuses_only_new_text(memory, monkeypatch):
    monkeypatch.setattr(rules, "SHELF_ENTRIES", 2)
    one, two = await memory.add("one"), await memory.add("two")
    with pytest.raises(TooLarge, match="full, with 2 entries"):
        await memory.add("three")
    assert await memory.add("one") == one
    await memory.add("three", agent="lead")
    await memory.edit(one.id, "uno", version=one.version)
    await memory.delete(two.id)
    await memory.add("three")


async def test_search_knows_endings_rarity_and_other_scripts(memory):
    texts = ["The tests are slow.", "Deploying needs the VPN.", "The build is cached.", "部署需要审批", "a\0b c++"]
    for text in texts:
        await memory.add(text)
    assert (await found(memory, "how is the thing deployed?"))[:2] == [texts[2], texts[1]]  # `is` is rare here too
    assert await found(memory, "审批") == [texts[3]]
    assert await found(memory, "C++\0") == [texts[4]]
    assert await found(memory, "'; %*") == []


async def test_the_pruned_search_finds_what_scoring_every_entry_finds(memory, monkeypatch):
    monkeypatch.setattr(recall, "POSTINGS_AT_ONCE", 16)
    dice, vocabulary = random.Random(1), [f"w{rank}x" for rank in range(60)]

    def text(most):
        return " ".join(dice.choices(vocabulary, [1 / (rank + 1) for rank in range(60)], k=dice.randint(1, most)))

    await asyncio.gather(*(memory.add(text(20), agent=dice.choice([None, "lead"])) for _ in range(400)))
    for entry in dice.sample((await memory.list(limit=1000)).items, 60):
        if dice.random() < 0.5:
            await memory.delete(entry.id)
        else:
            await memory.edit(entry.id, f"{text(9)} {entry.id}", version=entry.version)
    counts = {entry.id: Counter(words.terms(entry.content)) for entry in (await memory.list(limit=1000)).items}
    having = Counter(itertools.chain(*counts.values()))
    average = sum(each.total() for each in counts.values()) / len(counts)

    for query in (text(8) for _ in range(60)):
        scores = {
            id: sum(
                words.rarity(having[term], len(counts)) * words.weight(each[term], each.total(), average)
                for term in set(query.split())
            )
            for id, each in counts.items()
        }
        best = sorted(filter(None, scores.values()), reverse=True)[:5]
        assert [scores[entry.id] for entry in await memory.search(query, limit=5)] == pytest.approx(best), query


async def test_a_search_lets_others_work_and_puts_the_newest_of_equals_first(memory, monkeypatch):
    monkeypatch.setattr(recall, "POSTINGS_AT_ONCE", 10)
    await asyncio.gather(*(memory.add(f"common {n}") for n in range(100)))
    search, turns = asyncio.create_task(found(memory, "common", limit=2)), 0
    while not search.done():
        await asyncio.sleep(0)
        turns += 1
    assert turns > 10
    assert search.result() == ["common 99", "common 98"]


async def test_a_new_stemmer_leaves_nothing_of_the_old_index(memory, rig, monkeypatch):
    kept, dropped = await memory.add("debugging sessions"), await memory.add("debugging tips")
    monkeypatch.setattr(words, "terms", lambda text: text.upper().split())
    monkeypatch.setattr(rules, "INDEX_FORMAT", rules.INDEX_FORMAT + 1)
    await memory.delete(dropped.id)
    assert await memory.search("debugging") == [kept]
    assert rows(rig.state_dir, "SELECT term, entries FROM memory_terms ORDER BY term") == [
        ("DEBUGGING", 1),
        ("SESSIONS", 1),
    ]
    assert rows(rig.state_dir, "SELECT term FROM memory_postings ORDER BY term") == [("DEBUGGING",), ("SESSIONS",)]


def test_the_index_format_is_raised_when_the_stemmer_changes():
    stems = ("run", "cit", "class", "go", "stopp", "Größ", "x" * 39)
    endings = "s es ies ed ing er ers or ion ation ations e y ly ment ness ful able ize al 's + # _a -a .a 2 审批 한글"
    sample = " ".join(stem + ending for stem in stems for ending in ["", *endings.split()]) + " the a of"
    digest = hashlib.sha256(" ".join(words.terms(sample)).encode()).hexdigest()[:12]
    assert (rules.INDEX_FORMAT, digest) == (1, "b2a9433613ae")


async def test_exports_have_every_entry_whole(memory):
    assert json.loads(await memory.export("json")) == []
    entries = await asyncio.gather(*(memory.add(f"fact {n}") for n in range(300)))
    fenced = await memory.add("```\n# Not a heading\n\0é", agent="lead")
    assert json.loads(await memory.export("json")) == msgspec.to_builtins([*entries, fenced])
    markdown = await memory.export()
    assert markdown.startswith("# Memory\n\n## Project\n")
    assert markdown.count("```text\nfact ") == 300
    assert f"## Agent `lead`\n\n`{fenced.id}`, by a person, " in markdown
    assert markdown.endswith(f"````text\n{fenced.content}\n````\n")


async def test_an_edit_keeps_the_time_of_creation(memory, clock):
    entry = await memory.add("old")
    clock.advance(86400)
    edited = await memory.edit(entry.id, "new", version=entry.version)
    assert edited.created_at == entry.created_at <= edited.updated_at - 86400
