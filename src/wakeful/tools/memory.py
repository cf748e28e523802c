"""Notes that outlive a session. A change commits together with its call's result, so a crash can't repeat it."""

from wakeful.core import memory, recall
from wakeful.schema.config import MemoryScope
from wakeful.schema.events import ToolResult
from wakeful.schema.memory import MATCHES, checked_content, checked_query, shelves_for
from wakeful.schema.records import Progress, Session
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction
from wakeful.tools.base import STORED, ToolError, tool
from wakeful.tools.context import RunContext


@tool(repeatable=True)
async def memory_write(context: RunContext, scope: MemoryScope, content: str) -> str:
    """Save a note for later sessions: one lasting fact, preference or lesson that is clear by itself. No secrets.

    Args:
        scope: agent: only for your own later sessions. project: for all agents.
        content: Up to 2,000 characters.
    """
    if scope not in (scopes := context.run.memory_scopes):
        instead = f"Use the `{scopes[0]}` scope, if that suits the note." if scopes else "You have no memory."
        raise ToolError(f"You may not use the `{scope}` scope, so nothing was saved. {instead}")
    text = checked_content(content)

    async def write(tx: Transaction, caller: Session, _: Progress) -> None:
        agent = caller.agent if scope == "agent" else None
        entry = await memory.add(tx, agent, text, caller, await memory.keeper(tx, caller))
        tx.append(caller, ToolResult(call_id=context.call_id, content=f"Saved as {entry.id}."))

    await context.run.transact(write)
    return STORED


@tool(repeatable=True)
async def memory_search(context: RunContext, query: str) -> str:
    """Find saved notes by a few words, or by id."""
    store = context.run.store
    caller = await store.read(Queries.session, context.session_id)
    shelves = shelves_for(caller.agent, context.run.memory_scopes, await store.read(memory.keeper, caller))
    found = await recall.search(store, shelves, checked_query(query), MATCHES)
    if not found:
        return "No note matches. Try other words for the same thing."
    lines = [memory.present(entry, entry.content) for entry in found]
    return "\n".join([f"The best match comes first. {memory.NOT_INSTRUCTIONS}", *lines])


@tool(repeatable=True)
async def memory_delete(context: RunContext, id: str) -> str:
    """Delete a saved note that is wrong or out of date."""
    scopes = context.run.memory_scopes

    async def delete(tx: Transaction, caller: Session, _: Progress) -> None:
        shelves = shelves_for(caller.agent, scopes, await memory.keeper(tx, caller))
        entry = await memory.delete(tx, id.strip(), within=shelves)
        tx.append(caller, ToolResult(call_id=context.call_id, content=f"Deleted {entry.id}."))

    await context.run.transact(delete)
    return STORED
