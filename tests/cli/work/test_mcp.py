import asyncio
import json
import sys
from asyncio.subprocess import PIPE

import pytest
from mcp import Client, StdioServerParameters

from wakeful.cli.host.discovery import lasting_pids

JOB = {"agent": "lead", "initial_message": "go"}


def editor(shell, *arguments, mode="auto", **env):
    """It starts the command outside the project."""
    command = ["-m", "wakeful", "mcp", *arguments]
    start = StdioServerParameters(command=sys.executable, args=command, env=shell.env | env, cwd=shell.folder.parent)
    return Client(start, mode=mode)


@pytest.mark.slow
async def test_a_call_starts_the_server_and_outlives_it(shell, model):
    counts, heard = [], asyncio.Event()

    async def progress(count, total, message):
        counts.append(count)
        heard.set()

    async with editor(shell, "--project", "folder", mode="legacy") as client:
        assert len((await client.list_tools()).tools) == 4 and not shell.state.exists()
        spawn = asyncio.create_task(client.call_tool("agent_spawn", JOB, progress_callback=progress))
        first = await model.next("lead", 30)
        await heard.wait()
        await shell.kill_servers()
        heard.clear()
        second = await model.next("lead", 30)
        await heard.wait()
        second.say("Done.")
        job = (await spawn).structured_content
        assert (job["content"], job["session_id"]) == ("Done.", first.session_id)
        assert counts == sorted(set(counts))
    assert len((await shell.api("GET", "/sessions"))["items"]) == 1

    async with editor(shell, "--project", "folder", WAKEFUL_TOKEN="another") as client:
        result = await client.call_tool("agent_wait", {"request_id": job["request_id"]})
        assert result.is_error and "WAKEFUL_TOKEN" in result.content[0].text


async def test_on_postgresql_workers_do_the_work_and_no_server_is_started(shell, model, postgres):
    shell.env["WAKEFUL_DATABASE_URL"] = postgres.emptied()
    async with editor(shell, "--project", "folder") as client:
        job = (await client.call_tool("agent_spawn", JOB | {"timeout_seconds": 0})).structured_content
        assert "wakeful worker" in job["next"] and not lasting_pids(shell.state)
        await shell.start("worker")
        call, waiting = await model.next("lead", 30), asyncio.Event()

        async def progress(*_):
            waiting.set()

        ids = {"request_id": job["request_id"]}
        wait = asyncio.create_task(client.call_tool("agent_wait", ids, progress_callback=progress))
        await waiting.wait()
        call.say("Done.")
        job = (await wait).structured_content
    assert job["content"] == "Done." and "wakeful worker" not in job["next"]


@pytest.mark.parametrize(("arguments", "remedy"), [(["--project", "folder"], "wakeful trust"), ([], "--project DIR")])
async def test_an_untrusted_or_missing_project_is_a_tool_error(shell, model, arguments, remedy):
    async with editor(shell, *arguments, WAKEFUL_TRUST_PROJECT="") as client:
        result = await client.call_tool("agent_spawn", JOB)
    assert result.is_error and remedy in result.content[0].text and not lasting_pids(shell.state)


async def test_the_handshake_needs_none_of_the_runtime_and_output_is_only_protocol(shell):
    command = await shell.start("mcp", python=("-X", "importtime", "-m", "wakeful"), stdin=PIPE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "editor", "version": "1"}}
    command.process.stdin.write(
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).encode()
    )
    command.process.stdin.close()
    assert await command.exit_status() == 0
    assert json.loads(command.stdout)["result"]["serverInfo"]["name"] == "wakeful"
    imported = {line.rpartition("|")[2].strip() for line in command.stderr.splitlines()}
    assert not imported & {"wakeful.server.app", "aiohttp"}
