"""HTTP calls to a server, with its errors raised as they were raised there."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec

from wakeful.errors import Unauthorized, Unavailable, WakefulError
from wakeful.schema.views import Wait

T = TypeVar("T")

_PROMPT = aiohttp.ClientTimeout(total=30)
PATIENT = aiohttp.ClientTimeout(sock_connect=30)
_ERRORS = {error.code: error for error in WakefulError.__subclasses__()}


class Connection:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        self.has_answered = False
        # aiohttp ignores proxy variables by default, so the token stays on this machine.
        self._http = aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {token}"})

    async def aclose(self) -> None:
        await self._http.close()

    async def call(self, result: type[T], method: str, path: tuple[str, ...], wait: Wait = "none", **rest: Any) -> T:
        async with self.open(method, path, _PROMPT if wait == "none" else PATIENT, **rest) as response:
            return msgspec.json.decode(await response.read(), type=result)

    async def stream(self, kind: Any, path: tuple[str, ...], **rest: Any) -> AsyncGenerator[Any, None]:
        """The data of server-sent events."""
        decoder = msgspec.json.Decoder(kind)
        async with self.open("GET", path, PATIENT, **rest) as response:
            # aiohttp's own line reader refuses long lines, and an event can hold megabytes.
            unfinished = bytearray()
            async for chunk in response.content.iter_any():
                unfinished += chunk
                if b"\n" in chunk:
                    *lines, unfinished = unfinished.split(b"\n")
                    for line in lines:
                        if line.startswith(b"data:"):
                            yield decoder.decode(line[5:])

    @asynccontextmanager
    async def open(
        self, method: str, path: tuple[str, ...], timeout: aiohttp.ClientTimeout, **rest: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        route = "".join(f"/{quote(part, safe='')}" for part in path)
        try:
            async with self._http.request(method, route, timeout=timeout, **rest) as response:
                if not response.ok:
                    raise await self._refusal(response)
                self.has_answered = True
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"The server at {self.url} doesn't answer.") from error

    async def _refusal(self, response: aiohttp.ClientResponse) -> WakefulError:
        if response.status == 401:
            return Unauthorized(
                f"The server at {self.url} refused the token. Give WAKEFUL_TOKEN the value that it has for the server."
            )
        if response.content_type != "application/problem+json":
            return Unavailable(f"The server at {self.url} answered {response.status} {response.reason}.")
        problem = await response.json()
        return _ERRORS.get(problem["code"], WakefulError)(problem["detail"])


def given(**values: Any) -> dict[str, Any]:
    """For a query or a body: those that aren't None."""
    return {name: value for name, value in values.items() if value is not None}
