"""The SQL of compaction."""

import msgspec

from wakeful.schema.events import ContextCompacted, Turn
from wakeful.schema.records import Session
from wakeful.store.queries import Queries
from wakeful.store.tables import SESSIONS, decode_turn, to_json
from wakeful.store.transaction import Transaction

_AT = "SELECT body FROM log WHERE session_id = :session_id AND seq = :seq"
_TURNS_BETWEEN = (
    "SELECT body FROM log WHERE session_id = :session_id AND seq BETWEEN :first AND :last AND is_turn ORDER BY seq"
)


async def summary(db: Queries, session_id: str, seq: int) -> tuple[ContextCompacted, list[Turn], list[Turn]]:
    """With the turns that it restates from before those that it keeps, and those that it keeps."""
    [body] = await db.column(_AT, session_id=session_id, seq=seq)
    event = msgspec.json.decode(body, type=ContextCompacted)
    earlier = (each for each in event.restated if each < event.kept_from)
    restated = [(await db.column(_AT, session_id=session_id, seq=each))[0] for each in earlier]
    kept = await db.column(_TURNS_BETWEEN, session_id=session_id, first=event.kept_from, last=seq)
    return event, [*map(decode_turn, restated)], [*map(decode_turn, kept)]


async def open_children(db: Queries, parent_id: str) -> list[Session]:
    return await db.select(SESSIONS, "WHERE parent_id = :id AND NOT closed ORDER BY id", id=parent_id)


async def keep_output(tx: Transaction, session_id: str, call_id: str, text: str) -> None:
    """One that was cut before is there already, and whole."""
    await tx.connection.execute(
        "INSERT INTO outputs VALUES (:session_id, :call_id, :text) ON CONFLICT DO NOTHING",
        {"session_id": session_id, "call_id": call_id, "text": to_json(text)},
    )
