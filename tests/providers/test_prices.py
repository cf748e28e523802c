import asyncio
import os
import sys
from datetime import UTC, datetime
from itertools import product

import genai_prices
import msgspec
import pytest

from tests.providers.endpoint import DONE, delta, stay_open, usage
from wakeful.providers import prices
from wakeful.providers.catalog import BUILTIN, resolve
from wakeful.providers.price_lookup import find_listing
from wakeful.schema.config import Price, Provider
from wakeful.schema.events import Usage

MILLION = Usage(input_tokens=10**6)


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    monkeypatch.setattr(prices, "_listed", {})
    monkeypatch.setenv("KEY", "dummy")


@pytest.fixture
def script(monkeypatch, tmp_path):
    """Put other code in the place of the lookup."""

    def replace(code):
        (tmp_path / "lookup.py").write_text(code)
        monkeypatch.setattr(prices, "LOOKUP_SCRIPT", tmp_path / "lookup.py")

    return replace


def listed_price(counted, model, provider_id, now=None):
    counts = {name: value for name, value in msgspec.structs.asdict(counted).items() if name.endswith("_tokens")}
    price = genai_prices.calc_price(
        genai_prices.Usage(**counts), model, provider_id=provider_id, genai_request_timestamp=now
    )
    return pytest.approx(float(price.total_price), rel=1e-9)


@pytest.mark.parametrize(
    ("provider_id", "model"),
    [
        *((builtin.price_id, builtin.default_model) for builtin in BUILTIN.values() if builtin.default_model),
        ("google", "gemini-2.5-pro"),
        ("anthropic", "claude-sonnet-4-5"),
        ("deepseek", "deepseek-chat"),
        ("perplexity", "sonar"),
    ],
)
async def test_costs_equal_those_of_the_price_list(models, monkeypatch, provider_id, model):
    async def in_this_process(query):
        return msgspec.json.encode(find_listing(*query))

    monkeypatch.setattr(prices, "_ask_child", in_this_process)
    endpoint = msgspec.structs.replace(resolve(f"vllm:{model}", {}), free=False, price_id=provider_id)
    for size, cached, year, hour in product((1000, 199_999, 200_000, 200_001), (0, 300), (2025, 2027), (0, 2, 12, 20)):
        now = datetime(year, 3, 3, hour, tzinfo=UTC)
        counted = Usage(input_tokens=size, output_tokens=700, cache_read_tokens=cached, cache_write_tokens=cached // 3)
        assert await models.prices.cost(endpoint, counted, now) == listed_price(counted, model, provider_id, now)


async def test_a_child_finds_the_price_whatever_is_in_the_current_folder(complete, monkeypatch, tmp_path):
    for name in ("json", "genai_prices"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    counted = (await complete("gateway:gpt-4o", api_key_env="KEY")).usage
    assert counted.cost_usd == listed_price(counted, "gpt-4o", "openai")


def test_a_provider_is_known_by_its_url():
    assert find_listing("openai/gpt-oss-120b", None, "https://api.groq.com/v1") == find_listing(
        "openai/gpt-oss-120b", "groq", ""
    )
    assert find_listing("openai/gpt-oss-120b", "groq", "") != find_listing("openai/gpt-oss-120b", "openrouter", "")
    assert find_listing("no-such-model", None, "https://gateway.invalid") == {}


async def test_a_context_window_is_listed_but_not_for_a_local_server(models):
    listed = genai_prices.calc_price(genai_prices.Usage(), "gpt-4o", provider_id="openai").model.context_window
    assert await models.prices.context_window(resolve("openai:gpt-4o", {}, needs_key=False)) == listed > 0
    assert await models.prices.context_window(resolve("vllm:gpt-4o", {})) is None


async def test_a_reported_cost_wins_over_a_configured_price(endpoint, complete):
    configured = {"m": Price(input=2, output=10, cache_read=0)}
    details = {"cached_tokens": 400, "cache_write_tokens": 100}
    endpoint.reply(delta("stop"), usage(cost=7), DONE)
    endpoint.reply(delta("stop"), usage(1000, 100, prompt_tokens_details=details, cost=7, is_byok=True), DONE)
    assert (await complete(prices=configured)).usage.cost_usd == 7
    assert (await complete(prices=configured)).usage.cost_usd == pytest.approx((600 * 2 + 100 * 10) / 1e6)


async def test_local_and_self_pricing_providers_need_no_lookup(endpoint, models, complete, script, caplog):
    script("raise SystemExit('looked up')")
    assert (await complete("test:gpt-4o")).usage.cost_usd == 0
    remote = models.open("vllm:gpt-4o", {"vllm": Provider(base_url="http://gpu.invalid", api_key_env="KEY")})
    assert await remote.cost(MILLION) == 0
    endpoint.reply(delta("stop"), usage(cost=7), DONE)
    await complete("openrouter:m", api_key_env="KEY")
    assert not models.prices._lookups
    assert not caplog.records


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("print({})", "it isn't listed"),
        ("print('junk')", "the lookup failed"),
        ("import os; raise SystemExit(f'key: {os.environ.get(\"KEY\")}')", "the lookup failed: key: None"),
    ],
)
async def test_a_failed_lookup_is_one_warning_and_an_unknown_price(complete, script, caplog, code, reason):
    script(code)
    steps = [*await asyncio.gather(*(complete(api_key_env="KEY") for _ in range(3))), await complete(api_key_env="KEY")]
    assert {(step.text, step.usage.cost_usd) for step in steps} == {("ok", None)}
    [warning] = caplog.messages
    assert reason in warning
    assert "providers.test.prices" in warning


async def test_a_lookup_that_hangs_is_given_up(open_model, script, monkeypatch):
    script("import time; time.sleep(1000)")
    monkeypatch.setattr(prices, "LOOKUP_SECONDS", 0.1)
    assert await open_model(api_key_env="KEY").cost(MILLION) is None


@pytest.mark.skipif(sys.platform == "win32", reason="probes a process with signal 0")
async def test_the_lookup_runs_beside_the_first_call_and_ends_on_close(endpoint, models, complete, script):
    pids = asyncio.Queue()

    async def read_pid(reader, writer):
        pids.put_nowait(int(await reader.read()))
        writer.close()

    async with await asyncio.start_server(read_pid, "127.0.0.1", 0) as server:
        address = server.sockets[0].getsockname()
        script(
            "import os, socket, time\n"
            f"with socket.create_connection({address}) as line: line.sendall(b'%d' % os.getpid())\n"
            "time.sleep(1000)"
        )
        endpoint.reply(stay_open)
        call = asyncio.create_task(complete(api_key_env="KEY"))
        pid = await pids.get()
    call.cancel()
    await asyncio.wait([call])
    await models.close()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
