"""Which of a tree's events a chat shows: all that the agent says and does, and its helpers' mail and mishaps."""

import re

from wakeful.cli.chat.view import View
from wakeful.cli.output.team import Line, Team
from wakeful.cli.output.text import one_line
from wakeful.core.mailbox import PREVIEW_CHARS
from wakeful.schema import events as ev
from wakeful.schema.records import OPEN_STATES

_REMINDER = re.compile(r"\n+<system-reminder>")


class Story:
    def __init__(self, session_id: str, view: View, *, from_seq: int = 0, since: float = 0, joined_at: int = 0) -> None:
        """The agent's events are shown from `from_seq` on, and its helpers' from the time `since`."""
        self.session_id = session_id
        self.team = Team(session_id, since=0)
        self.unread: dict[str, str] = {}
        """The start of each of the user's messages that the agent has yet to read."""
        self.settled: dict[str, ev.RequestState] = {}
        self.joined_at = joined_at
        """The agent's last seq when the present stream was opened. A call under way then has lost deltas."""
        self._view = view
        self._call_from = 0
        """The present model call began after this seq."""
        self._from_seq = from_seq
        self._since = since

    @property
    def is_busy(self) -> bool:
        return any(member.shown_status in ("running", "waiting", "asking") for member in self.team.members.values())

    def take(self, event: ev.Event) -> None:
        """An event that was taken before, as happens after a reconnection, changes nothing."""
        is_own = event.session_id == self.session_id
        if isinstance(event, ev.TextDelta | ev.ReasoningDelta):
            if is_own and isinstance(event, ev.TextDelta):
                self._view.delta(event.text, after_gap=0 < self._call_from <= self.joined_at)
            return
        member = self.team.members.get(event.session_id)
        if member and 0 < event.seq <= member.seq:
            return
        lines = self.team.follow([event])
        is_shown = not 0 < event.seq < self._from_seq if is_own else event.at >= self._since
        if is_own:
            if isinstance(event, ev.Turn | ev.RunStarted):
                self._call_from = event.seq
            self._follow_messages(event, is_shown)
        if not is_shown:
            return
        if isinstance(event, ev.MailQueued):
            self._show_mail(event)
        elif is_own:
            self._show_own(event, lines)
        elif isinstance(event, ev.ApprovalDecided | ev.RunPaused | ev.ModelRetry):
            self._tell(lines)
        else:
            self._tell([line for line in lines if line.tone == "failure"])

    def _follow_messages(self, event: ev.Event, is_shown: bool) -> None:
        match event:
            case ev.MailQueued(from_session_id=None, kind="request"):
                self.unread[event.mail_id] = event.preview
            case ev.MailRead(mail_id=str(id)) if self.unread.pop(id, None) and is_shown:
                self._view.message(_without_reminder(event.content), "read mid-run" if self.team.root.steps else "")
            case ev.RequestUpdated() if event.state not in OPEN_STATES:
                self.settled[event.request_id] = event.state
                if (preview := self.unread.pop(event.request_id, None)) and is_shown:
                    self._view.message(preview, f"{event.state} before it was read")

    def _show_own(self, event: ev.Event, lines: list[Line]) -> None:
        match event:
            case ev.Step():
                self._view.said(event.text)
                for line in lines:
                    if line.tone == "tool":
                        self._view.tool(line.what, line.detail)
                return
            case ev.RunFinished():
                self._view.said(None)
                lines = [line for line in lines if line.tone in ("warning", "failure")]
            case ev.ModelRetry():
                self._view.start_over()
            case ev.RunStarted() if self.unread:  # The user knows who woke it.
                return
            case ev.ApprovalRequested():
                return
        self._tell(lines)

    def _show_mail(self, mail: ev.MailQueued) -> None:
        sender, recipient = self.team.members.get(mail.from_session_id or ""), self.team.members[mail.session_id]
        is_users = mail.mail_id in self.unread
        if is_users or (sender and sender.status == "cancelled" and mail.reply_kind == "error"):
            return
        name = sender.name if sender else mail.from_name or "you"
        kind = f"{mail.reply_kind.replace('_', '-')} reply" if mail.reply_kind else mail.kind
        text = _REMINDER.split(mail.preview)[0]
        more = "…" if len(text) == PREVIEW_CHARS else ""
        self._view.mail(one_line(f"{name} → {recipient.name}"), kind, text + more)

    def _tell(self, lines: list[Line]) -> None:
        for line in lines:
            self._view.note(f"{line.who} · {line.what} {line.detail}".rstrip(), line.tone)


def _without_reminder(content: str) -> str:
    """The runtime adds one to a message that is read mid-run."""
    text, found, _ = content.rpartition("<system-reminder>")
    return text.rstrip() if found and content.endswith("</system-reminder>") else content
