"""A daemon that reads this folder's logs each night and writes a digest. It remembers earlier nights.

python nightly.py          # runs until Ctrl-C; nights that it missed become one tick at its next start
python nightly.py --now    # also ticks at once
"""

import asyncio
import sys
from contextlib import suppress

from wakeful import Agent, Daemon, Runtime
from wakeful.schema.config import BudgetOverride

WATCHER = Agent(
    name="watcher",
    prompt="You watch the *.log files here. Report only what is new since your last digest.",
    tools=["glob", "grep", "read_file", "write_file"],
    daemon=Daemon(
        cron="30 2 * * *",
        timezone="UTC",
        message="Look for new errors, and write tonight's digest to DIGEST.md.",
        budget=BudgetOverride(max_tokens=200_000, max_wall_seconds=900),  # for each night
    ),
)


async def main(now: bool) -> None:
    async with Runtime(".", agents=[WATCHER]) as runtime:
        if now:
            await runtime.daemons.trigger("watcher")
        await asyncio.Event().wait()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main("--now" in sys.argv))
