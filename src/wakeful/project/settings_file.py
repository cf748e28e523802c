"""Reads settings.toml."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection

from wakeful.errors import InvalidInput
from wakeful.project.source import Source
from wakeful.project.validation import valid_settings
from wakeful.schema.config import Settings
from wakeful.schema.parse import dotted, shown

_KEY = r"""((?:[\w.\- \t]|"[^"]*"|'[^']*')+)"""
_STATEMENT = re.compile(rf"\[+{_KEY}\]|{_KEY}=")
_KEY_PART = re.compile(r"""([\w-]+)|"([^"]*)"|'([^']*)'""")


def read_settings(source: Source, tools: Collection[str] | None) -> Settings:
    try:
        data = tomllib.loads(source.text)
    except RecursionError:
        raise source.error("this is nested too deeply") from None
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
        number = re.match(r"line (\d+)", place)
        line = int(number[1]) if number else source.text.rstrip().count("\n") + 1
        raise source.error(f"this is not valid TOML: {reason}{_hint(source, line)}", line) from None
    try:
        if isinstance(data.get("webhooks"), dict):
            raise InvalidInput("`webhooks` is a list: head each with `[[webhooks]]`, in double brackets", "webhooks")
        return valid_settings(data, tools)
    except InvalidInput as error:
        _note_lines(source)
        raise source.error(str(error), error.field) from None


def _hint(source: Source, line: int) -> str:
    """Names the line's key, and not its value, which may be a secret."""
    text = source.text.split("\n")[line - 1]
    if "\xa0" in text:
        return ". The line has a no-break space: type an ordinary one in its place"
    key, equals, value = text.partition("=")
    if not equals:
        return ""
    unquoted = re.match(r"[\s\[]*(?:[^\W\d]|[\u2018\u201c])", value)
    return f", at {shown(key.strip(), 60)}" + ('. Text needs straight quotes: "like this"' if unquoted else "")


def _note_lines(source: Source) -> None:
    """tomllib keeps no positions, so find the table headers and keys of a file that it has accepted."""
    table: list[str | int] = []
    entries: Counter[str] = Counter()  # of each list of tables, so far
    for number, line in enumerate(source.text.split("\n"), 1):
        if statement := _STATEMENT.match(line.lstrip()):
            steps: list[str | int] = ["".join(part) for part in _KEY_PART.findall(statement[1] or statement[2])]
            if statement[0].startswith("[["):
                name = dotted(steps)
                steps.append(entries[name])
                entries[name] += 1
            if statement[1]:
                table = steps
            else:
                steps = table + steps
            for length in range(1, min(len(steps), 8) + 1):
                source.note(steps[:length], number)
