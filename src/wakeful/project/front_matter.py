"""Splits a Markdown file into its front matter and its body.

The front matter is YAML, except for `description`: people write prose there, with colons and over several lines.
Every value is read as text, so that `name: no` and `name: 1.10` stay what they are.
"""

import json
import re
import textwrap
from collections.abc import Collection
from typing import Any

import yaml

from wakeful.project.source import Source
from wakeful.schema.parse import Steps, closest, dotted, shown

MAX_CHARS = 64 * 1024
MAX_VALUES = 5000
"""With aliases expanded."""

_FENCE = re.compile(r"^---+[ \t]*$", re.MULTILINE)
_DESCRIPTION = re.compile(r"description[ \t]*:[ \t]*")
_KEY = re.compile(r"""([ \t]*)["']?([A-Za-z][\w-]*)["']?[ \t]*(:(?!//)|=)""")
_EXAMPLE = re.compile(r"<example>(?:(?!<example>).)*?</example>", re.DOTALL)
_BLOCK = re.compile(r"[|>][-+\d]*(\s+#.*)?\s*")
_PROSE_LABELS = ("user", "assistant", "context", "commentary", "example", "examples", "note")


def split(source: Source, known: Collection[str], only: Collection[str] | None = None) -> tuple[dict[str, Any], str]:
    """`known` has the fields, which tell where a description ends. Notes each field's line in `source`.

    With `only`, the values of all other fields are None, whether or not they are valid YAML.
    """
    text = source.text
    opening = _FENCE.match(text, len(text) - len(text.lstrip()))
    if not opening:
        raise source.error("the file must start with front matter between two `---` lines")
    first = text.count("\n", 0, opening.end()) + 2
    closing = _FENCE.search(text, opening.end())
    if not closing:
        raise source.error("the front matter has no closing `---` line", first - 1)
    front = text[opening.end() + 1 : closing.start()].replace("\xa0", " ")  # as pasted from a web page
    if len(front) > MAX_CHARS:
        raise source.error(f"the front matter is longer than {MAX_CHARS:,} characters", first)
    lines = textwrap.dedent(re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), front)).split("\n")
    description = _take_description(lines, known)
    skipped = {} if only is None else _take_others(source, lines, only, first)
    _quote_cron(lines)
    rest = re.sub(r"(?m)^(tools: *)\* *$", r"\1'*'", "\n".join(lines))  # to YAML, a bare `*` is half an alias
    rest = re.sub(r"""(?m)^(tools: *)(["'][^"'\n]*["'] *,.*)$""", r"\1[\2]", rest)  # a list with no brackets
    fields = skipped | _load(source, rest, first)
    if description is not None:
        fields["description"] = description
    return fields, text[closing.end() :].strip()


def _take_description(lines: list[str], known: Collection[str]) -> str | None:
    """Blank out a description that is prose, and return it. One that is quoted or a block is left to YAML."""
    start = next((index for index, line in enumerate(lines) if _DESCRIPTION.match(line)), None)
    if start is None:
        return None
    text = "\n".join(lines[start:]).partition(":")[2].lstrip(" \t")
    if _BLOCK.fullmatch(text.lstrip().partition("\n")[0]):
        return None
    own = text.split("\n")
    masked = _EXAMPLE.sub(lambda example: re.sub(r".+", "_", example[0]), text).split("\n")
    masked.append("")
    ends = (index for index in range(1, len(own)) if _starts_field(masked[index], masked[index + 1], known))
    length = next(ends, len(own))
    kept = [line.rstrip() for line, mask in zip(own[:length], masked, strict=False) if not mask.startswith("#")]
    prose = "\n".join(kept).strip()
    if re.fullmatch(r"""("([^"\\]|\\.)*"|'([^']|'')*')(\s+#.*)?""", prose, re.DOTALL):
        return None
    lines[start : start + length] = ["description: ''"] + [""] * (length - 1)
    if "\n" not in prose:
        prose = re.split(r"\s#\s", prose)[0].rstrip()  # a comment, which `ticket #12` is not
    elif all(line[:1] in ("", " ") for line in kept[1:]):
        prose = "\n".join(" ".join(paragraph.split()) for paragraph in prose.split("\n\n"))  # as YAML folds it
    # Claude Code writes the line breaks around examples as `\n`. Elsewhere that may be a path, as in `C:\new`.
    return prose.replace("\\n", "\n") if "<example>" in prose or "\\n\\n" in prose else prose


