"""The scripted model: an HTTP server that gives each call its agent's next step, or hands it to the test."""

import asyncio
import inspect
import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable
from dataclasses import replace
from typing import Self
from urllib.parse import unquote

import msgspec
from aiohttp import web

from wakeful.schema.config import Api, Provider
from wakeful.schema.events import CHARS_PER_TOKEN, TOKENS_PER_IMAGE
from wakeful.testing.answers import Answer, fail, say
from wakeful.testing.anthropic import AnthropicWire
from wakeful.testing.calls import TIMEOUT_SECONDS, Call, Step, within
from wakeful.testing.chat import ChatWire
from wakeful.testing.responses import ResponsesWire
from wakeful.testing.wire import Wire

PROVIDER = "scripted"
AGENT_HEADER = "X-Wakeful-Agent"
SESSION_HEADER = "X-Wakeful-Session"
WIRES: dict[Api, Wire] = {
    "chat": ChatWire(),
    "responses": ResponsesWire(),
    "anthropic": AnthropicWire(),
}
_WIRE_AT = {wire.path: wire for wire in WIRES.values()}


class ScriptedModel:
    """An async context manager. Leaving it raises the first error that a step or a bad request caused."""

    name = f"{PROVIDER}:model"

    def __init__(self, api: Api = "chat", *, context_window: int | None = None) -> None:
        if api not in WIRES:
            raise ValueError(f"api must be one of {', '.join(WIRES)}, not {api!r}")
        self.api = api
        self.context_window = context_window
        """With one, it counts each prompt's tokens, and refuses a prompt that has more."""
        self.summary: Step = say("The work so far.")
        """The step for every summary call. Those take nothing from a script."""
        self.calls: list[Call] = []
        self._numbers = itertools.count(1)
        self._scripts: defaultdict[str, deque[Step]] = defaultdict(deque)
        self._defaults: dict[str, Step] = {}
        self._waiting: defaultdict[str, dict[Call, asyncio.Future[Step]]] = defaultdict(dict)
        self._arrived: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._errors: list[BaseException] = []

    async def __aenter__(self) -> Self:
        self._http = web.Server(self._handle, handler_cancellation=True, access_log=None)
        self._listener = await asyncio.get_running_loop().create_server(self._http, "127.0.0.1", 0, backlog=4096)
        self._base_url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}{WIRES[self.api].base_path}"
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._listener.close()
        for connection in self._http.connections:
            if connection.transport:
                connection.transport.abort()  # which cancels its handler
        await self._http.shutdown()
        if self._errors:
            raise self._errors[0]

    @property
    def providers(self) -> dict[str, Provider]:
        headers = {AGENT_HEADER: "{agent}", SESSION_HEADER: "{session}"}
        return {PROVIDER: Provider(api=self.api, base_url=self._base_url, max_retries=0, headers=headers)}

    @property
    def settings_toml(self) -> str:
        """`name` and `providers` as settings. It opens no table, so any others may follow it."""
        provider, key = self.providers[PROVIDER], f"providers.{PROVIDER}"
        lines = [
            f'model = "{self.name}"',
            f'{key}.api = "{provider.api}"',
            f'{key}.base_url = "{provider.base_url}"',
            f"{key}.max_retries = {provider.max_retries}",
            *(f'{key}.headers.{name} = "{value}"' for name, value in provider.headers.items()),
        ]
        return "\n".join(lines) + "\n"

    @property
    def unanswered(self) -> list[Call]:
        """Calls that are still connected, and that neither a step nor the test has taken."""
        return [call for call in self.calls if call in self._waiting[call.agent]]

    def calls_of(self, agent: str) -> list[Call]:
        return [call for call in self.calls if call.agent == agent]

    def script(self, agent: str, *steps: Step) -> None:
        """Add steps for the agent's next calls, whichever of its sessions makes them."""
        self._scripts[agent].extend(steps)
        self._assign(agent)

    def always(self, agent: str, step: Step) -> None:
        """Set the step for every call of the agent beyond its script."""
        self._defaults[agent] = step
        self._assign(agent)

    async def next(self, agent: str, timeout: float = TIMEOUT_SECONDS) -> Call:
        """Take the agent's oldest unanswered call, or wait for one. It stays open until the test answers it."""

        async def take() -> Call:
            while not self._waiting[agent]:
                self._arrived[agent].clear()
                await self._arrived[agent].wait()
            return self._give(agent, Call._outcome)

        return await within(timeout, take(), lambda: self._explain_silence(agent))

    def _assign(self, agent: str) -> None:
        # A step also goes to a call that came before it, so that scripting never races with the runtime.
        script = self._scripts[agent]
        while self._waiting[agent] and (script or agent in self._defaults):
            self._give(agent, script.popleft() if script else self._defaults[agent])

    def _give(self, agent: str, step: Step) -> Call:
        call = next(iter(self._waiting[agent]))
        self._waiting[agent].pop(call).set_result(step)
        return call

    def _explain_silence(self, agent: str) -> str:
        lines = [
            f"{agent!r} has no model call waiting",
            f"calls so far, by agent: {dict(Counter(call.agent for call in self.calls))}",
            f"unanswered: {self.unanswered}",
        ]
        if agent in self._defaults:
            lines.append(f"always({agent!r}, ...) takes all of its calls")
        return "\n".join(lines + [f"earlier error: {error!r}" for error in self._errors[:1]])

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        if (wire := _WIRE_AT.get(request.path)) is None:
            return web.Response(status=404, text=f"The scripted model serves only {', '.join(_WIRE_AT)}.")
        data = await request.content.read()
        try:
            body = msgspec.json.decode(data)
            transcript = wire.read(body)
            agent, session_id = (unquote(request.headers[name]) for name in (AGENT_HEADER, SESSION_HEADER))
            call = Call(agent, session_id, body, transcript)
            self.calls.append(call)
            number = next(self._numbers)
            if fault := transcript.fault():
                raise AssertionError(f"{agent} sent an invalid transcript: {fault}")
            answer = await self._play_within_window(call, len(data))
            if answer.status == 200:
                return web.Response(
                    body=wire.stream(_as_offered(answer, call), number), content_type="text/event-stream"
                )
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # `pytest.fail` raises no ordinary exception
            self._errors.append(error)
            answer = fail(f"{type(error).__name__}: {error}")
        return web.Response(status=answer.status, body=wire.error(answer.text), content_type="application/json")

    async def _play_within_window(self, call: Call, size: int) -> Answer:
        if self.context_window is None:
            return await self._play(call)
        text_size = size - sum(len(image.data) for image in call.images)
        tokens = text_size // CHARS_PER_TOKEN + TOKENS_PER_IMAGE * len(call.images)
        if tokens > self.context_window:
            return fail(f"prompt is too long: {tokens} tokens > {self.context_window} maximum")
        answer = await self._play(call)
        return replace(answer, tokens=tokens + answer.tokens)

    async def _play(self, call: Call) -> Answer:
        waiting, assigned = self._waiting[call.agent], asyncio.get_running_loop().create_future()
        if call.is_summary:
            assigned.set_result(self.summary)
        else:
            waiting[call] = assigned
            self._assign(call.agent)
            self._arrived[call.agent].set()
        try:
            # Shielded, because the call is listed as waiting until this task next runs.
            step: Step | Awaitable[Step | None] | None = await asyncio.shield(assigned)
            while True:
                if inspect.isawaitable(step):
                    step = await step
                elif callable(step):
                    step = step(call)
                elif isinstance(answer := call._answer or step, Answer):
                    call._answer = answer
                    return answer
                else:
                    raise TypeError(f"the step for {call!r} gave {step!r}, where say(...) or use(...) was expected")
        except asyncio.CancelledError:
            waiting.pop(call, None)
            call._dropped.set()
            raise


def _as_offered(answer: Answer, call: Call) -> Answer:
    """The Claude CLI offers tools under longer names than a test knows them by."""
    names = {bare: tool["name"] for bare, tool in call.tools.items()}
    return replace(answer, tool_calls=tuple((names.get(name, name), given) for name, given in answer.tool_calls))
