"""On PostgreSQL: whether any process, on any machine, is there to do the work."""

import asyncio
import uuid
from contextlib import suppress
from pathlib import Path

from wakeful.cli.host.discovery import count_lone_runs
from wakeful.errors import ConfigError
from wakeful.project.state import database_url, find_project, state_dir

ANSWER_SECONDS = 1.5
_CONNECTED = """
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND application_name = 'wakeful' AND pid <> pg_backend_pid()
"""


def require_driver() -> None:
    try:
        import asyncpg  # noqa: F401
    except ModuleNotFoundError:
        raise ConfigError("PostgreSQL needs asyncpg. Install Wakeful with its extra `postgres`.") from None


async def has_workers() -> bool:
    """Those that take any job. A `run` that does only its own answers too, and so is discounted."""
    return await has_executors(more_than=count_lone_runs(state_dir(find_project(Path.cwd()))))


async def has_executors(more_than: int = 0) -> bool:
    """Every process of a cluster answers a newcomer's greeting, and says whether it executes runs."""
    if not (url := database_url()):
        return False
    require_driver()
    from asyncpg import PostgresError

    from wakeful.store.postgres import news
    from wakeful.store.postgres.link import LOST, Address

    address, executors, enough = Address(url), set(), asyncio.Event()

    def hear(_: object, __: object, ___: object, payload: object) -> None:
        node, _, items = news.decode(str(payload))
        if any(isinstance(item, news.Hello) and item.executes for item in items):
            executors.add(node)
        if len(executors) > more_than:
            enough.set()

    try:
        connection = await address.connect()
        try:
            if await connection.fetchval(_CONNECTED):
                await connection.add_listener(news.CHANNEL, hear)
                await news.send(connection, uuid.uuid4().hex, [news.Hello(executes=False, is_new=True)])
                with suppress(TimeoutError):
                    await asyncio.wait_for(enough.wait(), ANSWER_SECONDS)
        finally:
            connection.terminate()
    except ValueError:  # Its message may quote a part of the password.
        raise ConfigError("The database's URL is malformed.") from None
    except (*LOST, PostgresError) as error:
        raise address.unavailable(error) from None
    return enough.is_set()
