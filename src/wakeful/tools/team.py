"""Spawning, messaging and controlling other agents.

Each effect commits together with its call's result, or with the wait for it, so a crash can't make one happen twice.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from wakeful.core import reports, sending, stopping
from wakeful.errors import InvalidInput
from wakeful.schema.config import BudgetOverride, Isolation, Name
from wakeful.schema.events import Step, ToolResult
from wakeful.schema.parse import parse_json
from wakeful.schema.records import Progress, Session
from wakeful.schema.views import SessionInfo
from wakeful.store.transaction import Transaction
from wakeful.tools.base import STORED, ToolError, tool
from wakeful.tools.context import Child, RunContext

LISTED_SESSIONS = 200

_ASYNC_INFORM = (
    "true: return at once, and the answer comes later as a message, which wakes you if you have ended your turn. "
    "false (default): wait here for the answer."
)
_FULL_STEPS = "Get the agent's texts and tool calls along with its final answer. It has no effect on mid-run replies."
_SECOND_MESSAGE = (
    "A second message to an agent that is already running gets its first mid-run response, not the final one, "
    "and full_steps has no effect on mid-run replies."
)
# Offered as text, since some providers refuse an object whose properties aren't listed. An object is taken too.
_Schema = Annotated[
    Any, Meta(description="A JSON schema that the final answer must fit.", extra_json_schema={"type": "string"})
]


class InitialMessage(Struct, forbid_unknown_fields=True):
    message: str
    async_inform: Annotated[bool, Meta(description=_ASYNC_INFORM)] = False
    full_steps: Annotated[bool, Meta(description=_FULL_STEPS)] = False
    output_schema: _Schema = None


@tool(repeatable=True)
async def agent_spawn(
    context: RunContext,
    agent: str,
    instance_name: Name | None = None,
    initial_message: InitialMessage | str | None = None,
    mode: Literal["chat", "subagent"] = "chat",
    cwd: str | None = None,
    isolation: Isolation | None = None,
    branch: str | None = None,
    budget_override: BudgetOverride | None = None,
) -> str:
    """Start an agent as your helper, in a session of its own. It sees nothing of your conversation.

    Args:
        agent: One of the agents that your instructions list.
        instance_name: A short name to address it by.
        initial_message: Its job, with all that it needs to know. Plain text waits for the answer.
        mode: chat: it stays, for more messages. subagent: it closes after its one job.
        cwd: Its working directory, inside the workspace. Default: yours.
        isolation: worktree: it works on a git branch of its own, from your last commit. Its answer names the branch.
        branch: Another helper's, to work in its files, as for a review.
        budget_override: Tighter limits for it and its own helpers together.
    """
    first = InitialMessage(initial_message) if isinstance(initial_message, str) else initial_message
    if first:
        _require_text(first.message)
    elif mode == "subagent":
        raise ToolError("A subagent does one job, so it needs an initial_message.")
    schema = await _checked(context, first.output_schema) if first else None

    async def spawn(tx: Transaction, caller: Session, run: Progress) -> None:
        child = await sending.spawn(tx, caller, run, blueprint, instance_name, budget_override)
        if first:
            message = sending.Message(
                text=first.message, output_schema=schema, full_steps=first.full_steps, blocking=not first.async_inform
            )
            await sending.send(tx, caller, run, context.call_id, child, message)
        else:
            content = f"Started {child.name} (session: {child.id}). It is idle until you send it an agent_message."
            tx.append(caller, ToolResult(call_id=context.call_id, content=content))

    wanted = Child(agent, instance_name, mode, cwd, isolation, branch)
    async with await context.run.blueprint(context.call_id, wanted) as blueprint:
        await context.run.transact(spawn)
    return STORED


async def _agent_message(
    context: RunContext,
    session_id: Annotated[str, Meta(description='A session id, an instance name in your team, or "parent".')],
    message: str,
    async_inform: Annotated[bool, Meta(description=f"{_ASYNC_INFORM} {_SECOND_MESSAGE}")] = False,
    full_steps: Annotated[bool, Meta(description=_FULL_STEPS)] = False,
    followup: Annotated[bool, Meta(description="A next job: it is read only once the present run has ended.")] = False,
    no_reply: Annotated[bool, Meta(description="Only inform the agent. No answer comes.")] = False,
    timeout_seconds: Annotated[
        Annotated[float, Meta(ge=0, le=1e9)] | None,
        Meta(description="Stop waiting after this long. The answer then comes as a message."),
    ] = None,
    output_schema: _Schema = None,
) -> str:
    _require_text(message)
    if followup and no_reply:
        raise ToolError("A followup is a job, which always gets an answer. Drop followup or no_reply.")
    outgoing = sending.Message(
        text=message,
        output_schema=await _checked(context, output_schema),
        followup=followup,
        full_steps=full_steps,
        no_reply=no_reply,
        blocking=not async_inform,
        timeout_seconds=timeout_seconds,
    )

    async def send(tx: Transaction, caller: Session, run: Progress) -> None:
        await sending.send(tx, caller, run, context.call_id, await sending.find(tx, caller, session_id), outgoing)

    await context.run.transact(send)
    return STORED


_agent_message.__doc__ = (
    "Ask another agent something, or give it work. An idle agent is woken, and a busy one reads it between steps. "
    f"{_SECOND_MESSAGE} Don't use this to answer a message that you got: your own text is sent back as the answer."
)
agent_message = tool(_agent_message, name="agent_message", repeatable=True)


@tool(repeatable=True)
async def agent_control(
    context: RunContext, action: Literal["list", "status", "cancel", "close"], session_id: str | None = None
) -> str:
    """Look at your team, or stop one of your helpers. Don't poll with it: answers come as messages.

    Args:
        action: list: your helpers and theirs. status: what one agent is doing. cancel: stop its work and its helpers'.
            close: cancel it, and end its session for good.
        session_id: An id or instance name. Not needed for list.
    """

    async def look(tx: Transaction, caller: Session, _: Progress) -> str:
        if action == "list":
            return await _team(tx, caller)
        return await _status(tx, await sending.find(tx, caller, session_id or ""))

    async def stop(tx: Transaction, caller: Session, _: Progress) -> str:
        target = await sending.find(tx, caller, session_id or "")
        if not await sending.descends_from(tx, target, caller):
            raise ToolError(f"You can {action} only your own helpers and theirs, and {target.name} isn't one.")
        done = "Closed" if action == "close" else "Cancelled"
        await stopping.cancel(tx, target.id, f"{done} by {caller.name}.", tree=True, close=action == "close")
        tx.append(caller, ToolResult(call_id=context.call_id, content=f"{done} {target.name} (session: {target.id})."))
        return STORED

    if action != "list" and not session_id:
        raise ToolError(f"The action {action!r} needs a session_id.")
    return await context.run.transact(look if action in ("list", "status") else stop)


def _require_text(message: str) -> None:
    if not message.strip():
        raise ToolError("The message is empty. Say what you want of the agent.")


async def _checked(context: RunContext, schema: Any) -> str | None:
    if schema is None or schema == "":  # some models fill in every argument
        return None
    try:
        given = parse_json(schema, object) if isinstance(schema, str) else schema
    except InvalidInput as error:
        raise ToolError(f"`output_schema` is not a usable JSON schema. {error}") from None
    return await context.workspace.checker.schema(given)


async def _team(tx: Transaction, caller: Session) -> str:
    helpers = sorted(
        (await reports.tree(tx, caller.id)).sessions[1:], key=lambda info: info.status in ("idle", "closed")
    )
    lines = [f"You are {caller.name} (session: {caller.id})."]
    if caller.parent_id:
        lines.append(f"Your parent: {_summary(await reports.session(tx, caller.parent_id))}")
    lines.append("Your helpers:" if helpers else "You have no helpers.")
    for info in helpers[:LISTED_SESSIONS]:
        lines.append(f"- {_summary(info)}" + ("" if info.parent_id == caller.id else f", a helper of {info.parent_id}"))
    if len(helpers) > LISTED_SESSIONS:
        lines.append(f"... and {len(helpers) - LISTED_SESSIONS:,} more.")
    return "\n".join(lines)


async def _status(tx: Transaction, session: Session) -> str:
    lines = [f"{_summary(await reports.session(tx, session.id))}. Unread messages: {session.unread}."]
    if session.run and session.run.step_seq:
        [step] = await tx.steps_and_results(session.id, session.run.step_seq, session.run.step_seq)
        assert isinstance(step, Step)
        names = dict.fromkeys(call.name[:64] for call in step.tool_calls)
        lines.append(f"Step {session.run.steps} of its run, the latest, called {', '.join(names)}.")
    return "\n".join(lines)


def _summary(info: SessionInfo) -> str:
    name = info.instance_name or info.agent
    status = "waiting for a person" if info.approvals else info.status
    branch = f", on the branch {info.branch}" if info.branch else ""
    kind = f", a {info.mode}" if info.mode in ("task", "daemon") else ""
    return f"{name} (session: {info.id}), agent {info.agent}{kind}, {status}, {info.spend.tokens:,} tokens{branch}"
