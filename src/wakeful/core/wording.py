"""How mail reads to a model."""

import re
from collections.abc import Iterable

import msgspec

from wakeful.schema.approvals import Approval
from wakeful.schema.events import Step
from wakeful.schema.records import Mail, Request, Session, Wait
from wakeful.schema.worktree import Worktree

NO_RESPONSE = "(no response)"
SAME_ANSWER = "The same reply answers this call and an earlier one of this step: see that call's result."
MAIL_WAITING = "Sent, but the wait is over, because a message for you has arrived."
OUTCOME_UNKNOWN = (
    "The runtime was interrupted before this call's result was stored, so its outcome is unknown: it may or may not "
    "have taken effect. Check before you repeat it."
)

_REMINDER_TAG = "<system-reminder>"
_REPLY_REMINDERS = {
    "mid_run": "This is a mid-run reply: the agent is still working, and this is not the final answer to its job.",
    "interim": "This is an interim reply: the agent is waiting for its own helpers. Its final answer comes later.",
    "error": "This is an error reply: the agent stopped, and no other answer to this request will come.",
}
_ANSWER_NOW = (
    "This arrived while you were working. Answer it in a line of text alongside your next tool call, "
    "since a turn with no tool call ends your job."
)

_UNSEEN = r"\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufeff"
_GAP = rf"[\s{_UNSEEN}]"
_MESSAGE, _FROM, _SESSION, _SYSTEM, _REMINDER = (
    f"[{_UNSEEN}]*".join(word) for word in ("message", "from", "session", "system", "reminder")
)
# The search for a wrapper's end is bounded, to stay linear, so a bracket that is still open by then counts as one.
_WRAPPER_END = rf"[^\]]{{200}}|[^\]]{{0,200}}(?:{_SESSION}|\]{_GAP}*:)"
_FALSE_WRAPPER = re.compile(rf"\[(?={_GAP}*{_MESSAGE}{_GAP}+{_FROM}\b(?:{_WRAPPER_END}))", re.IGNORECASE)
_FALSE_REMINDER = re.compile(rf"<(?={_GAP}*(?:/{_GAP}*)?{_SYSTEM}[-_\s{_UNSEEN}]*{_REMINDER})", re.IGNORECASE)


def reminder(text: str) -> str:
    return f"{_REMINDER_TAG}{text}</system-reminder>"


def escape(text: str) -> str:
    """M3: defuse whatever looks like a wrapper or a reminder, so that no agent can pose as another."""
    return _FALSE_REMINDER.sub("&lt;", _FALSE_WRAPPER.sub("&#91;", text))


def present(mail: Mail, request: Request | None = None) -> str:
    text = mail.text
    if mail.sender_id is not None:
        text = f"[Message from {mail.sender_name} (session: {mail.sender_id})]: {escape(text)}"
    if request and not request.is_open:
        note = f"This request {'was cancelled' if request.state == 'cancelled' else 'failed'} before you read it."
        return f"{text}\n{reminder(f'{note} It is only a notice now: do not act on it.')}"
    if request and request.output_schema:
        return f"{text}\n{reminder(f'Your final answer to this request {_must_fit(request)}')}"
    if request and request.owed_mid_run:
        return f"{text}\n{reminder(_ANSWER_NOW)}"
    if mail.answers_a_question:
        return f"{text}\n{reminder('This is the reply to your question.')}"
    if mail.reply_kind in _REPLY_REMINDERS:
        return f"{text}\n{reminder(_REPLY_REMINDERS[mail.reply_kind])}"
    return text


def answer_again(request: Request, problems: str, *, answered: bool) -> str:
    """R6. `answered`: the text did fit another request's schema."""
    if answered:
        return reminder(f"That answered one request, and another is still open. Its answer {_must_fit(request)}")
    return reminder(
        f"That was not accepted as your final answer:\n{escape(problems)}\nWrite it again. It {_must_fit(request)}"
    )


def _must_fit(request: Request) -> str:
    assert request.output_schema
    return f"must be JSON alone, with no other text, and fit this JSON schema:\n{escape(request.output_schema)}\n"


def answer_comes_later(wait: Wait, why: str = "Sent.") -> str:
    return (
        f"{why} The answer will come as a message (session: {wait.helper_id}, request: {wait.request_id}). "
        "Go on with other work, or end your turn: the answer wakes you."
    )


def asked(asker: Session) -> str:
    if asker.mode == "daemon":
        return "Asked. The answer will come as a message. Once you have ended your turn, you read it at your next tick."
    return "Asked. The answer will come as a message, and it wakes you if you have ended your turn."


def subscribed(subscriber: Session) -> str:
    text = "Subscribed. Its outcome comes as a message."
    if subscriber.job_id:
        return f"{text} Ending your turn can end your job and close your session, so wait with sleep."
    return (
        f"{text} Once you have ended your turn, you read it at your next tick." if subscriber.mode == "daemon" else text
    )


def withdrawn(question: str) -> str:
    return f"You were stopped, which withdrew this question of yours. No answer will come:\n{question}"


def waiting_for_a_person(question: Approval) -> str:
    return f"I am waiting for a person's answer to this question ({question.id}):\n{question.subject}"


def no_answer(reason: str | None) -> str:
    return f"No answer will come, so use your own judgment. {reason or ''}".rstrip()


def input_needed(task: Session, question: str) -> str:
    return (
        f"The task needs input. If you know the answer, give it with task_respond (task_id: {task.id}). "
        f"If not, leave it: a person has been asked too.\n\n{question}"
    )


def task_ended(task: Session, state: str, result: str) -> str:
    return f"The task {task.id}, to which you subscribed, has ended: {state}.\n\n{result}"


def tick(message: str, time: str) -> str:
    return f"{message}\n{reminder(f'This is your scheduled run of {time}. End your turn when it is done.')}"


def tick_message(preview: str) -> str:
    """The start of a tick's text without its reminder, though the preview may end inside that tag."""
    message, _, last_line = preview.rpartition("\n")
    return message if _REMINDER_TAG.startswith(last_line[: len(_REMINDER_TAG)]) else preview


def work_cancelled(reason: str) -> str:
    return reminder(f"Your work on the messages above was stopped. {reason} Do not take it up again unless asked to.")


def work_left_in(worktree: Worktree) -> str:
    return f"\n\nWhat it committed is on the branch {worktree.branch}. The rest is in its worktree, {worktree.path}."


def cut_output(output: str, call_id: str, limit: int, stored: int) -> str:
    head = limit - limit // 4
    note = (
        f"[Cut: the output has {len(output):,} characters"
        + (f", of which the first {stored:,} are kept" if len(output) > stored else "")
        + f'. Read on with read_output(call_id="{call_id}", offset={head}). Its end follows.]'
    )
    return f"{output[:head]}\n{note}\n{output[len(output) - limit // 4 :]}"


def full_steps(steps: Iterable[Step], final_text: str) -> str:
    """R5: `steps` are those before the one with the final text."""
    lines = []
    for step in steps:
        if step.text.strip():
            lines.append(step.text)
        lines += [f'>>>> TOOL_CALL name="{c.name}" {_compact(c.arguments)[:100]} <<<<' for c in step.tool_calls]
    return "\n".join([*lines, final_text])


def _compact(arguments: str) -> str:
    try:
        return msgspec.json.encode(msgspec.json.decode(arguments or "{}")).decode()
    except (msgspec.DecodeError, RecursionError):
        return " ".join(arguments.split())
