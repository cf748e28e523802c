import asyncio
import base64
import logging
import subprocess
import sys

import mcp.types as wire
import pytest
from mcp.server import Server
from msgspec.structs import replace

from tests import pictures
from tests.tools.mcp import peer
from tests.tools.mcp.bench import before_2026, gone, lines, shell, stdio, until
from wakeful.schema.mcp import McpServer
from wakeful.tools.base import ToolError
from wakeful.tools.mcp import server, servers
from wakeful.tools.mcp import stdio as transport

pytestmark = pytest.mark.slow

SECRET = "s3cret-of-the-user"


def warnings(caplog):
    return [each.getMessage() for each in caplog.records if each.name == "wakeful"]


@pytest.mark.parametrize("kind", ["stdio", "stdio-old", "http", "http-old", "sse"])
async def test_listing_calling_cancelling_and_a_changed_list(bench, kind, caplog):
    bench.add(kind)
    specs = await bench.servers.specs(None)
    names = [spec.name for spec in specs]
    assert names == sorted(names)
    echo = specs[names.index("mcp__peer__echo")]
    assert (echo.description, echo.parameters["required"]) == ("Says it back.", ["text"])
    assert not bench.servers.tool(echo.name).repeatable
    assert await bench.text(peer.ODD_NAME) == "odd"
    assert await bench.text("echo", text="é" * 600_000) == "é" * 600_000
    if kind != "sse":
        assert ((await bench.about())["protocol"] < "2026") == kind.endswith("old")

    cancelled, kept = await bench.waiting(), await bench.waiting()
    assert await asyncio.gather(*(bench.text("echo", text=str(n)) for n in range(9))) == list("012345678")
    cancelled.cancel()
    await until(lambda: "cancelled" in bench.journal)
    bench.go()
    assert (await kept).text == "went"

    await bench.run("grow")
    await bench.listed(lambda names: "mcp__peer__grown" in names)
    await bench.servers.close()
    assert warnings(caplog) == []


async def test_only_the_wanted_servers_start(bench, caplog):
    bench.add("http")
    bench.configs["peer2"] = shell("touch started")
    assert await bench.servers.specs([]) == []
    assert await bench.names("mcp__peer") == await bench.names("mcp__peer__*", "mcp__peer__echo") != []
    assert await bench.names("mcp__peer__g*") == ["mcp__peer__give", "mcp__peer__grow"]
    assert await bench.names("mcp__peer__echo", "mcp__peer__ecko", "mcp__nobody") == ["mcp__peer__echo"]
    assert warnings(caplog) == ["The MCP server `peer` has no tool `mcp__peer__ecko`. Did you mean `mcp__peer__echo`?"]
    assert bench.servers.tool("mcp__peer2__anything")
    assert not bench.servers.tool("mcp__nobody__echo")
    assert not (bench.root / "started").exists()


async def test_pages_are_followed_once(bench):
    cursors = []

    async def list_tools(_, params):
        cursors.append(cursor := params and params.cursor)
        page = int(cursor or 3)
        tool = wire.Tool(name=f"t{page}", input_schema={"type": "object"})
        return wire.ListToolsResult(tools=[tool, tool], next_cursor=str(page - 1) if page > 1 else None)

    bench.add("http", Server("paged", on_list_tools=list_tools))
    for names in [*await asyncio.gather(bench.names(), bench.names()), await bench.names()]:
        assert names == ["mcp__peer__t1", "mcp__peer__t2", "mcp__peer__t3"]
    assert cursors == [None, "2", "1"]


