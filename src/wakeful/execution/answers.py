"""Checks a final text against the schemas and types of the requests that it would answer (R6)."""

from typing import Any

from wakeful.core import answers
from wakeful.errors import InvalidInput
from wakeful.execution.lease import Lease
from wakeful.schema.checker import Checker, Verdict
from wakeful.schema.events import Event, RequestUpdated, Step
from wakeful.schema.output_type import OutputType
from wakeful.schema.records import OPEN_STATES, Request
from wakeful.store.queries import Queries
from wakeful.store.store import Store
from wakeful.tools.threads import in_thread

PROBLEM_CHARS = 4000


async def check_answer(checker: Checker, lease: Lease, step: Step) -> bool:
    """Follow up the step that left its run `unchecked`. Returns whether the run has ended."""
    requests = await lease.store.read(answers.due, lease.session_id)
    verdicts = {request.id: await _verdict(checker, request, step.text) for request in requests}
    return await lease.transact(answers.conclude, step, verdicts)


async def _verdict(checker: Checker, request: Request, text: str) -> Verdict:
    assert request.output_schema
    verdict = await checker.answer(request.output_schema, text)
    if not verdict.problems and (kind := checker.types.get(request.id)):
        try:
            await in_thread(kind.parse, verdict.json)
        except Exception as error:
            problems = (str(error) or repr(error))[:PROBLEM_CHARS]
            return Verdict(problems=problems.encode(errors="replace").decode())
    return verdict


async def hold_to_type(checker: Checker, store: Store, request_id: str, kind: OutputType) -> None:
    """A type can be stricter than its schema, and can't be stored. So it is kept here, until the request is settled."""

    def forget() -> None:
        checker.types.pop(request_id, None)
        store.feed.unsubscribe(request_id, notice)

    def notice(event: Event) -> None:
        if isinstance(event, RequestUpdated) and event.state not in OPEN_STATES:
            forget()

    await store.read(Queries.request, request_id)  # it is the caller's
    if request_id not in checker.types:
        store.feed.subscribe(request_id, notice)
    checker.types[request_id] = kind
    awaited = False
    try:
        request = await store.read(Queries.request, request_id)
        if request.output_schema is None:
            raise InvalidInput(f"The request {request_id} has no output_schema, so it has no output.", "output_type")
        awaited = request.is_open
    finally:
        if not awaited:
            forget()


async def instance(kind: OutputType, json: str, request_id: str) -> Any:
    try:
        return await in_thread(kind.parse, json)
    except Exception as error:
        raise InvalidInput(
            f"The answer to {request_id} fits the schema that it was sent with, but not this type: {error}",
            "output_type",
        ) from error
