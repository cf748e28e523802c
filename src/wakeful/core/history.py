"""Writes a conversation from elsewhere into a new session's transcript."""

from collections.abc import Sequence
from itertools import groupby

from wakeful.core import wording
from wakeful.schema.events import MailRead, Step, Usage
from wakeful.schema.history import PastTurn
from wakeful.schema.records import Session
from wakeful.store.transaction import Transaction

MODEL = "outside:history"
"""In place of a model's name, on a step that no call of ours made."""


async def add(tx: Transaction, session: Session, history: Sequence[PastTurn]) -> None:
    """Some providers take only turns that aren't blank, that alternate, and that start with the user's."""
    turns = [turn for turn in history if turn.content.strip() or turn.images]
    if turns and turns[0].role == "assistant":
        tx.append(session, MailRead(mail_id=None, content=wording.reminder("The conversation begins.")))
    for role, group in groupby(turns, lambda turn: turn.role):
        together = list(group)
        text = "\n\n".join(turn.content for turn in together)
        if role == "assistant":
            tx.append(session, Step(model=MODEL, usage=Usage(), text=text))
        else:
            images = [image for turn in together for image in turn.images]
            stored = await tx.add_images(images) if images else []
            tx.append(session, MailRead(mail_id=None, content=text, images=stored))
