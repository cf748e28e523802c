"""Reads one agent: NAME.md, or NAME/agent.json with AGENT.md beside it."""

import json
import re
from pathlib import Path
from typing import Any

from wakeful.errors import ConfigError, InvalidInput
from wakeful.project import dialect, front_matter
from wakeful.project.folder import Entries
from wakeful.project.links import Reach
from wakeful.project.source import Source, WatchedFile
from wakeful.project.validation import valid_agent
from wakeful.schema.config import Agent
from wakeful.schema.parse import shown

JSON_FILE = "agent.json"
PROMPT_FILE = "AGENT.md"

_MARKDOWN_NAME = re.compile(r"""^name[ \t]*:[ \t]*["']?(\w[\w.-]*)["']?[ \t]*(?:#.*)?$""", re.MULTILINE)
_JSON_NAME = re.compile(r'"name"\s*:\s*"(\w[\w.-]*)"')
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}\n]')


def pick_agents(entries: Entries, is_top: bool, problems: list[str], foreign: bool = False) -> tuple[list[str], bool]:
    if JSON_FILE in entries and not (is_top or foreign):
        return [entries[JSON_FILE].path], False  # the rest of the folder is that agent's own
    paths = []
    for name, entry in entries.items():
        if name.lower().endswith(".md") and name.lower() != "readme.md":
            paths.append(entry.path)
        elif not foreign and name.lower().endswith((".json", ".yaml", ".yml", ".toml", ".md.txt", ".markdown")):
            problems.append(f"{entry.path}: is skipped: an agent is NAME.md, or NAME/{JSON_FILE}")
    return paths, True


class AgentFile:
    """What a file defines, as of the last `refresh`: an `agent`, or else an `error`.

    A `foreign` file was written for another program, so what can't be used is left out with a warning.
    """

    def __init__(
        self,
        path: Path,
        reach: Reach | None = None,
        vocabulary: dialect.Vocabulary | None = None,
        foreign: bool = False,
    ) -> None:
        self.path = path
        self.name = self._default_name = path.parent.name if path.name in (JSON_FILE, PROMPT_FILE) else path.stem
        self.agent: Agent | None = None
        self.error: str | None = None
        self.warnings: list[str] = []
        self._vocabulary, self._foreign = vocabulary or dialect.Vocabulary(), foreign
        refusal = reach.refusal if reach else None
        self._file = WatchedFile(path, refusal)
        self._prompt_file = WatchedFile(path.with_name(PROMPT_FILE), refusal) if path.name == JSON_FILE else None

    def refresh(self) -> bool:
        """Look again, and say whether anything changed."""
        changed = self._file.refresh() | bool(self._prompt_file and self._prompt_file.refresh())
        if changed:
            self.agent, self.error, self.warnings = None, None, []
            try:
                self.agent = self._read(self._file.source())
                self.name = self.agent.name
            except ConfigError as error:
                self.error, self.warnings = str(error), []
        return changed

    def _read(self, source: Source) -> Agent:
        head = source.text.lstrip().partition("\n---")[0]
        if declared := (_JSON_NAME if self._prompt_file else _MARKDOWN_NAME).search(head):
            self.name = declared[1]  # a broken file holds its name too, so that no other agent stands in for it
        if self._prompt_file is None:
            only = dialect.fields_in_use(source.text) if self._foreign else None
            fields, prompt = front_matter.split(source, dialect.FIELDS, only)
        else:
            fields = _load_json(source)
            inline = "prompt" in fields and not self._prompt_file.exists
            prompt = "" if inline else self._prompt_file.source().text.strip()
        if prompt and fields.get("prompt"):
            raise source.error("`prompt` is given twice: as a field, and as Markdown", "prompt")
        if "maxTurns" in fields:
            source.note(["max_iterations"], source.line_of("maxTurns"))

        def warn(message: str, field: str) -> None:
            self.warnings.append(source.located(message.strip(), field))

        try:
            fields = dialect.translate(fields, warn, self._vocabulary, self._foreign)
            if isinstance(daemon := fields.get("daemon"), dict) and type(daemon.get("every")) in (int, float):
                daemon["every"] = str(daemon["every"])  # to be told that it needs a unit
            while True:
                try:
                    whole = {"name": self._default_name, "prompt": prompt} | fields
                    return valid_agent(whole, self._vocabulary.tools, strict=False)
                except InvalidInput as error:
                    if not (self._foreign and dialect.drop(fields, error.field or "")):
                        raise
                    warn(f"{error}. The field is ignored", error.field or "")
        except InvalidInput as error:
            whose = f"the agent {shown(self.name)}: " if (error.field or "").startswith(("daemon", "memory")) else ""
            raise source.error(f"{whose}{error}", error.field) from None


def _load_json(source: Source) -> dict[str, Any]:
    fields = source.json()
    try:
        json.dumps(fields, ensure_ascii=False).encode()  # half of a surrogate pair could not be stored
    except (RecursionError, ValueError):
        raise source.error("this JSON is nested too deeply, or has a value that can't be read") from None
    if not isinstance(fields, dict):
        raise source.error("this must be a JSON object")
    _note_json_lines(source)
    return fields


def _note_json_lines(source: Source) -> None:
    """The decoder keeps no positions, and lets a repeated key replace the first."""
    line = 1
    open_objects: list[dict[str, None]] = []  # the keys of each, so far
    for token in _JSON_TOKEN.finditer(source.text):
        if token[0] == "{":
            open_objects.append({})
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            key = json.loads(token[1])
            if key in open_objects[-1]:
                raise source.error(f"{shown(key)} is given twice", line)
            open_objects[-1][key] = None
            if len(open_objects) <= 2:
                source.note([next(reversed(keys)) for keys in open_objects], line)
        line += token[0].count("\n")
