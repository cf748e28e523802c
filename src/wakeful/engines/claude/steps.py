"""Reads one step, or one failure, from what the CLI says."""

import asyncio
from typing import Any, NamedTuple

import claude_agent_sdk as sdk

from wakeful.engines.claude import history
from wakeful.engines.claude.account import left_to_the_cli
from wakeful.engines.claude.process import Process
from wakeful.errors import ModelError
from wakeful.providers.anthropic.reader import AnthropicReader
from wakeful.providers.base import Listener, Prompt
from wakeful.providers.catalog import Endpoint
from wakeful.providers.failures import Failure, http_failure
from wakeful.schema.events import ModelRetry, Step

START_SECONDS = 60


class Answer(NamedTuple):
    step: Step
    model: str | None
    """The one that the provider says made it."""
    stop_reason: str


class Broken(Failure):
    """The response broke off. The CLI would keep the part that it has, so the retry must be a new process's."""

    def __init__(self, words: str) -> None:
        super().__init__("transient", words)


class Attempt:
    """One process's go at one model call."""

    def __init__(self, endpoint: Endpoint, prompt: Prompt, listener: Listener) -> None:
        self._endpoint = endpoint
        self._listener = listener
        self._names = {history.tool_name(spec.name): spec.name for spec in prompt.tools}
        self._reader: AnthropicReader | None = None
        self._model: str | None = None
        self._stop_reason: str | None = None
        self._retried = False
        self._error: sdk.AssistantMessage | None = None

    @property
    def started(self) -> bool:
        """The model has begun to answer."""
        return self._reader is not None

    async def read(self, process: Process) -> Answer | None:
        """None if the process diverged before calling. Raises `Failure`."""
        patience, grace = self._endpoint.settings.idle_timeout_seconds, START_SECONDS
        while True:
            try:
                async with asyncio.timeout(patience + grace):  # the CLI's own limit counts keep-alives as progress
                    message = await process.messages.get()
            except TimeoutError:
                raise Broken(f"no progress in {patience:g} s (idle_timeout_seconds)") from None
            grace = 0
            match message:
                case "diverged":
                    return None
                case sdk.StreamEvent(event=event):
                    if answer := self._read_event(event):
                        return answer
                case sdk.SystemMessage(subtype="api_retry", data=retry):
                    if self.started:
                        raise self._broken()
                    self._retried = True
                    reason = f"{self._endpoint.name}: {retry.get('error')}"
                    grace = retry.get("retry_delay_ms", 0) / 1000
                    self._listener.show(ModelRetry(reason=reason, attempt=retry.get("attempt", 1), delay_seconds=grace))
                case sdk.AssistantMessage() if message.error:
                    self._error = message
                case sdk.AssistantMessage(usage=usage) if usage and not self.started:  # its way round a 404
                    await self._listener.wasted()
                    raise Failure("fatal", "the endpoint doesn't stream, which the claude-cli engine needs")
                case sdk.ResultMessage():
                    kind = self._error.error if self._error else None
                    if kind in ("unknown", "server_error") and not (message.api_error_status or self._retried):
                        raise self._broken()  # before its first event
                    raise _failure(message, kind, self._endpoint)
                case ModelError():
                    raise Failure("fatal", str(message))

    def _read_event(self, event: dict[str, Any]) -> Answer | None:
        if event.get("type") == "message_start":
            if self.started:
                raise self._broken()
            self._reader = AnthropicReader(self._endpoint.name, self._names, 0, self._listener.show)
            self._model = event.get("message", {}).get("model")
        elif event.get("type") == "message_delta":
            self._stop_reason = event.get("delta", {}).get("stop_reason") or self._stop_reason
        if self._reader is None:
            return None
        self._reader.read_event(event)
        if not self._reader.ended:
            return None
        if not self._stop_reason:  # the CLI makes up the closing events of a stream that broke, but not this
            raise self._broken()
        return Answer(self._reader.step(), self._model, self._stop_reason)

    def _broken(self) -> Broken:
        blocks = self._error.content if self._error else []
        words = " ".join(block.text for block in blocks if isinstance(block, sdk.TextBlock))
        return Broken(words or "the response ended before it was complete")


def _failure(result: sdk.ResultMessage, kind: str | None, endpoint: Endpoint) -> Failure:
    """The CLI has done its retries."""
    words = result.result or " ".join(result.errors or ()) or "the Claude CLI ended its turn without an answer"
    own_account = left_to_the_cli(endpoint)
    # A subscription's limit lasts for hours. The CLI drops an error's code, so only the words tell of a quota.
    if kind == "billing_error" or (kind == "rate_limit" and (own_account or "quota" in words.lower())):
        return Failure("billing", words)
    if kind == "authentication_failed" and own_account:
        return Failure("fatal", f"{words}. Log in with the claude command, or set {endpoint.key_env}")
    failure = http_failure(result.api_error_status or 400, {}, words.encode())
    return Failure(failure.kind, words, status=result.api_error_status)
