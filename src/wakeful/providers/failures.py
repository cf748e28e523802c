"""What a provider's error says, and what can be done about it."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal

import msgspec

from wakeful.errors import ModelError

Kind = Literal["transient", "rate_limit", "bad_tool_call", "billing", "overflow", "fatal"]

_BILLING_CODE = re.compile(
    r"billing|insufficient_(user_)?(quota|balance|credit|funds)|exceeded_current_quota|spend_limit|blocked_api_access"
)
# For providers that give an empty account no code of its own. No limit that passes by itself is worded so.
_BILLING_WORDS = re.compile(
    r"credit balance is too low|insufficient (account )?(balance|credits|funds)|credits are depleted"
    r"|all available credits|spending (limit|cap)|specified (workspace )?API usage limits|key limit exceeded",
    re.IGNORECASE,
)
_PER_DAY = re.compile(r"per[ _-]?day", re.IGNORECASE)
_OVERFLOW = re.compile(
    r"exceed(s|ed)?[ _](the |model'?s? |available |maximum )*(context[ _](window|size|length|limit)|token limit)"
    r"|context[ _](length|window|size)[ _](has been )?exceeded|maximum (context|prompt) length"
    r"|(prompt|input) (is )?too long|reduce the length of the messages|too large for model"
    r"|(greater|longer) than the (model's |maximum )?(context|model) length|input token count.{0,40}exceeds"
    r"|(prompt|input)[^.]{0,40} exceeds? (the )?max(imum)? (allowed )?(input )?length|range of input length",
    re.IGNORECASE,
)
# An error inside a 200 may have only a word for its status.
_STATUS_OF_CODE = (
    (re.compile("rate_limit|resource_exhausted"), 429),
    (re.compile("invalid|not_found|auth|permission|filter|policy|image|unsupported|mismatch"), 400),
    (re.compile("server|internal|api_error|overloaded|unavailable|timeout"), 500),
)
_WORD_FIELDS = ("message", "msg", "detail", "error", "raw")
_CODE_FIELDS = ("code", "type", "status", "status_code")


class BillingError(ModelError):
    """The account is out of credit, or has used its quota for the day. It takes a person, or a long wait."""

    code = "billing_error"


class ContextOverflow(ModelError):
    """The prompt is longer than the model's context window."""

    code = "context_overflow"


class Failure(Exception):
    """One attempt at a call failed. Its words may quote a key, so it never leaves this package."""

    def __init__(self, kind: Kind, words: str, *, status: int | None = None, delay: float | None = None) -> None:
        super().__init__(words)
        self.kind = kind
        self.words = words
        self.status = status
        self.delay = delay  # seconds that the provider asked us to wait


def http_failure(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    failure = _classify(body, status, status)
    failure.words = f"HTTP {status}: {failure.words}"
    failure.delay = _header_delay(headers) or failure.delay
    return failure


def body_failure(body: bytes, *, streaming: bool) -> Failure:
    """An error inside a 200. If it doesn't say what kind it is, one that broke a stream is taken to be passing."""
    return _classify(body, None, 500 if streaming else 400)


def _classify(body: bytes, status: int | None, default_status: int) -> Failure:
    text = body.decode(errors="replace")
    fields = list(_fields("message", text, depth=0))
    said = dict.fromkeys(value for name, value in fields if name in _WORD_FIELDS and value.strip())
    words = ": ".join(said) or text.strip() or "no explanation"
    if words.lstrip().startswith("<"):
        words = re.sub(r"<[^<>]*>", " ", words)
    codes = [value.lower() for name, value in fields if name in _CODE_FIELDS]
    status = status or _status_of(codes) or default_status
    # Google words a limit for the minute like one for the day, and only the quota's id tells them apart.
    quotas = " ".join(value for name, value in fields if name == "quotaId") or words

    kind: Kind = "fatal"
    unpaid = any(map(_BILLING_CODE.search, codes)) or _BILLING_WORDS.search(words)
    if status == 402 or unpaid or (status == 429 and _PER_DAY.search(quotas)):
        kind = "billing"
    elif status == 429:
        kind = "rate_limit"
    elif "tool_use_failed" in codes:
        kind = "bad_tool_call"
    elif status == 413 or _OVERFLOW.search(" ".join([words, *codes])):
        kind = "overflow"
    elif status in (408, 409, 498) or status >= 500:  # 498 is Groq's flex tier, when it is full
        kind = "transient"
    delay = next((_number(value.removesuffix("s")) for name, value in fields if name == "retryDelay"), None)
    return Failure(kind, words, status=status, delay=delay)


def _fields(name: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    """Every text and integer in an error, with its field's name. Gateways nest an upstream error as JSON text."""
    if depth > 12 or name in ("choices", "input", "failed_generation") or value is None:
        return
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(msgspec.DecodeError, RecursionError):
            value = msgspec.json.decode(value)
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(key, item, depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _fields(name, item, depth + 1)
    elif isinstance(value, str | int):
        yield name, str(value)


def _status_of(codes: list[str]) -> int | None:
    numbers = (int(code) for code in codes if re.fullmatch(r"[45][0-9][0-9]", code))
    by_word = (status for pattern, status in _STATUS_OF_CODE if any(map(pattern.search, codes)))
    return next(numbers, None) or next(by_word, None)


def _header_delay(headers: Mapping[str, str]) -> float | None:
    if milliseconds := _number(headers.get("retry-after-ms", "")):
        return milliseconds / 1000
    value = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0, mktime_tz(date) - time.time())
    return _number(value)


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text.strip()) else None
