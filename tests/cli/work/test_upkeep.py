import asyncio
import json

from tests.upkeep.database import filled_tables, lengthen, sql
from wakeful.testing import say


async def test_backup_and_export_beside_a_server_then_a_kill_and_a_restore(shell, model):
    server = await shell.serve()
    model.script("lead", say("In \x1b[31mred."), say("Later."))
    first = (await shell.finish("run", "lead", "Go.")).session_id
    lengthen(shell.state, first, 1200)
    assert b"no worktrees" in (await shell.finish("backup", "copy.db")).stdout
    document = (await shell.finish("export", first, "--format", "json")).stdout
    assert json.loads(document)["mail"][1]["text"] == "In \x1b[31mred."
    assert "Stop it first" in (await shell.finish("restore", "copy.db", status=1)).stderr
    await shell.finish("run", "lead", "Again.")
    server.process.kill()
    await server.exit_status()

    assert b"is kept as" in (await shell.finish("restore", "copy.db")).stdout
    [replaced] = shell.state.glob("replaced-*/*")
    assert sql(replaced, "SELECT count(*) FROM sessions") == [2]
    assert sql(shell.state / "wakeful.db", "SELECT id FROM sessions") == [first]
    [trace] = sql(replaced, "SELECT trace_id FROM runs WHERE session_id = ?", first)
    assert b"    In \\x1b[31mred." in (await shell.finish("export", trace)).stdout


async def test_a_prune_that_is_killed_is_finished_by_the_next(shell, model):
    server = await shell.serve()
    model.script("lead", say("Done."))
    session_id = (await shell.finish("run", "lead", "Go.")).session_id
    lengthen(shell.state, session_id, 100_000)
    planned = await shell.finish("prune", "--older-than", "0s", "--dry-run")
    assert planned.stdout.endswith(b"lead, 1 session  would remove\nWould remove 1 tree of 1 session.\n")

    pruning = await shell.start("prune", "--older-than", "0s")
    async with asyncio.timeout(30):
        while sql(shell.state / "wakeful.db", "SELECT 1 FROM sessions"):
            await asyncio.sleep(0)
    server.process.kill()
    await server.exit_status()
    await pruning.exit_status()
    assert sql(shell.state / "wakeful.db", "PRAGMA integrity_check") == ["ok"]
    await shell.finish("prune", "--older-than", "30d")
    assert filled_tables(shell.state) == set()
