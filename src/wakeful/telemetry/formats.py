"""A record as text or as JSON. Whatever it quotes, it has no secret, and no part of it can pass for another record."""

import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from wakeful.errors import ConfigError
from wakeful.telemetry.logs import add_ids
from wakeful.telemetry.secrets import hider

FIELDS = ("event", "agent", "session_id", "trace_id", "run_id")


class TextFormatter(logging.Formatter):
    """One line, and a traceback's lines behind a margin."""

    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        line = f"{self.formatTime(record)} {record.levelname}: {fields['message']}"
        line += "".join(f" {name}={fields[name]}" for name in ("session_id", "trace_id") if name in fields)
        return "\n  | ".join(map(_spelled_out, [line, *fields.get("exception", "").splitlines()]))


class JsonFormatter(logging.Formatter):
    """One object, on one line of ASCII."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": time, "level": record.levelname, "logger": record.name, **_fields(record)})


def _fields(record: logging.LogRecord) -> dict[str, str]:
    add_ids(record)
    fields = {"message": record.getMessage(), **{name: getattr(record, name, None) for name in FIELDS}}
    fields["exception"] = logging.Formatter().formatException(record.exc_info) if record.exc_info else record.exc_text
    hide = hider()
    return {name: hide(str(value)) for name, value in fields.items() if value or name == "message"}


def _spelled_out(text: str) -> str:
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def is_json() -> bool:
    return _choice("WAKEFUL_LOG_FORMAT", "text", "json") == "json"


def _choice(variable: str, default: str, *others: str) -> str:
    value = os.environ.get(variable, "").strip().lower() or default
    if value not in (default, *others):
        raise ConfigError(f"{variable} is {value[:40]!r}. It takes {', '.join(others)} or {default}.")
    return value


@contextmanager
def service_log(tell: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Log to standard error as the variables say. Yields `tell`, or in JSON what stands in for it."""
    level = _choice("WAKEFUL_LOG_LEVEL", "warning", "debug", "info", "error").upper()
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if is_json() else TextFormatter())
    handler.setLevel(level)

    def tell_in_json(text: str) -> None:
        record = logging.LogRecord("wakeful", logging.INFO, __file__, 0, text, None, None)
        with suppress(OSError):  # The terminal may be gone.
            print(handler.format(record), file=sys.stderr)

    # Ours alone: below WARNING, libraries log what they send and receive.
    logging.getLogger("wakeful").setLevel(level)
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield tell_in_json if is_json() else tell
    finally:
        logging.captureWarnings(False)
        logging.root.removeHandler(handler)
        logging.getLogger("wakeful").setLevel(logging.NOTSET)
