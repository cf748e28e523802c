"""What any durable runtime in Python has to pay: the HTTP call, and a synced commit before and after a step's tools."""

import asyncio
import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import aiohttp
from msgspec import Raw, Struct, json
from uvloop import run as run

from benchmarks.script import MODEL, PROMPT, Chat, work

Tool = Callable[..., Awaitable[str]]


class Function(Struct):
    name: str = ""
    arguments: str = ""


class ToolCall(Struct):
    function: Function
    index: int = 0
    id: str = ""
    type: str = "function"


class Delta(Struct):
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()


class Choice(Struct):
    delta: Delta


class Chunk(Struct):
    choices: list[Choice]


class Journal:
    """Sessions that save in the same turn of the event loop share a commit."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("sessions.db")
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = FULL")
        self._database.execute("CREATE TABLE messages (session, position, message, PRIMARY KEY (session, position))")
        self._rows: list[tuple[int, int, bytes]] = []
        self._committed: asyncio.Future[None]

    async def save(self, session: int, history: list[Raw], messages: list[dict[str, Any]]) -> None:
        if not self._rows:
            loop = asyncio.get_running_loop()
            self._committed = loop.create_future()
            loop.call_soon(self._commit)
        for encoded in map(json.encode, messages):
            self._rows.append((session, len(history), encoded))
            history.append(Raw(encoded))
        await self._committed

    def _commit(self) -> None:
        with self._database:
            self._database.executemany("INSERT INTO messages VALUES (?, ?, ?)", self._rows)
        self._rows.clear()
        self._committed.set_result(None)


class Floor:
    def __init__(self, url: str) -> None:
        self._url = f"{url}/chat/completions"
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), headers={"Content-Type": "application/json"}
        )
        self._journal = Journal()
        self._sessions = itertools.count()
        self._decode = json.Decoder(Chunk).decode

    async def chat(self, tool: Tool | None, message: str) -> str:
        history: list[Raw] = []
        request = {"model": MODEL, "stream": True, "messages": history}
        if tool:
            request["tools"] = [{"type": "function", "function": {"name": tool.__name__}}]
        save = partial(self._journal.save, next(self._sessions), history)
        await save([{"role": "system", "content": PROMPT}, {"role": "user", "content": message}])
        while True:
            text, calls = await self._ask(request)
            await save([{"role": "assistant", "content": text, "tool_calls": calls}])
            if not (tool and calls):
                return text
            uses = [_use(tool, call) for call in calls]
            await save(await asyncio.gather(*uses) if len(uses) > 1 else [await uses[0]])

    async def _ask(self, request: dict[str, Any]) -> tuple[str, list[ToolCall]]:
        pieces, fragments, unfinished = [], defaultdict(list), b""
        async with self._http.post(self._url, data=json.encode(request)) as response:
            async for received in response.content.iter_any():
                *events, unfinished = (unfinished + received).split(b"\n\n")
                for event in events:
                    if event != b"data: [DONE]":
                        for choice in self._decode(event.removeprefix(b"data: ")).choices:
                            pieces.append(choice.delta.content)
                            for fragment in choice.delta.tool_calls:
                                fragments[fragment.index].append(fragment)
        for parts in fragments.values():
            parts[0].function.arguments = "".join(part.function.arguments for part in parts)
        return "".join(pieces), [parts[0] for parts in fragments.values()]


async def _use(tool: Tool, call: ToolCall) -> dict[str, Any]:
    return {"role": "tool", "tool_call_id": call.id, "content": await tool(**json.decode(call.function.arguments))}


async def agents(url: str) -> dict[str, Chat]:
    floor = Floor(url)

    async def hand_over(message: str) -> str:
        return await floor.chat(None, message)

    return {"worker": partial(floor.chat, work), "lead": partial(floor.chat, hand_over)}
