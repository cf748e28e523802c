"""An outside request: sending it, and waiting for its replies."""

import asyncio
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from wakeful.core import reports, sending
from wakeful.core.ids import new_id
from wakeful.errors import InvalidInput, Unavailable
from wakeful.execution.answers import hold_to_type, instance
from wakeful.execution.blueprints import Order, blueprint
from wakeful.runtime.parts import Parts
from wakeful.schema.arguments import Chat
from wakeful.schema.config import Mode
from wakeful.schema.events import Event
from wakeful.schema.images import ImageSource, load_images
from wakeful.schema.output_type import OutputType
from wakeful.schema.records import OPEN_STATES
from wakeful.schema.views import Request, Wait
from wakeful.store.queries import Queries
from wakeful.store.transaction import Transaction
from wakeful.tools.threads import in_thread


async def send(
    parts: Parts, chat: Chat, mode: Mode, images: Sequence[ImageSource], output_schema: Any, idempotency_key: str | None
) -> tuple[str, OutputType | None]:
    """`mode` is that of a new session. Returns the request's id, and the type of its answer if it has one."""
    if not chat.message.strip():
        raise InvalidInput("The message is empty.", "message")
    loaded = await in_thread(load_images, images) if images else []
    schema = kind = None
    if output_schema is not None:
        kind = None if isinstance(output_schema, dict) else OutputType(output_schema, "output_schema")
        schema = await parts.roster.workspace.checker.schema(kind.schema if kind else output_schema)
    try:
        encoded = msgspec.json.encode((chat, loaded, schema) if mode == "chat" else (chat, loaded, schema, mode))
    except UnicodeEncodeError:
        raise InvalidInput("The request has a lone surrogate, which isn't valid Unicode text.") from None
    retry = None
    if idempotency_key is not None:
        retry = sending.RetryKey(_digest(idempotency_key.encode(errors="backslashreplace")), _digest(encoded))
        if earlier := await parts.store.read(sending.already_sent, retry):
            if parts.recovery.left_alone:
                await parts.store.write(parts.recovery.take_up_tree, earlier)
            return earlier, kind
    message = sending.Message(
        text=chat.message, images=loaded, output_schema=schema, followup=chat.followup, full_steps=chat.full_steps
    )
    return await _store(parts, chat, mode, message, retry), kind


async def _store(parts: Parts, chat: Chat, mode: Mode, message: sending.Message, retry: sending.RetryKey | None) -> str:
    store, roster = parts.store, parts.roster
    parts.check_accepting()
    roster.project.check()
    folder = roster.places.folder(None, Path(), chat.cwd) if chat.cwd else None

    async def post(tx: Transaction, target: sending.Blueprint | str) -> str:
        request_id = await sending.from_outside(tx, target, message, chat.model, chat.budget_override, retry)
        await parts.recovery.take_up_tree(tx, request_id)
        return request_id

    if chat.session_id is not None:
        await _check_session(parts, chat.session_id, chat, folder)
        return await store.write(post, chat.session_id)
    key = retry.key if retry else new_id("order")
    order = Order(agent=chat.agent, mode=mode, cwd=folder or Path(), key=key, model=chat.model)
    async with blueprint(roster, order) as target:
        return await store.write(post, target)


async def _check_session(parts: Parts, session_id: str, chat: Chat, folder: Path | None) -> None:
    session = await parts.store.read(Queries.session, session_id)
    if session.agent != chat.agent:
        raise InvalidInput(f"Session {session_id} is of the agent {session.agent}, not {chat.agent!r}.", "session_id")
    if folder is not None and folder != Path(session.cwd):
        raise InvalidInput(f"Session {session_id} keeps its working directory, {session.cwd!r}, for life.", "cwd")
    if chat.model:
        parts.roster.usable_models(chat.model, parts.roster.agent(session.agent, session.mode)[0])


async def outcome(parts: Parts, request_id: str, wait: Wait, kind: OutputType | None) -> Request:
    if kind:
        await hold_to_type(parts.roster.workspace.checker, parts.store, request_id, kind)
    request = await _wait(parts, request_id, wait)
    if kind and request.state == "answered" and request.content:
        request.output = await instance(kind, request.content, request_id)
    return request


async def _wait(parts: Parts, request_id: str, wait: Wait) -> Request:
    store, news = parts.store, asyncio.Event()

    def notice(_: Event) -> None:
        news.set()

    store.feed.subscribe(request_id, notice)
    parts.at_shutdown.add(news.set)
    try:
        while True:
            news.clear()
            request = await store.read(reports.request, request_id)
            if wait == "none" or request.state not in OPEN_STATES or (wait == "reply" and request.kind):
                return request
            if not parts.accepting:
                raise Unavailable(
                    f"The runtime is shutting down. The request {request_id} is stored, "
                    "and continues at its next start."
                )
            await news.wait()
    finally:
        parts.at_shutdown.discard(news.set)
        store.feed.unsubscribe(request_id, notice)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
