"""What a tree of sessions is doing, worked out from its events. It draws nothing."""

import heapq
import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from wakeful.cli.output.text import one_line, some
from wakeful.schema import events as ev
from wakeful.schema.records import OPEN_STATES

Tone = Literal["plain", "tool", "mail", "idle", "wake", "warning", "failure", "caption"]
Status = Literal["running", "asking", "waiting", "idle", "paused", "failed", "cancelled", "closed"]

# What these do shows as spawns, mail and questions, so their calls would say it all twice.
_MAIL_TOOLS = ("agent_spawn", "agent_message", "task_create", "ask_user")


class Line(NamedTuple):
    """One thing that happened: `who` did `what`."""

    at: float
    who: str
    tone: Tone
    what: str
    detail: str = ""


@dataclass(eq=False)
class Member:
    name: str = "?"
    children: list["Member"] = field(default_factory=list)
    status: Status = "idle"
    tokens: int = 0
    cost_usd: float = 0.0
    seq: int = 0
    runs: int = 0
    steps: int = 0
    """Of its present run."""
    calls: dict[str, ev.ToolCall] = field(default_factory=dict)
    """Those that have no result yet."""
    awaits: dict[str, "Member"] = field(default_factory=dict)
    """Who has each of its open requests."""
    owes: dict[str, "Member | None"] = field(default_factory=dict)
    """Who sent each open request to it. None: somebody outside the tree."""
    unread_from: dict[str, str] = field(default_factory=dict)
    owes_mid_run: bool = False
    final_text: str = ""
    approvals: dict[str, ev.ApprovalRequested] = field(default_factory=dict)
    """Those that are pending."""

    @property
    def shown_status(self) -> Status:
        return "asking" if self.approvals else self.status

    @property
    def activity(self) -> str:
        for asked in self.approvals.values():
            return one_line(
                f"waiting for {'an answer' if asked.kind == 'question' else 'approval'}: {subject_of(asked)}"
            )
        if self.status == "running":
            if tools := [call for call in self.calls.values() if call.name not in _MAIL_TOOLS]:
                return one_line(f"{tools[0].name} {arguments_of(tools[0])}")
            if not (self.calls and self.awaits):
                return "thinking"
        elif self.status != "waiting":
            return self.status
        return f"waiting for {some(list(dict.fromkeys(helper.name for helper in self.awaits.values()))) or 'a reply'}"


