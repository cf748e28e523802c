from wakeful.execution import calls
from wakeful.testing import say, use_all


async def test_a_wide_step_keeps_its_messages_in_order_and_behind_the_spawns_that_they_name(rig, model, monkeypatch):
    monkeypatch.setattr(calls, "STARTS_PER_TURN", 2)
    runtime, step = await rig.start("lead", "helper"), []
    for name in "abc":
        step.append(("agent_spawn", {"agent": "helper", "instance_name": name}))
        step += [("agent_message", {"session_id": to, "message": name, "no_reply": True}) for to in {"a", name}]
    model.script("lead", use_all(step), say("Done."))
    model.always("helper", say("Noted."))
    request = await runtime.chat("lead", "Go.", wait="final")
    assert not any(result.is_error for result in await rig.log(request.session_id, "tool.result"))
    first = (await runtime.find("a")).id
    assert [mail.preview for mail in await rig.log(first, "mail.queued")] == ["a", "b", "c"]
