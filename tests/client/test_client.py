import inspect
from contextlib import aclosing
from dataclasses import dataclass

import pytest

from tests.pictures import png
from wakeful import Blocking, Client, errors
from wakeful.testing import say

NAMESPACES = {"tasks", "daemons", "memory", "tokens", "upkeep"}
LIBRARY_ONLY = {"acting_as", "begin_shutdown", "exchange", "metrics", "scratch_dir", "settings"}
LIBRARY_ONLY |= {"tokens.authenticate", "upkeep.backup"}
CLIENT_ONLY = {"aclose", "has_answered", "health", "me", "signin_link"}


def surface(team):
    holders = {"": team} | {f"{name}.": getattr(team, name) for name in NAMESPACES}
    return {
        prefix + name: inspect.signature(member) if inspect.isfunction(member) else None
        for prefix, holder in holders.items()
        for name, member in inspect.getmembers(type(holder))
        if not name.startswith("_") and name not in NAMESPACES
    }


def without(names, members):
    assert names <= members.keys()
    return {name: signature for name, signature in members.items() if name not in names}


async def test_the_signatures_are_the_runtimes(rig, client):
    shared = without(LIBRARY_ONLY, surface(rig.runtime))
    assert without(CLIENT_ONLY, surface(client)) == shared
    assert without({"start", "stop", "run"}, surface(Blocking(client))) == shared


@dataclass
class Count:
    sheep: int


async def outcome(call):
    try:
        return await call
    except errors.WakefulError as error:
        return type(error), str(error), getattr(error, "field", None)


async def test_one_scenario_has_the_same_results_and_errors(rig, model, client, tmp_path):
    model.always("lead", say('{"sheep": 12}'))
    model.always("helper", say("Plain."))
    (picture := tmp_path / "field.png").write_bytes(png())
    history = [{"role": "user", "content": "Here.", "images": [png(4)]}, {"role": "assistant", "content": "Seen."}]
    options = {"images": [picture], "history": history, "output_schema": Count, "budget_override": {"maxHops": 9}}

    async def scenario(team):
        # The keys make the second team's requests the first one's, if they are the same in every field.
        request = await team.chat("lead", "Count.", wait="final", idempotency_key="one", **options)
        task = await team.tasks.create("helper", "Go.", idempotency_key="two")
        plain, id = await team.request(task.request_id, wait="final"), request.session_id
        note = await team.memory.add("Sheep stray.")
        async with aclosing(team.watch()) as changes:
            results = [request, plain, note, await anext(changes), [e async for e in team.events(id, follow=False)]]
        for call in (
            *(team.agents(), team.model_for("lead"), team.is_ready(), team.sessions(roots=True), team.tree(id)),
            *(team.messages(id), team.log(id), team.mail(id), team.trace(request.trace_id), team.traces()),
            *(team.spend(), team.approvals(), team.grants(), team.find(id), team.request(request.request_id)),
            *(team.tasks.get(task.id), team.daemons.list(), team.memory.search("sheep"), team.tokens.list()),
            *(team.chat("nobody", "Hi."), team.chat("lead", " "), team.chat("lead", "Hi.", wait="soon")),
            *(team.chat("lead", "Hi.", images=[b"text"]), team.chat("lead", "Other.", idempotency_key="one")),
            *(team.request(task.request_id, output_type=Count), team.sessions(limit=0), team.session("ses_0")),
        ):
            results.append(await outcome(call))
        return results

    remote = await scenario(client)
    assert remote[0].output == Count(12) and len(model.calls_of("lead")[0].images) == 2
    assert remote == await scenario(rig.runtime)
    first, again = [await client.chat("helper", "Hi.", full_steps=True, idempotency_key="ключ\n") for _ in range(2)]
    assert first.request_id == again.request_id
    assert (await client.close(first.session_id)).status == "closed"


@pytest.mark.parametrize("url", ["localhost:5050", "ftp://localhost", "http://me:secret@localhost", "http://[", ""])
def test_a_bad_url_is_refused(url):
    with pytest.raises(errors.ConfigError, match="URL"):
        Client(url, "token")
