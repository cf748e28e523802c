"""Every request repeats the transcript, so a part that a provider refuses would fail them all. This leaves it out."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from wakeful.providers.base import Prompt
from wakeful.providers.catalog import Endpoint
from wakeful.providers.failures import Failure
from wakeful.schema.config import Effort
from wakeful.schema.events import Step, Turn, Usage
from wakeful.schema.records import ToolSpec

Part = Literal["images", "reasoning"]
OMITTED = "omitted"
"""In a step's `replay`: the parts that its request went without, each with how many of the last turns kept theirs."""
NO_IMAGES = "[{count} left out here, as your provider refused a request with images. You can't see what is left out.]"
_REFUSALS = (400, 404, 413, 415, 422)
_NAMES_AN_IMAGE = re.compile(r"image|multi-?modal|\bvision|mmproj", re.IGNORECASE)
_NAMES_A_REPLAY = re.compile(
    r"encrypted[ _]content|decrypt|signature|\brs_|reasoning['\"`]? (input )?item|type .reasoning|reasoning_details"
    r"|thinking.? block|tool[ _](call|use)[ _.]id|\bcall_id",
    re.IGNORECASE,
)


def after_summary(step: Step) -> Step:
    """A step without what held only for the turns that came before it.

    Anthropic signs a thinking block together with those, and the Claude CLI takes a step's usage for the prompt's size.
    """
    replay = {name: value for name, value in (step.replay or {}).items() if name not in ("blocks", OMITTED)}
    return replace(step, replay=replay or None, usage=Usage())


class _View(Struct):
    agent: str
    session_id: str
    system: str
    effort: Effort | None
    tools: tuple[ToolSpec, ...]
    turns: list[Turn]


class Omissions:
    """One session's, at one model. The stored transcript keeps everything, and another model gets it whole."""

    def __init__(self, endpoint: Endpoint, turns: list[Turn]) -> None:
        self._model = model = endpoint.name
        self._before: dict[Part, int] = {}  # the first turn that keeps each part
        self._turns: list[Turn] = []
        self._unrecorded = False
        for position, turn in enumerate(turns):
            if type(turn) is Step and turn.replay and OMITTED in turn.replay and turn.model == model:
                self._before = {part: position - kept for part, kept in turn.replay[OMITTED].items()}

    def view(self, prompt: Prompt) -> Prompt:
        if not self._before:
            return prompt
        turns = prompt.turns
        self._turns += [self._reduced(turns[position], position) for position in range(len(self._turns), len(turns))]
        return _View(prompt.agent, prompt.session_id, prompt.system, prompt.effort, prompt.tools, self._turns)

    def widen(self, failure: Failure, turns: list[Turn], *, giving_up: bool) -> Part | None:
        """Leave out more, if that may be what `failure` is about. Requests must then be encoded anew."""
        refused = failure.kind == "fatal" and failure.status in _REFUSALS
        if failure.kind == "overflow":  # too many tokens are for compaction, which keeps a request's images
            refused = failure.status == 413 or bool(_NAMES_AN_IMAGE.search(failure.words))
        # Few providers' words tell what they refused, and local servers and gateways refuse with a 5xx.
        broke = failure.kind == "transient"
        steps = {position: turn for position, turn in enumerate(turns) if isinstance(turn, Step)}
        if (refused or broke) and _NAMES_A_REPLAY.search(failure.words):
            provider, start = self._model.partition(":")[0] + ":", self._before.get("reasoning", 0)
            if any(position >= start and step.model.startswith(provider) for position, step in steps.items()):
                return self._omit("reasoning", len(turns))
        if refused or (broke and ((giving_up and failure.status) or _NAMES_AN_IMAGE.search(failure.words))):
            start = max(self._before.get("images", 0), 0)
            shown = [at for at, turn in enumerate(turns[start:], start) if not isinstance(turn, Step) and turn.images]
            if shown:
                last_step = max(steps, default=0)  # first go the images that the model has had its look at
                return self._omit("images", last_step if shown[0] < last_step else len(turns))
        return None

    def record(self, step: Step, turns: list[Turn]) -> None:
        """Note in the step what it took to get it, so that later runs send the same."""
        if self._unrecorded:
            kept = {part: len(turns) - position for part, position in self._before.items()}
            step.replay = (step.replay or {}) | {OMITTED: kept}
            self._unrecorded = False

    def _omit(self, part: Part, before: int) -> Part:
        self._before[part], self._turns, self._unrecorded = before, [], True
        return part

    def _reduced(self, turn: Turn, position: int) -> Turn:
        if isinstance(turn, Step):
            # As another provider's step: with no reasoning, no signatures, and new ids for its calls.
            return replace(turn, model="") if position < self._before.get("reasoning", 0) else turn
        if not turn.images or position >= self._before.get("images", 0):
            return turn
        note = NO_IMAGES.format(count="An image is" if len(turn.images) == 1 else f"{len(turn.images)} images are")
        return replace(turn, content=f"{turn.content}\n{note}".lstrip("\n"), images=[])
