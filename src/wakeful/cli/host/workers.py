"""On PostgreSQL: whether any process, on any machine, is there to do the work."""

import asyncio
import uuid
from contextlib import suppress

from wakeful.errors import ConfigError
from wakeful.project.state import database_url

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
    """Those that take any job."""
    return await _anybody_answers(as_worker=True)


async def has_executors() -> bool:
    """Workers, or a `run` that does only its own job."""
    return await _anybody_answers(as_worker=False)


async def _anybody_answers(*, as_worker: bool) -> bool:
    """Every process of a cluster answers a newcomer's greeting, and says what it does."""
    if not (url := database_url()):
        return False
    require_driver()
    from asyncpg import PostgresError

    from wakeful.store.postgres import news
    from wakeful.store.postgres.link import LOST, Address

    address, enough = Address(url), asyncio.Event()

    def hear(_: object, __: object, ___: object, payload: object) -> None:
        greetings = (item for item in news.decode(str(payload))[2] if isinstance(item, news.Hello))
        if any(hello.is_worker if as_worker else hello.executes for hello in greetings):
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
