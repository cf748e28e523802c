"""What the demo's helpers say, worked out from what their tools returned."""

import re
from collections import Counter
from pathlib import PurePosixPath

from wakeful.cli.output.text import count, one_line, some
from wakeful.schema.events import ToolResult

_NO_FILES = "No files match."
_EMPTY_FILE = "[The file is empty.]"
_CUT = "[These are the first "
_MATCH = re.compile(r"^.+?:\d+(?=:)", re.MULTILINE)


def is_partial(search: ToolResult) -> bool:
    """It ran out of time, or found more than it lists."""
    return search.is_error or search.content.rpartition("\n")[2].startswith(_CUT)


def readme_in(listing: ToolResult) -> str | None:
    return next((path for path in _paths(listing) if re.fullmatch(r"readme(\.\w+)?", path, re.IGNORECASE)), None)


def survey(listing: ToolResult, readme: ToolResult | None = None) -> str:
    if listing.is_error:
        return f"This folder could not be listed. {one_line(listing.content)}"
    paths = _paths(listing)
    kinds = Counter(suffix for path in paths if (suffix := PurePosixPath(path).suffix))
    commonest = some([f"{number:,} {kind}" for kind, number in kinds.most_common(3)])
    if is_partial(listing):
        text = f"This folder has more than {count(len(paths), 'file')}."
    else:
        text = f"This folder has {count(len(paths), 'file')}{f', including {commonest}' if kinds else ''}."
    if readme and not readme.is_error and readme.content != _EMPTY_FILE:
        opening = readme.content.strip().partition("\n")[0].strip("# ")
        text += f'\nIts {readme_in(listing)} begins "{one_line(opening, 60)}".'
    return text


def progress(todos: ToolResult) -> str:
    return f"{count(len(_MATCH.findall(todos.content)), 'TODO')} so far. FIXMEs are next."


def open_ends(todos: ToolResult, plans: ToolResult, fixmes: ToolResult) -> str:
    lines = []
    for word, search in (("TODO", todos), ("FIXME", fixmes)):
        # After a partial first search, the second covered only the top of the folder.
        partial = is_partial(todos) or is_partial(search)
        if places := _MATCH.findall(search.content):
            lines.append(f"{word} is on {'at least ' * partial}{count(len(places), 'line')}, first at {places[0]}.")
        else:
            lines.append(f"No line says {word}{' in the part that was searched' * partial}.")
    if paths := _paths(plans):
        lines.append(f"Plans are kept in {some(paths)}.")
    return "\n".join(lines)


def _paths(listing: ToolResult) -> list[str]:
    if listing.is_error or listing.content.startswith(_NO_FILES):
        return []
    return [line for line in listing.content.split("\n") if not line.startswith(_CUT)]
