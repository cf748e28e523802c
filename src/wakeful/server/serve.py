"""Serving the API, in the caller's event loop."""

import asyncio
import errno
import json
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from pathlib import Path

from uvicorn.config import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from wakeful.errors import ConfigError, Unavailable
from wakeful.project.state import api_token
from wakeful.runtime import Runtime
from wakeful.server.app import create_app
from wakeful.server.hosts import LOOPBACK, Hosts
from wakeful.server.signin import SignIn

GRACE_SECONDS = 0.5
# Longer than common clients keep an idle connection, so that none sends a request into one that is closing.
IDLE_CONNECTION_SECONDS = 120


@asynccontextmanager
async def serving(
    runtime: Runtime,
    port: int,
    codes: SignIn | None = None,
    *,
    host: str = LOOPBACK,
    allowed_hosts: Sequence[str] | None = None,
) -> AsyncIterator[str]:
    """Serve the API, and yield its base URL. Port 0 picks a free one. Leaving begins the runtime's shutdown.

    A `host` beyond loopback needs `allowed_hosts`, which are by default those in WAKEFUL_ALLOWED_HOSTS.
    """
    allowed = allowed_hosts or os.environ.get("WAKEFUL_ALLOWED_HOSTS", "").replace(",", " ").split()
    hosts = Hosts(host, allowed)
    config = Config(
        create_app(runtime, api_token(runtime.state_dir), codes, host=host, allowed_hosts=allowed),
        interface="asgi3",
        http=H11Protocol,  # uvicorn's default can lose the body of a request that offers HTTP/2, as curl's may.
        ws="none",
        lifespan="off",
        workers=1,
        proxy_headers=False,
        log_config=None,
        access_log=False,
        timeout_keep_alive=IDLE_CONNECTION_SECONDS,
    )
    config.load()
    # uvicorn's own `Server` takes over signals, wakes ten times a second, and exits the process if it can't bind.
    state = ServerState()
    listener = await _listen(partial(H11Protocol, config, state, {}), hosts.bound, port)
    try:
        url = f"http://{hosts.own}:{listener.sockets[0].getsockname()[1]}"
        with _announced(runtime.state_dir / "server.json", url, runtime.scratch_dir):
            yield url
    finally:
        listener.close()
        runtime.begin_shutdown()
        await _disconnect(state)


async def _listen(protocol: partial[H11Protocol], host: str, port: int) -> asyncio.Server:
    if not 0 <= port <= 65535:
        raise ConfigError(f"A port is a number from 0 to 65535, not {port}.")
    try:
        return await asyncio.get_running_loop().create_server(protocol, host, port, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(f"Port {port} is already in use. Choose another, or 0 for any free one.") from None
        raise ConfigError(f"Can't listen on port {port} of {host}: {error.strerror}") from None


@contextmanager
def _announced(path: Path, url: str, folder: Path) -> Iterator[None]:
    """Tell other commands where the server is, and which folder it holds locked. Of several, the last to start does."""
    draft, own = folder / "server.tmp", json.dumps({"url": url, "pid": os.getpid(), "folder": str(folder)})
    try:
        draft.write_text(own)
        draft.replace(path)
    except OSError as error:
        raise Unavailable(f"Can't write {path}: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            if path.read_text() == own:
                path.unlink()


async def _disconnect(state: ServerState) -> None:
    """Let responses finish, and then drop the clients that have stopped reading or writing."""
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                await asyncio.sleep(0)  # A connection that was just accepted is not listed yet.
                while state.connections:
                    for connection in list(state.connections):
                        connection.shutdown()
                    await asyncio.sleep(0.005)
    finally:
        for connection in list(state.connections):
            connection.transport.abort()
    if state.tasks:
        await asyncio.wait(state.tasks, timeout=GRACE_SECONDS)
