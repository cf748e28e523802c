"""Our log records: the ids that they carry, and a line for each start and end of a run."""

import logging
from functools import partial

from wakeful.execution.probes import running
from wakeful.schema.events import RunFinished, RunResumed, RunStarted
from wakeful.store import telemetry as reads
from wakeful.store.store import Store
from wakeful.store.transaction import Transaction
from wakeful.telemetry.secrets import hider

LOGGERS = ("wakeful", "wakeful.approvals", "wakeful.providers.prices")
"""Those that a run writes to. A logger's filter doesn't see its children's records."""

log = logging.getLogger("wakeful")


def watch(store: Store) -> None:
    for name in LOGGERS:
        logging.getLogger(name).addFilter(_prepare)
    if log.isEnabledFor(logging.INFO):
        store.observers.append(_tell_of_runs)


def add_ids(record: logging.LogRecord) -> bool:
    """A filter that gives a record `session_id`, `trace_id` and `run_id`. Outside a run they are None."""
    run = running.get(None)
    for name in ("session_id", "trace_id", "run_id"):
        vars(record).setdefault(name, getattr(run, name) if run and not run.over else None)
    return True


def _prepare(record: logging.LogRecord) -> bool:
    """Here, and not in a formatter, so that it holds for an embedding program's handlers too."""
    hide, message = hider(), record.getMessage()
    if (safe := hide(message)) != message:
        record.msg, record.args = safe, None
    if record.exc_info:
        traceback = logging.Formatter().formatException(record.exc_info)
        if (safe := hide(traceback)) != traceback:
            record.exc_info, record.exc_text = None, safe
    return add_ids(record)


async def _tell_of_runs(tx: Transaction) -> None:
    for event in tx.events:
        if not isinstance(event, RunStarted | RunResumed | RunFinished):
            continue
        session, run = await tx.lock(event.session_id), await reads.run(tx, event.run_id)
        ids = {"session_id": session.id, "trace_id": run.trace_id, "run_id": run.id}
        info = partial(log.info, extra=ids | {"event": event.type, "agent": session.agent})
        if isinstance(event, RunFinished):
            line = "Run of %s %s after %.2f s, steps: %d, tokens: %d.%s"
            figures = tx.now - run.created_at, run.steps, run.tokens, f" {event.reason}" if event.reason else ""
            tx.after_commit.append(partial(info, line, session.agent, event.outcome, *figures))
        else:
            tx.after_commit.append(partial(info, "Run of %s %s.", session.agent, event.type.removeprefix("run.")))
