"""The work of `wakeful approvals`: through the process that has the state folder, or else on the folder itself."""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from pathlib import Path
from typing import Literal

import msgspec

from wakeful.cli.asking import describe
from wakeful.cli.discovery import find_server
from wakeful.cli.display import unless_closed
from wakeful.cli.job import Backend
from wakeful.cli.text import count, one_line, some, spelled_out
from wakeful.client import Client
from wakeful.errors import InvalidInput, NotFound, StateLocked
from wakeful.project.state import api_token, find_project, state_dir
from wakeful.schema.approvals import Approval, Decision
from wakeful.schema.parse import shown

PATIENCE_SECONDS = 5.0
"""How long the process that has the state folder may take to serve its API."""


async def list_pending(as_json: bool) -> None:
    async with _backend() as backend:
        pending = await _every(backend, "pending")
    if as_json:
        _say(json.dumps(msgspec.to_builtins(pending), indent=2))
    elif pending:
        _say(*(f"{approval.id}  {describe(approval)}\n" for approval in pending))
        _say("Answer with `wakeful approvals allow ID [--always]` or `wakeful approvals deny ID [--reason TEXT]`.")
    else:
        _say("Nothing waits for approval.")


async def answer(prefix: str, decision: Decision, reason: str | None = None) -> None:
    reason = reason and reason.encode(errors="replace").decode()  # an argument need not be UTF-8
    async with _backend() as backend:
        approval = await backend.decide(await _id_for(backend, prefix), decision, reason=reason)
    _say(f"{approval.state.capitalize()}: {one_line(f'{approval.agent}: {approval.tool} {approval.subject}')}")
    if decision == "always":
        _say(*(f"Allowed from now on: {spelled_out(rule)}" for rule in approval.rules))
    if not isinstance(backend, Client):
        _say("Nothing is running this project's work. It continues at the next `wakeful serve`.")


async def list_grants(as_json: bool) -> None:
    async with _backend() as backend:
        rules = await backend.grants()
    _say(json.dumps(rules, indent=2) if as_json else "\n".join(map(spelled_out, rules)) or "There are no grants.")


async def revoke(listed: str) -> None:
    async with _backend() as backend:
        granted = await backend.grants()
        rules = [listed] if listed in granted else [rule for rule in granted if spelled_out(rule) == listed]
        if not rules:
            raise NotFound(f"{shown(listed)} is not granted. `wakeful approvals grants` lists what is.")
        for rule in rules:
            await backend.revoke(rule)
    _say(f"Revoked: {spelled_out(listed)}")


async def _id_for(backend: Backend, prefix: str) -> str:
    if not prefix:
        raise InvalidInput("The id is empty. `wakeful approvals` lists the ids.")
    # Decided ones count too, or a prefix copied a while ago could come to mean a call that nobody has read.
    every = [approval.id for approval in await _every(backend, "all")]
    ids = [id for id in every if id.startswith(prefix) or id.partition("_")[2].startswith(prefix)]
    if not ids:
        raise NotFound(f"No approval's id starts with {shown(prefix)}. `wakeful approvals` lists the ids.")
    if len(ids) > 1:
        raise InvalidInput(f"{shown(prefix)} fits {count(len(ids), 'approval')}: {some(ids)}. Give more of the id.")
    return ids[0]


async def _every(backend: Backend, state: Literal["pending", "all"]) -> list[Approval]:
    page = await backend.approvals(state=state, limit=1000)
    found = list(page.items)
    while page.next:
        page = await backend.approvals(state=state, limit=1000, cursor=page.next)
        found += page.items
    return found


@asynccontextmanager
async def _backend() -> AsyncIterator[Backend]:
    async with AsyncExitStack() as stack:
        yield await _open(find_project(Path.cwd()), stack)


async def _open(workspace: Path, stack: AsyncExitStack) -> Backend:
    state, deadline = state_dir(workspace), time.monotonic() + PATIENCE_SECONDS
    while (server := find_server(state)) is None:
        from wakeful.runtime import Runtime

        try:
            return await stack.enter_async_context(Runtime(workspace, resume=False))
        except StateLocked:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(0.1)
    return await stack.enter_async_context(aclosing(Client(server.url, api_token(state))))


def _say(*lines: str) -> None:
    with unless_closed(sys.stdout, BrokenPipeError):
        print(*lines, sep="\n", flush=True)
