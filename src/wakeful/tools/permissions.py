"""The one permission check, for every tool of both engines."""

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from wakeful.schema.config import Permissions, Restrictions
from wakeful.schema.parse import shown
from wakeful.schema.people import Caller
from wakeful.tools.base import ToolContext, ToolError
from wakeful.tools.names import CLAUDE_OWN, is_mcp
from wakeful.tools.rules import ASKS_FIRST, Rule, read_rule
from wakeful.tools.threads import in_thread

_QUICK_CHARS = 2000
"""Longer arguments could hold up the event loop."""
_SAME_FILES = {"write_file": "edit_file", "edit_file": "write_file"}
_ALSO_RESTRICTED_BY = _SAME_FILES | {"grep": "read_file"}
"""The tool whose path rules also hold for each of these."""
_ASKS_BY_DEFAULT = {
    "shell": "there is no sandbox to run it in",
    "Bash": "the Claude CLI runs it outside the sandbox",
    "web_fetch": "this host isn't allowed yet",
}


class Verdict(Struct, frozen=True):
    action: Literal["allow", "ask", "deny"]
    why: str = ""
    """For `deny`, the whole message for the model. For `ask`, a short phrase for the person."""
    subject: str = ""
    """The command, path or URL, or else the arguments. Given for `ask`, and for what a rule denies."""
    rules: list[str] = []
    """For `ask`: the narrowest rules that would allow this call for always."""


_ALLOWED = Verdict("allow")


async def decide(
    tool: str,
    arguments: str,
    context: ToolContext,
    restrictions: Sequence[Restrictions] = (),
    grants: Collection[str] = (),
) -> Verdict:
    """The first of these that has a say decides: `deny` rules, `grants`, `ask` rules, `allow` rules, the default.

    `restrictions` are those of the agent and its ancestors. `grants` are rules that a person allowed for always.
    """
    if context.owner is not None and (refusal := await _not_shared(tool, context.workspace.caller)):
        return Verdict("deny", f"Permission denied: {refusal}. No approval can change that. Go on without it.")
    project = context.workspace.settings().permissions
    name = CLAUDE_OWN.get(tool, tool)
    denies, asks = _restricting(name, project.deny), _restricting(name, project.ask)
    for each in restrictions:
        denies += _restricting(name, each.deny)
        asks += _restricting(name, each.ask)
    by_default = _ASKS_BY_DEFAULT.get(tool)
    if by_default and (name in project.allow or (tool == "shell" and await _has_sandbox())):
        by_default = None
    if not (denies or asks or by_default):
        return _ALLOWED

    from wakeful.tools.subjects import subject_of

    try:
        subject, narrowest = await subject_of(tool, arguments, context)
    except ToolError as error:
        whole = next((rule for rule in denies if rule.pattern is None), None)
        return Verdict("deny", _refusal(name, whole, project) if whole else str(error))

    def fires(rule: Rule) -> bool:
        if exceptions := rule.exceptions:
            return not subject.within(exceptions)
        return rule.pattern is None or subject.touches(rule.pattern)

    def first_to_fire(rules: Iterable[Rule]) -> Rule | None:
        return next(filter(fires, rules), None)

    def is_covered(*texts: str) -> bool:
        rules = _about(name, texts, _SAME_FILES.get(name))
        patterns = [rule.pattern for rule in rules if rule.pattern is not None]
        return len(patterns) < len(rules) or subject.within(patterns)

    def weigh() -> Verdict:
        if rule := first_to_fire(denies):
            return Verdict("deny", _refusal(name, rule, project), subject.text)
        if is_covered(*grants):
            return _ALLOWED
        if rule := first_to_fire(asks):
            return Verdict("ask", f"the rule {shown(rule.text)} {ASKS_FIRST}", subject.text, [narrowest])
        if by_default and not is_covered(*project.allow, *grants):
            return Verdict("ask", by_default, subject.text, [narrowest])
        return _ALLOWED

    return weigh() if len(arguments) < _QUICK_CHARS else await in_thread(weigh)


async def _not_shared(tool: str, owner: Caller) -> str | None:
    """These reach the host with the server's own rights, so no rule that was made for the project lets an owner in."""
    if is_mcp(tool) and not owner.has("mcp"):
        return f"the project's MCP servers aren't shared with {owner.name}"
    if not owner.has("host") and (tool == "Bash" or (tool == "shell" and not await _has_sandbox())):
        return f"{_ASKS_BY_DEFAULT[tool]}, and the host isn't shared with {owner.name}"
    return None


async def _has_sandbox() -> bool:
    from wakeful.tools import sandbox

    return bool(await sandbox.available())


@functools.lru_cache(maxsize=4096)
def _restricting(tool: str, texts: tuple[str, ...]) -> tuple[Rule, ...]:
    rules = _about(tool, texts, _ALSO_RESTRICTED_BY.get(tool))
    return rules + _about("agent_spawn", texts, None) if tool == "task_create" else rules  # it starts an agent too


def _about(tool: str, texts: Iterable[str], sibling: str | None) -> tuple[Rule, ...]:
    rules = map(read_rule, texts)
    return tuple(rule for rule in rules if rule.names(tool) or (rule.tool == sibling and rule.text != sibling))


def _refusal(tool: str, rule: Rule, project: Permissions) -> str:
    where = "in .wakeful/settings.toml" if rule.text in project.deny else "of this agent, or of the one above it"
    advice = "Don't retry it, or reach the same end another way."
    if tool in ("grep", "glob") and rule.pattern is not None:
        advice = "Narrow the search, so that it can't reach those files."
    elif rule.exceptions:
        advice = f"Only plain commands that fit these can run: {', '.join(rule.exceptions)}."
    return (
        f"Permission denied: this call to `{tool}` was refused by the rule {shown(rule.text)}. {advice} "
        f"If you can't do without it, tell the user, who can remove the rule from `permissions.deny` {where}."
    )
