"""Turns an agent file's fields, as people and Claude Code write them, into those of `Agent`."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from wakeful.errors import InvalidInput
from wakeful.project.validation import LOOKUP_TOOLS, MCP_TOOLS, MODES, SKILL
from wakeful.schema.config import Agent, Restrictions
from wakeful.schema.parse import closest, parse, shown
from wakeful.tools.names import BUILT_IN, CLAUDE_OWN
from wakeful.tools.rules import EXCEPT, check_rule

Warn = Callable[[str, str], None]
"""Takes a message and the field that it is about."""

_CLAUDE_TOOLS = {
    "Read": "read_file",
    "Write": "write_file",
    "Edit": "edit_file",
    "MultiEdit": "edit_file",
    "Glob": "glob",
    "LS": "glob",
    "Grep": "grep",
    "Bash": "shell",
    "Task": "agent_spawn",
    "Agent": "agent_spawn",
    "SendMessage": "agent_message",
    "WebFetch": "web_fetch",
    "AskUserQuestion": "ask_user",
    "ToolSearch": "tool_search",
}
_TOOLS = {name.lower(): ours for name, ours in _CLAUDE_TOOLS.items()} | {name: name for name in BUILT_IN}
_NO_COUNTERPART = re.compile(r"WebSearch|Todo(Read|Write)|Notebook(Read|Edit)|BashOutput|Kill(Shell|Bash)|Task[A-Z]\w+")
_LOOKS_FOREIGN = re.compile(r"task_|memory_|ask_user|tool_search")
"""Other programs have tools with names much like these, so a near miss may be no mistake."""
_READ_ONLY = (
    "read_file",
    "glob",
    "grep",
    "read_output",
    "sleep",
    "web_fetch",
    "ask_user",
    "memory_search",
    "tool_search",
)
_CHANGING = ("shell", "write_file", "edit_file")
_SOME_COMMANDS = re.compile(r"(?:bash|shell)\(\s*(\S.*)\)", re.IGNORECASE)
_MODEL_ALIAS = re.compile(r"(sonnet|opus|haiku)(\[1m\])?", re.IGNORECASE)
_UNUSED = ("color", "skills", "mcpServers", "background", "initialPrompt", "omitClaudeMd")
_RESTRICTING = ("disallowedTools", "disallowed_tools", "disallowed-tools", "permissionMode", "hooks")
_FOR_TOOLS = ("allowed-tools", "allowedTools", "allowed_tools", "Tools")
"""What authors write where they mean `tools`. Ignoring it would give the agent every tool."""

_RENAMED = {"maxTurns": ("max_iterations", "maxIterations"), "effort": ("reasoning_effort", "reasoningEffort")}
_CAMEL_CASE = ("wakeOn", "maxIterations", "reasoningEffort", "fallbackModels")

_OWN_ONLY = ("task", "daemon", "context_window", "contextWindow")
"""Not read from a foreign file, where the word may mean anything, nor taken for a field in a description's prose."""
_CLAUDE_MEMORY = ("user", "local")
"""And `project`, which is also a scope of ours."""

FIELDS = frozenset((*Agent.__struct_fields__, *_CAMEL_CASE, *_RENAMED, *_UNUSED, *_RESTRICTING)).difference(_OWN_ONLY)


def fields_in_use(text: str) -> frozenset[str]:
    """Those of a foreign file whose values matter."""
    return FIELDS.difference(_UNUSED, ["memory"], () if "PreToolUse" in text else ["hooks"]).union(_FOR_TOOLS)


class Vocabulary(NamedTuple):
    """What the names in an agent's file mean in this project."""

    aliases: Mapping[str, str] = {}
    mcp_servers: tuple[str, ...] = ()
    tools: tuple[str, ...] = (*BUILT_IN, *LOOKUP_TOOLS)

    @property
    def all_tools(self) -> list[str]:
        return [*BUILT_IN, *filter(MCP_TOOLS.fullmatch, (f"mcp__{name}" for name in self.mcp_servers))]