class Team:
    def __init__(self, root_id: str, since: float) -> None:
        """Events from before `since` set the scene, but make no lines and count as no spend."""
        self.root = Member()
        self.members = {root_id: self.root}
        self.since = since
        self.tokens = 0
        self.cost_usd = 0.0
        self.outside_requests: dict[str, bool] = {}
        """Those made since `since`, and whether each is still open."""
        self.approvals: dict[str, None] = {}
        """The ids of those that are pending, oldest first."""
        self._names: Counter[str] = Counter()

    def follow(self, events: list[ev.Event]) -> list[Line]:
        """Take in events. One that was taken in before, as happens after a reconnection, changes nothing."""
        # A stream replays one session after another. Interleave them by time, keeping each one's own order.
        logs: defaultdict[str, list[ev.Event]] = defaultdict(list)
        for event in events:
            logs[event.session_id].append(event)
        lines = [
            line for event in heapq.merge(*logs.values(), key=lambda event: event.at) for line in self._take(event)
        ]
        return sorted(lines, key=lambda line: (line.at, line.tone == "tool"))  # A step's reply goes before its tools.

    def _take(self, event: ev.Event) -> list[Line]:
        member = self._member(event.session_id)
        if 0 < event.seq <= member.seq:
            return []
        member.seq = event.seq or member.seq
        lines: list[Line] = []

        def tell(tone: Tone, what: str, detail: str = "", who: str | None = None) -> None:
            if not event.seq or event.at >= self.since:
                lines.append(Line(event.at, one_line(who or member.name), tone, one_line(what), one_line(detail)))

        match event:
            case ev.SessionCreated():
                member.name = self._unique(event.instance_name or event.agent)
                if parent := self.members.get(event.parent_id or ""):
                    parent.children.append(member)
                    kind = f" ({event.agent})" if event.instance_name else ""
                    tell("plain", f"spawns {member.name}{kind}", who=parent.name)
            case ev.MailQueued():
                sender = self.members.get(event.from_session_id or "")
                name = sender.name if sender else event.from_name or "you"
                self._deliver(event, member, sender, name)
                if event.reply_kind != "error":
                    kind = f"{event.reply_kind.replace('_', '-')} reply" if event.reply_kind else event.kind
                    tell("mail", f"{kind} to {member.name}:", event.preview, who=name)
                elif not sender or sender.status != "cancelled":  # The sender's own line gives the reason.
                    tell("failure", f"error reply to {member.name}", who=name)
            case ev.MailRead(mail_id=str(mail_id)):
                member.unread_from.pop(mail_id, None)
                member.owes_mid_run |= member.steps > 0 and member.owes.get(mail_id) is not None
            case ev.RequestUpdated() if event.state not in OPEN_STATES:
                self._settle(member, event.request_id)
            case ev.RunStarted():
                if member.runs:
                    wakers = some(list(dict.fromkeys(member.unread_from.values())))
                    tell("wake", f"woken by {wakers}" if wakers else "woken")
                member.status, member.runs, member.steps = "running", member.runs + 1, 0
            case ev.RunResumed():
                member.status = "running"
                tell("wake", "resumes")
            case ev.RunPaused():
                member.status = "paused"
                tell("warning", "paused:", event.reason)
                tell("warning", f"continues on: wakeful resume {event.session_id}")
            case ev.Step():
                self._charge(member, event)
                member.steps += 1
                member.calls = {call.id: call for call in event.tool_calls}
                if not event.tool_calls:
                    member.final_text = one_line(event.text)
                elif event.text.strip():
                    if not member.owes_mid_run:  # A mid-run reply shows as mail.
                        tell("plain", "says:", event.text)
                    member.owes_mid_run = False
                for call in event.tool_calls:
                    if call.name not in _MAIL_TOOLS:
                        tell("tool", call.name, arguments_of(call))
            case ev.ToolResult():
                finished = member.calls.pop(event.call_id, None)
                if finished and event.is_error and not event.content.startswith("[Message from "):
                    tell("warning", f"{finished.name} failed:", event.content)
            case ev.ApprovalRequested():
                member.approvals[event.approval_id], self.approvals[event.approval_id] = event, None
                tell("warning", "asks:" if event.kind == "question" else "needs approval:", subject_of(event))
            case ev.ApprovalDecided() if asked := member.approvals.pop(event.approval_id, None):
                del self.approvals[event.approval_id]
                state = "dismissed" if (asked.kind, event.state) == ("question", "denied") else event.state
                tell("wake" if state in ("allowed", "answered") else "warning", f"{state}:", subject_of(asked))
            case ev.AnswerRejected():
                tell("warning", "answer doesn't fit the schema:", event.reason)
            case ev.UsageCharged():
                self._charge(member, event)
            case ev.ContextCompacted():
                self._charge(member, event)
                tell("idle", "compacts its context")
            case ev.ModelRetry():
                tell("warning", f"retry {event.attempt} in {event.delay_seconds:.1f} s:", event.reason)
            case ev.RunFinished():
                shows_elsewhere = any(member.owes.values()) or (
                    member is self.root and member.owes and not event.waiting
                )
                if member.final_text and not shows_elsewhere:
                    tell("plain", "says:", member.final_text)
                member.final_text, member.owes_mid_run, member.calls = "", False, {}
                if event.outcome != "completed":
                    member.status = event.outcome
                    tell("failure" if event.outcome == "failed" else "warning", f"{event.outcome}:", event.reason or "")
                elif event.waiting:
                    member.status = "waiting"
                    tell("idle", f"idle, {member.activity}")
                else:
                    member.status = "idle"
            case ev.SessionStopped() if member.status == "waiting":
                member.status = "cancelled"
                tell("warning", "cancelled:", event.reason)
            case ev.SessionClosed() if member.status == "idle":
                member.status = "closed"
        return lines

    def _member(self, session_id: str) -> Member:
        if session_id not in self.members:
            self.members[session_id] = Member()
        return self.members[session_id]

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}#{self._names[name]}"

    def _deliver(self, mail: ev.MailQueued, recipient: Member, sender: Member | None, sender_name: str) -> None:
        if mail.state == "queued":
            recipient.unread_from[mail.mail_id] = sender_name
        if mail.kind == "request":
            recipient.owes[mail.mail_id] = sender
            if sender:
                sender.awaits[mail.mail_id] = recipient
            elif mail.from_session_id is None and mail.at >= self.since:
                self.outside_requests[mail.mail_id] = True

    def _settle(self, member: Member, request_id: str) -> None:
        if sender := member.owes.pop(request_id, None):
            sender.awaits.pop(request_id, None)
        if request_id in self.outside_requests:
            self.outside_requests[request_id] = False

    def _charge(self, member: Member, event: ev.Step | ev.UsageCharged | ev.ContextCompacted) -> None:
        if event.at >= self.since:
            member.tokens += event.usage.tokens
            member.cost_usd += event.usage.cost_usd or 0
            self.tokens += event.usage.tokens
            self.cost_usd += event.usage.cost_usd or 0


def subject_of(asked: ev.ApprovalRequested) -> str:
    return asked.preview if asked.kind == "question" else f"{asked.tool} {asked.preview}"


def arguments_of(call: ev.ToolCall) -> str:
    """`app.py` for a single argument, `pattern=TODO path=src` for more."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return call.arguments
    if not isinstance(arguments, dict):
        return call.arguments
    values = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in arguments.items()
    }
    if len(values) == 1:
        return "".join(values.values())
    return " ".join(f"{name}={one_line(value, 60)}" for name, value in values.items())
