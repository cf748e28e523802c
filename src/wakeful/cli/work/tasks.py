"""The work of `wakeful task` and `wakeful tasks`."""

import uuid
from pathlib import Path

from wakeful.cli.host.background import hand_over, wake
from wakeful.cli.host.reach import Backend, is_worked, nothing_runs, reach
from wakeful.cli.output.display import cost
from wakeful.cli.output.listing import every, local_time, say, say_json, say_table, whole_id
from wakeful.cli.output.text import count, one_line, quoted, some
from wakeful.errors import InvalidInput
from wakeful.schema.parse import shown
from wakeful.schema.views import Task


async def create(agent: str, input: str, model: str | None, budget: dict[str, float], as_json: bool) -> None:
    cwd, key = str(Path.cwd()), uuid.uuid4().hex
    task = await hand_over(
        lambda team: team.tasks.create(
            agent, input, cwd=cwd, model=model, budget_override=budget or None, idempotency_key=key
        ),
        check=lambda team: team.model_for(agent, model),
    )
    if as_json:
        say_json(task)
    else:
        say(task.id)


async def list_tasks(state: str | None, as_json: bool) -> None:
    async with reach() as team:
        tasks = await every(team.tasks.list, state=state)
    if as_json:
        say_json(tasks)
    elif tasks:
        rows = ((t.id, t.name or t.agent, _state(t), local_time(t.created_at), t.input) for t in tasks)
        say_table(("ID", "AGENT", "STATE", "STARTED", "INPUT"), rows)
        await _say_if_stalled(team, tasks)
    else:
        say(f"No task is {state}." if state else "There are no tasks. `wakeful task AGENT INPUT` starts one.")


async def show(prefix: str, as_json: bool) -> None:
    async with reach() as team:
        task = await _find(team, prefix)
    if as_json:
        say_json(task)
        return
    facts = {
        "id": task.id,
        "agent": f"{task.name} ({task.agent})" if task.name else task.agent,
        "state": _state(task),
        "creator": task.creator_id,
        "started": local_time(task.created_at),
        "ended": task.finished_at and local_time(task.finished_at),
        "spent": f"{count(task.spend.tokens, 'token')}, {cost(task.spend)}",
    }
    say(*(f"{name:9}{one_line(fact)}" for name, fact in facts.items() if fact))
    texts = {"input": task.input, "question": task.question, "result": task.result}
    say(*(f"{name}\n{quoted(text)}" for name, text in texts.items() if text is not None))
    if task.approval_id:
        say(f"It waits for {task.approval_id}. `wakeful approvals` shows how to answer.")
    await _say_if_stalled(team, [task])


async def respond(prefix: str, message: str) -> None:
    async with reach() as team:
        task = await _find(team, prefix)
        if task.approval_id is None:
            raise InvalidInput(f"The task {task.id} doesn't wait for input: it is {task.state}.")
        if (await team.approval(task.approval_id)).kind != "question":
            raise InvalidInput(f"The task {task.id} waits for a call to be allowed. `wakeful approvals` shows it.")
    await wake(lambda team: team.tasks.respond(task.id, message))
    say(f"Answered {task.id}.")


async def cancel(prefix: str) -> None:
    async with reach() as team:
        task = await team.tasks.cancel((await _find(team, prefix)).id)
    say(f"Cancelled {task.id}." if task.state == "cancelled" else f"{task.id} had already ended: {task.state}.")


async def _find(team: Backend, prefix: str) -> Task:
    tasks: list[Task] = await every(team.tasks.list)
    named = [task.id for task in tasks if (task.name or task.agent) == prefix]
    if len(named) > 1:
        raise InvalidInput(f"{shown(prefix)} fits {count(len(named), 'task')}: {some(named)}. Give an id.")
    return await team.tasks.get(named[0] if named else whole_id(prefix, (task.id for task in tasks), "task"))


def _state(task: Task) -> str:
    return f"{task.state} (paused)" if task.paused else task.state


async def _say_if_stalled(team: Backend, tasks: list[Task]) -> None:
    if any(task.state in ("queued", "running") for task in tasks) and not await is_worked(team):
        say(nothing_runs())
