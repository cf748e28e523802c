import aiohttp
import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from wakeful import Agent, Runtime
from wakeful.errors import ConfigError
from wakeful.server.serve import serving
from wakeful.testing import fail, say

TOKEN = "a-token-for-the-scraper-0123456789"


async def scrape(url, **headers):
    async with aiohttp.request("GET", url, headers=headers) as response:
        assert (response.status, response.content_type) == (200, "text/plain"), await response.text()
        families = text_string_to_metric_families(await response.text())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


async def test_the_first_scrape_has_everything_since_the_servers_start(model, tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEFUL_TOKEN", TOKEN)
    providers = {name: replace(provider, max_retries=1) for name, provider in model.providers.items()}
    options = {"providers": providers, "model": model.name, "workspace": tmp_path, "state_dir": tmp_path / "state"}
    async with Runtime(agents=[Agent(name="lead")], **options) as runtime, serving(runtime, 0) as url:
        model.script("lead", fail("Slow down.", status=429), say("Done.", tokens=30, cost_usd=0.25), fail("Never."))
        await runtime.chat("lead", "one")
        await runtime.chat("lead", "two")
        busy = await runtime.chat("lead", "three", wait="none")
        await model.next("lead")
        await runtime.chat("lead", "four", session_id=busy.session_id, wait="none")
        scraper, person = await runtime.tokens.create("scraper", scopes=["metrics"]), await runtime.tokens.create("ann")
        seen = await scrape(f"{url}/metrics", Authorization=f"Bearer {scraper.secret}")
        assert await scrape(f"{url}/metrics", Authorization=f"Bearer {TOKEN}") == seen
        for secret, status in (("", 401), (person.secret, 403)):
            async with aiohttp.request("GET", f"{url}/metrics", headers={"Authorization": f"Bearer {secret}"}) as no:
                assert no.status == status

    expected = {
        ("wakeful_runs_finished_total", "lead", "completed"): 1,
        ("wakeful_runs_finished_total", "lead", "failed"): 1,
        ("wakeful_runs", "running"): 1,
        ("wakeful_runs", "paused"): 0,
        ("wakeful_mail_queued",): 1,
        ("wakeful_wake_latency_seconds_count",): 3,
        ("wakeful_wake_latency_seconds_bucket", "+Inf"): 3,
        ("wakeful_cost_usd_total", "lead"): 0.25,
        ("wakeful_model_calls_total", "scripted"): 3,
        ("wakeful_provider_errors_total", "retried", "scripted"): 1,
        ("wakeful_provider_errors_total", "model_error", "scripted"): 1,
    }
    assert {key: seen.get(key) for key in expected} == expected
    assert sum(value for key, value in seen.items() if key[0] == "wakeful_tokens_total") == 30


async def test_a_library_counts_nothing_until_it_is_asked_and_can_be_scraped_without_the_api(rig, model):
    runtime = await rig.start("lead")
    model.always("lead", say("Done."))
    await runtime.chat("lead", "uncounted")
    async with runtime.metrics.serving(0) as url:
        await runtime.chat("lead", "counted")
        assert (await scrape(url))["wakeful_runs_finished_total", "lead", "completed"] == 1
        with pytest.raises(ConfigError, match="Can't serve metrics"):
            async with runtime.metrics.serving(int(url.split(":")[2].removesuffix("/metrics"))):
                pass