def translate(fields: dict[str, Any], warn: Warn, vocabulary: Vocabulary, foreign: bool) -> dict[str, Any]:
    """Unless the file is `foreign`, whatever isn't recognised stays, for validation to refuse."""
    unused = (*_UNUSED, "memory") if foreign or fields.get("memory") in _CLAUDE_MEMORY else _UNUSED
    for name in [name for name in fields if name in unused]:
        del fields[name]
        warn(f"`{name}` is a Claude Code field that has no effect here", name)
    if foreign:
        fields = _without_unknown(fields, warn)
    ask = _guarded_by_hooks(fields.pop("hooks"), vocabulary, warn) if "hooks" in fields else []
    limits = _limit_shell(fields, vocabulary)
    reader = _TableReader(fields.get("engine") == "claude-cli", vocabulary, foreign, warn)
    fields = reader.translate(fields, "")
    for mode in MODES:
        if isinstance(fields.get(mode), dict):
            fields[mode] = reader.translate(fields[mode], f"{mode}.")
    banned, deny = _disallowed(fields, vocabulary, warn)
    deny += limits
    if banned:
        fields.setdefault("tools", vocabulary.all_tools)
        for table in (fields, *map(fields.get, MODES)):
            if isinstance(table, dict) and "tools" in table:
                table["tools"] = [name for name in table["tools"] if not _is_banned(name, banned)]
    if fields.pop("permissionMode", "default") != "default":
        warn("`permissionMode` has no effect here: an agent's file can't allow anything", "permissionMode")
    if ask or deny:
        try:
            own = parse(fields.get("permissions", {}), Restrictions)
        except InvalidInput:
            return fields  # for validation to refuse, with the field's whole name
        fields["permissions"] = {"ask": [*own.ask, *ask], "deny": [*own.deny, *deny]}
    return fields


def drop(fields: dict[str, Any], faulty: str) -> bool:
    """Remove a foreign file's faulty field, unless the agent would then be less restricted than its author meant."""
    name = re.split(r"[.\[]", faulty)[0]
    if name in ("tools", "permissions", "isolation") or name not in fields:
        return False
    if name in MODES and isinstance(fields[name], dict) and "tools" in fields[name]:
        return False
    del fields[name]
    return True


def _without_unknown(fields: dict[str, Any], warn: Warn) -> dict[str, Any]:
    known = {}
    for name, value in fields.items():
        if name in FIELDS:
            known[name] = value
        elif name in _OWN_ONLY:
            warn(f"`{name}` has no effect here: it is read only from files in .wakeful/agents", name)
        elif name in _FOR_TOOLS and "tools" not in fields:
            known["tools"] = value
        elif closest(name, ["tools"]) and "tools" not in fields:
            known.setdefault("tools", [])
            warn(f"{shown(name)} is an unknown field, so the agent has no tools. Did you mean `tools`?", name)
        else:
            warn(f"{shown(name)} is a field that has no effect here", name)
    if isinstance(given := known.get("name"), str) and " " in given.strip():
        known["name"] = "-".join(re.findall(r"\w[\w.-]*", given.lower()))
        warn(f"`name` can't have spaces, so the agent is called {shown(known['name'])}", "name")
    permissions = known.get("permissions")
    if permissions is not None and not (isinstance(permissions, dict) and permissions.keys() & {"ask", "deny"}):
        del known["permissions"]
        warn("`permissions` has no effect here, since it has neither `ask` nor `deny`", "permissions")
    return known


