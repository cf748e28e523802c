"""HTTP calls to a server, with its errors raised as they were raised there."""

import io
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cached_property
from ssl import SSLContext
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from wakeful.client.outage import Interrupted, Outage, Unreached
from wakeful.errors import ConfigError, InvalidInput, NotFound, TooLarge, Unauthorized, Unavailable, WakefulError
from wakeful.schema.parse import shown
from wakeful.schema.views import Request, Wait

T = TypeVar("T")
Route = tuple[str, ...]

_PROMPT = aiohttp.ClientTimeout(total=30)
_PATIENT = aiohttp.ClientTimeout(sock_connect=30)
_WATCHFUL = aiohttp.ClientTimeout(sock_connect=30, sock_read=60)
"""A machine that vanishes closes no connection. An event stream is never silent for this long."""
_ERRORS = {error.code: error for error in WakefulError.__subclasses__()}
_GATEWAY_STATUSES = (502, 503, 504)


class Connection:
    def __init__(self, url: str, token: str, ssl: SSLContext | None, reconnect_seconds: float) -> None:
        self.url = _checked_url(url)
        self._token, self._ssl = (token or "").strip(), ssl
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise ConfigError("A token is printable ASCII, and not blank.")
        self.reconnect_seconds = reconnect_seconds
        self.has_answered = self._closed = False

    @cached_property
    def _http(self) -> aiohttp.ClientSession:
        """It ignores proxy variables. It has no limit, since each wait and stream holds a connection."""
        connector = aiohttp.TCPConnector(limit=0, ssl=self._ssl or True)
        return aiohttp.ClientSession(connector=connector, headers={"Authorization": f"Bearer {self._token}"})

    def open(self) -> None:
        if self._closed:
            del self._http
            self._closed = False

    async def aclose(self) -> None:
        self._closed = True
        await self._http.close()

    async def call(self, result: type[T], method: str, path: Route, *, slow: bool = False, **rest: Any) -> T:
        """A change is tried again only if the server can't have seen it."""
        outage = Outage(self.reconnect_seconds)
        while True:
            with outage.bearing(Interrupted if method == "GET" else Unreached):
                return await self.once(result, method, path, _PATIENT if slow else _PROMPT, **rest)
            await outage.pause()

    async def send(self, result: type[T], path: Route, body: dict[str, Any], key: str) -> T:
        """A POST that its idempotency key makes safe to repeat."""
        try:
            data = msgspec.json.encode(body)
        except (TypeError, UnicodeEncodeError) as error:
            raise InvalidInput(f"The request can't be written as JSON: {error}") from None
        outage = Outage(self.reconnect_seconds)
        headers = {"Idempotency-Key": key, "Content-Type": "application/json"}
        while True:
            with outage.bearing(Interrupted, f"It may have been stored: repeat it with idempotency_key={key!r}."):
                # As a stream, since aiohttp would send megabytes of images in one blocking write.
                return await self.once(result, "POST", path, data=io.BytesIO(data), headers=headers)
            await outage.pause()

    async def wait(self, request_id: str, wait: Wait) -> Request:
        outage, path = Outage(self.reconnect_seconds), ("requests", request_id)
        outage.note_answer()
        while True:
            with outage.bearing(Interrupted, f"The work is not cancelled: wait again with request({request_id!r})."):
                if outage.began:  # a wait is silent, so only this tells that the server is back
                    await self.once(Request, "GET", path)
                    outage.note_answer()
                return await self.once(Request, "GET", path, self._long, params={"wait": wait})
            await outage.pause()

    async def stream(
        self, kind: Any, path: Route, *, endless: bool = True, headers: Callable[[], Any] = dict, **rest: Any
    ) -> AsyncGenerator[Any, None]:
        """The data of server-sent events, over as many connections as it takes. `headers` gives those of each."""
        outage, decoder = Outage(self.reconnect_seconds), msgspec.json.Decoder(kind)
        while True:
            with outage.bearing(Interrupted):
                async with self._open("GET", path, self._long, headers=headers(), **rest) as response:
                    outage.note_answer()
                    # aiohttp's own line reader refuses long lines, and an event can hold megabytes.
                    unfinished = bytearray()
                    async for chunk in response.content.iter_any():
                        unfinished += chunk
                        if b"\n" in chunk:
                            *lines, unfinished = unfinished.split(b"\n")
                            for line in lines:
                                if line.startswith(b"data:"):
                                    yield decoder.decode(line[5:])
                # A server that is stopping ends a stream just as if it were complete.
                if not self.reconnect_seconds or (not endless and await self.is_ready()):
                    return
                raise Interrupted(f"The server at {self.url} ended the stream.")
            await outage.pause()

    async def is_ready(self) -> bool:
        try:
            await self.once(dict[str, object], "GET", ("ready",))
        except Unavailable:
            return False
        return True

    async def once(
        self, result: type[T], method: str, path: Route, timeout: aiohttp.ClientTimeout = _PROMPT, **rest: Any
    ) -> T:
        async with self._open(method, path, timeout, **rest) as response:
            body = await response.read()
        try:
            return msgspec.json.decode(body, type=result)
        except msgspec.DecodeError as error:
            raise WakefulError(f"The answer from {self.url} isn't one of this version of Wakeful: {error}") from None

    @property
    def _long(self) -> aiohttp.ClientTimeout:
        return _WATCHFUL if self.reconnect_seconds else _PATIENT

    @asynccontextmanager
    async def _open(
        self, method: str, path: Route, timeout: aiohttp.ClientTimeout, **rest: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if self._closed:
            raise Unavailable("The client is closed. Use it inside `async with Client(...) as client`.")
        url = URL(self.url + "".join(map(_segment, path)), encoded=True)
        try:
            async with self._http.request(method, url, timeout=timeout, allow_redirects=False, **rest) as response:
                if response.status >= 300:
                    raise await self._refusal(response)
                self.has_answered = True
                yield response
        except aiohttp.ClientSSLError as error:
            raise ConfigError(f"There is no secure connection to {self.url}: {error}") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            unreached = isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError)
            raise (Unreached if unreached else Interrupted)(f"The server at {self.url} doesn't answer.") from error

    async def _refusal(self, response: aiohttp.ClientResponse) -> WakefulError:
        server, status = f"The server at {self.url}", response.status
        if status < 400:
            target = shown(response.headers.get("Location", ""))
            return ConfigError(f"{server} redirects to {target}, and the token is sent nowhere else. Correct the URL.")
        if status == 401:
            return Unauthorized(f"{server} refused the token. Use its WAKEFUL_TOKEN, or one that its admin has made.")
        problem = await response.json() if response.content_type == "application/problem+json" else {}
        if "code" not in problem:  # so it is a proxy's, or another program's
            failure = Interrupted if status in _GATEWAY_STATUSES else Unavailable
            return failure(f"{server} answered {status} {response.reason}.")
        kind = _ERRORS.get(problem["code"], WakefulError)
        if issubclass(kind, InvalidInput | TooLarge):
            return kind(problem["detail"], problem.get("field"))
        return (Interrupted if kind is Unavailable else kind)(problem["detail"])


def given(**values: Any) -> dict[str, Any]:
    """Those that aren't None."""
    return {name: value for name, value in values.items() if value is not None}


def query_of(**values: object) -> dict[str, Any]:
    return {name: str(value).lower() if isinstance(value, bool) else value for name, value in given(**values).items()}


def _checked_url(text: str) -> str:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.password or url.query or url.fragment:
        raise ConfigError("A server's URL is http:// or https://, a host, and at most a port and a path.")
    return str(url).rstrip("/")


def _segment(name: str) -> str:
    if name in ("", ".", "..") or "/" in name:  # it would address another route
        raise NotFound(f"There is nothing with the name or id {name[:100]!r}.")
    return "/" + quote(name, safe="", errors="replace")