async def test_every_kind_of_result(bench):
    bench.add("http")

    def give(*content, **fields):
        return bench.run("give", result={"content": content, **fields})

    png = base64.b64encode(pictures.png()).decode()
    image, text = {"type": "image", "data": png, "mimeType": "image/png"}, {"type": "text", "text": "Look."}
    output = await give(
        text,
        image,
        image | {"data": "AAAA"},
        {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
        {"type": "resource_link", "uri": "db://a", "name": "a"},
        {"type": "resource", "resource": {"uri": "db://b", "text": "bee"}},
        {"type": "resource", "resource": {"uri": "db://c", "blob": png, "mimeType": "image/png"}},
        {"type": "resource", "resource": {"uri": "db://d", "blob": "AAAA", "mimeType": "application/pdf"}},
    )
    assert [each.data for each in output.images] == [png, png]
    assert output.text.splitlines() == [
        "Look.",
        "[An image was left out: `image` is not a PNG, JPEG, GIF or WebP image.]",
        "[Content of the type audio, which can't be shown]",
        "[Resource db://a: a]",
        "[Resource db://b]",
        "bee",
        "[Resource db://c]",
        "[Resource db://d: application/pdf data, which can't be shown]",
    ]
    assert len((await give(*[image] * 21)).images) == 20
    assert (await give(structuredContent={"n": 1})).text == '{"n":1}'
    assert (await give(text, structuredContent={"n": 1})).text == "Look."
    assert (await give()).text == "Done."
    assert (await give(text, isError=True)).is_error
    assert (await bench.run("no_such_tool")).is_error
    with pytest.raises(ToolError, match="Wrong arguments, so nothing ran"):
        await bench.servers.tool("mcp__peer__echo").run("[]", bench.context)


async def test_a_call_that_runs_out_of_time_is_cancelled(bench):
    bench.add("http", call_timeout_seconds=0.5)
    with pytest.raises(ToolError, match=r"no answer in 0\.5 seconds\. The outcome is unknown"):
        await bench.run("wait")
    await until(lambda: bench.journal == ["waiting", "cancelled"])


async def test_a_process_gets_its_variables_and_none_of_our_keys(bench, monkeypatch):
    for name, value in {"OPENAI_API_KEY": SECRET, "PYTHON": sys.executable, "GIVEN": "${PATH}", "BLANK": ""}.items():
        monkeypatch.setenv(name, value)
    (bench.root / "sub").mkdir()
    config = stdio("${UNSET:-a b}", "${BLANK:-c}", "$GIVEN", env={"OWN": "<${GIVEN}>", "EMPTY": "${BLANK}"}, cwd="sub")
    bench.configs["peer"] = replace(config, command="${PYTHON}")
    about, again = await asyncio.gather(bench.about(), bench.about())
    assert about["pid"] == again["pid"]
    assert (about["args"], about["cwd"]) == (["a b", "c", "$GIVEN"], str(bench.root / "sub"))
    assert (about["env"]["OWN"], about["env"]["EMPTY"]) == ("<${PATH}>", "")
    assert not about["env"].keys() & {"OPENAI_API_KEY", "GIVEN"}


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_headers_are_sent_and_secrets_stay_out_of_errors(bench, kind, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("TOKEN", SECRET)
    bench.add(kind, headers={"Authorization": "Bearer ${TOKEN}"})
    assert (await bench.about())["headers"]["authorization"] == f"Bearer {SECRET}"
    failure = {"content": [{"type": "text", "text": f"Bad key {SECRET}"}], "isError": True}
    assert await bench.text("give", result=failure) == "Bad key [hidden]"

    bench.web.refuse = lambda _: 401
    bench.configs["peer"] = McpServer(type=kind, url=f"{bench.web.url}/mcp?key={SECRET}")
    assert await bench.names() == []
    assert "401 Unauthorized" in caplog.text
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        (McpServer(command="no-such-program"), "its command `no-such-program` was not found"),
        (shell("true", cwd="nowhere"), "nowhere` doesn't exist"),
        (shell("true", env={"A": "${NOT_SET}"}), "it needs NOT_SET in the environment"),
        (shell("true", env={"A": "\0"}), "null byte"),
        (shell(r'printf "bad\033 $KEY" >&2', env={"KEY": SECRET}), "it stopped. It last said:\nbad  [hidden]"),
        (McpServer(type="http", url="example"), "must start with http://"),
        (McpServer(type="http", url="http://", headers={"Key": f"a\n{SECRET}"}), "its header `Key` has a character"),
    ],
)
async def test_a_dead_server_is_one_warning(bench, config, reason, caplog):
    bench.configs["peer"] = config
    assert await bench.names() == await bench.names() == []
    with pytest.raises(ToolError, match="is not available, so nothing ran") as raised:
        await bench.run("echo")
    [warning] = warnings(caplog)
    assert reason in warning
    assert reason in str(raised.value)


async def test_a_hanging_server_is_waited_for_once(bench, caplog):
    bench.add("http")
    bench.configs["slow"] = shell("echo $$ >pid; exec sleep 600", start_timeout_seconds=0.5)
    assert await bench.names("mcp__peer__echo", "mcp__slow") == ["mcp__peer__echo"]
    assert warnings(caplog) == ["The MCP server `slow` gives no tools: it gave no answer in 0.5 seconds"]
    assert all(map(gone, lines(bench.root / "pid")))
    listing = asyncio.create_task(bench.names("mcp__slow"))
    for _ in range(10):
        await asyncio.sleep(0)
    assert listing.result() == []


async def test_a_server_that_comes_up_late_gives_its_tools(bench):
    bench.add("http")
    bench.web.refuse = lambda _: 503
    assert await bench.names() == []
    bench.web.refuse = lambda _: None
    await bench.listed(bool)
    assert await bench.text("echo", text="up") == "up"


