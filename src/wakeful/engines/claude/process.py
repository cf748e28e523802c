"""One CLI process, held at every tool call and before every further model call until it is let on."""

import asyncio
import os
import shlex
import shutil
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Literal

import claude_agent_sdk as sdk

from wakeful.engines.claude import history
from wakeful.engines.claude.account import left_to_the_cli
from wakeful.engines.claude.environment import environment
from wakeful.errors import ModelError
from wakeful.providers import portable
from wakeful.providers.base import Prompt
from wakeful.providers.catalog import Endpoint
from wakeful.schema.events import ToolResult
from wakeful.tools.names import CLAUDE_OWN
from wakeful.tools.processes import on_lifeline, open_lifeline

CLI = Path(sdk.__file__).with_name("_bundled") / "claude"
HOOK_SECONDS = 20 * 86400  # about the most that its timers take
MAX_LINE_BYTES = 2**28
MAX_RESULT_CHARS = 500_000  # the highest that it accepts

Verdict = ToolResult | dict[str, Any] | None
"""For a call: the result that we have; or the arguments to run the CLI's own tool with; or nothing yet."""


class Process:
    def __init__(self, endpoint: Endpoint, prompt: Prompt, cwd: Path, scratch: Path) -> None:
        self.messages: asyncio.Queue[sdk.Message | ModelError | Literal["diverged"]] = asyncio.Queue()
        """`diverged`: its tool results aren't those of the transcript, so it must not go on."""
        self.asides: list[history.Entry] = []
        self.mirrored = asyncio.Event()
        self._history = history.history(prompt.session_id, prompt.turns, endpoint.provider)
        self.call_ids = self._history.call_ids
        """Those of earlier steps. The CLI would drop a call that repeats one."""
        self._verdicts: defaultdict[str, asyncio.Future[Verdict]] = defaultdict(asyncio.Future)
        self._own_results: defaultdict[str, asyncio.Future[sdk.ToolResultBlock | None]] = defaultdict(asyncio.Future)
        self._agreed: asyncio.Queue[dict[str, ToolResult]] = asyncio.Queue()
        self._next_result: ToolResult | None = None
        self._connected = False
        self._stderr: deque[str] = deque(maxlen=5)
        self._folder = scratch / os.urandom(8).hex()
        self._folder.mkdir(mode=0o700, parents=True)
        options = self._options(endpoint, prompt, cwd)
        self._lifeline = open_lifeline(self._folder)
        self.task = asyncio.create_task(self._live(options))
        self.task.add_done_callback(self._clean_up)

    def stop(self) -> None:
        """The launcher kills it at once, and `task` then ends."""
        self._lifeline.close()
        if not self._connected:  # the SDK would wait a minute for its greeting
            self.task.cancel()

    def decide(self, call_id: str, verdict: Verdict) -> None:
        if not self._verdicts[call_id].done():
            self._verdicts[call_id].set_result(verdict)

    async def own_result(self, call_id: str) -> sdk.ToolResultBlock | None:
        """None if the process ends first."""
        result = self._own_results[call_id]
        either: list[asyncio.Future[Any]] = [result, self.task]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return result.result() if result.done() else None

    def go_on(self, results: dict[str, ToolResult]) -> None:
        """Let it make the next model call, if it ends up with these results for its latest step."""
        for call_id, result in results.items():
            self.decide(call_id, result)
        self.call_ids.update(results)
        self._agreed.put_nowait(results)

    async def _live(self, options: sdk.ClaudeAgentOptions) -> None:
        async def first_message() -> AsyncIterator[dict[str, Any]]:
            message = {"role": "user", "content": self._history.message}
            yield {"type": "user", "message": message, "parent_tool_use_id": None}

        reason = "it gave no reason"
        try:
            async with sdk.ClaudeSDKClient(options) as client:
                self._connected = True
                if self._history.message:
                    await client.query(first_message())
                async for message in client.receive_messages():
                    self._receive(message)
        except Exception as error:
            reason = str(error)
        self.messages.put_nowait(ModelError(" ".join(["The Claude CLI ended early:", reason, *self._stderr])))

    def _clean_up(self, _: object) -> None:
        self._lifeline.close()
        shutil.rmtree(self._folder, ignore_errors=True)  # the launcher may never have started

    def _receive(self, message: sdk.Message) -> None:
        if not isinstance(message, sdk.UserMessage):
            self.messages.put_nowait(message)
            return
        for block in message.content:
            if isinstance(block, sdk.ToolResultBlock) and not self._own_results[block.tool_use_id].done():
                self._own_results[block.tool_use_id].set_result(block)

    # What the CLI calls

    async def _before_tool(self, event: Any, call_id: str | None, _: object) -> Any:
        verdict = await asyncio.shield(self._verdicts[call_id or ""])
        decision: dict[str, Any] = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
        if isinstance(verdict, dict):
            decision["updatedInput"] = verdict
        elif event["tool_name"].startswith(history.PREFIX):
            self._next_result = verdict  # it calls our tools one at a time
        else:
            decision["permissionDecision"] = "deny"
        return {"hookSpecificOutput": decision}

    async def _answer_tool(self, _: object) -> dict[str, Any]:
        result, self._next_result = self._next_result, None
        if result is None:
            return {"content": []}
        images = [{"type": "image", "data": image.data, "mimeType": image.media_type} for image in result.images]
        return {"content": [{"type": "text", "text": result.content}, *images], "is_error": result.is_error}

    async def _after_tools(self, event: Any, *_: object) -> Any:
        ours = {call_id: result.content for call_id, result in (await self._agreed.get()).items()}
        if ours != {call["tool_use_id"]: text_of(call.get("tool_response")) for call in event["tool_calls"]}:
            self.messages.put_nowait("diverged")
            await asyncio.Event().wait()
        self._verdicts.clear()
        self._own_results.clear()
        return {}

    async def load(self, _: object) -> Any:
        return self._history.entries or None

    async def append(self, _: object, entries: Any) -> None:
        self.asides += filter(None, map(history.as_aside, entries))
        if any(entry["type"] == "user" for entry in entries):
            self.mirrored.set()

    def _options(self, endpoint: Endpoint, prompt: Prompt, cwd: Path) -> sdk.ClaudeAgentOptions:
        system, launcher = self._folder / "system-prompt", self._folder / "launch"
        system.write_text(prompt.system, encoding="utf-8")
        command = shlex.join(on_lifeline(self._folder, str(CLI)))
        launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n', encoding="utf-8")
        launcher.chmod(0o700)
        variables = environment(endpoint, prompt, self._folder)
        if self._history.message is None:
            variables |= {"CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "1", "CLAUDE_CODE_RESUME_PROMPT": "Continue."}
        tools = [
            sdk.tool(
                history.tool_name(spec.name).removeprefix(history.PREFIX),
                spec.description,
                {"properties": {}} | portable.tool_schema(spec.parameters, typed=False),
                sdk.ToolAnnotations(maxResultSizeChars=MAX_RESULT_CHARS),
            )(self._answer_tool)
            for spec in prompt.tools
            if spec.name not in CLAUDE_OWN
        ]
        hooks: Any = {  # PostToolBatch isn't in the SDK's type
            "PreToolUse": [sdk.HookMatcher(hooks=[self._before_tool], timeout=HOOK_SECONDS, on_failure="block")],
            "PostToolBatch": [sdk.HookMatcher(hooks=[self._after_tools], timeout=HOOK_SECONDS)],
        }
        return sdk.ClaudeAgentOptions(
            cli_path=launcher,
            cwd=cwd,
            env=variables,
            stderr=self._stderr.append,
            max_buffer_size=MAX_LINE_BYTES,
            model=endpoint.model,
            effort=None if prompt.effort == "none" else "low" if prompt.effort == "minimal" else prompt.effort,
            thinking={"type": "disabled"} if prompt.effort == "none" else None,
            system_prompt={"type": "file", "path": str(system)},
            extra_args={"system-prompt-snapshot": "off"},  # or an edit to a daemon would never reach its model
            tools=[spec.name for spec in prompt.tools if spec.name in CLAUDE_OWN],
            mcp_servers={history.SERVER: sdk.create_sdk_mcp_server(history.SERVER, tools=tools)} if tools else {},
            strict_mcp_config=True,
            setting_sources=[],
            permission_mode="default",
            verbatim_prompts=True,  # or "@path" in a message would read that file
            include_partial_messages=True,
            hooks=hooks,
            session_store=self,  # type: ignore[arg-type]  # the protocol's other methods are optional
            session_store_flush="eager",
            resume=self._history.session_id if self._history.entries else None,
            # The user's own set-up remembers the id of a first attempt, and would refuse it to a second.
            session_id=None if self._history.entries or left_to_the_cli(endpoint) else self._history.session_id,
        )


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block.get("type") == "text")
    return content if isinstance(content, str) else ""
