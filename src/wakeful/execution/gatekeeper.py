"""Lets a run's tool calls through, at once or on a person's word. Both engines' calls come this way."""

import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager

from wakeful.core import approvals
from wakeful.core.ids import new_id
from wakeful.execution.lease import Lease
from wakeful.execution.roster import Roster
from wakeful.schema.approvals import Approval
from wakeful.schema.events import ToolCall
from wakeful.schema.parse import shown
from wakeful.store.queries import Queries
from wakeful.tools.base import ToolContext, ToolError
from wakeful.tools.permissions import Verdict, decide

log = logging.getLogger("wakeful.approvals")


class Gatekeeper:
    def __init__(self, roster: Roster, lease: Lease, waiting: Callable[[], AbstractContextManager[None]]) -> None:
        self._roster = roster
        self._lease = lease
        self._waiting = waiting
        self.asking = dict(lease.claim.run.asking)
        """By call id, the approvals of calls that haven't begun."""

    async def check(self, call: ToolCall, context: ToolContext) -> None:
        """Raise ToolError unless the call may run. Follow it with `stop_asking`, whatever it does."""
        verdict = await self._verdict(call, context)
        if verdict.action == "ask" and context.owner is None:  # an admin's grants are for the project's own agents
            verdict = await self._verdict(call, context, await self._lease.store.read(Queries.grants))
        if verdict.action == "ask":
            await self._ask(call, context, verdict)
            await self.check_not_denied(call, context)  # a rule may have come to deny it overnight
        elif verdict.action == "deny":
            raise ToolError(verdict.why)

    async def check_not_denied(self, call: ToolCall, context: ToolContext) -> None:
        if (verdict := await self._verdict(call, context)).action == "deny":
            raise ToolError(verdict.why)

    async def stop_asking(self, call_id: str) -> str | None:
        """Returns the call's approval, if it had one."""
        if approval_id := self.asking.pop(call_id, None):
            await self._lease.transact(approvals.stop_asking, call_id)
        return approval_id

    def _verdict(self, call: ToolCall, context: ToolContext, grants: Sequence[str] = ()) -> Awaitable[Verdict]:
        restrictions = self._roster.restrictions(self._lease.claim.session)
        return decide(call.name, call.arguments, context, restrictions, grants)

    async def _ask(self, call: ToolCall, context: ToolContext, verdict: Verdict) -> None:
        session, now = self._lease.claim.session, time.time()
        patience = self._roster.settings.approval_timeout_seconds

        def question() -> Approval:
            return Approval(
                id=new_id("apr"),
                session_id=session.id,
                agent=session.name,
                root_id=session.root_id,
                trace_id=context.trace_id,
                call_id=call.id,
                tool=call.name,
                subject=verdict.subject,
                arguments=call.arguments,
                why=verdict.why,
                rules=verdict.rules,
                created_at=now,
                expires_at=now + patience,
            )

        while True:
            approval = await self._lease.transact(lambda tx, session, run: approvals.ask(tx, session, run, question()))
            self.asking[call.id] = approval.id
            if approval.state != "pending":
                break
            await self._wait(approval)
        if approval.state == "denied":
            reason = f"The reason: {approval.reason}" if approval.reason else "No reason was given."
            raise ToolError(f"Permission denied: approval of this call was refused, and it did not run. {reason}")
        if approval.state != "allowed":
            raise ToolError(
                f"Permission denied: this call needs a person's approval ({verdict.why}), and none came within "
                f"approval_timeout_seconds ({patience:g}). It did not run. Go on without it, and tell the user."
            )

    async def _wait(self, approval: Approval) -> None:
        what = f"{approval.tool} {shown(approval.subject)}"
        log.warning("%s waits for approval of %s. To answer: wakeful approvals", approval.agent, what)
        with self._waiting():
            await self._lease.wait_for(lambda: approval.id in self._lease.decided, approval.expires_at)
