"""The process that runs one glob or grep: a job on standard input, an answer on standard output.

It starts for every search, so it imports little.
"""

import itertools
import json
import math
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from wakeful.tools.errors import ToolError
from wakeful.tools.paths import PAGE_CHARS, Scope, explained, is_binary, require_regular
from wakeful.tools.patterns import translate
from wakeful.tools.placeholders import is_placeholder
from wakeful.tools.prefilter import Prefilter, prefilter
from wakeful.tools.walk import prefix_of, walk

MAX_FILES = 1000
MAX_MATCHES = 300

_LINE_CHARS = 400
_BLOCK_BYTES = 2**20
_LINE_BYTES = 16 * 2**20  # A longer line is searched in pieces.
_PLAIN_FOLDERS = re.compile(r"(?:[^*?\[{\\/]*/)*")
_SKIPPED = "What .gitignore names is left out."


class OutOfTime(Exception):
    pass


def glob(scope: Scope, pattern: str, path: str) -> Iterator[str]:
    return (shown for file, shown in _files(scope, path, pattern) if not is_placeholder(Path(file)))


def grep(scope: Scope, pattern: str, path: str, glob: str | None, ignore_case: bool) -> Iterator[str]:
    try:
        regex = re.compile(pattern, re.IGNORECASE if ignore_case else 0)
    except (re.error, OverflowError, RecursionError) as error:
        raise ToolError(
            f"The pattern is not a valid Python regular expression: {error}. "
            "To match a character such as ( or [ itself, put a backslash before it."
        ) from None
    may_match = prefilter(regex)
    with explained(path):
        target = scope.readable(path)
        if not target.is_dir():
            yield from _matches(scope, regex, may_match, str(target), path)
            return
    only = glob or "*"
    for file, shown in _files(scope, path, only if "/" in only else f"**/{only}"):
        if os.path.islink(file):  # noqa: PTH114 - rules were checked against the folder, not against where this leads
            continue
        try:
            yield from _matches(scope, regex, may_match, file, shown)
        except (ToolError, OSError):  # binary, unreadable, or gone since it was listed
            continue


def _files(scope: Scope, path: str, pattern: str) -> Iterator[tuple[str, str]]:
    """The full path of each file that fits, and its path as the model should write it."""
    with explained(path):
        start = scope.readable(path)
        if not start.is_dir():
            require_regular(start.stat(), path)
            raise ToolError(f"`{path}` is a file. Give a folder as path, or leave it out.")
    # The pattern's leading folders are a path like any other: they may be absolute, or hold `..` or a link.
    rest = _PLAIN_FOLDERS.sub("", pattern, count=1)
    if leading := pattern.removesuffix(rest):
        start = scope.readable(os.path.join(path, leading))  # noqa: PTH118 - Path would drop the `/` of `~/`
    fits = _compile_glob(rest or "*")
    inside, shown_prefix = len(prefix_of(start)), _shown_prefix(start, scope.cwd)
    for file in walk(scope, start, math.inf if "**" in rest else rest.count("/") + 1):
        if fits(file[inside:]):
            yield file, shown_prefix + file[inside:]


def _compile_glob(pattern: str) -> Callable[[str], object]:
    try:
        return re.compile(translate(pattern, braces=True)).fullmatch
    except (re.error, RecursionError):
        raise ToolError(f"`{pattern}` is not a valid glob. Close each `{{`, or write `\\{{` to match one.") from None


def _shown_prefix(start: Path, cwd: Path) -> str:
    return "" if start == cwd else prefix_of(Path(os.path.relpath(start, cwd)))


def _matches(scope: Scope, regex: re.Pattern[str], may_match: Prefilter, real: str, shown: str) -> Iterator[str]:
    with scope.open(real, shown) as file:
        block, first = file.read(_BLOCK_BYTES), 1
        if is_binary(block):
            raise ToolError(f"`{shown}` is a binary file, which grep doesn't search.")
        while block:
            if not block.endswith(b"\n"):
                block += file.readline(_LINE_BYTES)
            text = block.decode("utf-8-sig", "replace")
            if may_match(text):
                lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
                for number, line in itertools.compress(enumerate(lines, first), map(regex.search, lines)):
                    yield f"{shown}:{number}:{_excerpt(line, regex)}"
            if block := file.read(_BLOCK_BYTES):
                first += text.count("\n")


def _excerpt(line: str, regex: re.Pattern[str]) -> str:
    position = next(regex.finditer(line)).start()
    start = max(0, min(position - _LINE_CHARS // 4, len(line) - _LINE_CHARS))
    end = start + _LINE_CHARS
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _report(results: Iterator[str], most: int, nothing: str, too_slow: str) -> str:
    lines: list[str] = []
    size = 0
    try:
        for line in results:
            size += len(line) + 1
            if len(lines) == most or size > PAGE_CHARS:
                lines.append(f"[These are the first {len(lines)}. Narrow the pattern or the path to see the rest.]")
                break
            lines.append(line)
    except OutOfTime:
        raise ToolError("\n".join([too_slow, *(["Found until then:", *lines] if lines else [])])) from None
    return "\n".join(lines) or nothing


def _watch(seconds: float, parent: int) -> None:
    """Stop at the deadline, or when the runtime dies. A signal is the one thing that interrupts `re`."""
    deadline = time.monotonic() + seconds

    def look(*_: object) -> None:
        if os.getppid() != parent:
            os._exit(1)
        if time.monotonic() > deadline:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise OutOfTime

    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, look)
        signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)


def main() -> None:
    job = json.load(sys.stdin.buffer)
    scope, arguments = Scope(*job["scope"]), job["arguments"]
    if job["tool"] == "glob":
        results, most = glob(scope, **arguments), MAX_FILES
        nothing = f"No files match. Only `**` looks into subfolders, as in `**/*.py`. {_SKIPPED}"
    else:
        results, most, nothing = grep(scope, **arguments), MAX_MATCHES, f"No matches. {_SKIPPED}"
    _watch(job["seconds"], job["parent"])
    try:
        failed, text = False, _report(results, most, nothing, job["too_slow"])
    except ToolError as error:
        failed, text = True, str(error)
    # A file's name need not be valid UTF-8.
    sys.stdout.buffer.write(json.dumps([failed, text], ensure_ascii=False).encode(errors="replace"))
    sys.stdout.buffer.flush()
    os._exit(0)  # before the timer can fire during shutdown
