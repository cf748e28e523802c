"""Compaction through a real kill -9."""

import signal

from tests.proofs import invariants
from tests.proofs.server import Server
from wakeful.testing import Gate, fail, say, use


async def test_a_crash_during_a_summary_leaves_none_and_one_after_it_keeps_it(model, tmp_path):
    gate = Gate()
    model.summary = gate.hold(say("Slept a lot."))
    model.script("lead", *(use("sleep", f"Nap {number}. " * 100, seconds=0) for number in range(6)))
    model.script("lead", fail("prompt is too long"), fail("prompt is too long"))
    async with Server(tmp_path, model, ["lead"]) as server:
        await server.start()
        request = await server.send("lead", "Count the sheep.")
        lost = await gate.reached()
        await server.stop(signal.SIGKILL)

        await server.start()
        assert (await gate.reached()).body == lost.body
        gate.open()
        compacted = await model.next("lead")
        await server.stop(signal.SIGKILL)

        await server.start()
        resumed = await model.next("lead")
        assert resumed.body == compacted.body
        assert "Count the sheep." in resumed.seen and "Slept a lot." in resumed.seen and resumed.steps < 6
        resumed.say("Twelve.")
        assert (await server.final(request)).content == "Twelve."
        assert await server.stop(signal.SIGTERM) == 0
        history = await server.history()
    assert [*server.complaints, *invariants.faults(history)] == []
    assert (len(history.events("context.compacted")), len(history.events("usage.charged"))) == (1, 2)
