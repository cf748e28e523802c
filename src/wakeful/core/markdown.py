"""An export for people to read. What a user, model or tool wrote appears only as code, so it can't become markup."""

import re
import time
from collections.abc import Sequence

import msgspec

from wakeful.schema.events import Image, MailQueued, MailRead, RequestUpdated, Step, StoredEvent, ToolResult
from wakeful.schema.upkeep import ExportScope
from wakeful.schema.views import Receipt, SessionInfo, Spend, Trace
from wakeful.store.queries import Queries
from wakeful.store.tables import to_json

INLINE_CHARS = 80
_HEADINGS = {"sessions": "Sessions", "events": "Transcripts", "mail": "Mail"}
_LINE_END = re.compile(r"\r\n?|\n")


class Markdown:
    separator = end = ""

    def start(self, scope: ExportScope, id: str, trace: Trace | None) -> str:
        total = f"Runs: {len(trace.runs):,}. Spend: {_spend(trace)}. " if trace else ""
        return f"# {scope.capitalize()} {_code(id)}\n\n{total}Times are in UTC.\n\n"

    def section(self, name: str) -> str:
        return f"## {_HEADINGS[name]}\n\n"

    def session(self, session: SessionInfo, system: str) -> str:
        facts = [f"Agent {_code(session.agent)}", session.mode, session.status, _time(session.created_at)]
        facts += [f"child of {_code(session.parent_id)}"] if session.parent_id else []
        facts += [f"branch {_code(session.branch)}"] if session.branch else []
        heading = f"### {_code(session.instance_name or session.agent)} {_code(session.id)}\n\n"
        return heading + _line(*facts, _spend(session.spend)) + _labelled("System prompt", system)

    async def event(self, db: Queries, event: StoredEvent) -> str:
        if event.seq != 1:
            return _event(event)
        return f"### {_code((await db.session(event.session_id)).name)} {_code(event.session_id)}\n\n{_event(event)}"

    async def mail(self, db: Queries, mail: Receipt) -> str:
        sender = f"{_code(mail.from_agent or '')} {_code(mail.from_session_id)}" if mail.from_session_id else "outside"
        route = f"from {sender} to {_code(mail.session_id) if mail.session_id else 'outside'}"
        kind = f"{mail.reply_kind.replace('_', '-')} reply" if mail.reply_kind else mail.kind
        answers = [f"answers {', '.join(map(_code, mail.answers))}"] if mail.answers else []
        line = _line(f"**{kind.capitalize()}** {_code(mail.id)}", route, mail.state, *answers, _time(mail.created_at))
        return line + _block(mail.text) + _images(mail.images) + _labelled("Note", mail.note)


def _event(event: StoredEvent) -> str:
    at = _time(event.at)
    if isinstance(event, MailRead):
        return _line("**User**", at) + _block(event.content) + _images(event.images)
    if isinstance(event, Step):
        usage = event.usage
        spend = Spend(usage.tokens, usage.cost_usd or 0, usage.tokens if usage.cost_usd is None else 0)
        calls = "".join(_labelled(f"Calls {_code(c.name)} as {_code(c.id)}", c.arguments) for c in event.tool_calls)
        line = _line("**Assistant**", _code(event.model), _spend(spend), at)
        return line + _block(event.text) + _labelled("Reasoning", event.reasoning) + calls
    if isinstance(event, ToolResult):
        title = f"**{'Error' if event.is_error else 'Result'}** of {_code(event.call_id)}"
        cut = ["cut here, and whole in a JSON export"] if event.cut else []
        return _line(title, *cut, at) + _block(event.content) + _images(event.images)
    if isinstance(event, MailQueued | RequestUpdated):
        return ""  # the section on mail says it better
    facts, blocks = [], ""
    for name, value in msgspec.to_builtins(event).items():
        if name not in ("type", "session_id", "seq", "at"):
            text = value if isinstance(value, str) else to_json(value)
            if len(text) <= INLINE_CHARS and text.isprintable():
                facts.append(f"{name} {_code(text)}")
            else:
                blocks += _labelled(name, text)
    return _line(f"*{event.type}*", *facts, at) + blocks


def _line(*parts: str) -> str:
    return " · ".join(parts) + "\n\n"


def _block(text: str) -> str:
    """Indented, since no text can end such a block, as it could a fence. It must follow a paragraph, never a list."""
    return "    " + _LINE_END.sub("\n    ", text.rstrip()) + "\n\n" if text.strip() else ""


def _labelled(label: str, text: str | None) -> str:
    return "" if text is None else f"{label}:\n\n{_block(text)}"


def _code(text: str) -> str:
    return f"`{' '.join(text.replace('`', ' ').split()) or ' '}`"


def _images(images: Sequence[Image]) -> str:
    return "".join(f"Image: {image.media_type}, {image.size:,} bytes\n\n" for image in images)


def _spend(spend: Spend | Trace) -> str:
    if spend.unpriced_tokens == spend.tokens:
        return f"{spend.tokens:,} tokens"
    return f"{spend.tokens:,} tokens, {'at least ' if spend.unpriced_tokens else ''}{spend.cost_usd:.4f} USD"


def _time(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at))
