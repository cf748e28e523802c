"""What is true of every runtime at rest, whatever its models said and however often it crashed.

Each check yields a line for each fault. They share no code with the rules that they check.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

SETTLED = ("answered", "coalesced", "failed", "cancelled")
ONE_JOB = ("subagent", "task")
TASK_ASKS, TASK_ENDED = "The task needs input.", "to which you subscribed, has ended"


@dataclass(frozen=True)
class Stop:
    """A failure, cancel or close, which took effect at some moment from `earliest` to `latest`."""

    session_id: str
    tree: bool
    earliest: float
    latest: float


def faults(history, stops_from_outside=()):
    """The caller lists its own cancels and closes, since stopping an idle session leaves no event."""
    stops = defaultdict(list)
    for stop in (*stops_from_outside, *stops_from_inside(history)):
        stops[stop.session_id].append(stop)

    found = [
        *requests_are_settled_once(history),
        *no_answer_comes_before_the_helpers(history),
        *sends_take_effect_once(history),
        *questions_are_passed_on_and_answered_once(history),
        *subscribers_are_told_once(history),
    ]
    for id in history.sessions:
        own = [stop for above in history.lineage(id) for stop in stops[above] if stop.tree or above == id]
        found += nothing_is_left_running(history, id)
        found += no_text_is_sent_twice(history, id)
        found += mail_is_read_once(history, id)
        found += transcript_is_valid(history, id)
        found += no_waking_mail_is_stranded(history, id, own)
        found += only_new_mail_restarts_stopped_work(history, id, own)
    return found


def nothing_is_left_running(history, id):
    session = history.sessions[id]
    if session.status not in ("idle", "closed"):
        yield f"not at rest: {id} is {session.status}"
    if session.mode in ONE_JOB and session.status != "closed":
        yield f"not closed: the {session.mode} {id} outlived its job"


def requests_are_settled_once(history):
    """F1, and a reply never asks for a reply: only requests are answered, and only to their senders."""
    updates, reply_kinds = defaultdict(list), defaultdict(list)
    for update in history.events("request.updated"):
        updates[update.request_id].append(update)
    for reply in history.mail_of_kind("reply"):
        for asked in (history.mail[id] for id in reply.answers if id not in history.questions):
            # R3: one reply can be the last for one request, and the interim one for another of the same sender.
            last = reply.reply_kind == "interim" and asked.reply_id == reply.id and len(reply.answers) > 1
            reply_kinds[asked.id].append("final" if last else reply.reply_kind)
            there_and_back = (asked.from_session_id, asked.session_id) == (reply.session_id, reply.from_session_id)
            if asked.kind != "request" or not there_and_back:
                yield f"misdirected: {reply} answers {asked}"

    for request in history.mail_of_kind("request"):
        states, kinds = [update.state for update in updates[request.id]], reply_kinds[request.id]
        if [state for state in states if state in SETTLED] != [request.state] or states[-1] != request.state:
            yield f"not settled once: {request.id} went through {states}, and is {request.state}"
        elif request.reply_id is None or request.id not in history.mail[request.reply_id].answers:
            yield f"no reply: {request.id} is {request.state}"
        if len(set(kinds)) < len(kinds) or {"final", "error"} <= set(kinds):
            yield f"answered twice: {request.id} got the replies {kinds}"


def no_answer_comes_before_the_helpers(history):
    """R4, where it is plain that a run serves a request: it read that one with no other in hand."""
    sent = defaultdict(list)
    for request in history.mail_of_kind("request"):
        sent[request.from_session_id].append(request)
    for id, log in history.logs.items():
        in_hand, served = set(), None
        for event in log:
            if event.type == "mail.read" and (mail := history.mail.get(event.mail_id)) and mail.kind == "request":
                if mail.settled_at is None or mail.settled_at >= event.at:
                    served = served if in_hand else mail
                    in_hand.add(mail.id)
            elif event.type == "request.updated" and event.state in SETTLED:
                in_hand.discard(event.request_id)
            elif event.type == "run.finished":
                for asked in sent[id] if served and served.state == "answered" else []:
                    belongs = served.read_at < asked.created_at < event.at
                    if belongs and (asked.settled_at is None or asked.settled_at > served.settled_at):
                        yield f"answered early: {id} settled {served.id} while it awaited {asked.id}"
                served = None


def sends_take_effect_once(history):
    """Each request, notice and child comes from one tool call, and each call that succeeded made one."""
    made = Counter((child.parent_id, "a child") for child in history.sessions.values() if child.parent_id)
    sent = (mail for mail in history.mail.values() if mail.kind != "reply" and mail.from_session_id)
    made.update((m.from_session_id, m.text) for m in sent if TASK_ASKS not in m.text and TASK_ENDED not in m.text)
    tried, succeeded = Counter(), Counter()
    for id in history.sessions:
        for call, result in history.calls(id):
            effects = [(id, "a child")] if call.name in ("agent_spawn", "task_create") else []
            effects += [(id, text)] if (text := message_of(call)) else []
            tried.update(effects)
            succeeded.update(effects if result and not result.is_error else [])
    yield from (f"doubled: {id} made {what!r} more often than it asked to" for id, what in made - tried)
    yield from (f"lost: {id} was told that it made {what!r}" for id, what in succeeded - made)


def successes(history, id, tool):
    """The arguments and result of each call that a session made to the tool, unless it failed."""
    made = ((call, result) for call, result in history.calls(id) if call.name == tool)
    return [(json.loads(call.arguments), result) for call, result in made if result and not result.is_error]


def questions_are_passed_on_and_answered_once(history):
    answers = Counter(id for reply in history.mail_of_kind("reply") for id in reply.answers)
    yield from (f"answered twice: the question {id}" for id in history.questions if answers[id] > 1)
    for id, session in history.sessions.items():
        notices = [mail for mail in history.mail_of_kind("notice") if mail.from_session_id == id]
        passed_on = [mail for mail in notices if TASK_ASKS in mail.text]
        asked = successes(history, id, "ask_user") if session.mode == "task" and session.parent_id else []
        if [mail.session_id for mail in passed_on] != [session.parent_id] * len(asked):
            yield f"not passed on once: {id} asked {len(asked)} questions, and sent {passed_on}"


def subscribers_are_told_once(history):
    """Once for all wishes made before the task ended, and once for each made after."""
    ended = {event.session_id: event.at for event in history.events("session.closed")}
    notices = (mail for mail in history.mail_of_kind("notice") if TASK_ENDED in mail.text)
    told, owed = Counter((mail.from_session_id, mail.session_id) for mail in notices), Counter()
    for id in history.sessions:
        wishes = [(arguments["task_id"], result.at) for arguments, result in successes(history, id, "task_subscribe")]
        owed.update({(task, id) for task, at in wishes if at < ended[task]})
        owed.update((task, id) for task, at in wishes if at >= ended[task])
    if told != owed:
        yield f"not told once: subscribers were owed {owed}, and got {told}"


def message_of(call):
    """The request or notice that a tool call sends, if any."""
    arguments = json.loads(call.arguments)
    if call.name.startswith("task_"):
        return arguments.get("input")
    message = arguments.get("initial_message", arguments)
    return message if isinstance(message, str) else message.get("message")


def no_text_is_sent_twice(history, id):
    """R3 and F2: a reply has the text of the step that sent it, and nobody gets that text again."""
    text, last_text, heard, heard_last, sent = "", None, set(), set(), set()
    for event in history.logs[id]:
        if event.type == "chat.iteration":
            text, heard = event.text if event.text.strip() else "(no response)", set()
            if event.text.strip():
                last_text, heard_last = text, heard
        elif event.type == "request.updated" and event.reply_id and event.reply_id not in sent:
            sent.add(event.reply_id)
            reply = history.mail[event.reply_id]
            if reply.reply_kind == "interim" and reply.text.startswith("I am waiting for a person's answer"):
                continue
            if reply.reply_kind != "error":
                hearers = heard
                if not reply.text.endswith(text):
                    yield f"wrong text: {reply.id} says {reply.text!r}, and its step {text!r}"
            else:
                hearers = heard_last if last_text and reply.text.endswith(last_text) else set()
            if reply.session_id in hearers:
                yield f"sent twice: {id} repeated {reply.text!r} to {reply.session_id}"
            hearers.add(reply.session_id)


def mail_is_read_once(history, id):
    """M1: as a user turn, in order of arrival, or else as the result of a blocked call."""
    log, arrivals = history.logs[id], history.events("mail.queued", id)
    turns = [turn for turn in history.events("mail.read", id) if turn.mail_id]
    entries = Counter(turn.mail_id for turn in turns)
    for arrival in arrivals:
        mail = history.mail[arrival.mail_id]
        for following in log[arrival.seq : arrival.seq + 1]:
            wrapped = f"(session: {mail.from_session_id})]: {mail.text}"
            entries[mail.id] += following.type == "tool.result" and wrapped in following.content
        if entries[mail.id] != (mail.read_at is not None):
            yield f"not read once: {mail.id} is {mail.state}, and {entries[mail.id]} times in the transcript of {id}"
    for turn in turns:
        if history.mail[turn.mail_id].text not in turn.content:
            yield f"wrong text: {id} read {turn.mail_id} as {turn.content!r}"
    places = {arrival.mail_id: arrival.seq for arrival in arrivals if not arrival.followup}
    order = [places[turn.mail_id] for turn in turns if turn.mail_id in places]
    if order != sorted(order):
        yield f"out of order: {id} read its mail as {order}"


def transcript_is_valid(history, id):
    """The log has no gap, runs don't overlap, steps are inside runs, and each call has one result before any turn."""
    owed, run, closed = set(), None, False
    for seq, event in enumerate(history.logs[id], 1):
        valid = event.seq == seq
        match event.type:
            case "run.started":
                valid &= run is None and not closed
                run = event.run_id
            case "run.finished":
                valid &= run == event.run_id and not owed
                run = None
            case "chat.iteration":
                valid &= run is not None and not owed
                owed = {call.id for call in event.tool_calls}
            case "tool.result":
                valid &= event.call_id in owed
                owed.discard(event.call_id)
            case "mail.read":
                valid &= not owed
            case "session.closed":
                valid &= run is None
                closed = True
        if not valid:
            yield f"invalid transcript: {id} has {event} at {seq}, in run {run}, with results owed to {owed}"
            return
    if owed:
        yield f"invalid transcript: {id} ends with no result for {owed}"


