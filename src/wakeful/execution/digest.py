"""What a new session is told of the memory."""

from collections.abc import Collection

from wakeful.schema.config import Agent
from wakeful.store.store import Store


async def memory_digest(store: Store, agent: Agent, tools: Collection[str]) -> str:
    """For the end of the system prompt."""
    return ""
