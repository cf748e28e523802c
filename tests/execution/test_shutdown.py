import asyncio

import pytest

from wakeful import Agent, tool
from wakeful.errors import Unavailable
from wakeful.runtime import lifecycle as runtime_module
from wakeful.testing import say, use


class Payment:
    def __init__(self):
        self.attempts = 0
        self.started, self.may_finish = asyncio.Event(), asyncio.Event()

    async def pay(self) -> str:
        self.attempts += 1
        self.started.set()
        await self.may_finish.wait()
        return "Paid."

    async def start(self, rig, *, repeatable=False):
        runtime = await rig.start(Agent(name="cashier", tools=[tool(self.pay, repeatable=repeatable)]))
        rig.model.script("cashier", use("pay"), lambda call: say(call.news))
        request = await runtime.chat("cashier", "Pay.", wait="none")
        await self.started.wait()
        return request


async def test_a_tool_that_cannot_be_repeated_gets_to_finish_and_no_further_call_starts(rig, model):
    payment = Payment()
    request = await payment.start(rig)
    stopping = asyncio.create_task(rig.stop())
    done, _ = await asyncio.wait([stopping], timeout=0.05)
    assert not done
    payment.may_finish.set()
    await stopping
    assert len(model.calls) == 1
    await rig.restart()
    assert ((await rig.final(request)).content, payment.attempts) == ("Paid.", 1)


async def test_k2_a_tool_that_outlasts_the_grace_has_an_unknown_outcome(rig, monkeypatch):
    monkeypatch.setattr(runtime_module, "SHUTDOWN_GRACE_SECONDS", 0.05)
    payment = Payment()
    request = await payment.start(rig)
    await rig.restart()
    assert "outcome is unknown" in (await rig.final(request)).content
    assert payment.attempts == 1


async def test_k2_a_repeatable_tool_is_not_waited_for_and_runs_again(rig, monkeypatch):
    monkeypatch.setattr(runtime_module, "SHUTDOWN_GRACE_SECONDS", 3600)
    payment = Payment()
    request = await payment.start(rig, repeatable=True)
    await asyncio.wait_for(rig.stop(), 10)
    payment.may_finish.set()
    await rig.restart()
    assert ((await rig.final(request)).content, payment.attempts) == ("Paid.", 2)


async def test_waits_and_streams_end_and_the_request_continues_at_the_next_start(rig, model):
    runtime = await rig.start("solo")
    waiting = asyncio.create_task(runtime.chat("solo", "Go."))
    call = await model.next("solo")
    [mail] = (await runtime.mail(call.session_id)).items
    events = runtime.events(call.session_id)
    for _ in await rig.log(call.session_id):
        await anext(events)
    reading = asyncio.ensure_future(anext(events, "ended"))

    runtime.begin_shutdown()
    with pytest.raises(Unavailable, match=f"{mail.id} is stored"):
        await waiting
    assert await reading == "ended"
    with pytest.raises(Unavailable, match="shutting down"):
        await runtime.chat("solo", "More.", wait="none")

    await rig.stop()
    await call.hung_up()
    model.script("solo", say("Done."))
    runtime = await rig.restart()
    assert (await runtime.request(mail.id, wait="final")).content == "Done."
    assert len((await runtime.sessions()).items) == 1
