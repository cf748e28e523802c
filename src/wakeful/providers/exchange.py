"""One POST on aiohttp's connections, below its `ClientSession`.

The pool, TLS, proxies and the parser are aiohttp's. A session would add cookies, redirects, tracing and a task for each
body, none of which a model call uses, and which cost about 15% of a whole step.
"""

import asyncio
import ssl

import aiohttp
from aiohttp.connector import Connection
from aiohttp.http import RawResponseMessage, StreamWriter
from yarl import URL

_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30)


class Route:
    """What all requests to one URL have in common."""

    def __init__(self, url: URL, proxy: URL | None, trust: ssl.SSLContext | bool) -> None:
        self._request = aiohttp.ClientRequest("POST", url, proxy=proxy, ssl=trust, loop=asyncio.get_running_loop())
        target = self._request.url if proxy and url.scheme == "http" else url.raw_path_qs
        self._line = f"POST {target} HTTP/1.1"
        self.has_answered = False
        """So the pool may have a connection to it."""

    async def connect(self, pool: aiohttp.BaseConnector) -> Connection:
        return await pool.connect(self._request, [], _TIMEOUT)

    async def send(
        self, connection: Connection, headers: dict[str, str], body: bytes
    ) -> tuple[RawResponseMessage, aiohttp.StreamReader]:
        """Returns the response's head, and its body as it comes."""
        protocol = connection.protocol
        assert protocol is not None
        protocol.set_response_params(read_until_eof=True)
        head = self._request.headers.copy()
        head.update(headers)
        head["Content-Length"] = str(len(body))
        writer = StreamWriter(protocol, self._request.loop)
        await writer.write_headers(self._line, head)
        await writer.write(body, drain=False)  # a server may refuse a body before it has read it
        while True:
            response, content = await protocol.read()
            if response.code >= 200:
                self.has_answered = True
                return response, content
