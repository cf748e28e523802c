"""The writes to sessions, their runs, logs and mail, and to budgets."""

import hashlib
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from copy import copy
from typing import Protocol, TypeVar, cast

import msgspec

from wakeful.errors import NotFound
from wakeful.schema.approvals import Approval
from wakeful.schema.config import Settings
from wakeful.schema.events import Image, RunOutcome, Step, StoredEvent, ToolResult, Turn, without_image_data
from wakeful.schema.records import Budget, Mail, Progress, Request, Run, Schedule, Session, Wait
from wakeful.store.database import Connection, Row
from wakeful.store.desk import Desk, DeskQueries, Locked
from wakeful.store.queries import missing
from wakeful.store.tables import BUDGETS, SESSIONS, TABLES, decode_turn, to_json

E = TypeVar("E", bound=StoredEvent)
REMEMBERED_RECORDS = 4096


class Dispatcher(Protocol):
    async def submit(self, tx: "Transaction", session_id: str, run_id: str) -> None:
        """Have the run executed, at least once, if `tx` commits."""


class Transaction(DeskQueries):
    """A session's row guards its log, its mail, the requests to it and its waits: `lock` it before touching them.

    Changes to a locked session or budget are saved at the end.
    """

    by: str | None = None
    """The name of the token whose call this is."""
    owners: tuple[str | None, ...] | None = None
    """If set, any other owner's session looks like none at all."""
    tethered = False
    """It has added a tether, which a cluster's other processes must hear of."""

    def __init__(self, connection: Connection, dispatcher: Dispatcher, settings: Callable[[], Settings]) -> None:
        self.connection = connection
        self._remembered = {} if connection.remembered is None else connection.remembered
        """A record is taken out while it is locked, so that it is forgotten if this transaction is undone."""
        self._dispatcher = dispatcher
        self._settings = settings
        self._sessions = {}
        self._budgets: dict[str, Budget] = {}
        self._unsaved_log: list[Row] = []
        self.now = time.time()
        self.events: list[StoredEvent] = []
        self.before_commit: list[Callable[[], Awaitable[None]]] = []
        self.after_commit: list[Callable[[], None]] = []

    @property
    def settings(self) -> Settings:
        return self._settings()

    async def save(self) -> None:
        await self._save_log()
        for locked in self._sessions.values():
            if (changes := SESSIONS.changes(locked.session)) != locked.stored:
                await self.connection.execute_rows(SESSIONS.update, [changes])
                locked.stored = changes
        if self._budgets:
            await self.connection.execute_rows(BUDGETS.update, map(BUDGETS.changes, self._budgets.values()))

    def remember(self) -> None:
        """The last thing to do, once nothing can fail but the commit."""
        if len(self._remembered) > REMEMBERED_RECORDS:
            self._remembered.clear()
        self._remembered |= self._sessions
        self._remembered |= self._budgets

    async def insert(self, record: Run | Mail | Request | Wait | Budget | Approval | Schedule) -> None:
        table = TABLES[type(record)]
        await self.connection.execute_rows(table.insert, [table.row(record)])
        self._put_on_desk(record)

    async def update(self, record: Mail | Request | Wait | Approval | Schedule) -> None:
        table = TABLES[type(record)]
        await self.connection.execute_rows(table.update, [table.changes(record)])
        self._put_on_desk(record)

    # Sessions and runs

    async def lock(self, session_id: str) -> Session:
        """The session as it is now. Later transactions may change the object, so keep only a copy of it."""
        if session_id not in self._sessions:
            if not session_id.startswith("ses_"):  # budgets are remembered too
                raise missing(Session, session_id)
            locked = self._remembered.pop(session_id, None) or await self._lock_row(session_id)
            if self.owners and locked.session.owner not in self.owners:
                raise missing(Session, session_id)
            self._sessions[session_id] = locked
        return self._sessions[session_id].session

    async def _lock_row(self, session_id: str) -> Locked:
        await self.connection.lock("sessions", session_id)
        if session_id in self._remembered:
            return cast(Locked, self._remembered.pop(session_id))
        session = await self.select_one(SESSIONS, session_id)
        session.seq = await self.last_seq(session_id)
        return Locked(session, SESSIONS.changes(session))

    async def lock_tree(self, session_id: str) -> list[Session]:
        """Parents first. A level is locked before its children are looked up, so none can spawn unseen."""
        tree, level = [], [session_id]
        while level:
            tree += [await self.lock(id) for id in level]
            level = await self.child_ids(level)
        return tree

    async def add_profile(self, id: str, body: str) -> None:
        await self.connection.execute_rows(
            "INSERT INTO profiles VALUES (:id, :body) ON CONFLICT DO NOTHING", [(id, body)]
        )

    async def add_session(self, session: Session, profile: str) -> None:
        await self.add_profile(session.profile_id, profile)
        await self.connection.execute_rows(SESSIONS.insert, [SESSIONS.row(session)])
        self._sessions[session.id] = Locked(session, SESSIONS.changes(session), Desk())

    async def add_run(self, session: Session, run: Progress) -> None:
        session.run = run
        await self.insert(Run(run.id, session.id, run.trace_id, self.now, owner=session.owner))
        await self.dispatch(session.id, run.id)

    async def dispatch(self, session_id: str, run_id: str) -> None:
        await self._dispatcher.submit(self, session_id, run_id)

    async def move_run(self, run: Progress, trace_id: str, budget_id: str) -> None:
        run.trace_id, run.budget_id = trace_id, budget_id
        await self.connection.execute("UPDATE runs SET trace_id = :trace_id WHERE id = :id", _fields(run))

    async def finish_run(self, session: Session, run: Progress, outcome: RunOutcome) -> None:
        session.run = None
        await self.connection.execute(
            "UPDATE runs SET finished_at = :now, outcome = :outcome, steps = :steps, tokens = :tokens,"
            " cost_usd = :cost_usd, unpriced_tokens = :unpriced_tokens WHERE id = :id",
            {**_fields(run), "now": self.now, "outcome": outcome},
        )

    async def charge_finished_run(self, run_id: str, tokens: int, cost_usd: float, unpriced_tokens: int) -> None:
        await self.connection.execute(
            "UPDATE runs SET tokens = tokens + :tokens, cost_usd = cost_usd + :cost_usd,"
            " unpriced_tokens = unpriced_tokens + :unpriced_tokens WHERE id = :id",
            {"id": run_id, "tokens": tokens, "cost_usd": cost_usd, "unpriced_tokens": unpriced_tokens},
        )

    # The log

    def append(self, session: Session, event: E) -> E:
        """The log gets only the ids of the event's images, which must be those that `add_images` returned."""
        session.seq += 1
        event.session_id, event.seq, event.at = session.id, session.seq, self.now
        self.events.append(event)
        self._unsaved_log.append((session.id, session.seq, isinstance(event, Turn), to_json(without_image_data(event))))
        return event

    async def _save_log(self) -> None:
        if self._unsaved_log:
            sql = "INSERT INTO log VALUES (:session_id, :seq, :is_turn, :body)"
            await self.connection.execute_rows(sql, self._unsaved_log)
            self._unsaved_log = []

    async def steps_and_results(self, session_id: str, first: int, last: int) -> list[Step | ToolResult]:
        """The agent's own turns in a range of the log, this transaction's included."""
        await self._save_log()
        sql = "SELECT body FROM log WHERE session_id = :id AND seq BETWEEN :first AND :last AND is_turn ORDER BY seq"
        turns = map(decode_turn, await self.column(sql, id=session_id, first=first, last=last))
        return [turn for turn in turns if isinstance(turn, Step | ToolResult)]

    async def add_output(self, session_id: str, call_id: str, text: str) -> None:
        await self.connection.execute(
            "INSERT INTO outputs VALUES (:session_id, :call_id, :text)",
            {"session_id": session_id, "call_id": call_id, "text": to_json(text)},
        )

    async def add_images(self, images: Sequence[Image]) -> list[Image]:
        """Store each once, however often it is sent or read. Returns them with their ids."""
        stored = [msgspec.structs.replace(each, id=hashlib.sha256(each.data.encode()).hexdigest()) for each in images]
        sql = "INSERT INTO images VALUES (:id, :data, :now) ON CONFLICT (id) DO UPDATE SET stored_at = :now"
        await self.connection.execute_rows(sql, [(image.id, image.data, self.now) for image in stored])
        return stored

    # Mail and waits

    async def quieten_unread_mail(self, session_id: str) -> None:
        self._drop_desk(session_id)
        sql = "UPDATE mail SET quiet = TRUE WHERE session_id = :id AND state = 'queued' AND NOT quiet"
        await self.connection.execute(sql, {"id": session_id})

    async def bounce_unread_mail(self, session_id: str) -> None:
        self._drop_desk(session_id)
        sql = "UPDATE mail SET state = 'undeliverable' WHERE session_id = :id AND state = 'queued'"
        await self.connection.execute(sql, {"id": session_id})

    async def add_idempotency_key(self, key: str, fingerprint: str, request_id: str) -> None:
        await self.connection.execute(
            "INSERT INTO idempotency_keys VALUES (:key, :fingerprint, :request_id)",
            {"key": key, "fingerprint": fingerprint, "request_id": request_id},
        )

    async def delete_wait(self, wait: Wait) -> None:
        if desk := self._desk(wait.session_id):
            desk.waits.pop(wait.request_id, None)
        else:
            self._drop_desk(wait.session_id)
        sql = "DELETE FROM waits WHERE session_id = :session_id AND request_id = :request_id"
        await self.connection.execute(sql, _fields(wait))

    async def delete_waits(self, session_ids: list[str]) -> None:
        for session_id in session_ids:
            self._drop_desk(session_id)
        await self.connection.execute("DELETE FROM waits WHERE session_id = ANY(:ids)", {"ids": session_ids})

    # Grants

    async def add_grants(self, rules: Sequence[str]) -> None:
        sql = "INSERT INTO grants VALUES (:rule) ON CONFLICT DO NOTHING"
        await self.connection.execute_rows(sql, [(to_json(rule),) for rule in rules])

    async def delete_grant(self, rule: str) -> None:
        if rule not in await self.grants():
            raise NotFound(f"There is no grant {rule[:100]!r}.")
        await self.connection.execute("DELETE FROM grants WHERE rule = :rule", {"rule": to_json(rule)})

    # Budgets

    async def lock_budget(self, id: str) -> Budget:
        if id not in self._budgets:
            if id not in self._remembered:
                await self.connection.lock("budgets", id)
            self._budgets[id] = self._remembered.pop(id, None) or await self.select_one(BUDGETS, id)
        return self._budgets[id]

    @property
    def locked_budgets(self) -> Iterable[Budget]:
        return self._budgets.values()

    async def budgets(self, ids: list[str]) -> list[Budget]:
        """Copies, with this transaction's changes."""
        return [
            copy(self._budgets.get(id) or self._remembered.get(id) or await self.select_one(BUDGETS, id)) for id in ids
        ]

    async def ensure_budget(self, budget: Budget) -> Budget:
        await self.connection.execute_rows(f"{BUDGETS.insert} ON CONFLICT DO NOTHING", [BUDGETS.row(budget)])
        return await self.select_one(BUDGETS, budget.id)


_fields = msgspec.structs.asdict
