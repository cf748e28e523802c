import pytest

from wakeful import Agent
from wakeful.schema.config import Daemon
from wakeful.testing import say


@pytest.mark.parametrize("message", ["Check\nthe logs.", "x" * 190, "x" * 200], ids=["whole", "cut in the tag", "long"])
async def test_the_title_of_a_tick_is_its_message_without_the_reminder(rig, model, message):
    runtime = await rig.start(Agent(name="nightly", daemon=Daemon(every="1d", message=message)))
    model.script("nightly", say("Ticked."))
    session_id = (await runtime.daemons.trigger("nightly")).session_id
    await rig.event(session_id, "run.finished")
    [trace] = (await runtime.traces()).items
    assert trace.title == (await runtime.session(session_id)).title == message.replace("\n", " ")
