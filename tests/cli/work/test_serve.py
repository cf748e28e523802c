import signal
import socket

import aiohttp
import pytest

from wakeful.testing import say


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_ends_it_cleanly_and_the_next_one_resumes_its_work(shell, model, number):
    server = await shell.serve()
    run = await shell.start("run", "lead", "go")
    call = await model.next("lead")
    run.process.kill()
    server.process.send_signal(number)
    assert await server.exit_status() == 0
    assert not (shell.state / "server.json").exists()

    await shell.serve()
    assert (await model.next("lead")).session_id == call.session_id


async def test_it_says_where_the_token_is_and_not_what_it_is(shell, model):
    server = await shell.serve(env={"WAKEFUL_TOKEN": None})
    token_file = shell.state / "token"
    token = token_file.read_text().strip()
    assert str(token_file) in server.stderr and token not in server.stderr
    assert (await shell.api("GET", "/agents", token))["items"]

    model.script("lead", say("Found it."))
    assert (await shell.finish("run", "lead", "go", env={"WAKEFUL_TOKEN": None})).stdout == b"Found it."


async def test_a_second_server_names_the_first(shell):
    first = await shell.serve()
    url = first.stderr.partition("Listening on ")[2].split()[0]
    second = await shell.finish("serve", "--port", "0", status=1)
    assert url in second.stderr and str(first.process.pid) in second.stderr


async def test_a_port_in_use_is_named(shell):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert port in (await shell.finish("serve", "--port", port, status=1)).stderr


async def test_it_answers_to_the_hosts_that_are_named(shell):
    assert "--allowed-host" in (await shell.finish("serve", "--host", "0.0.0.0", status=1)).stderr
    server = await shell.start("serve", "--port", "0", "--allowed-host", "a.example", "--allowed-host", "b.example")
    await server.says("  token")
    url = server.stderr.partition("Listening on ")[2].split()[0]
    for host, status in (("a.example", 200), ("b.example", 200), ("c.example", 421)):
        async with aiohttp.request("GET", f"{url}/health", headers={"Host": host}) as response:
            assert response.status == status