def no_waking_mail_is_stranded(history, id, stops):
    closed = history.sessions[id].status == "closed"
    for mail in (history.mail[arrival.mail_id] for arrival in history.events("mail.queued", id)):
        if mail.read_at is not None:
            continue
        if closed:
            if mail.kind != "request" and mail.state != "undeliverable":
                yield f"stranded: {mail.id} is {mail.state} for the closed {id}"
        elif not any(origin(history, mail, stop) <= stop.latest for stop in stops):
            yield f"stranded: {id} was never woken for {mail}"


def only_new_mail_restarts_stopped_work(history, id, stops):
    """F2 to F4: no run outlasts a stop, and every run starts by reading mail that no stop has silenced."""
    turns = history.events("mail.read", id)
    ends = {end.run_id: end.at for end in history.events("run.finished", id)}
    for start in history.events("run.started", id):
        if any(start.at < stop.earliest and stop.latest < ends.get(start.run_id, 0) for stop in stops):
            yield f"ran on: {start.run_id} of {id} outlasted a stop"
        earlier = [stop for stop in stops if stop.latest < start.at]
        read = [history.mail[turn.mail_id] for turn in turns if turn.mail_id and turn.at == start.at]
        if all(any(origin(history, mail, stop) <= stop.earliest for stop in earlier) for mail in read):
            yield f"ran again: {id} started {start.run_id} with no new mail, only {[mail.text for mail in read]}"


def origin(history, mail, stop):
    """A stop after this time silences the mail. That of a tree also silences replies that are yet to come."""
    if stop.tree and mail.answers:
        return max((history.questions.get(id) or history.mail[id]).created_at for id in mail.answers)
    if stop.tree and TASK_ENDED in mail.text:
        wishes = successes(history, mail.session_id, "task_subscribe")
        return max(r.at for wish, r in wishes if wish["task_id"] == mail.from_session_id and r.at <= mail.created_at)
    return mail.created_at


def stops_from_inside(history):
    for id, session in history.sessions.items():
        ends = [end for end in history.events("run.finished", id) if end.outcome != "cancelled"]
        yield from (Stop(id, False, end.at, end.at) for end in ends if end.outcome == "failed")
        for close in history.events("session.closed", id):
            if session.mode in ONE_JOB and any(end.at == close.at for end in ends):
                yield Stop(id, True, close.at, close.at)
        for call, result in history.calls(id):
            if call.name == "agent_control" and result and not result.is_error:
                for target in re.findall(r"^(?:Cancelled|Closed) .*\(session: (\w+)\)", result.content):
                    yield Stop(target, True, result.at, result.at)
