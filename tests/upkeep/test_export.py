import json

import pytest
from markdown_it import MarkdownIt

from tests.pictures import b64, png
from tests.upkeep.database import lengthen
from wakeful import Agent, tool
from wakeful.core import export
from wakeful.errors import InvalidInput, NotFound
from wakeful.testing import say, use_all

MARKUP = "plain\n```\n# FORGED\r## FORGED\r\n\n~~~\n<b>FORGED</b> ![FORGED](x.png) `\n===\n- FORGED\n\n\tFORGED"
OUTPUT = MARKUP + "\0" + "word " * 50_000


@tool
async def ramble() -> str:
    """Say much."""
    return OUTPUT


@pytest.fixture
async def job(rig, model):
    runtime = await rig.start(Agent(name="lead", prompt=MARKUP, tools=[ramble, "agent_spawn"]), "helper")
    spawn = {"agent": "helper", "initial_message": {"message": MARKUP}}
    calls = [("ramble", {}), ("agent_spawn", spawn), ("x`\n\n# FORGED", MARKUP)]
    model.script("lead", use_all(calls, MARKUP, reasoning=MARKUP, cost_usd=0.25), say("All done.", cost_usd=0.5))
    model.script("helper", say(MARKUP + "y" * 2000, cost_usd=0.25))
    return await runtime.chat("lead", MARKUP, images=[png()])


async def exported(rig, id, **options):
    return "".join([text async for text in rig.runtime.upkeep.export(id, **options)])


async def test_json_of_a_session_has_everything_whole(rig, job):
    document = json.loads(await exported(rig, job.session_id, format="json"))
    [session] = document["sessions"]
    assert (session["id"], session["spend"]["cost_usd"], "plain" in session["system"]) == (job.session_id, 0.75, True)
    assert [event["seq"] for event in document["events"]] == [event.seq for event in await rig.log(job.session_id)]
    assert [event["output"] for event in document["events"] if event.get("cut")] == [OUTPUT]
    assert [mail["text"] for mail in document["mail"]] == [MARKUP, "All done.", MARKUP + "y" * 2000]
    assert document["mail"][0]["images"][0]["data"] == b64(png())


async def test_json_of_a_trace_has_its_sessions_mail_and_costs(rig, job):
    document = json.loads(await exported(rig, job.trace_id, format="json"))
    tree = json.loads(await exported(rig, job.session_id, format="json", tree=True))
    assert [session["agent"] for session in document["sessions"]] == ["lead", "helper"]
    assert (document["cost_usd"], len(document["runs"]), len(document["mail"])) == (1.0, 2, 4)
    assert (document["events"], document["mail"]) == (tree["events"], sorted(tree["mail"], key=lambda m: m["id"]))


async def test_text_in_markdown_stays_text(rig, job):
    document = await exported(rig, job.trace_id)
    tokens = MarkdownIt().parse(document)
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in tokens + inline if "FORGED" in token.content and not token.children} == {
        "code_block",
        "code_inline",
    }
    assert sum(token.type == "heading_open" for token in tokens) == 1 + 3 + 2 + 2
    assert all(text in document for text in ("    All done.", "1.0000 USD", "*run.finished*", "**Final reply**"))


@pytest.mark.parametrize("format", ["markdown", "json"])
async def test_parts_of_any_size_make_the_same_document(rig, job, monkeypatch, format):
    lengthen(rig.state_dir, job.session_id, 120)
    ids = job.session_id, job.trace_id
    whole = [await exported(rig, id, format=format, tree=True) for id in ids]
    assert whole[0].count("x" * 300) == 120
    monkeypatch.setattr(export, "PART_ITEMS", 1)
    assert [await exported(rig, id, format=format, tree=True) for id in ids] == whole


async def test_an_export_that_a_prune_overtakes_fails(rig, job):
    lengthen(rig.state_dir, job.session_id, 600)
    part = await rig.runtime.upkeep.export_part(job.session_id)
    await rig.runtime.upkeep.prune("0s")
    with pytest.raises(NotFound):
        await rig.runtime.upkeep.export_part(job.session_id, cursor=part.next)


async def test_bad_input_is_named(rig, job):
    for id in ("ses_none", "trc_none", "trc_\0"):
        with pytest.raises(NotFound):
            await exported(rig, id)
    with pytest.raises(InvalidInput, match="format"):
        await exported(rig, job.session_id, format="pdf")
    with pytest.raises(InvalidInput, match="cursor"):
        await rig.runtime.upkeep.export_part(job.session_id, cursor="7")
