"""Who is owed what (rules R1 to R6 and M4), as pure functions of a session's open requests and its waits."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from wakeful.schema.events import ReplyKind, RequestState
from wakeful.schema.records import Mail, Request, Wait

COALESCED = "Its first text was the run's final text, which its sender got in one reply with an earlier request's."


class Reply(Struct):
    """One text, to one sender (R3)."""

    to: str | None
    kind: ReplyKind
    requests: list[Request]
    """Those that it answers, as it leaves them."""
    steps_since: int | None = None
    """In the `full_steps` form, the place in the log where the account starts (R5)."""


class Reading(Struct):
    mail: list[Mail]
    """What is read now, in order."""
    requests: list[Request]
    """Those that the reading changes, as it leaves them."""
    first_served: Request | None
    """The request that became msg#1."""
    finished_waits: list[Wait]


def read(unread: Sequence[Mail], requests: Sequence[Request], waits: Sequence[Wait], *, new_run: bool) -> Reading:
    """Choose the mail to read, and give each request in it its role."""
    open_ = {request.id: request for request in requests}
    changed: dict[str, Request] = {}
    served_senders = {request.sender_id for request in requests if request.served}

    def serve_owners(of: Iterable[Wait]) -> None:
        for request in served_again(open_.values(), of):
            changed[request.id] = open_[request.id] = request
            served_senders.add(request.sender_id)

    replies = [mail for mail in unread if mail.kind == "reply"]
    answered = {request_id for reply in replies for request_id in reply.answers}
    serve_owners(wait for wait in waits if wait.request_id in answered)

    awaited_helpers = {wait.helper_id for wait in waits if wait.settled_by is None}
    oldest_outside = next((request.id for request in requests if request.sender_id is None), None)
    taken, first_served = [], None
    for mail in unread:
        if request := open_.get(mail.id):
            if request.followup and not (new_run and not served_senders and may_start(request, oldest_outside)):
                continue
            if not served_senders:
                request = first_served = replace(request, state="read", served=True)
            elif request.sender_id in served_senders or request.sender_id in awaited_helpers:
                request = replace(request, state="read", owed_mid_run=True)
            else:
                request = replace(request, state="read", owed_mid_run=True, served=True)
            if request.served:
                served_senders.add(request.sender_id)
            changed[request.id] = open_[request.id] = request
        taken.append(mail)

    writers = {mail.sender_id for mail in taken if mail.kind != "reply"}
    serve_owners(wait for wait in waits if wait.helper_id in writers)
    reply_ids = {reply.id for reply in replies}
    return Reading(taken, list(changed.values()), first_served, [w for w in waits if w.settled_by in reply_ids])


def may_start(followup: Request, oldest_outside_id: str | None) -> bool:
    """M4: an outside followup waits until earlier outside requests are settled."""
    return followup.sender_id is not None or followup.id == oldest_outside_id


def ends_waits(request: Request) -> bool:
    """S2: whether a session that has this request waiting must not block."""
    return request.state == "queued" and not (request.followup and request.sender_id is None)


def served_again(requests: Iterable[Request], heard_from: Iterable[Wait]) -> list[Request]:
    """R4: news of a request puts the held requests that it belongs to back in the run's hands."""
    owners = {owner for wait in heard_from for owner in wait.owners}
    return [replace(request, served=True) for request in requests if request.id in owners and not request.served]


def after_text(requests: Sequence[Request]) -> list[Reply]:
    """R2: a step wrote text, and the run goes on."""

    def answer(request: Request) -> Request:
        state = request.state if request.served else "answered"
        return replace(request, state=state, owed_mid_run=False, reply_kind="mid_run")

    owed = (request for request in requests if request.owed_mid_run)
    return [Reply(sender, "mid_run", [*map(answer, group)]) for sender, group in _by_sender(owed).items()]


def after_run(
    requests: Sequence[Request], waits: Sequence[Wait], blocked: Collection[str]
) -> tuple[list[Reply], list[Request]]:
    """R1, R3 and R4: the run ended. `blocked` names the requests that a tool call is waiting on.

    Returns the replies, and the requests that are held without one.
    """
    outstanding = {owner for wait in waits for owner in wait.owners}
    replies, silent = [], []
    for sender, group in _by_sender(r for r in requests if r.served or r.owed_mid_run).items():
        done, newly_held, later = [], [], []
        for request in group:
            if not request.served:
                later.append(request)
            elif request.id not in outstanding:
                done.append(_released(request, "answered", "final"))
            elif request.state == "held" or request.id in blocked:
                silent.append(_released(request, "held", request.reply_kind))
            else:
                newly_held.append(_released(request, "held", "interim"))
        kind: ReplyKind = "interim" if newly_held else "final"
        if done or newly_held:
            later = [replace(_released(request, "coalesced", kind), note=COALESCED) for request in later]
        else:
            later = [_released(request, "answered", kind) for request in later]
        if named := done + newly_held + later:
            since = min((r.read_seq for r in done if r.full_steps and r.read_seq), default=None)
            replies.append(Reply(sender, kind, named, since))
    return replies, silent


def all_can_be_held(requests: Sequence[Request], waits: Sequence[Wait]) -> bool:
    """Whether the run could end now with no text to settle a request."""
    outstanding = {owner for wait in waits for owner in wait.owners}
    return not any(r.owed_mid_run or (r.served and r.id not in outstanding) for r in requests)


def schemas_due(requests: Sequence[Request], waits: Sequence[Wait]) -> list[Request]:
    """R6: the requests with a schema that would get their final reply if the run ended now."""
    return [r for r in requests if r.output_schema and r.served and not any(r.id in wait.owners for wait in waits)]


def after_fit(requests: Sequence[Request]) -> list[Reply]:
    """R6: a text fits these requests' schemas, and the run goes on for another's."""
    return [
        Reply(sender, "final", [_released(request, "answered", "final") for request in group])
        for sender, group in _by_sender(requests).items()
    ]


def after_stop(requests: Sequence[Request], state: RequestState, reason: str) -> list[Reply]:
    """F2: every open request is settled, with one error reply to each sender."""
    return [
        Reply(sender, "error", [replace(_released(request, state, "error"), note=reason) for request in group])
        for sender, group in _by_sender(requests).items()
    ]


def _released(request: Request, state: RequestState, reply_kind: ReplyKind | None) -> Request:
    return replace(request, state=state, reply_kind=reply_kind, served=False, owed_mid_run=False)


def _by_sender(requests: Iterable[Request]) -> dict[str | None, list[Request]]:
    groups: dict[str | None, list[Request]] = {}
    for request in requests:
        groups.setdefault(request.sender_id, []).append(request)
    return groups
