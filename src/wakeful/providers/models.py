"""Model calls, with retries and prices, whatever the API."""

import asyncio
import random
import time
from collections.abc import Callable, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from wakeful.providers.base import Listener, Model, Prompt
from wakeful.providers.catalog import Endpoint, resolve
from wakeful.providers.explaining import MAX_ASKED_DELAY_SECONDS, as_error, explain
from wakeful.providers.failures import Failure
from wakeful.providers.omissions import Omissions
from wakeful.providers.prices import Prices
from wakeful.providers.wire import BYTES_PER_TOKEN, Wire
from wakeful.schema.config import Provider
from wakeful.schema.events import ModelRetry, Step, Turn, Usage

if TYPE_CHECKING:
    from wakeful.providers.transport import Transport

WIRES = {
    "chat": "wakeful.providers.chat.request:ChatWire",
    "responses": "wakeful.providers.responses.request:ResponsesWire",
    "anthropic": "wakeful.providers.anthropic.request:AnthropicWire",
}
"""By API. Each is imported when it is first used."""
FIRST_DELAY_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 60
MAX_CORRECTIONS = 2
"""How often, in one call, a model is told that its provider refused its tool call."""


class Models:
    """What all of a runtime's model calls share: connections, cool-downs and prices."""

    def __init__(self) -> None:
        self.prices = Prices()
        self.cool_until: dict[tuple[str, str | None], float] = {}
        """By URL and key variable."""
        self.on_cool_down: Callable[[tuple[str, str | None], float], None] = lambda key, seconds: None
        self._transport: Transport | None = None

    def open(self, model: str, providers: Mapping[str, Provider]) -> Model:
        """`PROVIDER:MODEL`, for one prompt. Raises `ConfigError` if something that it needs isn't set."""
        return HttpModel(self, resolve(model, providers))

    @property
    def transport(self) -> "Transport":
        if self._transport is None:
            from wakeful.providers.transport import Transport

            self._transport = Transport()
        return self._transport

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        await self.prices.close()
        if transport is not None:
            await transport.close()


class HttpModel:
    def __init__(self, models: Models, endpoint: Endpoint) -> None:
        self.name = endpoint.name
        self._models = models
        self.endpoint = endpoint
        self._wire = _wire_class(endpoint.api)(endpoint)
        self._cool_key = self._wire.url, endpoint.key_env
        self._headers: dict[str, str] = {}
        self._omissions = Omissions(endpoint, [])

    async def cost(self, usage: Usage) -> float | None:
        return await self._models.prices.cost(self.endpoint, usage)

    async def complete(self, prompt: Prompt, listener: Listener) -> Step:
        if not self._headers:  # its first call
            self._headers = {"Content-Type": "application/json", "User-Agent": "wakeful", **self._wire.auth}
            if name := self.endpoint.quirks.cache_key_header:
                self._headers[name] = prompt.session_id
            self._headers |= self.endpoint.headers(prompt.agent, prompt.session_id)
            self._omissions = Omissions(self.endpoint, prompt.turns)
            if not self.endpoint.quirks.reports_cost:
                self._models.prices.prepare(self.endpoint)
        step = await self._call(prompt, listener)
        if step.usage.cost_usd is None:
            step.usage.cost_usd = await self.cost(step.usage)
        return step

    async def _call(self, prompt: Prompt, listener: Listener) -> Step:
        retries = corrections = 0
        while True:
            while (wait := self._cool_down()) > 0:
                await _wait(listener, f"{self.name}: the provider asked for a pause", retries, _spread(wait))
            view = self._omissions.view(prompt)
            body, reader = self._wire.body(view), self._wire.reader(listener)
            try:
                await self._models.transport.post(self.endpoint, self._wire.url, self._headers, body, reader)
                step = reader.step()
                self._check_prompt_was_whole(body, view.turns, step.usage)
                self._omissions.record(step, prompt.turns)
                return step
            except Failure as caught:
                failure = caught  # handled out here, so that no later error has it as its context

            if not reader.started and self._wire.adapt(failure):
                continue
            retries += 1
            corrections += failure.kind == "bad_tool_call"
            delay = self._delay(failure, retries)
            if reader.started:
                await listener.wasted()
            giving_up = delay is None or retries > self.endpoint.settings.max_retries or corrections > MAX_CORRECTIONS
            reason = f"{self.name}: {explain(self.endpoint, failure)}"
            if part := self._omissions.widen(failure, prompt.turns, giving_up=giving_up):
                self._wire = _wire_class(self.endpoint.api)(self.endpoint)
                await _wait(listener, f"{reason} (leaving out {part})", retries, 0)
                retries -= 1  # it is another request, and `widen` runs out by itself
                continue
            if giving_up:
                raise as_error(self.endpoint, failure, retries)
            if failure.kind == "bad_tool_call":
                self._wire.remark(
                    f"[Your tool call was refused, and nothing ran. Correct it. {explain(self.endpoint, failure)}]"
                )
            await _wait(listener, reason, retries, delay or 0)

    def _cool_down(self) -> float:
        return self._models.cool_until.get(self._cool_key, 0) - time.monotonic()

    def _delay(self, failure: Failure, retries: int) -> float | None:
        """Seconds until the next attempt, or None if there is no point in one. A rate limit holds back every caller."""
        if failure.kind == "bad_tool_call":
            return 0
        if failure.kind not in ("transient", "rate_limit") or (failure.delay or 0) > MAX_ASKED_DELAY_SECONDS:
            return None
        delay = failure.delay or _backoff(retries)
        if failure.delay or failure.kind == "rate_limit":
            delay = max(delay, self._cool_down())
            self._models.cool_until[self._cool_key] = time.monotonic() + delay
            self._models.on_cool_down(self._cool_key, delay)
        return _spread(delay)

    def _check_prompt_was_whole(self, body: bytes, turns: list[Turn], usage: Usage) -> None:
        setting = self.endpoint.quirks.window_setting
        if setting is None or usage.estimated or not usage.input_tokens:
            return
        # Characters, and no spaces, so that neither a script nor indentation is mistaken for a cut.
        images = sum(len(image.data) for turn in turns if not isinstance(turn, Step) for image in turn.images)
        sent = (len(body.decode()) - body.count(b" ") - images) // BYTES_PER_TOKEN
        if sent > 2048 and usage.input_tokens < 0.6 * sent:
            raise Failure(
                "fatal",
                f"the server read only {usage.input_tokens:,} of about {sent:,} tokens, and dropped the rest. "
                f"Start it with a higher {setting}",
            )


@cache
def _wire_class(api: str) -> Callable[[Endpoint], Wire]:
    wire_class: Callable[[Endpoint], Wire] = resolve_name(WIRES[api])
    return wire_class


async def back_off(listener: Listener, reason: str, retries: int) -> None:
    await _wait(listener, reason, retries, _spread(_backoff(retries)))


def _backoff(retries: int) -> float:
    return min(FIRST_DELAY_SECONDS * 2.0 ** min(retries - 1, 30), MAX_BACKOFF_SECONDS)


def _spread(seconds: float) -> float:
    """Jitter, so that agents that were refused together don't return together."""
    return seconds * random.uniform(1.01, 1.3) + 0.002  # timers may fire a millisecond early


async def _wait(listener: Listener, reason: str, attempt: int, seconds: float) -> None:
    listener.show(ModelRetry(reason=reason, attempt=attempt, delay_seconds=seconds))
    await asyncio.sleep(seconds)
