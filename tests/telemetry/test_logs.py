import asyncio
import json
import logging

import pytest
from msgspec.structs import replace

from wakeful import Agent, Runtime, Settings
from wakeful.errors import ConfigError
from wakeful.schema.parse import parse
from wakeful.server.problems import known
from wakeful.telemetry.formats import service_log
from wakeful.testing import fail, say, use_all

FORGED = '\n2030-01-01 00:00:00,000 ERROR: forged\r\x1b[2K\u2028\x85{"level": "forged"}'
SECRETS = {
    "key": "sk-a-dummy-key-0123456789",
    "token": "a-dummy-token-0123456789",
    "named token": "wkf_" + "0a" * 32,
    "password": "a-dummy-password",
    "query": "a-dummy-query-value",
    "path": "a-dummy-hook-path",
    "header": "a-dummy-header-value",
    "signing": "whsec_" + "QUJD" * 8,
}
ALL = " ".join(SECRETS.values()).replace(SECRETS["path"], f"/{SECRETS['path']}")


async def careless(words: str) -> str:
    """Fails."""
    logging.getLogger("theirs").warning("Trying %s with %s", words, ALL)
    try:
        raise ValueError(f"postgresql://me:pw@127.0.0.1/db {ALL}")
    except ValueError as error:
        raise RuntimeError(words) from error


@pytest.fixture
def work(model, tmp_path, monkeypatch):
    """A run whose tool, provider and webhook all fail, with every kind of secret in play."""
    [(name, provider)] = model.providers.items()
    headers = {**provider.headers, "X-Auth": f"Basic {SECRETS['header']}"}
    provider = replace(provider, api_key_env="SESAME", headers=headers)
    hook = {"url": f"{provider.base_url.removesuffix('/v1')}/{SECRETS['path']}?sig={SECRETS['query']}"}
    monkeypatch.setenv("SESAME", SECRETS["key"])
    monkeypatch.setenv("WAKEFUL_TOKEN", SECRETS["token"])
    monkeypatch.setenv("SIGN_WITH", SECRETS["signing"])
    monkeypatch.setenv("THEIR_DATABASE", f"postgresql://me:{SECRETS['password']}@127.0.0.1/db")

    async def work(until):
        step = use_all([("careless", {"words": FORGED})], cost_usd=0.01)
        model.script("lead", step, fail(f"Bad key: {ALL} {FORGED}", status=401))
        async with Runtime(
            agents=[Agent(name="lead", tools=[careless])],
            providers={name: provider},
            model=model.name,
            settings=parse({"webhooks": [{**hook, "secret_env": "SIGN_WITH"}]}, Settings),
            workspace=tmp_path,
            state_dir=tmp_path / "state",
        ) as runtime:
            request = await runtime.chat("lead", "go")
            async with asyncio.timeout(10):
                while "Notification" not in until():
                    await asyncio.sleep(0.01)
        return request

    return work


@pytest.mark.parametrize("form", ["text", "json"])
async def test_a_service_log_has_ids_and_neither_secrets_nor_forged_lines(work, monkeypatch, capsys, caplog, form):
    monkeypatch.setenv("WAKEFUL_LOG_FORMAT", form)
    monkeypatch.setenv("WAKEFUL_LOG_LEVEL", "debug")
    with service_log(print):
        request = await work(lambda: caplog.text)
    written = capsys.readouterr().err
    assert [name for name, secret in SECRETS.items() if secret in written] == [] and "me:pw" not in written
    assert all(line.isprintable() for line in written.split("\n"))

    if form == "text":
        lines = [line for line in written.splitlines() if not line.startswith("  | ")]
        assert "  | ValueError: postgresql://[hidden]@" in written
        marked = [line.endswith(f" session_id={request.session_id} trace_id={request.trace_id}") for line in lines]
    else:
        records = [json.loads(line) for line in written.splitlines()]
        lines = [record["message"] for record in records]
        assert "ValueError: postgresql://[hidden]@" in records[2]["exception"] and FORGED in lines[1]
        ids = request.session_id, request.trace_id
        marked = [(record.get("session_id"), record.get("trace_id")) == ids for record in records]
    starts = ["Run of lead started.", "Trying", "The tool careless", "Run of lead failed", "Notification"]
    assert all(start in line for start, line in zip(starts, lines, strict=True)), lines
    assert marked == [True, True, True, True, False]


async def test_a_programs_own_handler_gets_our_records_with_ids_and_without_secrets(work, caplog):
    caplog.set_level(logging.INFO, "wakeful")
    request = await work(lambda: caplog.text)
    ours = [record for record in caplog.records if record.name == "wakeful"]
    written = "".join(map(logging.Formatter().format, ours))
    assert "ValueError" in written and [name for name, secret in SECRETS.items() if secret in written] == []
    assert [record.trace_id for record in ours] == [request.trace_id] * 3 + [None]


async def test_a_run_logs_nothing_by_default(rig, model, capsys):
    with service_log(print):
        model.script("lead", say("Done.", cost_usd=0.01))
        await (await rig.start("lead")).chat("lead", "go")
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("variable", ["WAKEFUL_LOG_FORMAT", "WAKEFUL_LOG_LEVEL"])
def test_a_wrong_value_is_refused_by_name(monkeypatch, variable):
    monkeypatch.setenv(variable, "loud")
    with pytest.raises(ConfigError, match=f"{variable} is 'loud'. It takes"), service_log(print):
        pass


async def test_a_programs_own_handler_gets_no_secret_from_a_failed_route(rig, monkeypatch, caplog):
    monkeypatch.setenv("THEIR_KEY", SECRETS["key"])
    await rig.start("lead")
    known(ValueError(SECRETS["key"]))
    assert "ValueError: [hidden]" in caplog.text and SECRETS["key"] not in caplog.text
