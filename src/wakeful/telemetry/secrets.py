"""Takes secrets out of text. Our own messages have none, but a tool's exception or a library's may."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wakeful.schema.config import Settings
from wakeful.schema.people import SECRET_PREFIX

HIDDEN = "[hidden]"
SHORTEST = 6
"""A shorter value is a placeholder or a switch, and hiding it would garble the text."""

_VARIABLE = r"(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$"
_HEADER = r"(?i)auth|key|token|secret|cookie"
_SHAPES = (
    r"(://)[^\s/]{1,2000}(?=@)",  # a URL's user and password
    r"(://[^\s?]{1,300}\?)[^\s'\"<>]+",  # a URL's query
    rf"({SECRET_PREFIX})\w{{16,}}",  # a named token, of which we keep only a hash
    r"(?i)(\bbearer )[\w.~+/=-]{16,}",
)


@dataclass(frozen=True, eq=False)
class Sources:
    """Where a runtime has secrets, besides the environment."""

    settings: Callable[[], Settings]
    state_dir: Path
    database_url: str | None


_open: list[Sources] = []


@contextmanager
def hiding(sources: Sources) -> Iterator[None]:
    _open.append(sources)
    try:
        yield
    finally:
        _open.remove(sources)


def hider() -> Callable[[str], str]:
    """For the secrets that there are now: settings are read anew while the runtime runs."""
    known = {*_of_environment(), *(secret for sources in [*_open] for secret in _of_runtime(sources))}
    secrets = sorted((each for value in known if len(each := value.strip()) >= SHORTEST), key=len, reverse=True)

    def hide(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, HIDDEN)
        for shape in _SHAPES:
            text = re.sub(shape, rf"\1{HIDDEN}", text)
        return text

    return hide


def _of_environment() -> Iterator[str]:
    for name, value in os.environ.copy().items():
        if re.search(_VARIABLE, name):
            yield value
        elif name.startswith("OTEL_") and name.endswith("_HEADERS"):
            yield from (unquote(pair.partition("=")[2]).rpartition(" ")[2] for pair in value.split(","))
        elif "://" in value:
            yield from _of_url(value)


def _of_runtime(sources: Sources) -> Iterator[str]:
    yield from _of_url(sources.database_url or "")
    with suppress(OSError):
        yield (sources.state_dir / "token").read_text(errors="replace")
    settings = sources.settings()
    for provider in settings.providers.values():
        yield os.environ.get(provider.api_key_env or "", "")
        yield from _of_url(provider.base_url or "")
        yield from (value.rpartition(" ")[2] for name, value in provider.headers.items() if re.search(_HEADER, name))
    for webhook in settings.webhooks:
        yield os.environ.get(webhook.secret_env, "")
        yield from _of_url(webhook.url)
        yield urlsplit(webhook.url).path  # some services keep their secret there


def _of_url(url: str) -> Iterator[str]:
    with suppress(ValueError):
        parts = urlsplit(url)
        for value in (parts.password or "", *(pair.rpartition("=")[2] for pair in parts.query.split("&"))):
            yield from (value, unquote(value))
