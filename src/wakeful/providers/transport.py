"""One attempt at a model call, over a shared pool of connections. Imported on first use, as aiohttp is slow to load."""

import asyncio
import os
import ssl
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from wakeful.providers.catalog import Endpoint
from wakeful.providers.exchange import Exchange, Route
from wakeful.providers.failures import Failure, http_failure
from wakeful.providers.watchdog import Watchdog
from wakeful.providers.wire import Reader

MAX_ERROR_BYTES = 256 * 2**10
USAGE_SECONDS = 15
"""How long to wait for the rest of a stream whose answer is already whole."""
DRAIN_SECONDS = 0.25
"""How long to wait for the end of a body after its last event, so that the connection can be used again."""
CA_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Transport:
    def __init__(self) -> None:
        self._pool = aiohttp.TCPConnector(limit=0)
        self._routes: dict[str, Route] = {}
        self._watchdog = Watchdog()

    async def close(self) -> None:
        self._watchdog.close()
        await self._pool.close()

    async def post(self, endpoint: Endpoint, url: str, headers: dict[str, str], body: bytes, reader: Reader) -> None:
        """Feed the response to `reader`, or raise `Failure`."""
        if url not in self._routes:
            target = URL(url)
            proxy = None if endpoint.loopback else find_proxy(target)
            encrypted = "https" in (target.scheme, proxy and proxy.scheme)
            self._routes[url] = Route(target, proxy, self._trust if encrypted else True)
        patience, deadline = endpoint.settings.idle_timeout_seconds, asyncio.Timeout(None)
        try:
            async with deadline:
                self._watchdog.allow(deadline, patience)
                exchange = await self._send(self._routes[url], headers, body)
                try:
                    if exchange.status // 100 != 2:
                        raise await _refusal(exchange)
                    await self._stream(exchange, reader, deadline, patience)
                finally:
                    exchange.close()
        except (aiohttp.ClientError, OSError) as error:
            if not (reader.complete or reader.ended):
                if deadline.expired():
                    raise Failure("transient", f"no progress in {patience:g} s (idle_timeout_seconds)") from None
                raise _connection_failure(error) from None
        finally:
            self._watchdog.forget(deadline)

    async def _stream(self, exchange: Exchange, reader: Reader, deadline: asyncio.Timeout, patience: float) -> None:
        while piece := await exchange.read():
            progress = reader.feed(piece)
            if reader.ended:
                if not exchange.ended:
                    self._watchdog.allow(deadline, DRAIN_SECONDS)
                    with suppress(Failure):
                        while await exchange.read():
                            pass
                return
            if progress:
                self._watchdog.allow(deadline, min(patience, USAGE_SECONDS) if reader.complete else patience)

    async def _send(self, route: Route, headers: dict[str, str], body: bytes) -> Exchange:
        """A server may close a connection as the pool hands it out, which llama.cpp does after each stream."""
        maybe_stale = route.has_answered
        while True:
            exchange = await route.send(self._pool, headers, body)
            try:
                await exchange.head()
            except BaseException as error:
                exchange.close()
                if not (maybe_stale and isinstance(error, ConnectionResetError)):
                    raise
                maybe_stale = False
            else:
                route.has_answered = True
                return exchange

    @cached_property
    def _trust(self) -> ssl.SSLContext | bool:
        """The default authorities and those that the environment names, or True for aiohttp's ready-made context."""
        named = {variable: paths for variable in CA_VARIABLES if (paths := os.environ.get(variable))}
        if not named:
            return True
        context = ssl.create_default_context()  # which reads SSL_CERT_DIR, a list, but passes over a bad file
        named.pop("SSL_CERT_DIR", None)
        for variable, path in named.items():
            try:
                context.load_verify_locations(*((None, path) if Path(path).is_dir() else (path,)))
            except OSError as error:
                raise Failure("fatal", f"{variable} names {path}, which gives no certificates: {error}") from None
        return context


def find_proxy(url: URL) -> URL | None:
    proxies = getproxies_environment()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or proxy_bypass_environment(f"{url.host}:{url.port}", proxies):
        return None
    with suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return proxy
    variable = f"{url.scheme if url.scheme in proxies else 'all'}_proxy".upper()
    raise Failure("fatal", f"{variable} must be an http or https URL. Change it, or add {url.host} to NO_PROXY")


async def _refusal(response: Exchange) -> Failure:
    if response.status // 100 == 3:
        location = response.headers.get("location", "").partition("?")[0]
        return Failure(
            "fatal", f"HTTP {response.status}: redirects aren't followed. Check base_url: it leads to {location}"
        )
    body = b""
    with suppress(Failure, OSError):  # the status alone says enough
        async with asyncio.timeout(USAGE_SECONDS):
            while len(body) < MAX_ERROR_BYTES and (piece := await response.read()):
                body += piece
    return http_failure(response.status, response.headers, body[:MAX_ERROR_BYTES])


def _connection_failure(error: Exception) -> Failure:
    if isinstance(error, aiohttp.ClientHttpProxyError):  # its text has the proxy's password
        return http_failure(error.status, {}, b"the proxy refused the connection")
    if isinstance(error, aiohttp.ClientSSLError):
        return Failure("fatal", f"{error}. Check base_url, or name a private authority's certificate in SSL_CERT_FILE")
    if isinstance(error, aiohttp.ClientConnectorError):
        return Failure("transient", f"can't connect to {error.host}:{error.port}: {error.strerror}")
    if isinstance(error, aiohttp.ClientResponseError):
        return Failure("transient", f"the response isn't HTTP: {error.message}")
    return Failure("transient", f"the connection broke: {str(error) or type(error).__name__}")
