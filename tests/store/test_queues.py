"""A queue of followups is drained in time proportional to its length."""

import pytest

from wakeful.store.queries import Queries
from wakeful.testing import Gate, say


@pytest.mark.sqlite_only
async def test_finding_what_is_next_costs_the_same_however_long_the_queue(rig, model):
    runtime, gate = await rig.start("lead"), Gate()
    model.always("lead", gate.hold(say("Done.")))
    id = (await runtime.chat("lead", "Go.", wait="none")).session_id
    await gate.reached()

    async def instructions(followups):
        for _ in range(followups):
            await runtime.chat("lead", "And this.", session_id=id, followup=True, wait="none")
        counted, connection = [], runtime._store.database._writer.raw
        connection.set_progress_handler(lambda: counted.append(1), 1)
        for read in Queries.unread_mail, Queries.open_requests, Queries.oldest_open_request:
            assert await runtime._store.read(read, id)
        connection.set_progress_handler(None, 1)
        return len(counted)

    await instructions(2)  # prepares the statements
    assert await instructions(1) == await instructions(30)
