"""The tools. None of them decides an approval or answers a question: those are a person's."""

import asyncio
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from wakeful.core.activity import start_of
from wakeful.core.budget import tightened
from wakeful.errors import InvalidInput
from wakeful.schema.config import BudgetOverride
from wakeful.schema.views import Request
from wakeful.server.mcp.results import Outcome, Overview, Sent, advice_on, needs_of, session_of
from wakeful.server.mcp.waiting import Report, Wait

if TYPE_CHECKING:
    from wakeful.runtime import Runtime

LONGEST_WAIT_SECONDS = 50
"""Many clients give up on a call after 60, and its result has the ids."""
LISTED_SESSIONS = 20
LISTED_REQUESTS = 20

Timeout = Annotated[
    float, Meta(ge=0, description=f"How long to wait, at most {LONGEST_WAIT_SECONDS}. The work goes on afterwards.")
]
AsyncInform = Annotated[bool, Meta(description="Return at once with the ids. Collect the answer with agent_wait.")]
FullSteps = Annotated[
    bool,
    Meta(description="Get the agent's texts and tool calls with its final answer. No effect on mid-run replies."),
]


@dataclass(frozen=True)
class Call:
    runtime: "Runtime"
    report: Report
    idempotency_key: str | None
    seconds_left: float


class InitialMessage(Struct, forbid_unknown_fields=True):
    message: str
    async_inform: AsyncInform = False
    full_steps: FullSteps = False


async def agent_spawn(
    agent: str,
    initial_message: InitialMessage | str,
    cwd: str | None = None,
    budget_override: BudgetOverride | None = None,
    timeout_seconds: Timeout = LONGEST_WAIT_SECONDS,
    *,
    call: Call,
) -> Outcome:
    """Give a job to an agent of the team, in a new session, and wait a while for the answer. The agent sees nothing of
    your conversation, and may start helpers. The job goes on after this call and this conversation have ended.

    Args:
        agent: One that agent_control lists.
        initial_message: The job, with all that the agent needs to know.
        cwd: Its working directory, relative to the project and inside it.
        budget_override: Tighter limits for this job, helpers included. One above the project's has no effect.
    """
    first = InitialMessage(initial_message) if isinstance(initial_message, str) else initial_message
    sending = call.runtime.chat(
        agent,
        first.message,
        cwd=cwd,
        wait="none",
        full_steps=first.full_steps,
        budget_override=budget_override and tightened(budget_override, call.runtime.settings.budget),  # the admin's too
        idempotency_key=call.idempotency_key,
    )
    return await _answer(call, await asyncio.shield(sending), 0 if first.async_inform else timeout_seconds)


async def agent_message(
    session_id: str,
    message: str,
    async_inform: AsyncInform = False,
    full_steps: FullSteps = False,
    followup: bool = False,
    timeout_seconds: Timeout = LONGEST_WAIT_SECONDS,
    *,
    call: Call,
) -> Outcome:
    """Send a message to a session, to steer it or to give it more work, and wait a while for the answer. A message to
    an agent that is already running gets its first mid-run response, not the final one, and full_steps has no effect on
    mid-run replies. It can't approve a call or answer a question that waits for a person.

    Args:
        followup: A next job: it is read only once the present one is done.
    """
    # It takes no budget, since a budget of its own would let it escape that of the session's open work.
    sending = call.runtime.chat(
        (await call.runtime.session(session_id)).agent,
        message,
        session_id=session_id,
        wait="none",
        followup=followup,
        full_steps=full_steps,
        idempotency_key=call.idempotency_key,
    )
    return await _answer(call, await asyncio.shield(sending), 0 if async_inform else timeout_seconds)


async def agent_wait(
    request_id: str,
    timeout_seconds: Timeout = LONGEST_WAIT_SECONDS,
    wait_for_person: bool = False,
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0,
    *,
    call: Call,
) -> Outcome:
    """Collect the answer to a request, however old. It returns once the request is settled, the team needs a person, or
    the time is up. Call it as often as you need.

    Args:
        request_id: From agent_spawn, agent_message, or agent_control's status.
        wait_for_person: Go on waiting while a person is needed. Use it once you have told the user.
        offset: The `next_offset` of a long answer, to read on.
    """
    wait = Wait(call.runtime, await call.runtime.request(request_id), call.report)
    return await wait.outcome(min(timeout_seconds, call.seconds_left), until_needed=not wait_for_person, offset=offset)


async def agent_control(
    action: Literal["list", "status", "cancel", "close"],
    session_id: str | None = None,
    cursor: str | None = None,
    *,
    call: Call,
) -> Overview:
    """See which agents there are, find earlier work, or stop it. Don't poll with it: use agent_wait.

    Args:
        action: list: the agents, and the sessions, newest first. status: a session, its helpers, and the ids of its
            requests. cancel: stop its work and its helpers'. close: cancel it, and end the session for good.
        session_id: Not needed for list.
        cursor: The `next_cursor` of a list, for older sessions.
    """
    if action == "list":
        return await _listing(call.runtime, cursor)
    if not session_id:
        raise InvalidInput(f"The action `{action}` needs a `session_id`. The action `list` shows them.", "session_id")
    if action != "status":
        await asyncio.shield((call.runtime.cancel if action == "cancel" else call.runtime.close)(session_id))
    return await _status(call.runtime, session_id)


async def _answer(call: Call, request: Request, seconds: float) -> Outcome:
    return await Wait(call.runtime, request, call.report).outcome(min(seconds, call.seconds_left), until_mid_run=True)


async def _listing(runtime: "Runtime", cursor: str | None) -> Overview:
    page = await runtime.sessions(roots=True, newest=True, limit=LISTED_SESSIONS, cursor=cursor or None)
    return Overview(
        agents=[] if cursor else await runtime.agents(),
        sessions=[session_of(each) for each in page.items],
        next_cursor=page.next,
        next="agent_spawn gives an agent a job. The action `status` gives a session's requests, for agent_wait.",
    )


async def _status(runtime: "Runtime", session_id: str) -> Overview:
    tree = await runtime.tree(session_id)
    own, *helpers = tree.sessions
    helpers.sort(key=lambda each: each.status in ("idle", "closed"))
    needs = needs_of(tree.sessions)
    left_out = f" {len(helpers) - LISTED_SESSIONS:,} more helpers aren't listed." * (len(helpers) > LISTED_SESSIONS)
    return Overview(
        sessions=[session_of(each) for each in (own, *helpers[:LISTED_SESSIONS])],
        requests=await _latest_requests(runtime, session_id),
        needs_person=needs,
        tokens=tree.spend.tokens,
        cost_usd=tree.spend.cost_usd,
        next=(advice_on(needs) or "agent_wait gives the answer to any of `requests`.") + left_out,
    )


async def _latest_requests(runtime: "Runtime", session_id: str) -> list[Sent]:
    latest: deque[Sent] = deque(maxlen=LISTED_REQUESTS)
    cursor = None
    while True:
        page = await runtime.mail(session_id, cursor=cursor)
        outside = (mail for mail in page.items if mail.kind == "request" and mail.from_session_id is None)
        latest.extend(Sent(mail.id, start_of(mail.text), mail.state) for mail in outside)
        if not (cursor := page.next):
            return list(latest)
        await asyncio.sleep(0)
