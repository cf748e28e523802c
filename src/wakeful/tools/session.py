"""Tools that concern only the calling session."""

from typing import Annotated

from msgspec import Meta

from wakeful.schema.records import Progress, Session
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction
from wakeful.tools.base import ToolError, tool
from wakeful.tools.context import RunContext


@tool(repeatable=True, exclusive=True)
async def sleep(context: RunContext, seconds: Annotated[float, Meta(ge=0, le=7 * 86400)]) -> str:
    """Pause, until the time is up or a message arrives.

    To wait for another agent's answer, don't sleep: end your turn, and the answer wakes you.
    """

    async def deadline(tx: Transaction, _: Session, run: Progress) -> float:
        if run.sleep is None or run.sleep[0] != context.call_id:  # else a restart has interrupted it
            run.sleep = context.call_id, tx.now + seconds
        return run.sleep[1]

    if seconds and await context.run.mail_before(await context.run.transact(deadline)):
        return "Woke early, because a message arrived."
    return f"Slept for {seconds:g} s."


@tool(repeatable=True)
async def read_output(context: RunContext, call_id: str, offset: Annotated[int, Meta(ge=0)] = 0) -> str:
    """Read on in a tool result that was cut for length.

    Args:
        call_id: As the note in the cut result gives it.
        offset: The first character to read, from 0.
    """
    output = await context.run.store.read(Queries.output, context.session_id, call_id)
    if output is None:
        raise ToolError(f"No cut output has the call_id {call_id[:100]!r}. Use the one in the note where it was cut.")
    if offset >= len(output):
        raise ToolError(f"The offset is past the end: the output has {len(output):,} characters.")
    limit = context.run.output_limit
    if len(output) - offset <= limit:
        return output[offset:]
    end = offset + max(limit - 100, 1)  # with room for the note, so that this result isn't cut in turn
    return f"{output[offset:end]}\n[{len(output) - end:,} characters remain. Go on with offset={end}.]"
