"""What the machine offers: a place for the state, and a sandbox."""

import os
import shutil
import sys
from pathlib import Path

from wakeful.cli.checkup.check import Check
from wakeful.cli.host.discovery import find_server
from wakeful.cli.host.workers import has_workers
from wakeful.errors import ConfigError, WakefulError
from wakeful.project.state import api_token, database_url
from wakeful.store.sqlite import DATABASE_FILE, MOVED_FILE
from wakeful.tools.sandbox import available
from wakeful.tools.survey import system_program

LOW_DISK_BYTES = 200 * 10**6


def state(workspace: Path, folder: Path) -> list[Check]:
    server = find_server(folder)
    return [
        Check("state", "ok", "workspace", str(workspace)),
        _folder(folder),
        *_token(folder),
        Check("state", "ok", "server", f"{server.url}, process {server.pid}" if server else "none is running here"),
    ]


def _folder(folder: Path) -> Check:
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))  # noqa: PTH110 (never raises)
    elsewhere = "or choose another folder with WAKEFUL_STATE_DIR"
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        return Check("state", "failed", "folder", f"{folder} can't be written. Fix {nearest}, {elsewhere}.")
    free = shutil.disk_usage(nearest).free
    if free < LOW_DISK_BYTES:
        return Check("state", "warning", "folder", f"{folder} has {free / 1e6:.0f} MB free. Make room, {elsewhere}.")
    if nearest != folder:
        return Check("state", "ok", "folder", f"{folder}, which the first run creates")
    if sys.platform != "win32" and folder.stat().st_mode & 0o044:
        return Check("state", "warning", "folder", f"Other users can read {folder}. Make it private with `chmod 700`.")
    return Check("state", "ok", "folder", f"{folder}, with {free / 1e9:,.1f} GB free")


def _token(folder: Path) -> list[Check]:
    is_given = "WAKEFUL_TOKEN" in os.environ
    if not (is_given or os.path.exists(folder / "token")):  # noqa: PTH110
        return []  # Asking for it would make one.
    try:
        api_token(folder)
    except ConfigError as error:
        return [Check("state", "failed", "token", str(error))]
    return [Check("state", "ok", "token", "from WAKEFUL_TOKEN" if is_given else f"in {folder / 'token'}")]


async def database(folder: Path) -> list[Check]:
    if not (url := database_url()):
        if os.path.exists(folder / MOVED_FILE):  # noqa: PTH110
            return [Check("state", "failed", "database", "The data was moved to PostgreSQL. Set WAKEFUL_DATABASE_URL.")]
        file = folder / DATABASE_FILE
        size = f"{file.stat().st_size / 1e6:,.1f} MB" if os.path.exists(file) else "not created yet"  # noqa: PTH110
        return [Check("state", "ok", "database", f"SQLite, {file} ({size})")]
    try:
        return [Check("state", "ok", "database", await _postgres(url)), await _workers()]
    except ImportError:
        cause = "PostgreSQL needs the extra wakeful[postgres], which isn't installed."
    except WakefulError as error:
        cause = str(error)
    return [Check("state", "failed", "database", f"{cause} Check WAKEFUL_DATABASE_URL.")]


async def _workers() -> Check:
    if await has_workers():
        return Check("state", "ok", "workers", "at least one answers")
    return Check("state", "warning", "workers", "None answers. Start `wakeful serve` or `wakeful worker`.")


async def _postgres(url: str) -> str:
    from asyncpg import PostgresError

    from wakeful.store.postgres.link import LOST, Address

    address = Address(url)
    try:
        connection = await address.connect()
    except ValueError:  # Its message may quote a part of the password.
        raise ConfigError("The database's URL is malformed.") from None
    except (*LOST, PostgresError) as error:
        raise address.unavailable(error) from None
    version = connection.get_server_version().major
    await connection.close()
    return f"PostgreSQL {version}, at {address.name}"


async def sandbox() -> list[Check]:
    if await available():
        return [Check("sandbox", "ok", "bubblewrap", "confines shell commands")]
    if sys.platform != "linux":
        cause = "It needs Linux."
    elif system_program("bwrap"):
        cause = "It can't start. It needs `--ro-bind-fd`, and user namespaces, which many containers forbid."
    else:
        cause = "Install it from your system's packages, as with `apt-get install bubblewrap`."
    effect = "Without it, shell commands need approval, and then run with all your rights."
    return [Check("sandbox", "warning", "bubblewrap", f"{cause} {effect}")]
