"""`wakeful chat`: works out whom to talk to, and joins a conversation to a terminal or to pipes."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wakeful.cli.chat import files
from wakeful.cli.chat.conversation import Conversation
from wakeful.cli.chat.plain import Plain
from wakeful.cli.chat.view import View
from wakeful.cli.host.lookup import find_session
from wakeful.cli.host.process import end, logging_to, stop_signal
from wakeful.cli.host.reach import reach
from wakeful.cli.host.trust import confirm
from wakeful.cli.run.job import Backend, Order
from wakeful.cli.run.main import Runner
from wakeful.errors import InvalidInput, NotFound, SessionClosed
from wakeful.project.state import find_project, state_dir
from wakeful.schema.views import SessionInfo

DEFAULT_AGENT = "assistant"
RECAP_TURNS = 3


@dataclass(frozen=True)
class Options:
    agent: str | None
    resume: bool
    session: str | None
    model: str | None
    budget: dict[str, float]
    wait_for_approvals: bool


async def chat(options: Options) -> int:
    workspace = find_project(Path.cwd())
    confirm(workspace)
    state = state_dir(workspace)
    async with reach(quietly=True) as backend:  # The runtime that does the work warns.
        session = await _continued(backend, options, state)
        agent = session.agent if session else options.agent or DEFAULT_AGENT
        # A session may have a model of its own.
        model = await backend.model_for(agent, options.model) if options.model or not session else None
    order = Order(
        agent,
        "",
        session_id=session.id if session else None,
        cwd=str(Path.cwd()),
        model=options.model,
        budget=options.budget,
        wait_for_approvals=options.wait_for_approvals,
    )
    stop, view = stop_signal(), View()
    if is_interactive := sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb":
        from wakeful.cli.chat.prompt import Prompt
        from wakeful.cli.chat.scrollback import Scrollback

        view = scrollback = Scrollback()
        conversation = Conversation(order, view, stop, state, recap=RECAP_TURNS)
        talk = Prompt(conversation, scrollback, files.history_file(state)).run()
    else:
        conversation = Conversation(order, view, stop, state, recap=0)
        talk = Plain(conversation, view).run()
    view.note(" · ".join(filter(None, [f"Chat with {agent}", model, order.session_id])), "caption")
    logging.getLogger("wakeful.approvals").disabled = True  # The chat asks.
    with logging_to(view.warn, tracebacks=False):
        runner = Runner(workspace, conversation, view, stop)
        status = await _side_by_side(talk, runner, conversation, view, stop)
    return status or int(conversation.has_failed and not is_interactive)


async def _continued(backend: Backend, options: Options, state: Path) -> SessionInfo | None:
    if options.session is not None:
        session = await find_session(backend, options.session)
    elif not options.resume:
        return None
    elif latest := files.latest(state, options.agent):
        session = await backend.session(latest)
    else:
        raise NotFound(f"There is no chat{f' with {options.agent}' if options.agent else ''} to resume here.")
    if options.agent not in (None, session.agent):
        raise InvalidInput(f"Session {session.id} is of the agent {session.agent}, not {options.agent}.")
    if session.status == "closed":
        raise SessionClosed(f"Session {session.id} is closed. To read it: wakeful logs {session.id}")
    return session


async def _side_by_side(
    talk: Coroutine[Any, Any, None], runner: Runner, conversation: Conversation, view: View, stop: asyncio.Future[int]
) -> int:
    """The user's side and the runtime's. When either ends, so does the other."""
    talking, running = asyncio.create_task(talk), asyncio.create_task(runner.run())
    endings: list[asyncio.Future[Any]] = [talking, running, stop]
    await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    await end(talking)
    error = None if talking.cancelled() else talking.exception()
    has_hung_up = isinstance(error, EOFError | OSError)  # which can be noticed before its signal comes
    if error and not stop.done():
        stop.set_result(signal.SIGHUP if has_hung_up and sys.platform != "win32" else signal.SIGTERM)
    conversation.leave()
    if conversation.has_lost_server and not (stop.done() or running.done()):
        await end(running)
        view.warn("The server is away. Work that it has stored goes on when it is back, and nothing else was sent.")
        conversation.say_how_to_return()
        return 0
    status = await running
    if error and not has_hung_up:
        raise error
    return status
