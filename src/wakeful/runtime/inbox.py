"""A person's word on a call or a question."""

from collections.abc import Sequence

from wakeful.core import approvals, questions
from wakeful.errors import Forbidden, InvalidInput
from wakeful.runtime.access import Access
from wakeful.schema.approvals import Approval, Decision
from wakeful.schema.arguments import Answer, Ruling
from wakeful.schema.parse import parse
from wakeful.store.queries import Queries
from wakeful.tools.names import BUILT_IN, CLAUDE_OWN
from wakeful.tools.rules import check_rule


async def decide(
    access: Access, id: str, decision: Decision, reason: str | None, rules: Sequence[str] | None
) -> Approval:
    store, caller = access.store("approve", share="approvals"), access.caller
    ruling = parse({"decision": decision, "reason": reason, "rules": rules}, Ruling)
    if ruling.rules and decision != "always":
        raise InvalidInput("`rules` goes only with the decision `always`.", "rules")
    approval = await store.read(Queries.approval, id)
    if approval.kind == "question" and decision == "deny":
        return await store.write(questions.dismiss, id, reason)
    if decision == "always" and caller.owner is not None:
        raise Forbidden("Only an admin can grant a rule for always. Allow the call once.")
    # An owner's own agent is refused a command outside the sandbox before anybody is asked.
    is_command = CLAUDE_OWN.get(approval.tool, approval.tool) == "shell"
    if decision == "allow" and is_command and approval.owner is None and not caller.has("host"):
        raise Forbidden(f"A command of the project's own agents may run on the host, and {caller.name} has no `host`.")
    for rule in ruling.rules or ():
        check_rule(rule, [*BUILT_IN, approval.tool])
    return await store.write(approvals.decide, id, decision, reason, ruling.rules or ())


async def answer(access: Access, id: str, message: str) -> Approval:
    store = access.store("chat", share="approvals")
    parse({"message": message}, Answer)
    await store.read(Queries.approval, id)
    return await store.write(questions.answer, id, message)
