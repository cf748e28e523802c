"""What a person is notified of. A notification is written by the transaction that causes it, so none is lost."""

from datetime import UTC, datetime
from typing import Any

from wakeful.core.ids import new_id
from wakeful.schema.config import WebhookEvent
from wakeful.schema.events import ApprovalRequested, RequestUpdated, RunFinished, RunPaused, StoredEvent
from wakeful.schema.webhooks import endpoint_of
from wakeful.store import outbox
from wakeful.store.tables import to_json
from wakeful.store.transaction import Transaction

TEXT_CHARS = 4000

_News = tuple[WebhookEvent, dict[str, Any]]


async def enqueue(tx: Transaction) -> bool:
    """Write one for each event of `tx` and each webhook that wants it, and say whether there were any."""
    webhooks, notifications = tx.settings.webhooks, []
    for event in tx.events:
        if news := await _news(tx, event):
            kind, details = news
            body = await _body(tx, event, kind, details)
            wanting = (each for each in webhooks if each.events is None or kind in each.events)
            notifications += [outbox.Notification(new_id("ntf"), endpoint_of(each), body, tx.now) for each in wanting]
    await outbox.add(tx, notifications)
    return bool(notifications)


async def _news(tx: Transaction, event: StoredEvent) -> _News | None:
    match event:
        case RequestUpdated():
            return await _settled(tx, event)
        case ApprovalRequested():
            return await _waiting(tx, event)
        case RunPaused():
            return "session.paused", {"run_id": event.run_id, "text": event.reason}
        case RunFinished(outcome="failed") if (await tx.lock(event.session_id)).mode == "daemon":
            return "tick.failed", {"run_id": event.run_id, "text": event.reason}
    return None


async def _settled(tx: Transaction, event: RequestUpdated) -> _News | None:
    request = await tx.request(event.request_id)
    # One transaction can hold a request and then settle it.
    if request.sender_id is not None or request.is_open or event.state != request.state:
        return None
    text = (await tx.mail(request.reply_id)).text if request.reply_id else request.note
    details = {"request_id": request.id, "trace_id": request.trace_id, "state": request.state, "text": text}
    return "request.settled", details


async def _waiting(tx: Transaction, event: ApprovalRequested) -> _News | None:
    approval = await tx.approval(event.approval_id)
    if approval.state != "pending":  # denied at once
        return None
    details = {"approval_id": approval.id, "trace_id": approval.trace_id, "text": approval.subject}
    if approval.kind == "question":
        return "question.waiting", details
    expires_at = approval.expires_at and _iso(approval.expires_at)
    return "approval.waiting", details | {"tool": approval.tool, "expires_at": expires_at}


async def _body(tx: Transaction, event: StoredEvent, kind: WebhookEvent, details: dict[str, Any]) -> str:
    session, text = await tx.lock(event.session_id), details["text"] or ""
    whose = {"session_id": session.id, "agent": session.agent, "mode": session.mode}
    if session.owner:
        whose["owner"] = session.owner
    data = whose | details | {"text": text[:TEXT_CHARS], "truncated": len(text) > TEXT_CHARS}
    return to_json({"type": kind, "timestamp": _iso(event.at), "data": data})


def _iso(at: float) -> str:
    """A timeout can be set so long that it ends after the year 9999."""
    return datetime.fromtimestamp(min(at, 250e9), UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
