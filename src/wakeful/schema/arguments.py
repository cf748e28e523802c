"""The arguments of `Runtime`'s methods, as types for `parse`."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, to_builtins

from wakeful.errors import InvalidInput
from wakeful.schema.approvals import Decision
from wakeful.schema.config import BudgetOverride
from wakeful.schema.parse import parse
from wakeful.schema.views import TaskState, Wait


class Chat(Struct):
    agent: str
    message: str
    session_id: str | None
    cwd: str | None
    model: Annotated[str, Meta(max_length=500)] | None
    followup: bool
    full_steps: bool
    budget_override: BudgetOverride | None


def parse_chat(*values: Any) -> Chat:
    """`values` are in the order of the fields."""
    given = dict(zip(Chat.__struct_fields__, values, strict=True))
    if isinstance(given["budget_override"], BudgetOverride):
        given["budget_override"] = to_builtins(given["budget_override"])
    return parse(given, Chat)


class CallOptions(Struct):
    """Apart from `Chat`, which is what a retry must repeat."""

    wait: Wait
    idempotency_key: Annotated[str, Meta(min_length=1)] | None = None


class ApprovalFilter(Struct):
    state: Literal["pending", "all"]


class TaskFilter(Struct):
    state: TaskState | None


class Answer(Struct):
    message: str


class Ruling(Struct):
    decision: Decision
    reason: Annotated[str, Meta(max_length=10_000)] | None
    rules: Annotated[list[str], Meta(max_length=100)] | None


Days = Annotated[int, Meta(ge=1, le=366)]
Seq = Annotated[int, Meta(ge=0, le=2**53)]
Name = Annotated[str, Meta(min_length=1, max_length=500)]
PageSize = Annotated[int, Meta(ge=1, le=1000)]


class Period(Struct):
    days: Days


class Search(Struct):
    text: Name


class LogPaging(Struct):
    before: Seq | None
    limit: PageSize


class Paging(Struct):
    limit: PageSize
    cursor: str | None


def position(cursor: str | None, limit: int) -> int:
    """Where a page starts in a session's log."""
    parse({"limit": limit, "cursor": cursor}, Paging)
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 16):
        raise _bad_cursor()
    return int(cursor or 0)


def last_id(cursor: str | None, limit: int, prefix: str | tuple[str, ...]) -> str:
    """Where a page starts in a listing by id."""
    parse({"limit": limit, "cursor": cursor}, Paging)
    if cursor and not (cursor.startswith(prefix) and cursor.isprintable()):
        raise _bad_cursor()
    return cursor or ""


def _bad_cursor() -> InvalidInput:
    return InvalidInput("The cursor isn't one that this listing gave as `next`.", "cursor")
