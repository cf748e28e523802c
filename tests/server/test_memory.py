"""The library, and the client over HTTP, are held to the same behaviour."""

import json
from contextlib import aclosing

import pytest

from wakeful.client import Client
from wakeful.errors import EditConflict, InvalidInput, NotFound, TooLarge


@pytest.fixture(params=["library", "client"])
async def memory(request, api, runtime):
    async with aclosing(Client(api.url, api.token)) as client:
        yield (runtime if request.param == "library" else client).memory


async def test_adding_listing_searching_and_exporting(memory):
    shared, own = await memory.add("Port 1 & 審批\0"), await memory.add("Port 2", agent="lead")
    assert (shared.scope, shared.agent, shared.author, own.scope) == ("project", None, None, "agent")
    first = await memory.list(limit=1)
    second = await memory.list(limit=1, cursor=first.next)
    assert (first.items, second.items, second.next) == ([shared], [own], None)
    assert (await memory.list(scope="project")).items == await memory.search("port", scope="project") == [shared]
    assert (await memory.list(agent="lead")).items == await memory.search("port", agent="lead") == [own]
    assert await memory.search("ports & 審" + "批" * 990) == [shared, own]
    assert [each["id"] for each in json.loads(await memory.export("json", agent="lead"))] == [own.id]


async def test_a_change_to_an_entry_that_has_changed_is_refused(memory):
    read, other = await memory.add("one"), await memory.add("other")
    newer = await memory.edit(read.id, "two", version=read.version)
    assert await memory.edit(read.id, "two", version=read.version) == newer  # a retry
    with pytest.raises(EditConflict, match=f"at version {newer.version}, not {read.version}"):
        await memory.edit(read.id, "three", version=read.version)
    with pytest.raises(EditConflict):
        await memory.delete(read.id, version=read.version)
    with pytest.raises(InvalidInput, match=other.id):
        await memory.edit(read.id, "other", version=newer.version)
    assert (await memory.search("one"), await memory.search("two")) == ([], [newer])
    assert await memory.get(read.id) == await memory.delete(read.id) == newer
    with pytest.raises(NotFound):
        await memory.edit(read.id, "four", version=newer.version)


async def test_bad_input_is_refused_by_name(memory):
    for error, named, call in [
        (InvalidInput, "content", memory.add(" ")),
        (InvalidInput, "UTF-8", memory.add("\ud800")),
        (TooLarge, "2,000", memory.add("x" * 2001)),
        (NotFound, "laed", memory.add("x", agent="laed")),
        (InvalidInput, "name of an agent", memory.add("x", scope="agent")),
        (InvalidInput, "no agent", memory.add("x", scope="project", agent="lead")),
        (InvalidInput, "scope", memory.list(scope="world")),
        (InvalidInput, "agent", memory.list(agent="")),
        (InvalidInput, "cursor", memory.list(cursor="x")),
        (InvalidInput, "limit", memory.search("x", limit=0)),
        (TooLarge, "query", memory.search("x" * 1001)),
        (InvalidInput, "format", memory.export("pdf")),
        (InvalidInput, "version", memory.delete("mem_1", version=0)),
        *((NotFound, "no memory entry", memory.get(id)) for id in ("\0", "\ud800", "mem_1")),
        # No URL can hold these, so the client refuses them by itself.
        *((NotFound, "no memory entry|nothing with the name or id", memory.get(id)) for id in ("", "..")),
    ]:
        with pytest.raises(error, match=named):
            await call
    assert (await memory.list()).items == []


async def test_statuses(api):
    entry = await api.ok("POST", "/memory", {"content": "one"})
    path = f"/memory/{entry['id']}"
    assert (await api.problem("PUT", path, {"content": "two"}))["field"] == "version"
    assert (await api.problem("PUT", path, {"content": "two", "version": 9}))["status"] == 409
    assert (await api.problem("GET", "/memory?query=one&cursor=x"))["field"] == "cursor"
    assert await api.get("/memory?query=one") == {"items": [entry], "next": None}
