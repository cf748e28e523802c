"""Records to rows and back."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec
from msgspec.json import encode

from wakeful.schema.approvals import Approval
from wakeful.schema.events import StoredEvent, Turn
from wakeful.schema.records import Budget, Mail, Request, Run, Schedule, Session, Subscription, Wait
from wakeful.store.database import Row

R = TypeVar("R", bound=msgspec.Struct)
decode_event = msgspec.json.Decoder(StoredEvent).decode
decode_turn = msgspec.json.Decoder(Turn).decode


def to_json(value: object) -> str:
    return encode(value).decode()


class Table(Generic[R]):
    """A table whose columns are a record's fields, but for a last one that is `unstored`. `json` ones are encoded."""

    def __init__(
        self, name: str, record: type[R], *, json: str = "", mutable: str = "", key: str = "id", unstored: str = ""
    ) -> None:
        fields = [field for field in msgspec.structs.fields(record) if field.name != unstored]
        self.record = record
        changes = [*mutable.split(), *key.split()]
        self._row = attrgetter(*(field.name for field in fields))
        self._changes = attrgetter(*changes)
        self._json_in_row = [index for index, field in enumerate(fields) if field.name in json.split()]
        self._json_in_changes = [index for index, column in enumerate(changes) if column in json.split()]
        self._decoders: list[tuple[int, Callable[[Any], Any]]] = [
            (index, bool if field.type is bool else msgspec.json.Decoder(field.type).decode)
            for index, field in enumerate(fields)
            if field.type is bool or index in self._json_in_row
        ]
        columns = ", ".join(f"{name}.{field.name}" for field in fields)
        self.select = f"SELECT {columns} FROM {name}"
        self.insert = (
            f"INSERT INTO {name} ({', '.join(field.name for field in fields)}) "
            f"VALUES ({', '.join(f':{field.name}' for field in fields)})"
        )
        self.update = (
            f"UPDATE {name} SET {', '.join(f'{column} = :{column}' for column in mutable.split())} "
            f"WHERE {' AND '.join(f'{column} = :{column}' for column in key.split())}"
        )

    def load(self, row: Row) -> R:
        values = list(row)
        for index, decode in self._decoders:
            if values[index] is not None:
                values[index] = decode(values[index])
        return self.record(*values)

    def row(self, record: R) -> Row:
        """The values for `insert`."""
        return _encoded(self._row(record), self._json_in_row)

    def changes(self, record: R) -> Row:
        """The values for `update`."""
        values: Row = self._changes(record)
        return _encoded(values, self._json_in_changes) if self._json_in_changes else values


def _encoded(row: Row, json_at: list[int]) -> Row:
    values = list(row)
    for index in json_at:
        if values[index] is not None:
            values[index] = encode(values[index]).decode()
    return values


SESSIONS = Table(
    "sessions",
    Session,
    json="cwd model budget_ids lineage worktree run last_text report",
    mutable="model profile_id job_id closed unread tokens cost_usd unpriced_tokens run last_text report question_id"
    " summary_seq",
    unstored="seq",
)
RUNS = Table("runs", Run)
MAIL = Table("mail", Mail, json="text answers images", mutable="state read_at")
REQUESTS = Table(
    "requests",
    Request,
    json="note",
    mutable="state served owed_mid_run read_seq reply_id reply_kind note held_at settled_at retries",
)
WAITS = Table("waits", Wait, json="owners", mutable="call_id deadline settled_by", key="session_id request_id")
BUDGETS = Table("budgets", Budget, json="limits", mutable="sessions tokens cost_usd wall_seconds clocked_at")
APPROVALS = Table(
    "approvals",
    Approval,
    json="tool subject arguments why rules reason",
    mutable="state reason decided_at used decided_by",
)
SUBSCRIPTIONS = Table("subscriptions", Subscription)
SCHEDULES = Table(
    "schedules",
    Schedule,
    json="daemon",
    mutable="session_id daemon definition paused triggered last_run_id",
    key="agent",
)
TABLES: dict[type, Table[Any]] = {
    table.record: table for table in (SESSIONS, RUNS, MAIL, REQUESTS, WAITS, BUDGETS, APPROVALS, SCHEDULES)
}
