"""One POST, on a connection of aiohttp's, with httptools as the parser.

The pool, DNS, TLS and proxies are aiohttp's. Its session and streams would add cookies, redirects, a task for each
request and flow control for each token. A model call uses none of that, and it made a step about a quarter dearer.
"""

import asyncio
import ssl
import zlib
from typing import cast

import aiohttp
from aiohttp.connector import Connection
from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser
from yarl import URL

from wakeful.providers.failures import Failure

MAX_RESPONSE_BYTES = 256 * 2**20  # a token takes about 300 bytes of a stream
MAX_HEAD_BYTES = 2**20
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30)
_FROM_THE_URLS = ("Host", "Authorization", "Proxy-Authorization")


class Route:
    """What all requests to one URL have in common."""

    def __init__(self, url: URL, proxy: URL | None, trust: ssl.SSLContext | bool) -> None:
        self._request = aiohttp.ClientRequest("POST", url, proxy=proxy, ssl=trust, loop=asyncio.get_running_loop())
        self._target = self._request.url if proxy and url.scheme == "http" else url.raw_path_qs
        self._headers: dict[str, str] = {}
        self.has_answered = False
        """So the pool may have a connection to it."""

    async def send(self, pool: aiohttp.BaseConnector, headers: dict[str, str], body: bytes) -> "Exchange":
        connection = await pool.connect(self._request, [], _TIMEOUT)
        if not self._headers:  # only now, as connecting adds the proxy's
            known = {name: self._request.headers[name] for name in _FROM_THE_URLS if name in self._request.headers}
            self._headers = known | {"Accept": "*/*", "Accept-Encoding": "gzip"}
        fields = {**self._headers, **headers, "Content-Length": len(body)}
        head = "".join([f"{name}: {value}\r\n" for name, value in fields.items()])
        if not head.count("\n") == head.count("\r") == len(fields) or "\0" in head:
            connection.release()
            raise Failure("fatal", "the key, or one of the provider's headers, has a line break or a NUL in it")
        return Exchange(connection, f"POST {self._target} HTTP/1.1\r\n{head}\r\n".encode(errors="replace") + body)


class Exchange(asyncio.Protocol):
    """Has the connection until `close`. The `on_` methods are the parser's callbacks."""

    def __init__(self, connection: Connection, request: bytes) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}
        """By their names in lower case."""
        self.ended = False
        self._reusable = False
        self._error: Exception | None = None
        self._size = 0
        self._pieces: list[bytes] = []
        self._unzipped: zlib._Decompress | None = None
        self._waiter: asyncio.Future[None] | None = None
        self.on_body = self._pieces.append
        self._parser = HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )
        self._connection = connection
        self._transport = cast(asyncio.Transport, connection.transport)
        self._pools_protocol = self._transport.get_protocol()
        self._transport.set_protocol(self)
        self._transport.write(request)  # not drained: a server may refuse a body before it has read it

    async def head(self) -> None:
        while not self.status:
            await self._more()

    async def read(self) -> bytes:
        """All of the body that has come since the last call. Empty at its end."""
        while self._pieces or not self.ended:
            if not self._pieces:
                await self._more()
                continue
            piece = b"".join(self._pieces)
            self._pieces.clear()
            if piece := self._unzip(piece) if self._unzipped else piece:
                return piece
        return b""

    def close(self) -> None:
        """Back to the pool if both bodies have ended. Otherwise hang up, at once, with whatever is still unsent."""
        if not self._transport.is_closing():
            self._transport.set_protocol(self._pools_protocol)
            del self._parser  # it refers back to this
            if self._reusable and not self._error and not self._transport.get_write_buffer_size():
                self._connection.release()
                return
            self._transport.abort()
        self._connection.close()

    def _more(self) -> asyncio.Future[None]:
        if self._error:
            raise self._error
        self._waiter = asyncio.get_running_loop().create_future()
        return self._waiter

    def _unzip(self, piece: bytes) -> bytes:
        assert self._unzipped
        try:
            piece = self._unzipped.decompress(piece, max(MAX_RESPONSE_BYTES - self._size, 0) + 1)
        except zlib.error as error:
            raise Failure("transient", f"the response can't be unpacked: {error}") from None
        self._size += len(piece)
        if self._size > MAX_RESPONSE_BYTES:
            raise _too_long()
        return piece

    def data_received(self, data: bytes) -> None:
        self._size += len(data)
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade) as error:
            self._error = Failure("transient", f"the response isn't HTTP: {error}")
        if self._size > (MAX_RESPONSE_BYTES if self.status else MAX_HEAD_BYTES):
            self._error, self.ended = _too_long(), False
            if self.status // 100 == 2:  # of a refusal, the start says enough
                self._pieces.clear()
        self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        self._pools_protocol.connection_lost(error)
        if self.status and not error and self.headers.keys().isdisjoint(("content-length", "transfer-encoding")):
            self.ended = True
        self._error = self._error or ConnectionResetError(str(error or "the server closed it"))
        self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode("latin-1").lower()] = value.decode("latin-1").strip()

    def on_headers_complete(self) -> None:
        if self.ended:
            raise ValueError("a second response")
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status
            if self.headers.get("content-encoding", "").lower() == "gzip":
                self._unzipped = zlib.decompressobj(wbits=31)

    def on_message_complete(self) -> None:
        if self.status:
            self.ended, self._reusable = True, self._parser.should_keep_alive()


def _too_long() -> Failure:
    return Failure("fatal", f"the response is longer than {MAX_RESPONSE_BYTES:,} bytes")
