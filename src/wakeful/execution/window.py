"""Decides when a run's transcript must be compacted."""

from wakeful.errors import ModelError
from wakeful.execution.roster import Roster
from wakeful.execution.transcript import Transcript
from wakeful.providers.catalog import resolve
from wakeful.providers.failures import ContextOverflow

FULL = 0.8
"""The rest is for the answer, and for what the estimate misses."""
REGROWTH = 1.25
"""A prompt that compaction leaves near the window, or past it, must grow by this before the next."""
LOOK_UP_FROM_TOKENS = 6000
MAX_OVERFLOWS = 4
"""For one step."""


def stated_window(roster: Roster, model: str, agents_own: int | None) -> int | None:
    """In tokens, if the agent or the settings give one."""
    provider, _, name = model.partition(":")
    settings = roster.settings.providers.get(provider)
    return agents_own or (settings.context_windows.get(name) if settings else None)


class WindowFull(Exception):
    """Ends an engine's loop, which is started again once there is room."""


class Window:
    """That of one model, for one run. Sizes are in tokens."""

    def __init__(self, roster: Roster, model: str, agents_own: int | None, transcript: Transcript) -> None:
        self._roster = roster
        self._model = model
        self._transcript = transcript
        self._size = stated_window(roster, model, agents_own)
        self._looked_up = self._size is not None
        self._overflows = 0
        self._overflowed_at = 0
        self.refusal: ContextOverflow | None = None
        """The provider's, if no compaction has followed it yet."""

    @property
    def worth_looking_up(self) -> bool:
        return not self._looked_up and self._transcript.tokens >= LOOK_UP_FROM_TOKENS

    async def look_up(self) -> None:
        endpoint = resolve(self._model, self._roster.settings.providers, needs_key=False)
        self._size, self._looked_up = await self._roster.models.prices.context_window(endpoint), True

    @property
    def full(self) -> bool:
        transcript = self._transcript
        return self._size is not None and transcript.tokens >= max(FULL * self._size, REGROWTH * transcript.floor)

    @property
    def target(self) -> int:
        """The size to compact for. It shrinks while the provider goes on refusing."""
        assert self._size
        return self._transcript.tokens * 2 // 3 if self.refusal and self._overflows > 1 else self._size

    def overflowed(self, refusal: ContextOverflow) -> None:
        step_seq = self._transcript.step_seq
        self._overflows = self._overflows + 1 if step_seq == self._overflowed_at else 1
        self._overflowed_at, self.refusal = step_seq, refusal
        tokens = self._transcript.tokens
        self._size, self._looked_up = min(self._size or tokens, tokens), True
        if self._overflows > MAX_OVERFLOWS:
            raise self.too_small()

    def too_small(self) -> ModelError:
        return ContextOverflow(
            f"{self.refusal}. Compaction can't make the prompt fit, as it keeps the system prompt, the tools and the "
            "open requests whole. Put a long text in a file and send its path, or use a model with a larger window."
        )
