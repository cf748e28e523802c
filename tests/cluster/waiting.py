import asyncio
import inspect

from tests.proofs import invariants
from tests.proofs.history import History

PATIENCE_SECONDS = 40


async def until(condition):
    """For what no event tells of."""
    async with asyncio.timeout(PATIENCE_SECONDS):
        while not (await found if inspect.isawaitable(found := condition()) else found):
            await asyncio.sleep(0.02)


async def heartbeats(postgres, count):
    """Until every job has had so many more."""
    for _ in range(count):
        [(now,)] = await postgres.sql("SELECT now()::text")
        await until(lambda now=now: postgres.sql(f"SELECT 1 FROM pgqueuer HAVING min(heartbeat) > '{now}'"))


async def sound_history(team):
    history = await History.of(team.runtime)
    assert invariants.faults(history) == []
    return history
