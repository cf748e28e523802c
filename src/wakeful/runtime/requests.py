"""An outside request: sending it, and waiting for its replies."""

import asyncio
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from wakeful.core import budget, reports, sending
from wakeful.core.ids import new_id
from wakeful.errors import InvalidInput, Unavailable
from wakeful.execution.answers import hold_to_type, instance
from wakeful.execution.blueprints import Order, blueprint
from wakeful.execution.roster import Roster
from wakeful.runtime.access import Access
from wakeful.schema.arguments import Chat
from wakeful.schema.config import Mode
from wakeful.schema.events import Event
from wakeful.schema.history import History, load_history
from wakeful.schema.images import ImageSource, load_images
from wakeful.schema.output_type import OutputType
from wakeful.schema.records import OPEN_STATES, Session
from wakeful.schema.views import Request, Wait
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction
from wakeful.tools.threads import in_thread


async def send(
    access: Access,
    chat: Chat,
    mode: Mode,
    images: Sequence[ImageSource],
    output_schema: Any,
    idempotency_key: str | None,
    history: History = (),
    *,
    tethered: bool = False,
) -> tuple[str, OutputType | None]:
    """`mode` is that of a new session. Returns the request's id, and the type of its answer if it has one."""
    parts, store, owner = access.parts, access.store("chat"), access.caller.owner
    if not chat.message.strip():
        raise InvalidInput("The message is empty.", "message")
    loaded = await in_thread(load_images, images) if images else []
    if history and chat.session_id is not None:
        raise InvalidInput("`history` starts a new session, so it can't go with `session_id`.", "history")
    past = await in_thread(load_history, history, loaded, parts.roster.settings.limits.message_chars) if history else []
    schema = kind = None
    if output_schema is not None:
        kind = None if isinstance(output_schema, dict) else OutputType(output_schema, "output_schema")
        schema = await parts.roster.workspace.checker.schema(kind.schema if kind else output_schema)
    try:
        encoded = msgspec.json.encode((chat, loaded, schema) if mode == "chat" else (chat, loaded, schema, mode))
        encoded += msgspec.json.encode(past) if past else b""
    except UnicodeEncodeError:
        raise InvalidInput("The request has a lone surrogate, which isn't valid Unicode text.") from None
    retry = None
    if idempotency_key is not None:
        key = _digest(idempotency_key.encode(errors="backslashreplace"))
        retry = sending.RetryKey(key if owner is None else f"{owner}/{key}", _digest(encoded))
        if earlier := await store.read(sending.already_sent, retry):
            if parts.recovery.left_alone:
                await store.write(parts.recovery.take_up_tree, earlier)
            return earlier, kind
    message = sending.Message(
        text=chat.message,
        images=loaded,
        output_schema=schema,
        followup=chat.followup,
        full_steps=chat.full_steps,
        history=past,
        tethered=tethered,
    )
    return await _store(access, chat, mode, message, retry), kind


async def _store(
    access: Access, chat: Chat, mode: Mode, message: sending.Message, retry: sending.RetryKey | None
) -> str:
    parts, caller, store, roster = access.parts, access.caller, access.store("chat"), access.parts.roster
    parts.check_accepting()
    roster.project.check()
    access.check_model(chat.model, chat.agent, mode)
    override = chat.budget_override
    if override and caller.owner is not None:
        override = budget.tightened(override, roster.settings.budget)

    async def post(tx: Transaction, target: sending.Blueprint | str) -> str:
        request_id = await sending.from_outside(tx, target, message, chat.model, override, retry)
        await parts.recovery.take_up_tree(tx, request_id)
        return request_id

    if chat.session_id is not None:
        _check_session(roster, await store.read(Queries.session, chat.session_id), chat)
        return await store.write(post, chat.session_id)
    key = retry.key if retry else new_id("order")
    own_folder = not caller.has("workspace")
    places = roster.places.of(caller.owner, own_folder)
    folder = places.folder(None, Path(), chat.cwd) if chat.cwd else Path()
    order = Order(
        agent=chat.agent, mode=mode, cwd=folder, key=key, model=chat.model, caller=caller, own_folder=own_folder
    )
    async with blueprint(roster, order) as target:
        return await store.write(post, target)


def _check_session(roster: Roster, session: Session, chat: Chat) -> None:
    if session.agent != chat.agent:
        raise InvalidInput(f"Session {session.id} is of the agent {session.agent}, not {chat.agent!r}.", "session_id")
    places = roster.places.of(session.owner, session.own_folder)
    if chat.cwd and places.folder(None, Path(), chat.cwd) != Path(session.cwd):
        raise InvalidInput(f"Session {session.id} keeps its working directory, {session.cwd!r}, for life.", "cwd")
    if chat.model:
        roster.usable_models(chat.model, roster.agent(session.agent, session.mode)[0])


async def outcome(access: Access, request_id: str, wait: Wait, kind: OutputType | None) -> Request:
    store = access.store("read", "chat")
    if kind:
        await hold_to_type(access.parts.roster.workspace.checker, store, request_id, kind)
    request = await _wait(access, store, request_id, wait)
    if kind and request.state == "answered" and request.content:
        request.output = await instance(kind, request.content, request_id)
    return request


async def _wait(access: Access, store: Store, request_id: str, wait: Wait) -> Request:
    news = asyncio.Event()

    def notice(_: Event) -> None:
        news.set()

    store.feed.subscribe(request_id, notice)
    try:
        with access.ending(news.set):
            while True:
                news.clear()
                request = await store.read(reports.request, request_id)
                if wait == "none" or request.state not in OPEN_STATES or (wait == "reply" and request.kind):
                    return request
                if not access.parts.accepting:
                    raise Unavailable(
                        f"The runtime is shutting down. The request {request_id} is stored, "
                        "and continues at its next start."
                    )
                await news.wait()
    finally:
        store.feed.unsubscribe(request_id, notice)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