class _TableReader(NamedTuple):
    """Translates the fields that an agent has in common with its tables for modes."""

    on_claude: bool
    vocabulary: Vocabulary
    foreign: bool
    warn: Warn

    def translate(self, table: dict[str, Any], prefix: str) -> dict[str, Any]:
        if table.get("tools", "") is None and self.foreign:
            table["tools"] = ""
        table = {
            name: value
            for name, value in table.items()
            if name not in (*FIELDS, *_OWN_ONLY) or not (value is None or (value == "" and name != "tools"))
        }
        for theirs, ours in _RENAMED.items():
            if theirs in table:
                if not table.keys().isdisjoint(ours):
                    raise InvalidInput(f"`{theirs}` and `{ours[0]}` are the same field: keep one", f"{prefix}{theirs}")
                table[ours[0]] = table.pop(theirs)
        if isinstance(table.get("model"), str):
            table["model"] = self._model(table["model"], f"{prefix}model")
        for name in ("fallback_models", "fallbackModels", "memory"):
            if isinstance(table.get(name), str):
                table[name] = table[name].replace(",", " ").split()
        if "tools" in table:
            table["tools"] = self._tools(table["tools"], f"{prefix}tools")
        return table

    def _model(self, name: str, field: str) -> str | None:
        aliases, alias = self.vocabulary.aliases, _MODEL_ALIAS.fullmatch(name)
        if mapped := aliases.get(name) or (alias and aliases.get(alias[1].lower())):
            return mapped
        if alias:  # only the CLI knows what an alias stands for
            return f"anthropic:{name.lower()}" if self.on_claude else None
        if self.foreign and ":" not in name and name != "inherit":
            self.warn(f"`{field}`: {shown(name)} is not in `model_aliases`, so the project's model is used", field)
            return None
        return name

    def _tools(self, value: Any, field: str) -> list[str]:
        if value == "":
            self.warn(f"`{field}` is blank, so the agent has no tools. Leave it out to give it all of them", field)
        if self.foreign and isinstance(value, dict):  # as OpenCode has it
            value = [name for name, on in value.items() if on == "true"]
        tools: list[str] = []
        entries = _entries(value, field)
        for entry in entries:
            if entry == "*":
                tools += self.vocabulary.all_tools
            elif (self.on_claude and entry in CLAUDE_OWN) or MCP_TOOLS.fullmatch(entry):
                tools.append(entry)
            elif entry.lower() in _TOOLS:
                tools.append(_TOOLS[entry.lower()])
            elif entry.lower() == SKILL:
                if {"Read", "read_file", "*"}.isdisjoint(entries):
                    self.warn(f"`{field}`: skills come with `Read`, which the agent doesn't have", field)
            elif "(" in entry:
                self.warn(f"`{field}`: {shown(entry)} is left out, since patterns are not supported here", field)
            else:
                self.warn(f"`{field}`: the unknown tool {shown(entry)} is left out. {_hint(entry)}", field)
        return list(dict.fromkeys(tools))


def _limit_shell(fields: dict[str, Any], vocabulary: Vocabulary) -> list[str]:
    """Turn `Bash(git diff:*)` in `tools` into `shell`, and return the rule that denies all other commands.

    Unless that rule would bind more than the author meant: the agent's helpers, or a mode with tools of its own.
    """
    has_modes = any(isinstance(fields.get(mode), dict) and "tools" in fields[mode] for mode in MODES)
    if has_modes or not isinstance(fields.get("tools"), str | list):
        return []
    entries = _entries(fields["tools"], "tools")
    patterns = {entry: found[1] for entry in entries if (found := _SOME_COMMANDS.fullmatch(entry))}
    others = [entry for entry in entries if entry not in patterns]
    if not patterns or {"*", "shell", "agent_spawn", "task_create"} & {_TOOLS.get(e.lower(), e) for e in others}:
        return []
    rule = f"shell({EXCEPT}{', '.join(patterns.values())})"
    try:
        check_rule(rule, vocabulary.tools)
    except InvalidInput:
        return []
    fields["tools"] = [*others, "shell"]
    return [rule]


def _disallowed(fields: dict[str, Any], vocabulary: Vocabulary, warn: Warn) -> tuple[set[str], list[str]]:
    """The tools to remove, where `mcp` is those of every server; and rules for what a list of tools can't say."""
    banned: set[str] = set()
    deny: list[str] = []
    if fields.get("permissionMode") == "plan":
        del fields["permissionMode"]
        banned.update(["mcp"], (name for name in BUILT_IN if name not in _READ_ONLY))
    for field in ("disallowedTools", "disallowed_tools", "disallowed-tools"):
        for entry in _entries(fields.pop(field, []), field):
            written, _, pattern = entry.partition("(")
            name = written.lower()
            if name in ("*", "mcp__*"):
                banned.update(["mcp"], BUILT_IN if name == "*" else ())
            elif MCP_TOOLS.fullmatch(written):
                banned.add(whole := written.removesuffix("__*"))
                if whole.count("__") > 1:  # one tool, of a server that the agent may have whole
                    deny.append(whole)
            elif name == SKILL or _TOOLS.get(name) == "tool_search":  # neither needs to be in the list
                deny.append(_TOOLS.get(name, SKILL))
            elif name in _TOOLS:
                if rules := _as_rules(_TOOLS[name], pattern.removesuffix(")").strip(), vocabulary):
                    deny += rules
                    continue
                banned.add(_TOOLS[name])
                if pattern.strip("*) "):
                    warn(f"`{field}`: {shown(entry)} can't be a rule here, so it removes the whole tool", field)
            elif name == "notebookedit":
                banned.add("NotebookEdit")
            elif name.startswith("mcp__"):
                banned.add("mcp")
                warn(f"`{field}`: {shown(entry)} can't be a rule here, so it removes every MCP tool", field)
            elif meant := _meant(entry):  # a typing mistake would leave the agent with the tool
                if not _LOOKS_FOREIGN.match(_TOOLS[meant.lower()]):
                    raise InvalidInput(f"`{field}`: {shown(entry)} is not a tool. {_hint(entry)}", field)
                banned.add(_TOOLS[meant.lower()])
                warn(f"`{field}`: {shown(entry)} is not a tool, and is taken to mean `{meant}`", field)
            else:
                warn(f"`{field}`: the unknown tool {shown(entry)} removes nothing", field)
    if "agent_spawn" in banned:
        banned.add("task_create")
    return banned, deny