async def test_a_crash_is_an_unknown_outcome_then_a_restart_then_a_pause(bench, caplog, monkeypatch):
    monkeypatch.setattr(server, "PAUSES", (0, 600))
    bench.add("stdio", env={"TOKEN": SECRET})
    daemon = await bench.text("daemon")  # which holds the server's pipes
    for _ in range(2):
        with pytest.raises(ToolError, match="The outcome is unknown"):
            await bench.run("crash")
    with pytest.raises(ToolError, match=r"nothing ran: it keeps stopping\nTry again in \d+ s"):
        await bench.run("crash")
    assert bench.journal == ["crash", "crash"]
    assert gone(daemon)
    assert "mcp__peer__echo" in await bench.names()
    assert warnings(caplog)[0].endswith("out of cheese [hidden]")
    assert len(warnings(caplog)[0]) < 2000


async def test_an_endless_line_ends_the_server(bench, caplog, monkeypatch):
    monkeypatch.setattr(transport, "MAX_MESSAGE_BYTES", 2**20)
    bench.configs["peer"] = shell("exec cat /dev/zero")
    assert await bench.names() == []
    assert "a message of over 1 MiB" in caplog.text


@pytest.mark.parametrize("kind", ["http", "http-old", "sse"])
async def test_a_cut_connection_does_not_repeat_the_call(bench, kind):
    bench.add(kind)
    call = await bench.waiting()
    bench.web.cut()
    with pytest.raises(ToolError, match="The outcome is unknown"):
        await call
    assert await bench.text("echo", text="again") == "again"
    assert bench.journal.count("waiting") == 1


async def test_a_server_that_has_gone_is_known_not_to_have_acted(bench):
    bench.add("http")
    await bench.names()
    await bench.web.stop()
    with pytest.raises(ToolError, match="the call was not made"):
        await bench.run("echo", text="hello")


async def test_a_server_that_went_down_gives_no_tools_and_then_its_new_ones(bench, caplog):
    served = peer.build(bench.root)
    bench.add("http", served)
    await bench.names()
    bench.web.refuse = lambda _: 503
    bench.web.cut()
    await bench.listed(lambda names: not names)
    assert "503" in warnings(caplog)[0]
    served.add_tool(lambda: "new", name="new")
    bench.web.refuse = lambda _: None
    await bench.listed(lambda names: "mcp__peer__new" in names)


@pytest.mark.parametrize("status", [404, 400])
async def test_an_expired_session_is_replaced(bench, status):
    bench.add("http-old")
    old = (await bench.about())["headers"]["mcp-session-id"].encode()
    bench.web.refuse = lambda headers: status if headers.get(b"mcp-session-id") == old else before_2026(headers)
    if status == 400:  # which doesn't say for sure that nothing ran
        with pytest.raises(ToolError, match="HTTP 400"):
            await bench.run("echo", text="refused")
    assert await asyncio.gather(bench.text("echo", text="a"), bench.text("echo", text="b")) == ["a", "b"]
    assert sorted(bench.journal) == ["echo a", "echo b"]


async def test_a_changed_server_is_replaced_and_a_removed_one_stops(bench, monkeypatch):
    monkeypatch.setattr(servers, "WATCH_SECONDS", 0.01)
    bench.add("stdio")
    old, call = await bench.about(), await bench.waiting()
    bench.add("stdio-new")
    new = await bench.about()
    assert new["args"] == ["new"]
    bench.go()
    assert (await call).text == "went"
    await until(lambda: gone(old["pid"]))

    tool = bench.servers.tool("mcp__peer__about")
    bench.configs.clear()
    await until(lambda: gone(new["pid"]))
    with pytest.raises(ToolError, match="no longer configured"):
        await tool.run("", bench.context)


async def test_a_session_that_waits_for_a_server_gets_the_tools_of_its_replacement(bench):
    bench.configs["peer"] = shell("touch started; exec sleep 600")
    listing = asyncio.create_task(bench.names())
    await until((bench.root / "started").exists)
    bench.add("http")
    assert await bench.names() == await listing != []


async def test_closing_ends_a_server_that_is_still_starting(bench, caplog):
    bench.configs["peer"] = shell("echo $$ >pid; exec sleep 600")
    listing = asyncio.create_task(bench.names())
    await until(lambda: lines(bench.root / "pid"))
    await bench.servers.close()
    assert gone(*lines(bench.root / "pid"))
    assert await listing == warnings(caplog) == []


def test_the_sdk_is_not_imported_until_a_server_starts():
    code = "import sys, wakeful.tools.mcp.servers; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
