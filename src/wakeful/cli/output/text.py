"""Text on its way to a terminal. What a model, a tool or a file wrote must not be able to steer it."""

import os
import re

DEBUG_VARIABLE = "WAKEFUL_DEBUG"

# Control characters but tab and newline, the marks that reorder a line, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def is_debugging() -> bool:
    """Whether to show tracebacks."""
    return os.environ.get(DEBUG_VARIABLE) == "1"


def printable(text: str) -> str:
    """`text`, with whatever a terminal would obey spelled out: ESC becomes `\\x1b`."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def spelled_out(text: str) -> str:
    """`text` on one line, with nothing hidden: also line ends and invisible characters are spelled out."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def one_line(text: str, limit: int = 200) -> str:
    """The start of `text`, printable and on one line."""
    start = text.strip()[: limit * 4]
    line = printable(" ".join(start.split()))
    return line if len(line) <= limit and len(start) < limit * 4 else f"{line[: limit - 1]}…"


def quoted(text: str) -> str:
    """All of `text`, printable and behind a margin, so that none of its lines can pass for ours."""
    return "\n".join(f"  | {line}" for line in printable(text).rstrip().split("\n"))


def job_in_brief(text: str) -> str:
    """Without the reminder that the runtime adds to a tick, which may have been cut short."""
    return text.partition("<system-reminder>")[0].strip() or text


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: list[str], limit: int = 3) -> str:
    """`a`, `a and b`, or `a, b, c and 7 more`."""
    shown = names if len(names) <= limit + 1 else [*names[:limit], f"{len(names) - limit:,} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else "".join(shown)
