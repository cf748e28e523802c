"""A request's `messages`, as the turns of a session."""

import msgspec

from wakeful.errors import InvalidInput
from wakeful.schema.history import PastTurn, check_image_count
from wakeful.schema.images import Image
from wakeful.schema.parse import shown
from wakeful.server.openai.request import OWN_TOOLS, Function, Message, Part, Unsupported

INSTRUCTING = ("system", "developer")


def conversation(messages: list[Message]) -> tuple[list[PastTurn], PastTurn]:
    """The history, and the turn to answer. It decodes images, so it belongs in a thread."""
    last = max((at for at, message in enumerate(messages) if message.role not in INSTRUCTING), default=None)
    if last is None:
        raise InvalidInput("`messages` has no user message.", "messages")
    if (role := messages[last].role) != "user":
        why = "an answer can't be continued" if role == "assistant" else OWN_TOOLS
        raise Unsupported(f"messages[{last}].role", f"the last message must be the user's, since {why}")
    check_image_count(sum(part.type == "image_url" for message in messages for part in _parts(message)))
    turns = [_turn(message, f"messages[{at}]") for at, message in enumerate(messages)]
    asked = turns.pop(last)
    if not asked.content.strip():
        if not asked.images:
            raise InvalidInput(f"`messages[{last}].content` is empty.", f"messages[{last}].content")
        asked = PastTurn("user", "(No text came with the image.)", asked.images)
    return turns, asked


def _turn(message: Message, field: str) -> PastTurn:
    """The client's tool calls become text: as real ones, they would have the model call tools that it lacks."""
    text, images = _content(message, field)
    if message.role == "assistant":
        calls = [(call.id, call.function or call.custom) for call in message.tool_calls] + [("", message.function_call)]
        lines = [text, message.refusal, *(_call(id, function) for id, function in calls if function)]
        return PastTurn("assistant", "\n".join(filter(None, lines)))
    if message.role in INSTRUCTING:
        label = "Instructions from the user's application"
    elif message.role != "user":
        label = f"Result of the application's tool call {message.tool_call_id or message.name}"
    else:
        label = message.name
    return PastTurn("user", f"[{label}]: {text}" if label and text.strip() else text, images)


def _call(id: str, function: Function) -> str:
    given = function.arguments or function.input
    arguments = given if isinstance(given, str) else msgspec.json.encode(given).decode()
    return f"[The application's tool call {id or function.name}]: {function.name}({arguments})"


def _parts(message: Message) -> list[Part]:
    return [Part("text", message.content)] if isinstance(message.content, str) else message.content


def _content(message: Message, field: str) -> tuple[str, list[Image]]:
    texts, images = [], []
    for at, part in enumerate(_parts(message)):
        if part.type in ("text", "refusal"):
            texts.append(part.text or part.refusal)
        elif part.type == "image_url" and message.role != "assistant":
            images.append(_image(part, f"{field}.content[{at}].image_url.url"))
        elif message.role != "assistant" or part.type not in ("thinking", "reasoning"):
            why = f"a part of the type {shown(part.type)} can't be read. Send text, or a user's `image_url`"
            raise Unsupported(f"{field}.content[{at}]", why)
    return "\n".join(texts), images


def _image(part: Part, field: str) -> Image:
    url = part.image_url if isinstance(part.image_url, str) else part.image_url.url
    if url[:5].lower() != "data:":
        raise Unsupported(field, "an image must be a `data:` URL, since no address is ever fetched")
    return Image.load(url, field)
