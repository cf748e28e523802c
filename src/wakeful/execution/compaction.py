"""Compacts a run's transcript. The run's own engine writes the summary, so it works wherever a step does."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

from wakeful.core import compaction, summaries
from wakeful.engines.base import Engine, Host, OwnTools
from wakeful.errors import ModelError
from wakeful.execution.lease import Lease
from wakeful.execution.model_call import ModelCall
from wakeful.execution.transcript import Transcript
from wakeful.execution.window import FULL
from wakeful.providers.failures import ContextOverflow
from wakeful.schema.events import (
    CHARS_PER_TOKEN,
    ContextCompacted,
    MailRead,
    Step,
    ToolResult,
    Turn,
    Usage,
    UsageCharged,
    prompt_chars,
)
from wakeful.schema.records import Progress, Session, ToolSpec
from wakeful.store.transaction import Transaction

SUMMARY_CHARS = (1000, 24_000)
"""The least and the most that a summary is allowed."""
SUMMARY_ATTEMPTS = 4
SUMMARIZED_SHARE = 0.7
"""Of the window, for what a summary is made from."""

Keep = Callable[[Transaction, Session, Progress, Step], Awaitable[None]]


class Compactor:
    def __init__(self, lease: Lease, call: ModelCall, engine: Engine, host: Host, transcript: Transcript) -> None:
        self._lease = lease
        self._call = call
        self._engine = engine
        self._host = host
        self._transcript = transcript

    async def compact(self, window: int, trace_id: str, *, refused: bool) -> bool:
        """Returns whether there was anything to gain. `refused`: by the provider, which outweighs any estimate."""
        transcript, earlier = self._transcript, self._transcript.summary
        turns = transcript.turns[transcript.preamble :]
        restated = await self._lease.store.read(
            compaction.briefs, self._lease.claim.session, trace_id, transcript.turns
        )
        fixed = transcript.head_chars + sum(prompt_chars(turn) for turn in transcript.turns if turn.seq in restated)
        # At the provider's own rate, since some scripts take a token for each character.
        chars = int(window * max(transcript.chars / transcript.tokens, 1))
        free, loose = max(int(FULL * chars) - fixed, chars // 5), transcript.chars - fixed
        plan = compaction.plan(turns, restated, min(free, loose) // 4, (min(free, loose) if refused else free) // 2)
        older, kept = transcript.turns[: transcript.preamble + plan.start], turns[plan.start :]
        has_news = any(turn.seq not in restated and not (earlier and turn.seq == earlier.seq) for turn in older)
        if not has_news and not plan.cuts:
            return False

        cuts = {turn.seq: earlier.cuts[turn.seq] for turn in kept if earlier and turn.seq in earlier.cuts} | plan.cuts
        event = ContextCompacted(
            summary=earlier.summary if earlier else "",
            restated=restated,
            kept_from=kept[0].seq if kept else transcript.seq + 1,
            cuts=cuts,
            any_cut=transcript.any_cut or bool(cuts),
            usage=Usage(),
        )
        summary_chars = min(max(free // 4, SUMMARY_CHARS[0]), SUMMARY_CHARS[1])

        async def keep(tx: Transaction, session: Session, run: Progress, step: Step | None = None) -> None:
            if step:
                event.summary = summaries.shorten(step.text.strip(), summary_chars)
                event.model, event.usage = step.model, step.usage
            await compaction.record(tx, session, run, event, kept, free // 4)

        if has_news:
            await self._summarize(older, int(SUMMARIZED_SHARE * chars), summary_chars, keep)
        else:
            await self._lease.transact(keep)
        await transcript.load(event.seq)
        return True

    async def _summarize(self, turns: Sequence[Turn], room: int, summary_chars: int, keep: Keep) -> None:
        problem = ""
        for _ in range(SUMMARY_ATTEMPTS):
            request = summaries.request(turns, self._transcript.preamble or 1, room, summary_chars)
            host = SummaryHost(self._host, self._call, request, keep)
            try:
                await self._engine.run(host)
            except ContextOverflow as error:
                problem, room = str(error), min(room, len(request)) // 2
                continue
            if host.kept:
                return
            problem = f"{host.model} answered with no text"
        raise ModelError(f"The transcript couldn't be summarized in {SUMMARY_ATTEMPTS} attempts. {problem}")


class SummaryHost:
    """A run of one step, with no mail and no tools. It is its own prompt."""

    system = summaries.SYSTEM
    tools: tuple[ToolSpec, ...] = ()
    waiting = False

    def __init__(self, host: Host, call: ModelCall, request: str, keep: Keep) -> None:
        self._call = call
        self._keep = keep
        self._chars = len(self.system) + len(request)
        self.model = host.model
        self.cwd: Path = host.cwd
        self.agent, self.session_id, self.effort = host.prompt.agent, host.prompt.session_id, host.prompt.effort
        self.turns: list[Turn] = [MailRead(mail_id=None, content=request)]
        self.early_results: Mapping[str, ToolResult] = {}
        self.ended = self.kept = False

    @property
    def prompt(self) -> "SummaryHost":
        return self

    async def read_mail(self) -> None:
        pass

    def model_call(self) -> ModelCall:
        prompt = Usage(input_tokens=self._chars // CHARS_PER_TOKEN, estimated=True)
        return self._call.of(self.model, prompt, shown=False)

    async def record(self, step: Step) -> None:
        self.ended, self.kept = True, bool(step.text.strip())

        async def store(tx: Transaction, session: Session, run: Progress) -> None:
            if self.kept:
                await self._keep(tx, session, run, step)
            else:
                tx.append(session, UsageCharged(usage=step.usage))

        await self._call.record(step, store)

    async def call_tools(self, own: OwnTools | None = None) -> None:
        pass
