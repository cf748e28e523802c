import json
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from wakeful import Agent, Runtime, Tool, ToolContext, ToolError
from wakeful.errors import ConfigError
from wakeful.schema.config import ModeOverrides
from wakeful.testing import say, use


class Train(BaseModel, strict=True):
    kind: Literal["train"]
    day: date = Field(description="When it leaves.")


class Walk(BaseModel):
    kind: Literal["walk"]


class Trip(BaseModel):
    city: str
    legs: list[Annotated[Train | Walk, Field(discriminator="kind")]] = []

    @field_validator("city")
    @classmethod
    def known(cls, city):
        if city == "Atlantis":
            raise ValueError("it has sunk")
        return city.title()


@dataclass
class Booking:
    trip: Trip

    def __post_init__(self):
        if not self.trip.legs:
            raise ValueError("it goes nowhere")


class Chain(BaseModel):
    next: "Chain | None"


def book(booking: Booking, seats: Annotated[int, Field(gt=0, description="How many.")] = 1, spare: Trip | None = None):
    return {"trips": [booking.trip, spare], "seats": seats}


async def test_models_are_described_validated_and_returned(context):
    tool = Tool(book)
    described = json.dumps(tool.spec.parameters)
    assert "When it leaves." in described and "$ref" not in described and "oneOf" not in described
    seats = {"type": "integer", "exclusiveMinimum": 0, "description": "How many.", "default": 1}
    assert tool.spec.parameters["properties"]["seats"] == seats
    legs = [{"kind": "train", "day": "2030-01-02"}]
    result = await tool.run(json.dumps({"booking": {"trip": {"city": "oslo", "legs": legs}}, "seats": "2"}), context)
    assert json.loads(result) == {"trips": [{"city": "Oslo", "legs": legs}, None], "seats": 2}


@pytest.mark.parametrize(
    ("trip", "complaint"), [({"city": "Atlantis"}, "`booking.trip.city`.*has sunk"), ({"city": "Oslo"}, "goes nowhere")]
)
def test_a_validator_refuses_the_call(trip, complaint):
    with pytest.raises(ToolError, match=f"nothing ran.*{complaint}"):
        Tool(book).parse(json.dumps({"booking": {"trip": trip}}))


def test_what_cant_be_described_is_refused():
    def follow(chain: Chain): ...
    def count(n: int = Field(gt=0)): ...

    with pytest.raises(ConfigError, match="contains itself"):
        Tool(follow)
    with pytest.raises(ConfigError, match="Annotated"):
        Tool(count)


def test_other_tools_dont_import_pydantic():
    code = "import sys, wakeful as w\ndef f(n: int): ...\nw.Tool(f), w.Runtime\nsys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_a_tool_gets_the_deps_and_the_owner_in_every_mode(model, tmp_path):
    def whose(context: ToolContext[str]):
        return f"{context.deps} of {context.owner}"

    agent = Agent(name="lead", tools=[whose], task=ModeOverrides(tools=[Tool(whose)]))
    model.always("lead", lambda call: say(call.news) if call.steps else use("whose"))
    places = {"workspace": tmp_path, "state_dir": tmp_path / "state"}
    async with Runtime(agents=[agent], providers=model.providers, model=model.name, deps="pool", **places) as runtime:
        alice = runtime.acting_as((await runtime.tokens.create("alice")).token)
        assert (await alice.chat("lead", "Go.", wait="final")).content == "pool of alice"
        task = await runtime.tasks.create("lead", "Go.")
        assert (await runtime.request(task.request_id, wait="final")).content == "pool of None"
