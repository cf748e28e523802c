"""Memory entries, their limits, and the shelves that they are kept on."""

from typing import Annotated

from msgspec import Meta, Struct

from wakeful.errors import InvalidInput, TooLarge
from wakeful.schema.config import MemoryScope, Name
from wakeful.schema.parse import parse

ENTRY_CHARS = 2000
QUERY_CHARS = 1000
SHELF_ENTRIES = 100_000
MATCHES = 10


class MemoryEntry(Struct):
    id: str
    scope: MemoryScope
    agent: Annotated[str | None, Meta(description="In the `agent` scope: whose memory it is in.")]
    content: str
    version: Annotated[int, Meta(description="Higher after each edit.")]
    author: Annotated[str | None, Meta(description="The agent that wrote this text. Null for a person.")]
    session_id: Annotated[str | None, Meta(description="The author's session.")]
    created_at: float
    updated_at: float
    owner: Annotated[str | None, Meta(description="The token whose memory it is in. Null for the project's.")]


class _Choice(Struct):
    scope: MemoryScope | None
    agent: Name | None


def shelf_of(agent: str | None, owner: str | None = None) -> str:
    """Of an agent's own memory, or else the one of all agents. An owner has a set of its own."""
    shelf = "project" if agent is None else f"agent:{agent}"
    return shelf if owner is None else f"{owner}/{shelf}"


def shelves_for(agent: str, scopes: tuple[MemoryScope, ...], owner: str | None) -> list[str]:
    return [shelf_of(agent if scope == "agent" else None, owner) for scope in dict.fromkeys(scopes)]


def chosen_shelf(scope: MemoryScope | None, agent: str | None, owner: str | None = None) -> str | None:
    """The one that a person names. None if they name none."""
    parse({"scope": scope, "agent": agent}, _Choice)
    if scope == "agent" and agent is None:
        raise InvalidInput("The `agent` scope needs the name of an agent.", "agent")
    if scope == "project" and agent is not None:
        raise InvalidInput("The `project` scope belongs to no agent. Give one or the other.", "agent")
    return shelf_of(agent, owner) if scope or agent else None


def checked_content(content: str) -> str:
    return _checked(content, "content", ENTRY_CHARS)


def checked_query(query: str) -> str:
    return _checked(query, "query", QUERY_CHARS)


def _checked(text: str, field: str, limit: int) -> str:
    if not isinstance(text, str) or not (text := text.strip()):
        raise InvalidInput(f"`{field}` must be text, and not empty.", field)
    if len(text) > limit:
        raise TooLarge(f"`{field}` has {len(text):,} characters, and the limit is {limit:,}.", field)
    try:
        text.encode()
    except UnicodeError:
        raise InvalidInput(f"`{field}` is not valid UTF-8.", field) from None
    return text
