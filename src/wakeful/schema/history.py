"""A conversation that took place elsewhere, and that a new session goes on with."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from wakeful.errors import InvalidInput, TooLarge
from wakeful.schema.images import MAX_IMAGES, MAX_TOTAL_BYTES, Image
from wakeful.schema.parse import parse

MAX_TURNS = 2000


class PastTurn(Struct, frozen=True, forbid_unknown_fields=True):
    role: Literal["user", "assistant"]
    content: str
    images: list[Any] = []


History = Sequence[PastTurn | Mapping[str, Any]]


class _Given(Struct):
    history: list[PastTurn]


def load_history(history: History, images: Sequence[Image], max_chars: int) -> list[PastTurn]:
    """Check it, and load its images. They share the limits with `images`, since one prompt holds them all."""
    if not isinstance(history, list | tuple):
        raise InvalidInput("`history` must be a list.", "history")
    _check(len(history), MAX_TURNS, "earlier turns")
    turns = parse({"history": [asdict(t) if isinstance(t, PastTurn) else t for t in history]}, _Given).history
    _check(sum(len(turn.content) for turn in turns), max_chars, "characters in earlier turns (limits.message_chars)")
    check_image_count(len(images) + sum(len(turn.images) for turn in turns))
    turns = [_with_images(turn, f"history[{at}].images") for at, turn in enumerate(turns)]
    every = [*images, *(image for turn in turns for image in turn.images)]
    _check(sum(image.size for image in every), MAX_TOTAL_BYTES, "bytes of images")
    return turns


def check_image_count(count: int) -> None:
    _check(count, MAX_IMAGES, "images")


def _with_images(turn: PastTurn, field: str) -> PastTurn:
    if turn.images and turn.role != "user":
        raise InvalidInput(f"`{field}` can't be given: only a user's turn has images.", field)
    return replace(turn, images=[Image.load(source, f"{field}[{at}]") for at, source in enumerate(turn.images)])


def _check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise TooLarge(
            f"The conversation has {amount:,} {what}, and the limit is {limit:,}. Leave out its oldest part.", "history"
        )
