"""A message that comes, whole or in part, on standard input."""

import os
import select
import stat
import sys
import time

import typer

from wakeful.cli.declare.options import require_text, require_utf8
from wakeful.cli.host.keyboard import STDIN
from wakeful.cli.output.text import count
from wakeful.errors import InvalidInput, TooLarge

MAX_BYTES = 2**24
"""Only so that an endless stream ends. The runtime has the real limit."""
START_SECONDS, END_SECONDS = 0.5, 5.0
"""How long a pipe that nobody asked us to read may take. It may be a parent's, which stays open for ever."""
_REMEDY = "Put `-` after the message to wait for it, or use `</dev/null` to leave it out."


def message_from(words: list[str]) -> str:
    """The message of the arguments `[MESSAGE] [-]`."""
    asked = words[-1:] == ["-"]
    given = words[:-1] if asked else words
    if len(given) > 1:
        raise typer.BadParameter(f"It must be one argument, not {len(given)}. Put it in quotes.", param_hint="MESSAGE")
    if given:
        require_utf8({"MESSAGE": given[0]})
        if not given[0].strip():
            raise InvalidInput("The message is empty.")
        piped = read_all() if asked else _offered()
    else:
        piped = read_all() if asked or not os.isatty(STDIN) else ""
    if not piped.strip():
        if not given:
            raise typer.BadParameter("Give it as an argument, or on standard input.", param_hint="MESSAGE")
        return given[0]
    require_text("Standard input", piped)
    if given and not asked:
        print(f"Added {count(len(piped), 'character')} from standard input to the message.", file=sys.stderr)
    return "\n\n".join([*given, piped])


def read_all(deadline: float | None = None) -> str:
    data = bytearray()
    while sys.stdin:
        if deadline and not _is_readable(deadline - time.monotonic()):
            raise InvalidInput(f"Standard input hasn't ended after {END_SECONDS:g} s, so nothing was sent. {_REMEDY}")
        if not (chunk := os.read(STDIN, 2**16)):
            break
        data += chunk
        if len(data) > MAX_BYTES:
            raise TooLarge(f"Standard input has more than {MAX_BYTES:,} bytes.")
    return data.decode(errors="surrogateescape")


def _offered() -> str:
    kind = os.fstat(STDIN).st_mode if sys.stdin else 0
    if stat.S_ISREG(kind):
        return read_all()
    if sys.platform == "win32" or not (stat.S_ISFIFO(kind) or stat.S_ISSOCK(kind)):
        return ""
    if _is_readable(START_SECONDS):
        return read_all(time.monotonic() + END_SECONDS)
    print(f"Standard input is silent, and is left out. {_REMEDY}", file=sys.stderr)
    return ""


def _is_readable(seconds: float) -> bool:
    return seconds > 0 and bool(select.select([STDIN], [], [], seconds)[0])
