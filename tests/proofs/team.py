"""A real runtime whose model calls wait until they are picked, and the moves that can be made on it."""

import asyncio
import itertools
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.proofs import invariants
from tests.proofs.history import History, listing
from tests.proofs.invariants import SETTLED, Stop, message_of
from tests.rig import Rig
from wakeful import Agent
from wakeful.errors import AlreadyDecided, SessionClosed
from wakeful.testing import ScriptedModel, fail, say, use_all

TOOLS = [
    "agent_spawn",
    "agent_message",
    "agent_control",
    "sleep",
    "task_create",
    "task_respond",
    "task_subscribe",
    "ask_user",
]
AGENTS = {name: Agent(name=name, tools=TOOLS, wake_on=name) for name in ("any", "all")}
TEXT_FIELDS = {"agent_message": "message", "task_create": "input", "task_respond": "message", "ask_user": "question"}
LONG_TIMEOUT_SECONDS = 3600
PATIENCE_SECONDS = 10


def pick(choices, number):
    """Any number fits any list, so what Hypothesis draws never depends on the runtime's timing."""
    return choices[number % len(choices)]


class Team:
    def __init__(self):
        self.sessions = []
        self._waiting = {}
        self._stops = []
        self._sent = {}
        self._numbers = itertools.count(1)
        self._resources = AsyncExitStack()

    async def start(self, wake_window_ms, size):
        """At `size` sessions, spawns turn into messages. A small team meets the same few peers in many states."""
        self._size = size
        folder = Path(self._resources.enter_context(TemporaryDirectory()))
        self._model = await self._resources.enter_async_context(ScriptedModel())
        self._rig = Rig(self._model, folder)
        self._resources.push_async_callback(self._rig.stop)
        for agent in AGENTS:
            self._model.always(agent, self._wait_to_be_picked)
        await self._rig.start(*AGENTS.values(), wake_window_ms=wake_window_ms)

    async def close(self):
        await self._resources.aclose()

    @property
    def _runtime(self):
        return self._rig.runtime

    async def _wait_to_be_picked(self, call):
        answer = self._waiting[call] = asyncio.get_running_loop().create_future()
        try:
            return await answer
        finally:
            self._waiting.pop(call, None)

    def _calls(self):
        """In the order of their sessions, as they arrive in any."""
        return [
            call
            for session in self.sessions
            for call, answer in self._waiting.items()
            if call.session_id == session.id and not answer.done()
        ]

    def _text(self, kind):
        return f"<{kind} {next(self._numbers)}>"

    # Moves

    async def ask(self, agent, to=None, **options):
        """From outside, to a new session of `agent` or to an existing one."""
        text, session = self._text("ask"), None if to is None else pick(self.sessions, to)
        with suppress(SessionClosed):
            agent, session_id = (session.agent, session.id) if session else (agent, None)
            request = await self._runtime.chat(agent, text, session_id=session_id, wait="none", **options)
            self._sent[request.request_id] = text

    async def create_task(self, agent):
        text = self._text("ask")
        self._sent[(await self._runtime.tasks.create(agent, text)).request_id] = text

    async def answer(self, which, blank=None, uses=(), fails=False):
        if not self._calls():
            await self.ask("any", which)
            return
        call = pick(self._calls(), which)
        text = self._text("text") if blank is None else blank
        tool_calls = [self._tool_call(call.session_id, **use) for use in uses]
        self._waiting[call].set_result(fail("The provider is down.") if fails else use_all(tool_calls, text))

    def _tool_call(self, caller_id, tool, to=None, **arguments):
        if tool in ("agent_spawn", "task_create") and len(self.sessions) >= self._size:
            tool, to, arguments = "agent_message", ("child", 0), dict(arguments.get("initial_message", {}))
        if to is not None:
            arguments["session_id"] = self._address(caller_id, *to)
        if tool == "task_subscribe":  # a creator can't, and answers the task's question instead
            tasks = [each for each in self.sessions if each.mode == "task" and each.id != caller_id]
            asking = [each for each in tasks if each.parent_id == caller_id and each.approvals]
            task = pick(asking or tasks or self.sessions, arguments.pop("task"))
            tool, arguments["task_id"] = "task_respond" if task.parent_id == caller_id else tool, task.id
        if field := TEXT_FIELDS.get(tool):
            arguments[field] = self._text(field)
        if "initial_message" in arguments:
            arguments["initial_message"] = {"message": self._text("job"), **arguments["initial_message"]}
        return tool, arguments

    def _address(self, caller_id, relation, number):
        children = [session for session in self.sessions if session.parent_id == caller_id]
        if relation == "parent" and any(session.id == caller_id and session.parent_id for session in self.sessions):
            return "parent"
        others = [session for session in self.sessions if session.id != caller_id] or self.sessions
        return pick(children if relation != "anybody" and children else others, number).id

    async def answer_a_question(self, which):
        if questions := await listing(self._runtime.approvals):
            with suppress(AlreadyDecided):
                await self._runtime.answer(pick(questions, which).id, self._text("answer"))

    async def stop(self, which, tree, close):
        session, calls, earliest = pick(self.sessions, which), self._calls(), time.time()
        await (self._runtime.close if close else self._runtime.cancel)(session.id, tree=tree)
        self._stops.append(Stop(session.id, tree, earliest, time.time()))
        stopped = (await self._runtime.tree(session.id)).sessions if tree else [session]
        for call in calls:
            if any(call.session_id == each.id for each in stopped):
                await call.hung_up()

    async def restart(self):
        await self._rig.stop()
        for call in self._calls():
            await call.hung_up()
        await self._rig.restart()

    # Waiting

    async def settle(self):
        """Wait until every run is waiting for the model, or is blocked on a request that is still open."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while stirring := await self._stirring():
            if time.monotonic() > deadline:
                raise AssertionError(f"stuck: {stirring.id} neither calls the model nor waits for an open request")
            await asyncio.sleep(0.001)

    async def _stirring(self):
        self.sessions = await listing(self._runtime.sessions)
        asking = {call.session_id for call in self._calls()}
        awaited = {}
        for session in self.sessions:
            if session.status == "running" and session.id not in asking:
                calls = await self._unfinished_calls(session)
                if not calls or any('"timeout_seconds": 0' in call.arguments for call in calls):
                    return session
                awaited |= {message_of(call): session for call in calls}
        for session in self.sessions if awaited else []:
            if session.status in ("running", "waiting"):
                for mail in await listing(self._runtime.mail, session.id):
                    if mail.kind == "request" and mail.state not in SETTLED:
                        awaited.pop(mail.text, None)
        return next(iter(awaited.values()), None)

    async def _unfinished_calls(self, session):
        turns = await listing(self._runtime.messages, session.id)
        finished = {turn.tool_call_id for turn in turns}
        return [call for turn in turns for call in turn.tool_calls if call.id not in finished]

    async def faults_at_rest(self):
        """Have the model end every run that it is asked about, and answer every question. Then look."""
        for _ in range(1000):
            await self.settle()
            if not self._calls():
                if not await listing(self._runtime.approvals):
                    break
                await self.answer_a_question(0)
            for call in self._calls():
                self._waiting[call].set_result(say(self._text("text")))
        history = await History.of(self._runtime)
        faults = invariants.faults(history, self._stops)
        received = {mail.id: mail.text for mail in history.mail_of_kind("request") if not mail.from_session_id}
        if received != self._sent:
            faults.append(f"lost or doubled: {self._sent} was sent from outside, and {received} arrived")
        return faults
