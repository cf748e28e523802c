"""How a permission rule is written: `TOOL`, or `TOOL(PATTERN)`."""

import functools
import re
from collections.abc import Collection
from itertools import accumulate
from typing import Literal, NamedTuple

from wakeful.errors import InvalidInput
from wakeful.schema.parse import shown, suggestion
from wakeful.tools.names import CLAUDE_OWN
from wakeful.tools.patterns import translate

Kind = Literal["command", "path", "url", "agent"]

KINDS: dict[str, Kind] = {
    "shell": "command",
    "read_file": "path",
    "write_file": "path",
    "edit_file": "path",
    "grep": "path",
    "glob": "path",
    "web_fetch": "url",
    "agent_spawn": "agent",
    "task_create": "agent",
}
"""The tools that take a pattern, and the argument that it is about."""

ASKS_FIRST = "asks first"
"""How an approval's `why` ends if an `ask` rule is the cause."""

EXCEPT = "except "

_MCP = "mcp__"
_ESCAPE_OR_STAR = re.compile(r"(\\[\\*()]|\*)")
_HOST = re.compile(r"[\w*.-]+|[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*", re.IGNORECASE)


class Rule(NamedTuple):
    text: str
    tool: str
    pattern: str | None

    @property
    def exceptions(self) -> list[str]:
        """As a restriction, `shell(except A, B)` is about each command line that A and B wouldn't allow."""
        if self.tool != "shell" or not (self.pattern or "").startswith(EXCEPT):
            return []
        return [each.strip() for each in (self.pattern or "").removeprefix(EXCEPT).split(",")]

    def names(self, tool: str) -> bool:
        if self.tool.endswith("*"):
            return tool.startswith(self.tool[:-1])
        return tool == self.tool or (self.tool.startswith(_MCP) and tool.startswith(f"{self.tool}__"))


@functools.lru_cache(maxsize=4096)
def read_rule(text: str) -> Rule:
    tool, bracket, rest = text.partition("(")
    pattern = rest.removesuffix(")").strip(" ") if bracket else None
    if pattern and tool == "web_fetch":
        pattern = pattern.removeprefix("domain:")  # Claude Code's spelling
    return Rule(text, tool, None if pattern == "*" else pattern)


def check_rule(rule: str, tools: Collection[str]) -> None:
    """Raise InvalidInput unless `rule` is well formed, and about one of `tools` or a tool of an MCP server."""
    if flaw := _flaw(rule, tools):
        raise InvalidInput(f"{shown(rule)} {flaw}")


def _flaw(text: str, tools: Collection[str]) -> str | None:
    rule = read_rule(text)
    if not _is_balanced(text) or ("(" in text and not text.endswith(")")):
        return "has unbalanced brackets. A rule is `TOOL` or `TOOL(PATTERN)`, and `\\(` is a bracket in a pattern."
    if "*" in rule.tool[:-1]:
        return "has a `*` inside a tool's name. It can stand only at the end, as in `agent_*`."
    if rule.tool in CLAUDE_OWN:
        return f"names a tool of the Claude CLI. It obeys the rules for `{CLAUDE_OWN[rule.tool]}`: use that name."
    if not (rule.tool.startswith(_MCP) or rule.names(_MCP) or any(map(rule.names, tools))):
        return f"{'names no' if rule.tool != text else 'is not a'} tool. {suggestion(rule.tool, tools, 'tools')}"
    if rule.pattern is None:
        return None
    if rule.tool not in KINDS:
        return f"has a pattern, but {shown(rule.tool)} takes none. These do: {', '.join(KINDS)}."
    if not rule.pattern:
        return f"has an empty pattern. For every call, write `{rule.tool}`."
    if KINDS[rule.tool] == "url" and not _HOST.fullmatch(rule.pattern):
        return "must name a host, with no scheme, port or path, as in `web_fetch(*.python.org)`."
    return _path_flaw(rule.pattern) if KINDS[rule.tool] == "path" else None


def _path_flaw(pattern: str) -> str | None:
    if pattern.startswith(("/", "~/")) or ".." in pattern.split("/"):
        return "must have a path relative to the workspace, such as `docs/**`."
    try:
        if "(?!)" not in re.compile(translate(pattern, braces=True)).pattern:  # what an unfinished `[` becomes
            return None
    except re.error:
        pass
    return "has unbalanced brackets in its path."


def _is_balanced(text: str) -> bool:
    marks = re.findall(r"\\.|[()]", text, re.DOTALL)
    depths = [0, *accumulate((mark == "(") - (mark == ")") for mark in marks)]
    return min(depths) == depths[-1] == 0


def exact_rule(tool: str, subject: str) -> str:
    """The rule that is about `subject` and nothing else."""
    pattern = re.sub(r"[\\*?\[{]|^[ ~]| \Z" if KINDS[tool] == "path" else r"[\\*]", r"\\\g<0>", subject)
    if not _is_balanced(pattern):
        pattern = re.sub(r"[()]", r"\\\g<0>", pattern)
    return f"{tool}({pattern}{'/' * pattern.endswith(' ') if KINDS[tool] == 'path' else ''})"


@functools.lru_cache(maxsize=4096)
def literals(pattern: str) -> tuple[str, ...]:
    """The texts before, between and after a pattern's wildcards."""
    found = [""]
    for index, piece in enumerate(_ESCAPE_OR_STAR.split(pattern)):
        if piece == "*":
            found.append("")
        else:
            found[-1] += piece[1:] if index % 2 else piece
    return tuple(found)


def fits(pattern: str, text: str) -> bool:
    """Whether `text` is `pattern`, with anything in place of each `*`. Unlike a regex, it never backtracks."""
    first, *rest = literals(pattern)
    if not rest:
        return text == first
    position, end = len(first), len(text) - len(rest[-1])
    if end < position or not text.startswith(first) or not text.endswith(rest[-1]):
        return False
    for literal in rest[:-1]:
        position = text.find(literal, position, end)
        if position < 0:
            return False
        position += len(literal)
    return True
