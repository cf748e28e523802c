"""A session, tree or trace as one document, made a part at a time. The cursor is all the state there is."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Protocol

import msgspec

from wakeful.core import markdown, reports
from wakeful.errors import InvalidInput, NotFound
from wakeful.schema.events import StoredEvent, ToolResult
from wakeful.schema.upkeep import ExportOptions, ExportPart, ExportScope
from wakeful.schema.views import Receipt, SessionInfo, Trace
from wakeful.store import exporting
from wakeful.store.queries import Queries
from wakeful.store.tables import to_json

PART_ITEMS = 500
PART_CHARS = 2**20
PAGE = 50
SECTIONS = ("sessions", "events", "mail")
_CURSOR = re.compile(r"([0-2])\.(\w{0,100})\.([0-9]{1,15})", re.ASCII)

Place = tuple[str, int]
"""In a section: the id of a session or of mail, and a position in that session's log."""
Items = AsyncGenerator[tuple[Place, str], None]


class Style(Protocol):
    separator: str
    end: str

    def start(self, scope: ExportScope, id: str, trace: Trace | None) -> str: ...
    def section(self, name: str) -> str: ...
    def session(self, session: SessionInfo, system: str) -> str: ...
    async def event(self, db: Queries, event: StoredEvent) -> str: ...
    async def mail(self, db: Queries, mail: Receipt) -> str: ...


class Json:
    separator, end = ",\n", "\n]}\n"

    def start(self, scope: ExportScope, id: str, trace: Trace | None) -> str:
        totals = ("tokens", "cost_usd", "unpriced_tokens", "budget", "runs") if trace else ()
        return to_json({"version": 1, "scope": scope, "id": id, **{key: getattr(trace, key) for key in totals}})[:-1]

    def section(self, name: str) -> str:
        return ("" if name == SECTIONS[0] else "\n]") + f',\n"{name}":[\n'

    def session(self, session: SessionInfo, system: str) -> str:
        return to_json({**msgspec.structs.asdict(session), "system": system})

    async def event(self, db: Queries, event: StoredEvent) -> str:
        fields = await self._with_images(db, event)
        if isinstance(event, ToolResult) and event.cut:
            fields["output"] = await db.output(event.session_id, event.call_id)
        return to_json(fields)

    async def mail(self, db: Queries, mail: Receipt) -> str:
        return to_json(await self._with_images(db, mail))

    async def _with_images(self, db: Queries, item: StoredEvent | Receipt) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(item)
        if images := getattr(item, "images", None):
            fields["images"] = await db.with_data(images)
        return fields


async def part(db: Queries, options: ExportOptions) -> ExportPart:
    scope: ExportScope = "trace" if options.id.startswith("trc_") else "tree" if options.tree else "session"
    style: Style = Json() if options.format == "json" else markdown.Markdown()
    source = _Source(db, scope, options.id, style)
    first_mail = await source.check()
    section, place = _parse(options.cursor)
    texts = []
    if not options.cursor:
        trace = await reports.trace(db, options.id, first_mail) if first_mail else None
        texts += [style.start(scope, options.id, trace), style.section(SECTIONS[0])]
    chars = 0
    while section < len(SECTIONS):
        async with aclosing(source.items(SECTIONS[section], place)) as items:
            async for reached, text in items:
                texts.append(style.separator + text if place[0] else text)
                place, chars = reached, chars + len(text)
                if len(texts) >= PART_ITEMS or chars >= PART_CHARS:
                    return ExportPart("".join(texts), f"{section}.{place[0]}.{place[1]}")
        section, place = section + 1, ("", 0)
        texts.append(style.section(SECTIONS[section]) if section < len(SECTIONS) else style.end)
    return ExportPart("".join(texts), None)


def _parse(cursor: str | None) -> tuple[int, Place]:
    if not (match := _CURSOR.fullmatch(cursor or "0..0")):
        raise InvalidInput("The cursor isn't one that this export gave as `next`.", "cursor")
    return int(match[1]), (match[2], int(match[3]))


class _Source:
    def __init__(self, db: Queries, scope: ExportScope, id: str, style: Style) -> None:
        self._db, self._scope, self._id, self._style = db, scope, id, style

    async def check(self) -> list[Receipt]:
        """For every part, so that an export fails if a prune overtakes it. Returns a trace's first mail."""
        if self._scope != "trace":
            await self._db.session(self._id)
            return []
        first, _ = await self._db.trace_mail_page(self._id, "", 1)
        if not first:
            raise NotFound(f"There is no trace {self._id[:100]!r}.")
        return [await reports.receipt(self._db, first[0].id)]

    def items(self, section: str, after: Place) -> Items:
        mail = self._trace_mail if self._scope == "trace" else self._received_mail
        return {"sessions": self._sessions, "events": self._events, "mail": mail}[section](after)

    async def _members(self, start: str) -> list[str]:
        if start:
            await self._db.session(start)  # a trace can outlive the session that is half exported
        if self._scope == "trace":
            ids = await exporting.sessions_of_trace(self._db, self._id)
        else:
            ids = await self._db.tree_ids(self._id) if self._scope == "tree" else [self._id]
        return sorted(id for id in ids if id >= start)

    async def _sessions(self, after: Place) -> Items:
        for id in await self._members(after[0]):
            if id != after[0]:
                session = await self._db.session(id)
                [info] = await reports.describe(self._db, [session])
                yield (id, 0), self._style.session(info, (await self._db.profile(session.profile_id)).system)

    async def _events(self, after: Place) -> Items:
        for id in await self._members(after[0]):
            seq, more = after[1] if id == after[0] else 0, True
            while more:
                events, more = await self._db.log_page(id, seq, PAGE)
                for event in events:
                    seq = event.seq
                    yield (id, seq), await self._style.event(self._db, event)

    async def _received_mail(self, after: Place) -> Items:
        """A reply to the outside is in no mailbox, so it follows the request that began its trace."""
        for id in await self._members(after[0]):
            position, more = after[1] if id == after[0] else 0, True
            while more:
                page, more = await self._db.mail_page(id, position, PAGE)
                for mail in page:
                    position, began_trace = mail.position, mail.kind == "request" and mail.sender_id is None
                    replies = await exporting.replies_to_outside(self._db, mail.trace_id) if began_trace else []
                    yield (id, position), await self._mail([mail.id, *replies])

    async def _trace_mail(self, after: Place) -> Items:
        id, more = after[0], True
        while more:
            page, more = await self._db.trace_mail_page(self._id, id, PAGE)
            for mail in page:
                id = mail.id
                yield (id, 0), await self._mail([id, *await self._reply_filed_elsewhere(id)])

    async def _reply_filed_elsewhere(self, mail_id: str) -> list[str]:
        """A reply that answers several traces is filed under one. It follows this trace's first request to get it."""
        for request in await self._db.requests([mail_id]):
            if request.reply_id and (reply := await self._db.mail(request.reply_id)).trace_id != self._id:
                answered = await self._db.requests(reply.answers)
                ours = [each.id for each in answered if each.trace_id == self._id and each.reply_id == reply.id]
                return [reply.id] if mail_id == min(ours) else []
        return []

    async def _mail(self, ids: list[str]) -> str:
        texts = [await self._style.mail(self._db, await reports.receipt(self._db, id)) for id in ids]
        return self._style.separator.join(texts)
