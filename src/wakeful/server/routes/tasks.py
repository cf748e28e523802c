"""The routes of tasks."""

from typing import Annotated, Any

from msgspec import Meta

from wakeful.errors import AlreadyDecided, ConfigError, IdempotencyConflict, NotFound, SessionClosed
from wakeful.runtime import Runtime
from wakeful.schema.config import BudgetOverride
from wakeful.schema.views import Page, Task, TaskState
from wakeful.server.inputs import AnswerBody, ChatHeaders, Input, Model, PageQuery
from wakeful.server.routing import Accepted, Routes

routes = Routes()


class TaskBody(Input):
    input: str
    cwd: Annotated[str | None, Meta(description="Its folder, within the workspace.")] = None
    model: Model = None
    output_schema: Annotated[dict[str, Any] | None, Meta(description="A JSON schema for its result.")] = None
    budget_override: BudgetOverride | None = None


class TasksQuery(PageQuery):
    state: Annotated[TaskState | None, Meta(description="A page may then be short, and still have a next.")] = None
    newest: Annotated[bool, Meta(description="Newest first.")] = False


class SubscribeBody(Input):
    session_id: str


@routes.add("POST", "/agents/{name}/tasks", NotFound, ConfigError, IdempotencyConflict)
async def create_task(runtime: Runtime, name: str, body: TaskBody, headers: ChatHeaders) -> Accepted[Task]:
    """Start a task."""
    task = await runtime.tasks.create(
        name,
        body.input,
        cwd=body.cwd,
        model=body.model,
        output_schema=body.output_schema,
        budget_override=body.budget_override,
        idempotency_key=headers.idempotency_key,
    )
    return Accepted(task)


@routes.add("GET", "/tasks")
async def list_tasks(runtime: Runtime, query: TasksQuery) -> Page[Task]:
    """List tasks."""
    return await runtime.tasks.list(state=query.state, newest=query.newest, limit=query.limit, cursor=query.cursor)


@routes.add("GET", "/tasks/{id}", NotFound)
async def get_task(runtime: Runtime, id: str) -> Task:
    """Get a task."""
    return await runtime.tasks.get(id)


@routes.add("POST", "/tasks/{id}/cancel", NotFound)
async def cancel_task(runtime: Runtime, id: str) -> Task:
    """Stop a task and its helpers."""
    return await runtime.tasks.cancel(id)


@routes.add("POST", "/tasks/{id}/respond", NotFound, AlreadyDecided)
async def respond_to_task(runtime: Runtime, id: str, body: AnswerBody) -> Task:
    """Answer a task's question."""
    return await runtime.tasks.respond(id, body.message)


@routes.add("POST", "/tasks/{id}/subscribe", NotFound, SessionClosed)
async def subscribe_to_task(runtime: Runtime, id: str, body: SubscribeBody) -> Task:
    """Have a session woken by one notice when a task ends."""
    return await runtime.tasks.subscribe(id, body.session_id)
