"""Tasks, and questions to a person. As with messages, each effect commits together with its call's result."""

from wakeful.core import budget, questions, sending, tasks, wording
from wakeful.schema.config import Name
from wakeful.schema.events import ToolResult
from wakeful.schema.records import Progress, Session, Subscription
from wakeful.store.transaction import Transaction
from wakeful.tools.base import STORED, ToolError, tool
from wakeful.tools.context import Child, RunContext


@tool(repeatable=True)
async def task_create(context: RunContext, agent: str, input: str, instance_name: Name | None = None) -> str:
    """Start an agent on a long job in the background. Its outcome comes as a message, and so do its questions.

    Args:
        input: The job, with all that it needs to know.
    """
    if not input.strip():
        raise ToolError("The input is empty. Say what the task is.")

    async def create(tx: Transaction, caller: Session, run: Progress) -> None:
        task = await sending.spawn(tx, caller, run, blueprint, instance_name, None)
        await sending.send(tx, caller, run, context.call_id, task, sending.Message(text=input))

    wanted = Child(agent, instance_name, "task", None, None, None)
    async with await context.run.blueprint(context.call_id, wanted) as blueprint:
        await context.run.transact(create)
    return STORED


@tool(repeatable=True)
async def task_respond(context: RunContext, task_id: str, message: str) -> str:
    """Answer the question of a task of yours, which then goes on."""

    async def respond(tx: Transaction, caller: Session, _: Progress) -> None:
        task = await sending.find(tx, caller, task_id)
        tasks.require(task)
        if not await sending.descends_from(tx, task, caller):
            raise ToolError(f"You can answer only your own tasks and your helpers', and {task.name} isn't one.")
        await tasks.respond(tx, task, message, caller)
        tx.append(caller, ToolResult(call_id=context.call_id, content=f"Answered. The task {task.id} goes on."))

    await context.run.transact(respond)
    return STORED


@tool(repeatable=True)
async def task_subscribe(context: RunContext, task_id: str) -> str:
    """Get one message when somebody else's task ends. It wakes you."""

    async def subscribe(tx: Transaction, caller: Session, run: Progress) -> None:
        task = await sending.find(tx, caller, task_id)
        hops = await budget.next_hop(tx, caller, run)
        await tasks.subscribe(tx, task, caller, Subscription(task.id, caller.id, run.trace_id, run.budget_id, hops))
        tx.append(caller, ToolResult(call_id=context.call_id, content=wording.subscribed(caller)))

    await context.run.transact(subscribe)
    return STORED


@tool(repeatable=True)
async def ask_user(context: RunContext, question: str) -> str:
    """Ask a person what you can't find out or decide yourself. You rest until the answer, which may take days."""
    await context.run.transact(lambda tx, session, run: questions.ask(tx, session, run, context.call_id, question))
    context.run.asked = True
    return STORED
