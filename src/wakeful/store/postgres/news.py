"""What the processes on one database tell each other, by NOTIFY."""

import itertools
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from wakeful.schema.events import LiveEvent, RequestUpdated
from wakeful.store.postgres.link import Raw

CHANNEL = "wakeful"
PAYLOAD_BYTES = 7800
"""PostgreSQL takes up to 8,000."""


class _Item(Struct, array_like=True, tag=True):
    pass


class Grew(_Item):
    session_id: str
    first_seq: int
    last_seq: int


class Updated(_Item):
    event: RequestUpdated


class Totals(_Item):
    budget_id: str
    tokens: int
    cost_usd: float
    wall_seconds: float = 0
    clocked_at: float = 0


class Hello(_Item):
    executes: bool
    is_new: bool
    is_worker: bool = False
    """It takes any job, and not only those of its own trees."""


class Bye(_Item):
    pass


class Viewing(_Item):
    session_id: str


class Live(_Item):
    event: LiveEvent


class CoolDown(_Item):
    key: tuple[str, str | None]
    seconds: float


class Requeued(_Item):
    pass


class Tethered(_Item):
    pass


Item = Grew | Updated | Totals | Hello | Bye | Viewing | Live | CoolDown | Requeued | Tethered
decode = msgspec.json.Decoder(tuple[str, int, list[Item]]).decode
"""The sender, a serial number and the items."""
_serial = itertools.count()  # a transaction's equal payloads would be delivered once


async def send(raw: Raw, node: str, items: Iterable[Item]) -> None:
    """With the transaction's commit, if there is one."""
    groups: list[list[msgspec.Raw]] = []
    room = 0
    for encoded in map(msgspec.json.encode, items):
        if len(encoded) >= PAYLOAD_BYTES:
            continue  # only a provider's URL could be
        if len(encoded) >= room:
            groups.append([])
            room = PAYLOAD_BYTES
        groups[-1].append(msgspec.Raw(encoded))
        room -= len(encoded) + 1
    if groups:
        payloads = [msgspec.json.encode((node, next(_serial), group)).decode() for group in groups]
        await raw.execute(f"SELECT pg_notify('{CHANNEL}', each) FROM unnest($1::text[]) AS each", payloads)