def _take_others(source: Source, lines: list[str], wanted: Collection[str], first: int) -> dict[str, Any]:
    """Blank out each field that isn't wanted, with the lines under it."""
    taken: dict[str, Any] = {}
    skipping = has_value = False
    for index, line in enumerate(lines):
        key = _KEY.match(line)
        if key and key[1] and has_value and key[2] in wanted:  # indented by mistake, and not to be lost
            skipping = False
        elif key and not key[1]:
            value = line[key.end() :].partition("#")[0].strip()
            skipping, has_value = key[2] not in wanted, bool(value) and not _BLOCK.fullmatch(value)
            if skipping:
                taken[key[2]] = None
                source.note([key[2]], first + index)
        if skipping:
            lines[index] = ""
    return taken


def _quote_cron(lines: list[str]) -> None:
    """To YAML, `*/5 * * * *` starts with an alias, and `@daily` with a reserved character."""
    in_daemon, indent = False, None
    for index, line in enumerate(lines):
        key = _KEY.match(line)
        if key and not key[1]:
            in_daemon = key[2] == "daemon"
        elif key and in_daemon:
            indent = indent or key[1]  # a deeper line is part of a value
            value = re.split(r"\s#", line[key.end() :])[0].strip()
            if (key[1], key[2]) == (indent, "cron") and re.match(r"@|\*(?!\w)", value):
                lines[index] = f"{key[0]} {json.dumps(value)}"


def _starts_field(line: str, following: str, known: Collection[str]) -> bool:
    """Errs towards yes: a mistyped `tools` that passed for prose would give the agent every tool."""
    match = _KEY.match(line)
    if not match:
        return False
    indent, key, separator = match.groups()
    if indent or separator == "=":
        return key in known
    if key.lower() in _PROSE_LABELS:
        return key == "examples" and following.lstrip().startswith("- ")  # a YAML list
    return key[0].islower() or "tool" in key.lower() or closest(key, known) is not None


def _load(source: Source, text: str, first: int) -> dict[str, Any]:
    remaining = MAX_VALUES

    def plain(node: yaml.Node, path: Steps) -> Any:
        nonlocal remaining
        remaining -= 1
        if remaining < 0 or len(path) > 32:
            raise source.error("the front matter has too many values, or is nested too deeply", first)
        if isinstance(node, yaml.ScalarNode):
            if node.style is None and node.value in ("null", "~"):
                return None
            # JSON writes an emoji as two escapes, which PyYAML leaves as two halves.
            return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, (*path, index)) for index, item in enumerate(node.value)]
        mapping = {}
        for key, value in node.value:
            line = first + key.start_mark.line
            if not isinstance(key, yaml.ScalarNode):
                raise source.error("a field's name must be text", line)
            if key.value in mapping:
                raise source.error(f"{shown(dotted((*path, key.value)))} is given twice", line)
            source.note((*path, key.value), line)
            mapping[key.value] = plain(value, (*path, key.value))
        return mapping

    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except RecursionError:
        raise source.error("the front matter is nested too deeply", first) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # the latter two: an escape past Unicode's end
        # An unclosed quote or bracket is noticed late, so the place where it opened is of more use.
        late = "block" not in (getattr(error, "context", None) or "block")
        mark = getattr(error, "context_mark" if late else "problem_mark", None) or getattr(error, "problem_mark", None)
        index = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        near = "".join(text.split("\n")[index : index + 1]).strip()
        hint = ". Put the schedule in quotes" if re.search(r"\b(cron|daemon):\s*[*@]", near) else ""
        raise source.error(f"this is not valid YAML: {problem}, at {shown(near, 60)}{hint}", first + index) from None
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise source.error("the front matter must be lines of `field: value`", first)
    fields: dict[str, Any] = plain(root, ())
    return fields
