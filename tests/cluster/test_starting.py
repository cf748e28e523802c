import asyncio
import socket
import traceback

import pytest

from tests.postgres import FORMAT
from wakeful.errors import ConfigError
from wakeful.testing import say


async def test_several_nodes_start_at_once_on_an_empty_database(node, model, postgres):
    postgres.emptied(keep_tables=False)
    model.always("lead", say("Done."))
    nodes = await asyncio.gather(*(node() for _ in range(4)))
    assert [(await each.runtime.chat("lead", "Go.")).content for each in nodes] == ["Done."] * 4
    assert await postgres.sql("SELECT count(*) FROM migrations") == [(FORMAT,)]


async def test_the_queue_is_upgraded_if_another_version_made_it(node, postgres):
    await node()
    await postgres.sql("COMMENT ON TABLE pgqueuer IS '0'")
    await node()
    assert await postgres.sql("SELECT obj_description('pgqueuer'::regclass)") != [("0",)]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://nobody:hush@127.0.0.1:{port}/postgres",
        "postgresql://postgres:hush@127.0.0.1:{port}/missing",
        "postgresql://postgres:hush@127.0.0.1:{closed}/postgres",
        "postgresql://127.0.0.1:{closed}/postgres?password=a@hush",
        "postgresql://127.0.0.1:{closed}/postgres?password=hush&nonsense",
        "postgresql://127.0.0.1:hush/hush@127.0.0.1:{closed}/postgres",
        "postgresql://127.0.0.1:hush?hush@127.0.0.1:{closed}/postgres",
        "postgresql://postgres:[hush@127.0.0.1:{closed}/postgres",
        "mysql://postgres:hush@127.0.0.1:{closed}/postgres",
    ],
)
async def test_a_bad_url_is_refused_without_its_password(node, postgres, monkeypatch, caplog, url):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WAKEFUL_DATABASE_URL", url.format(port=postgres.port, closed=closed.getsockname()[1]))
        with pytest.raises(ConfigError, match="database") as refusal:
            await node()
    assert "hush" not in "".join(traceback.format_exception(refusal.value)) + caplog.text