def _is_banned(tool: str, banned: set[str]) -> bool:
    if tool.startswith("mcp__"):
        return any(tool == name or tool.startswith(f"{name}__") for name in banned)
    return tool in banned or CLAUDE_OWN.get(tool) in banned


def _as_rules(tool: str, written: str, vocabulary: Vocabulary) -> list[str]:
    """None at all, if the pattern covers the whole tool or can't be expressed."""
    # People write `Bash(rm *, git push:*)` for two patterns.
    patterns = [each.strip() for each in re.findall(r"(?:[^,{]|\{[^{}]*)+", written)]
    patterns = [re.sub(r":\*$", "*", each) if tool == "shell" else each.removeprefix("./") for each in patterns]
    if not patterns or not all(pattern.strip("*") for pattern in patterns):
        return []
    tools = ("write_file", "edit_file") if tool == "edit_file" else (tool,)  # Claude's `Edit` rules cover both
    rules = [f"{each}({pattern})" for each in tools for pattern in patterns]
    try:
        for rule in rules:
            check_rule(rule, vocabulary.tools)
    except InvalidInput:
        return []
    return rules


def _guarded_by_hooks(hooks: Any, vocabulary: Vocabulary, warn: Warn) -> list[str]:
    """Hooks aren't run, so a person is asked wherever a `PreToolUse` hook could have said no."""
    if "PreToolUse" not in str(hooks):
        warn("`hooks` is a Claude Code field that has no effect here", "hooks")
        return []
    groups = hooks.get("PreToolUse") if isinstance(hooks, dict) else None
    tools: list[str] = []
    for group in groups if isinstance(groups, list) else [None]:
        matcher = group.get("matcher") if isinstance(group, dict) else None
        for name in str(matcher).split("|"):
            if name.lower() in _TOOLS:
                tools.append(_TOOLS[name.lower()])
            elif not _NO_COUNTERPART.fullmatch(name):
                servers = vocabulary.all_tools[len(BUILT_IN) :]
                tools += servers if name.startswith("mcp__") else (*_CHANGING, *servers)
    tools = list(dict.fromkeys(tools))
    warn(f"`hooks` are not run, so you are asked before each call of: {', '.join(tools) or 'nothing'}", "hooks")
    return tools


def _entries(value: Any, field: str) -> list[str]:
    """Names from a list, or from text in which commas or spaces part them."""
    try:
        texts = parse([value] if isinstance(value, str) else value, list[str])
    except InvalidInput:
        raise InvalidInput(f"`{field}` must be a list of tool names, or names with commas between", field) from None
    entries = re.findall(r"[^\s,;(]+(?:\s?\([^)]*\)?)?", ",".join(texts))
    if len(entries) > 1000:
        raise InvalidInput(f"`{field}` has more than 1,000 entries", field)
    return [entry.replace(" (", "(") for entry in entries]


def _meant(entry: str) -> str | None:
    return None if _NO_COUNTERPART.fullmatch(entry) else closest(entry, (*BUILT_IN, *_CLAUDE_TOOLS))


def _hint(entry: str) -> str:
    return f"Did you mean `{meant}`?" if (meant := _meant(entry)) else ""
