"""What the library takes for a request, in the form that HTTP carries, and a typed answer on the way back."""

import asyncio
import hashlib
import sys
import uuid
from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from wakeful.errors import InvalidInput
from wakeful.schema.arguments import CallOptions, Chat
from wakeful.schema.history import History, load_history
from wakeful.schema.images import ImageSource, load_images
from wakeful.schema.output_type import OutputType
from wakeful.schema.parse import parse
from wakeful.schema.views import Request, Wait

HEADER_CHARS = 255


def key_for(idempotency_key: str | None, wait: Wait) -> str:
    """The caller's own, unless a header can't hold it."""
    key = parse({"wait": wait, "idempotency_key": idempotency_key}, CallOptions).idempotency_key or uuid.uuid4().hex
    if key.isascii() and key.isprintable() and key == key.strip() and len(key) <= HEADER_CHARS:
        return key
    return hashlib.sha256(key.encode(errors="backslashreplace")).hexdigest()


def body_of(chat: Chat, output_schema: Any) -> tuple[dict[str, Any], OutputType | None]:
    """The options that are set, and the type of the answer if it has one."""
    options = {name: value for name, value in to_builtins(chat).items() if value is not None and value is not False}
    del options["agent"]
    if output_schema is None:
        return options, None
    kind = None if isinstance(output_schema, dict) else OutputType(output_schema, "output_schema")
    return options | {"output_schema": kind.schema if kind else output_schema}, kind


async def attachments(images: Sequence[ImageSource], history: History) -> dict[str, Any]:
    return await asyncio.to_thread(_load, images, history) if images or history else {}


def _load(images: Sequence[ImageSource], history: History) -> dict[str, Any]:
    loaded = load_images(images or ())
    fields: dict[str, Any] = {"images": [image.data for image in loaded]}
    if history:
        fields["history"] = [
            {"role": turn.role, "content": turn.content, "images": [image.data for image in turn.images]}
            for turn in load_history(history, loaded, sys.maxsize)  # the server has the limit
        ]
    return fields


async def typed(request: Request, kind: OutputType | None) -> Request:
    if kind and request.state == "answered" and request.content:
        from wakeful.execution.answers import instance

        if request.output is None and request.content != "null":
            id = request.request_id
            raise InvalidInput(f"The request {id} has no output_schema, so it has no output.", "output_type")
        request.output = await instance(kind, request.content, request.request_id)
    return request
