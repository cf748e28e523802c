"""The spans that are made from the database, by whichever process commits their end. So they outlast a crash."""

from opentelemetry.trace import Span, StatusCode

from wakeful.schema.events import RunResumed, Step, ToolCall, ToolResult
from wakeful.schema.records import Mail, Run
from wakeful.store import telemetry as reads
from wakeful.store.queries import Queries
from wakeful.telemetry import conventions
from wakeful.telemetry.spans import Spans

LOST_SECONDS = 10
"""A run that ended up to this long before a crash may have had its span in a batch that was never sent."""
REMEMBERED_RUNS = 4096


class Hindsight:
    def __init__(self, spans: Spans, *, content: bool) -> None:
        self._spans = spans
        self._content = content
        self._sent: dict[str, None] = {}

    async def run_finished(self, db: Queries, run_id: str, reason: str | None) -> None:
        await self._run(db, await reads.run(db, run_id), reason)

    async def run_moved(self, db: Queries, run_id: str, trace_id: str, at: float) -> None:
        """Its part in the trace that it has left."""
        run = await reads.run(db, run_id)
        await self._run(db, Run(run.id, run.session_id, trace_id, run.created_at, at), None)

    async def run_resumed(self, db: Queries, resumed: RunResumed) -> None:
        """Send again what may have died with a process, since the spans to come may be below it."""
        [last], _ = await db.log_page(resumed.session_id, resumed.seq - 2, 1)
        trace_id = (await reads.run(db, resumed.run_id)).trace_id
        for run in await reads.finished_since(db, trace_id, last.at - LOST_SECONDS):
            if run.id not in self._sent and run.finished_at and run.finished_at < resumed.at:
                await self._run(db, run, None)

    async def _run(self, db: Queries, run: Run, reason: str | None) -> None:
        session, cause = await db.session(run.session_id), await reads.cause_of(db, run)
        parent, links = await _place(db, run, cause)
        attributes = conventions.operation("invoke_agent", session.agent, session.id, run.trace_id, run.id)
        attributes |= {"wakeful.name": session.name, "wakeful.mode": session.mode}
        attributes["wakeful.run.outcome"] = run.outcome or "moved"
        if run.outcome:  # under names of our own, so that no backend adds them to those of the model calls
            attributes |= {"wakeful.run.steps": run.steps, "wakeful.run.tokens": run.tokens}
            attributes["wakeful.run.cost_usd"] = run.cost_usd
        start = cause.read_at if cause else run.created_at
        name = f"invoke_agent {session.agent}"
        span = self._spans.start(name, run.trace_id, run.id, parent, attributes, at=start, links=links)
        if run.outcome == "failed":
            fail(span, "run_failed", reason)
        self._spans.end(span, run.finished_at)
        self._sent[run.id] = None
        if len(self._sent) > REMEMBERED_RUNS:
            del self._sent[next(iter(self._sent))]

    async def tool_returned(self, db: Queries, run_id: str, agent: str, result: ToolResult) -> None:
        """For a call that was refused, or that another process began. It counts from its step."""
        seq, index = map(int, result.call_id.split("."))
        [step], _ = await db.log_page(result.session_id, seq - 1, 1)
        assert isinstance(step, Step)
        run = await reads.run(db, run_id)
        span = self.start_tool(step.tool_calls[index], agent, run.session_id, run.trace_id, run.id, step.at)
        self.end_tool(span, result)

    def start_tool(
        self, call: ToolCall, agent: str, session_id: str, trace_id: str, run_id: str, at: float | None = None
    ) -> Span:
        attributes = conventions.operation("execute_tool", agent, session_id, trace_id, run_id)
        attributes |= conventions.tool(call, content=self._content)
        name = f"execute_tool {attributes['gen_ai.tool.name']}"
        return self._spans.start(name, trace_id, f"{run_id}/{call.id}", run_id, attributes, at=at)

    def end_tool(self, span: Span, result: ToolResult) -> None:
        if self._content:
            span.set_attribute("gen_ai.tool.call.result", conventions.safe(result.content))
        if result.is_error:
            fail(span, "tool_error", None)
        self._spans.end(span, result.at)


async def _place(db: Queries, run: Run, cause: Mail | None) -> tuple[str | None, list[str]]:
    """Its parent and links. Work goes below the run that asked for it, and a wake below the run that it continues."""
    if cause and cause.sender_id is None and cause.kind != "reply":
        return None, []
    sender = await reads.sender_of(db, cause, run) if cause and cause.sender_id else None
    if sender and cause and cause.kind != "reply":
        return sender.id, []
    first = await reads.first_before(db, run)
    return first.id if first else None, [sender.id] if sender else []


def fail(span: Span, kind: str, reason: str | None) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR, reason and conventions.safe(reason))
