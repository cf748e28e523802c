"""The trace as a picture."""

import pytest
from playwright.async_api import expect

from wakeful import Agent
from wakeful.testing import Gate, fail, say, use, use_all


def spawn(message="Count them.", async_inform=True, **arguments):
    job = {"message": message, "async_inform": async_inform}
    return "agent_spawn", {"agent": "helper", "initial_message": job, **arguments}


async def show(console, message="How many sheep?", wait="none"):
    request = await console.runtime.chat("lead", message, wait=wait)
    await console.open(f"#/traces/{request.trace_id}")
    return request


async def middle(locator):
    box = await locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def page(console):
    return console.page


@pytest.fixture
def plot(page):
    return page.locator(".trace-plot")


@pytest.fixture
def details(page):
    return page.locator(".trace-details")


async def test_a_wake_is_drawn_as_it_happens_even_after_a_restart(console, model, page, plot, details):
    gate = Gate()
    model.script("lead", use_all([spawn()]), say("On it."), say("Twelve."))
    model.always("helper", gate.hold(say("There are 12.")))
    await console.start("lead", "helper")
    await show(console)
    await expect(page.locator(".trace-lane .trace-name")).to_have_text(["You", "lead", "helper"])
    await expect(plot.get_by_text("waiting for helper")).to_be_visible()
    await expect(plot.locator("path.run.running")).to_be_visible()
    await expect(plot.locator("path.wake")).to_be_hidden()

    await console.restart()
    gate.open()
    await expect(page.locator(".trace-answer")).to_contain_text("Twelve.")
    await expect(plot.locator("path.run.running")).to_be_hidden()
    legend = ["Run", "Waiting", "Wake", "Request", "Interim reply", "Final reply"]
    await expect(page.locator(".trace-legend li")).to_have_text(legend)
    _, wake_height = await middle(plot.locator("path.wake"))
    _, lead_height = await middle(page.locator(".trace-lane").nth(1))
    assert wake_height == pytest.approx(lead_height, abs=1)

    await plot.focus()
    for key in ("Home", "ArrowDown", "End", "ArrowLeft"):
        await page.keyboard.press(key)
    await expect(details).to_contain_text("Woken by helper: final reply")
    await details.get_by_role("link", name="Open lead").click()
    await page.wait_for_url("**/#/sessions/*")


async def test_hostile_names_and_text_stay_text(console, model, page, plot, details):
    hostile = '<img src="/planted" onerror="document.title = 1"></text></svg><script>throw 1</script>'
    model.script("lead", use_all([spawn(hostile, async_inform=False)]), say(hostile))
    model.script("helper", fail(hostile))

    async def rename(route):  # The runtime refuses such a name, and the picture must not rely on that.
        trace = await (await route.fetch()).json()
        trace["sessions"] = [{**session, "instance_name": hostile} for session in trace["sessions"]]
        await route.fulfill(json=trace)

    await console.start("lead", "helper")
    await page.route(f"{console.url}/traces/*", rename)
    await show(console, hostile, wait="final")
    await expect(page.get_by_role("heading", level=1)).to_have_text(hostile)
    await expect(page.locator(".trace-lane a")).to_have_text([hostile, hostile])
    await expect(plot.locator("path.run.failed")).to_be_visible()
    await page.mouse.move(*await middle(plot.locator("path.head.error")))
    await expect(details).to_contain_text(f"Error reply from {hostile} to {hostile}")
    await page.get_by_role("button", name="List").click()
    await expect(page.get_by_role("row").filter(has_text="Request from you")).to_contain_text(hostile)
    await expect(page.locator(".trace :is(img, script)")).to_have_count(0)


async def test_a_night_of_waiting_is_compressed_and_says_so(console, model, clock, page, plot):
    model.script("lead", use("ask_user", question="Which field?"), say("I have asked."), say("Twelve."))
    runtime = await console.start(Agent(name="lead", tools=["ask_user"]))
    request = await show(console, wait="reply")
    await expect(page.locator(".trace-heading")).to_contain_text("Needs you")
    clock.advance(8 * 3600)
    [question] = (await runtime.approvals()).items
    await runtime.answer(question.id, "The north one.")
    await console.rig.final(request)
    await expect(page.locator(".trace-heading")).to_contain_text("Answered")
    await expect(page.locator(".trace-folds")).to_contain_text("Compressed: 1 quiet gap, 8h 0m")

    async def share_of_the_wait():
        return (await plot.locator("path.wait.person").bounding_box())["width"] / (await plot.bounding_box())["width"]

    assert await share_of_the_wait() < 0.15
    await page.get_by_label("True scale").check()
    await expect(plot.locator("path.fold")).to_be_hidden()
    assert await share_of_the_wait() > 0.9
    await page.get_by_role("button", name="Zoom in").click(click_count=3)
    await expect(page.locator(".trace-ruler")).to_contain_text("3h 50m")


async def test_waits_inside_a_run_are_told_from_work(console, model, page, plot):
    model.script("lead", use_all([spawn(async_inform=False)]), say("Done."))
    model.script("helper", use("write_file", path="count.txt", content="12"), say("Written."))
    runtime = await console.start("lead", "helper", permissions={"ask": ["write_file"]})
    await show(console)
    await expect(plot.get_by_text("waiting for approval of write_file")).to_be_visible()
    await expect(plot.get_by_text("waiting for helper")).to_be_visible()

    [approval] = (await runtime.approvals()).items
    await runtime.decide(approval.id, "allow")
    await expect(page.locator(".trace-answer")).to_contain_text("Done.")
    await page.get_by_role("button", name="List").click()
    await expect(page.get_by_role("row").filter(has_text="lead, waiting for helper")).to_contain_text("blocking call")
    await expect(page.get_by_role("row").filter(has_text="waiting for approval")).to_contain_text("allowed")


async def test_only_the_lanes_in_view_are_drawn(console, model, page, plot):
    model.script("lead", use_all([spawn(instance_name=f"h{number}") for number in range(60)]))
    model.always("lead", say("Counting."))
    model.always("helper", say("One."))
    await console.start("lead", "helper")
    await show(console, wait="final")
    await expect(page.locator(".trace-lane").first).to_have_text("You")
    assert await page.locator(".trace-lane").count() < 30
    await plot.focus()
    for _ in range(7):
        await page.keyboard.press("PageDown")
    await expect(page.locator(".trace-lane").last).to_contain_text("h59")
    await expect(page.locator(".trace-lane").last).to_be_in_viewport()
    assert await page.locator(".trace-lane").count() < 30


async def test_a_cancel_ends_every_run_and_wait(console, model, page, plot):
    model.script("lead", use_all([spawn(), ("ask_user", {"question": "Which field?"})]), say("On it."))
    model.script("helper", use("write_file", path="count.txt", content="12"))
    lead = Agent(name="lead", tools=["agent_spawn", "ask_user"])
    runtime = await console.start(lead, "helper", permissions={"ask": ["write_file"]})
    request = await show(console, wait="reply")
    await expect(plot.locator("path.blocked.person")).to_be_visible()
    await runtime.cancel(request.session_id)
    await expect(page.locator(".trace-heading")).to_contain_text("Cancelled")
    await expect(plot.locator("path.run.cancelled")).to_be_visible()
    await expect(page.locator(".trace-ruler")).not_to_contain_text("now")

    await console.open("#/traces/trc_nothing")
    await expect(page.get_by_role("alert")).to_contain_text("There is no trace")
