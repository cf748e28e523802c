"""A session's transcript in memory."""

import asyncio
from collections.abc import Sequence

import msgspec

from wakeful.providers.omissions import after_summary
from wakeful.schema.config import Effort
from wakeful.schema.events import (
    CHARS_PER_TOKEN,
    TURN_CHARS,
    ContextCompacted,
    Event,
    MailRead,
    RunFinished,
    Step,
    StoredEvent,
    ToolCall,
    ToolResult,
    Turn,
    Usage,
    prompt_chars,
    size_of,
)
from wakeful.schema.records import Profile, Session, ToolSpec
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.tools.session import read_output

KEPT_CHARS = 16 * 2**20
OVERHEAD_CHARS = 5000
KEPT_FROM_TURNS = 100
"""A shorter one is read again in about the time that a step takes, and is kept only if it is about to be woken."""


class Transcript:
    """Follows the log, so it has a turn as soon as that is committed, whoever wrote it.

    It does so inside `with`, and `load` catches up on the time outside. It starts at the latest summary.
    """

    def __init__(self, store: Store, session: Session, profile: Profile) -> None:
        self._store = store
        self.agent = session.agent
        self.session_id = session.id
        self.profile_id = session.profile_id
        self.system = profile.system
        self.effort: Effort | None = None
        self.tools = profile.tools
        self._measured_tools: tuple[tuple[ToolSpec, ...], int] = (), 0
        self.any_cut = False
        self.step_seq = 0
        """Of the latest step that it has seen, kept or not."""
        self._heard = 0
        """Its latest event of any kind."""
        self.awaits_replies = False
        self._early: list[Turn] | None = []
        self._start(None)

    def _start(self, summary: ContextCompacted | None) -> None:
        self.summary = summary
        self.turns: list[Turn] = []
        self.preamble = 0
        """How many turns stand for what is summarized: the restated ones, and the summary."""
        self.floor = 0
        """The prompt's size in tokens after the latest compaction."""
        self.unfinished: dict[str, ToolCall] = {}
        """The calls of the latest step that have no result."""
        self.last_step: Step | None = None
        self.results: dict[str, ToolResult] = {}
        """Of the latest step, while some of its calls are unfinished."""
        self.seq = self._size = self._sized = self._turn_chars = 0
        self._counted = Usage()
        """That of the latest step since the summary."""
        self._new_chars = len(self.system) + 600 * len(self.tools)

    def __enter__(self) -> "Transcript":
        self._early = []
        self._store.feed.subscribe(self.session_id, self._notice)
        return self

    def __exit__(self, *_: object) -> None:
        self._store.feed.unsubscribe(self.session_id, self._notice)

    async def load(self, summary_seq: int, news: Sequence[StoredEvent] = ()) -> None:
        """`news` is the end of the log. If that is all that it has missed, nothing is read."""
        self._early = self._early or []
        if summary_seq != (self.summary.seq if self.summary else 0):
            await self._start_from(summary_seq)
            await self._read_on()
        elif news and news[0].seq == self._heard + 1:
            self._early[:0] = [event for event in news if isinstance(event, Turn)]
        else:
            await self._read_on()
        early, self._early = self._early, None
        for turn in early:
            self._add(turn)

    async def _read_on(self) -> None:
        while True:
            page, more = await self._store.read(Queries.log_page, self.session_id, self.seq, 1000, turns_only=True)
            for turn in page:
                assert isinstance(turn, Turn)
                self._add(await self._with_images(turn))
            if not more:
                break
            await asyncio.sleep(0)

    async def _start_from(self, summary_seq: int) -> None:
        from wakeful.core import compaction, summaries
        from wakeful.store import compaction as stored

        summary, restated, kept = await self._store.read(stored.summary, self.session_id, summary_seq)
        self._start(summary)
        if summary.any_cut:
            self._offer_read_output()
        for turn in restated:
            self._add(await self._with_images(turn))
        if text := summaries.present(summary):
            self._append_mail(MailRead(seq=summary.seq, at=summary.at, mail_id=None, content=text))
        self.preamble = len(self.turns)
        for turn in kept:
            shown = after_summary(turn) if isinstance(turn, Step) else compaction.shortened(turn, summary.cuts)
            self._add(await self._with_images(shown))
        self._counted, self._new_chars = Usage(), self.chars
        self.seq, self.floor = summary.seq, self.tokens

    async def _with_images(self, turn: Turn) -> Turn:
        if not isinstance(turn, Step) and turn.images:
            turn.images = await self._store.read(Queries.with_data, turn.images)
            await asyncio.sleep(0)
        return turn

    def _notice(self, event: Event) -> None:
        if isinstance(event, Turn):
            if self._early is None:
                self._add(event)
            else:
                self._early.append(event)
        elif isinstance(event, RunFinished):
            self.awaits_replies = event.waiting
        if event.seq:
            self._heard = event.seq

    def _add(self, turn: Turn) -> None:
        if turn.seq <= self.seq:
            return
        self.seq = turn.seq
        if isinstance(turn, MailRead):
            self._append_mail(turn)
            return
        chars = prompt_chars(turn)
        self._turn_chars += chars
        if isinstance(turn, Step):
            if self.summary and not self._counted.tokens:
                self.floor = max(self.floor, turn.usage.input_tokens)
            self.turns.append(turn)
            self.last_step, self.step_seq, self._counted, self._new_chars = turn, turn.seq, turn.usage, 0
            self.unfinished = {call.id: call for call in turn.tool_calls}
            return
        self._new_chars += chars - TURN_CHARS
        if turn.cut:
            self._offer_read_output()
        del self.unfinished[turn.call_id]
        self.results[turn.call_id] = turn
        if not self.unfinished and self.last_step:
            # Results are stored as they finish, but some chat templates pair them with calls by position.
            self.turns += [self.results.pop(call.id) for call in self.last_step.tool_calls]

    def _append_mail(self, turn: MailRead) -> None:
        chars = prompt_chars(turn)
        self._turn_chars += chars
        self._new_chars += chars - TURN_CHARS
        self.turns.append(turn)

    def _offer_read_output(self) -> None:
        self.any_cut = True
        if all(spec.name != read_output.spec.name for spec in self.tools):
            self.tools = (*self.tools, read_output.spec)

    @property
    def head_chars(self) -> int:
        """Of the system prompt and the tools."""
        if self._measured_tools[0] is not self.tools:
            self._measured_tools = self.tools, len(msgspec.json.encode(self.tools))
        return len(self.system) + self._measured_tools[1]

    @property
    def chars(self) -> int:
        return self.head_chars + self._turn_chars

    @property
    def tokens(self) -> int:
        """Of the next call's prompt: by the provider's latest count, unless its length says more."""
        return max(self._counted.tokens + self._new_chars // CHARS_PER_TOKEN, self.chars // CHARS_PER_TOKEN) + 1

    @property
    def size(self) -> int:
        self._size += sum(map(size_of, self.turns[self._sized :]))
        self._sized = len(self.turns)
        return self._size + self.head_chars + OVERHEAD_CHARS

    def estimate(self) -> Usage:
        """The next call's prompt, at the price per token of the call before."""
        before = self._counted
        tokens = before.tokens + self._new_chars // CHARS_PER_TOKEN + 1
        cost = None if before.cost_usd is None or not before.tokens else before.cost_usd * tokens / before.tokens
        return Usage(input_tokens=tokens, cost_usd=cost, estimated=True)


class Recent:
    """The transcripts of idle sessions, so that a wake costs no more than what is new."""

    def __init__(self) -> None:
        self._kept: dict[str, Transcript] = {}
        self._size = 0

    def take(self, session: Session) -> Transcript | None:
        transcript = self._drop(session.id)
        return transcript if transcript and transcript.profile_id == session.profile_id else None

    def _drop(self, session_id: str) -> Transcript | None:
        if transcript := self._kept.pop(session_id, None):
            self._size -= transcript.size
        return transcript

    def keep(self, transcript: Transcript) -> None:
        if transcript.awaits_replies or len(transcript.turns) >= KEPT_FROM_TURNS:
            self._drop(transcript.session_id)
            self._kept[transcript.session_id] = transcript
            self._size += transcript.size
            while self._size > KEPT_CHARS:
                self._drop(next(iter(self._kept)))
