"""A webhook's address: what makes it valid, and how to refer to it. No message quotes it, as it may hold a secret."""

import hashlib
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from wakeful.errors import InvalidInput
from wakeful.schema.config import Webhook


def endpoint_of(webhook: Webhook) -> str:
    """What the database knows it by. A change of password leaves it the same."""
    url = urlsplit(webhook.url)
    return hashlib.sha256(url._replace(netloc=url.netloc.rpartition("@")[2]).geturl().encode()).hexdigest()[:32]


def origin_of(webhook: Webhook) -> str:
    """What the log knows it by. Some services keep their secret in the path."""
    url = urlsplit(webhook.url)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"


def check_webhooks(webhooks: Sequence[Webhook]) -> None:
    seen: dict[str, int] = {}
    for index, webhook in enumerate(webhooks):
        if not _is_url(webhook.url):
            raise _invalid(index, "url", "must be an http or https URL with no spaces, as in `https://example.com/in`")
        if (first := seen.setdefault(endpoint_of(webhook), index)) != index:
            raise _invalid(index, "url", f"is also that of `webhooks[{first}]`: list all its `events` in one")
        if not re.fullmatch(r"(?!whsec_)[A-Za-z_][A-Za-z0-9_]*", webhook.secret_env):
            raise _invalid(index, "secret_env", "takes a variable's name, such as `WEBHOOK_SECRET`, and not the secret")
        if webhook.events == ():
            raise _invalid(index, "events", "is empty, so nothing would be sent. Leave it out to get all events")


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        has_address = bool((url.hostname or "").encode("idna")) and url.port != 0
    except ValueError:
        return False
    return has_address and url.scheme in ("http", "https") and text.isprintable() and " " not in text


def _invalid(index: int, name: str, complaint: str) -> InvalidInput:
    field = f"webhooks[{index}].{name}"
    return InvalidInput(f"`{field}` {complaint}", field)
