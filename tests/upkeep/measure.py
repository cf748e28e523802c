"""How long upkeep takes, and how long it holds up the event loop: python -m tests.upkeep.measure SESSIONS TURNS"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from tests.rig import Rig
from tests.upkeep.database import lengthen
from wakeful.testing import ScriptedModel, say


async def timed(name, work):
    task, gaps, start = asyncio.create_task(work), [], time.perf_counter()
    while not task.done():
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        gaps.append(time.perf_counter() - before)
    await task
    gaps.sort()
    delays = f"p99 {gaps[len(gaps) * 99 // 100] * 1000:.0f} ms, longest {gaps[-1] * 1000:.0f} ms"
    print(f"{name}: {time.perf_counter() - start:.1f} s; a 1 ms timer took {delays}")


async def main(folder, sessions, turns):
    async with ScriptedModel() as model:
        rig = Rig(model, folder)
        runtime = await rig.start("solo")
        model.always("solo", say("Done."))
        ids = [(await runtime.chat("solo", "Go.")).session_id for _ in range(sessions)]
        await rig.stop()
        for id in ids:
            lengthen(rig.state_dir, id, turns)
        model.calls.clear()
        upkeep = (await rig.restart()).upkeep

        async def export(format):
            async for _ in upkeep.export(ids[0], format=format):
                pass

        print(f"{(rig.state_dir / 'wakeful.db').stat().st_size / 1e6:.0f} MB")
        await timed("backup", upkeep.backup(folder / "backup.db"))
        await timed("export of one session, JSON", export("json"))
        await timed("export of one session, Markdown", export("markdown"))
        await timed("prune", upkeep.prune("0s"))
        await rig.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), *map(int, sys.argv[1:])))
