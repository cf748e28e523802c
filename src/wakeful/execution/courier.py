"""Delivers what is in the outbox, at least once, signed as the Standard Webhooks specification has it."""

import asyncio
import base64
import contextvars
import hmac
import logging
import os
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple

import aiohttp
from yarl import URL

from wakeful.errors import ConfigError, Unavailable
from wakeful.execution.clock import wait_until
from wakeful.providers.failures import Failure
from wakeful.providers.transport import find_proxy
from wakeful.schema.config import Webhook
from wakeful.schema.webhooks import endpoint_of, origin_of
from wakeful.store import outbox
from wakeful.store.outbox import Notification
from wakeful.store.store import Store

log = logging.getLogger("wakeful")

_HOUR = 3600
RETRY_SECONDS = (5, 30, 120, 600, 1800, _HOUR, 2 * _HOUR, 4 * _HOUR, 8 * _HOUR, 8 * _HOUR)
ATTEMPT_SECONDS = 15
LEASE_SECONDS = 2 * ATTEMPT_SECONDS
AT_ONCE = 8
"""For each endpoint, so that a dead one holds up no other."""
FLUSH_SECONDS = 3
STRAY_SECONDS = 7 * 24 * _HOUR
"""How long notifications wait for a URL that has left the settings, which may have been a slip."""
OUTAGE_SECONDS = 5
MIN_KEY_BYTES = 24


class _Refusal(NamedTuple):
    reason: str
    """Fit for the log: nothing of the URL, or of what the endpoint sent."""
    retry_after: float = 0
    is_final: bool = False


class Courier:
    def __init__(self, store: Store, webhooks: Callable[[], Sequence[Webhook]]) -> None:
        self._store, self._webhooks = store, webhooks
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=True), cookie_jar=aiohttp.DummyCookieJar()
        )
        self._changed = asyncio.Event()
        self._attempts: dict[asyncio.Task[None], str] = {}
        """Each with its endpoint."""
        self._logged: set[str] = set()
        self._closing = False
        self._loop = asyncio.create_task(self._run(), name="webhooks", context=contextvars.Context())

    def wake(self) -> None:
        self._changed.set()

    async def close(self) -> None:
        """What is due gets a moment to go out. The rest waits for the next start."""
        self._closing = True
        self.wake()
        try:
            await asyncio.wait([self._loop], timeout=FLUSH_SECONDS)
        finally:
            tasks = [self._loop, *self._attempts]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            await self._http.close()

    async def _run(self) -> None:
        with suppress(Unavailable):
            await self._store.write(outbox.remove_strays, list(map(endpoint_of, self._webhooks())), STRAY_SECONDS)
        while True:
            self._changed.clear()
            try:
                due = [await self._start_due(webhook) for webhook in self._webhooks()]
            except Unavailable as error:
                self._log_once(f"Notifications are held up. {error}")
                due = [time.time() + OUTAGE_SECONDS]
            if self._closing and not self._attempts and not self._changed.is_set():
                return
            # Nobody tells of what another process had yet to deliver when it died.
            await wait_until(self._changed, min(filter(None, [*due, time.time() + LEASE_SECONDS])))

    async def _start_due(self, webhook: Webhook) -> float | None:
        """Returns when to look again, unless the end of an attempt or a new notification will say."""
        try:
            key = signing_key(webhook.secret_env)
        except ConfigError as error:
            self._log_once(f"Notifications to {origin_of(webhook)} are kept, and not sent: {error}")
            return None
        endpoint = endpoint_of(webhook)
        if not (room := AT_ONCE - Counter(self._attempts.values())[endpoint]):
            return None
        due_at = await self._store.read(outbox.next_due, endpoint)
        if due_at is not None and due_at <= time.time():
            for notification in await self._store.write(outbox.claim, endpoint, room, LEASE_SECONDS):
                attempt = asyncio.create_task(self._attempt(webhook, key, notification))
                self._attempts[attempt] = endpoint
                attempt.add_done_callback(self._ended)
        return due_at

    def _ended(self, attempt: asyncio.Task[None]) -> None:
        del self._attempts[attempt]
        self.wake()

    async def _attempt(self, webhook: Webhook, key: bytes, notification: Notification) -> None:
        with suppress(Unavailable):  # it is then sent again when its lease ends
            try:
                refusal = await self._post(URL(webhook.url), key, notification)
            except asyncio.CancelledError:
                await self._store.write(outbox.give_back, notification, 0, notification.failures)
                raise
            except Exception as error:
                refusal = _Refusal(_reason(error))
            if refusal is None:
                await self._store.write(outbox.remove, notification.id)
            else:
                await self._retry_or_drop(webhook, notification, refusal)

    async def _retry_or_drop(self, webhook: Webhook, notification: Notification, refusal: _Refusal) -> None:
        failure = f"Notification {notification.id} didn't reach {origin_of(webhook)}: {refusal.reason}"
        if refusal.is_final or notification.failures >= len(RETRY_SECONDS):
            await self._store.write(outbox.remove, notification.id)
            log.error("%s. It is given up.", failure)
        else:
            delay = max(RETRY_SECONDS[notification.failures] * random.uniform(1, 1.1), refusal.retry_after)
            await self._store.write(outbox.give_back, notification, delay, notification.failures + 1)
            log.warning("%s. It is tried again in %.0f s.", failure, delay)

    async def _post(self, url: URL, key: bytes, notification: Notification) -> _Refusal | None:
        """The response's body is never read."""
        body, timestamp = notification.body.encode(), int(time.time())
        headers = {
            "content-type": "application/json",
            "user-agent": "wakeful",
            "webhook-id": notification.id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature(key, notification.id, timestamp, body),
        }
        proxy = None if _is_local(url) else find_proxy(url)
        async with (
            asyncio.timeout(ATTEMPT_SECONDS),
            self._http.post(url, data=body, headers=headers, proxy=proxy, allow_redirects=False) as response,
        ):
            status, wish = response.status, response.headers.get("Retry-After", "")
        if status // 100 == 2:
            return None
        reason = f"HTTP {status}, and redirects aren't followed" if status // 100 == 3 else f"HTTP {status}"
        return _Refusal(reason, min(float(wish), _HOUR) if wish.isdecimal() else 0, is_final=status == 410)

    def _log_once(self, message: str) -> None:
        if message not in self._logged:
            self._logged.add(message)
            log.error("%s", message)


def signing_key(variable: str) -> bytes:
    if not (secret := os.environ.get(variable, "").strip()):
        raise ConfigError(f"the variable {variable} isn't set. Set it to the webhook's secret, and start again.")
    encoded = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        if len(key) >= MIN_KEY_BYTES:
            return key
    raise ConfigError(
        f"{variable} must be `whsec_` and at least {MIN_KEY_BYTES} random bytes in base64, "
        "such as `openssl rand -base64 32` prints."
    )


def signature(key: bytes, id: str, timestamp: int, body: bytes) -> str:
    digest = hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _is_local(url: URL) -> bool:
    try:
        return ip_address(url.host or "").is_loopback
    except ValueError:
        return url.host == "localhost"


def _reason(error: Exception) -> str:
    """The text of most of aiohttp's errors has the whole URL."""
    if isinstance(error, TimeoutError):
        return f"no answer in {ATTEMPT_SECONDS} s"
    if isinstance(error, aiohttp.ClientConnectorError | Failure):  # these name only a host
        return str(error)
    return f"the request failed ({type(error).__name__})"
