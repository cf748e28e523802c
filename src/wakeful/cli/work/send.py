"""The work of `wakeful send`, `cancel` and `resume`, and of `run --detach`."""

import uuid

from wakeful.cli.host.background import hand_over, wake
from wakeful.cli.host.lookup import find_session
from wakeful.cli.host.reach import Backend, interrupted_among, is_live, nothing_runs, reach
from wakeful.cli.output.display import Display
from wakeful.cli.output.listing import say, say_json
from wakeful.cli.output.states import name_of
from wakeful.cli.output.text import count
from wakeful.cli.run.job import ANSWERED, Order
from wakeful.client import Client
from wakeful.errors import InvalidInput, SessionClosed, WakefulError
from wakeful.schema.views import Request, SessionInfo


async def detach(order: Order) -> None:
    key = uuid.uuid4().hex
    if order.session_id:
        async with reach() as team:
            session = await _open_session(team, order.session_id)
        if session.agent != order.agent:
            raise InvalidInput(f"Session {session.id} is of the agent {session.agent}, not {order.agent!r}.")
        order = order.for_session(session.id)

    async def check(team: Backend) -> None:
        if order.model or not order.session_id:
            await team.model_for(order.agent, order.model)

    async def post(team: Backend) -> Request:
        request = await order.post(team, key)
        if order.session_id:
            await team.resume(order.session_id)
        return request

    request = await hand_over(post, check)
    if order.as_json:
        say_json(request)
    else:
        say(request.session_id)
        Display().note(
            "Detached. Watch it with `wakeful ps` or `wakeful logs -f --tree`. `wakeful trace` reports on it."
        )


async def send(name: str, message: str, *, wait: bool, followup: bool, as_json: bool) -> None:
    async with reach() as team:
        session = await _open_session(team, name)
    key = uuid.uuid4().hex
    request = await wake(
        lambda team: team.chat(
            session.agent, message, session_id=session.id, wait="none", followup=followup, idempotency_key=key
        )
    )
    receipt = f"Sent to {name_of(session)} ({session.id}). {_when_read(session, followup)}"
    if not wait:
        say_json(request) if as_json else say(receipt)
        return
    Display().note(f"{receipt} Ctrl-C ends only the wait.")
    async with reach() as team:
        request = await team.request(request.request_id, wait="final" if is_live(team) else "none")
    if as_json:
        say_json(request)
    elif request.state in ANSWERED:
        Display().answer(request.content or "")
    if request.state not in ANSWERED:
        ended = request.state in ("failed", "cancelled")
        raise WakefulError((request.content or request.note) if ended else nothing_runs())


async def _open_session(team: Backend, name: str) -> SessionInfo:
    session = await find_session(team, name)
    if session.status == "closed":
        raise SessionClosed(f"{name_of(session)} ({session.id}) is closed, and takes no more messages.")
    return session


def _when_read(session: SessionInfo, followup: bool) -> str:
    if session.status == "paused":
        return f"It is paused, and reads it after `wakeful resume {session.id}`."
    if session.mode == "daemon":
        return "It reads it at its next tick."
    if followup and session.status != "idle":
        return "It reads it when its present work is done."
    return "It reads it before its next step." if session.status == "running" else "That wakes it."


async def cancel(name: str, *, tree: bool) -> None:
    async with reach() as team:
        session = await find_session(team, name)
        affected = (await team.tree(session.id)).sessions if tree else [session]
        await team.cancel(session.id, tree=tree)
        rest = [] if isinstance(team, Client) else (await team.tree(session.root_id)).sessions
        stalled = await interrupted_among(team, rest)
    busy = sum(each.status in ("running", "waiting", "paused") for each in affected)
    say(f"Cancelled the work of {count(busy, 'session')}." if busy else f"{name_of(session)} had no work to cancel.")
    if stalled:
        say(f"Others of its tree still have work. {nothing_runs()}")


async def resume(name: str) -> None:
    async with reach() as team:
        session = await find_session(team, name)
        sessions = (await team.tree(session.id)).sessions
        halted = await interrupted_among(team, sessions) | {each.id for each in sessions if each.status == "paused"}
    if halted:
        await wake(lambda team: team.resume(session.id))
    say(f"Resumed {count(len(halted), 'session')}." if halted else "Neither it nor any of its helpers was paused.")
