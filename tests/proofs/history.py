"""All that a runtime has stored, read through its public API."""

from dataclasses import dataclass, field

from wakeful.schema.events import StoredEvent
from wakeful.schema.views import Receipt, SessionInfo


@dataclass
class History:
    sessions: dict[str, SessionInfo] = field(default_factory=dict)
    logs: dict[str, list[StoredEvent]] = field(default_factory=dict)
    mail: dict[str, Receipt] = field(default_factory=dict)
    """Replies to the outside included."""
    questions: dict[str, Receipt] = field(default_factory=dict)
    """To a person, and answered."""

    @classmethod
    async def of(cls, runtime):
        history = cls()
        for session in await listing(runtime.sessions):
            history.sessions[session.id] = session
            history.logs[session.id] = [event async for event in runtime.events(session.id, follow=False)]
            history.mail |= {mail.id: mail for mail in await listing(runtime.mail, session.id)}
        for event in history.events("request.updated"):
            if event.reply_id and event.reply_id not in history.mail:
                history.mail[event.reply_id] = await runtime.receipt(event.reply_id)
        for reply in history.mail_of_kind("reply"):
            if reply.reply_kind is None:
                history.questions[reply.answers[0]] = await runtime.receipt(reply.answers[0])
        return history

    def events(self, type, session_id=None):
        logs = [self.logs[session_id]] if session_id else self.logs.values()
        return [event for log in logs for event in log if event.type == type]

    def mail_of_kind(self, kind):
        return [mail for mail in self.mail.values() if mail.kind == kind]

    def calls(self, session_id):
        """A session's tool calls, each with its result or None."""
        results = {result.call_id: result for result in self.events("tool.result", session_id)}
        steps = self.events("chat.iteration", session_id)
        return [(call, results.get(call.id)) for step in steps for call in step.tool_calls]

    def lineage(self, session_id):
        """A session's id, then its ancestors'."""
        while session_id:
            yield session_id
            session_id = self.sessions[session_id].parent_id


async def listing(pages, *arguments, **filters):
    page = await pages(*arguments, limit=1000, **filters)
    items = page.items
    while page.next:
        page = await pages(*arguments, limit=1000, cursor=page.next, **filters)
        items += page.items
    return items
