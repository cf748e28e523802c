"""The work of `wakeful approvals`."""

import sys

from wakeful.cli.host.background import wake
from wakeful.cli.host.reach import Backend, is_worked, nothing_runs, reach
from wakeful.cli.output.listing import every, say, say_json, whole_id
from wakeful.cli.output.text import one_line, spelled_out
from wakeful.cli.run.asking import describe
from wakeful.errors import AlreadyDecided, InvalidInput, NotFound
from wakeful.schema.approvals import Approval, Decision
from wakeful.schema.parse import shown

_HOW_TO = {
    "approval": "Answer with `wakeful approvals allow ID [--always]` or `wakeful approvals deny ID [--reason TEXT]`.",
    "question": "Answer a question with `wakeful approvals answer ID TEXT`, or dismiss it with `deny ID`.",
}


async def list_pending(as_json: bool) -> None:
    async with reach() as team:
        pending = await every(team.approvals, state="pending")
    if as_json:
        say_json(pending)
    elif pending:
        say(*(f"{approval.id}  {describe(approval, sys.stdout)}\n" for approval in pending))
        say(*(_HOW_TO[kind] for kind in sorted({approval.kind for approval in pending})))
    else:
        say("Nothing waits for approval or for an answer.")


async def decide(prefix: str, decision: Decision, reason: str | None = None) -> None:
    reason = reason and reason.encode(errors="replace").decode()  # an argument need not be UTF-8
    async with reach() as team:
        approval = await _find_pending(team, prefix)
        if approval.kind == "approval":
            approval = await team.decide(approval.id, decision, reason=reason)
    if approval.kind == "question":
        if decision != "deny":
            raise InvalidInput(f"{approval.id} is a question. {_HOW_TO['question']}")
        await wake(lambda team: team.decide(approval.id, "deny", reason=reason))
        say(one_line(f"Dismissed: {approval.agent}: {approval.subject}"))
        return
    say(f"{approval.state.capitalize()}: {one_line(f'{approval.agent}: {approval.tool} {approval.subject}')}")
    if decision == "always":
        say(*(f"Allowed from now on: {spelled_out(rule)}" for rule in approval.rules))
    if not await is_worked(team):
        say(nothing_runs())


async def answer(prefix: str, text: str) -> None:
    async with reach() as team:
        question = await _find_pending(team, prefix)
    if question.kind != "question":
        raise InvalidInput(f"{question.id} is a tool call, not a question. {_HOW_TO['approval']}")
    await wake(lambda team: team.answer(question.id, text))
    say(one_line(f"Answered: {question.agent}: {question.subject}"))


async def list_grants(as_json: bool) -> None:
    async with reach() as team:
        rules = await team.grants()
    if as_json:
        say_json(rules)
    else:
        say("\n".join(map(spelled_out, rules)) or "There are no grants.")


async def revoke(listed: str) -> None:
    async with reach() as team:
        granted = await team.grants()
        rules = [listed] if listed in granted else [rule for rule in granted if spelled_out(rule) == listed]
        if not rules:
            raise NotFound(f"{shown(listed)} is not granted. `wakeful approvals grants` lists what is.")
        for rule in rules:
            await team.revoke(rule)
    say(f"Revoked: {spelled_out(listed)}")


async def _find_pending(team: Backend, prefix: str) -> Approval:
    # Decided ones count too, or a prefix copied a while ago could come to mean a call that nobody has read.
    by_id = {approval.id: approval for approval in await every(team.approvals, state="all")}
    found = by_id[whole_id(prefix, by_id, "approval")]
    if found.state != "pending":
        raise AlreadyDecided(f"The {found.kind} {found.id} is no longer pending: it was {found.state}.")
    return found
