"""Testing your own team. Only the model is scripted: the runtime, its database and your tools are real.

pip install pytest pytest-asyncio
pytest test_team.py -o asyncio_mode=auto
"""

import pytest

from wakeful import Agent, Runtime, ToolContext, ToolError
from wakeful.testing import ScriptedModel, say, use


def refund(context: ToolContext[list[int]], dollars: int) -> None:
    """Refund a customer."""
    if dollars > 100:
        raise ToolError("A refund of over $100 needs a manager.")
    context.deps.append(dollars)


AGENTS = [
    Agent(name="desk", prompt="Pass refunds to billing.", tools=["agent_spawn"]),
    Agent(name="billing", description="Makes refunds.", tools=[refund]),
]


@pytest.mark.parametrize(("dollars", "refunded", "result"), [(40, [40], "Done."), (400, [], "needs a manager")])
async def test_only_small_refunds_are_made(tmp_path, dollars, refunded, result):
    ledger = []
    places = {"workspace": tmp_path, "state_dir": tmp_path / "state"}
    async with (
        ScriptedModel() as model,
        Runtime(agents=AGENTS, providers=model.providers, model=model.name, deps=ledger, **places) as runtime,
    ):
        model.script("desk", use("agent_spawn", agent="billing", initial_message="Refund them."), say("Handled."))
        model.script("billing", use("refund", dollars=dollars), lambda call: say(call.news))
        request = await runtime.chat("desk", "I want my money back.", wait="final")

    assert request.state == "answered"
    assert ledger == refunded
    assert result in model.calls_of("desk")[-1].news  # The desk was told what happened.
