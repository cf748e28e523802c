from playwright.async_api import expect

from wakeful.testing import say, use, use_all


def job(name):
    return {"agent": "helper", "instance_name": name, "initial_message": {"message": "Count.", "async_inform": True}}


def row(page, name):
    return page.get_by_role("treeitem").filter(has=page.get_by_text(name, exact=True))


async def test_a_chat_is_started_and_its_wake_is_seen_in_the_tree(console, model):
    page = console.page
    await console.start("lead", "helper")
    model.script("lead", use("agent_spawn", **job("counter")), say("On it.", cost_usd=0.25))

    await page.get_by_role("button", name="Start a chat").click()
    dialog = page.get_by_role("dialog")
    await dialog.get_by_role("combobox").select_option("lead")
    await dialog.get_by_label("Message").fill("How many sheep?")
    await page.keyboard.press("Control+Enter")
    await expect(row(page, "lead")).to_contain_text("Awaits counter")
    await expect(row(page, "counter")).to_contain_text("Running")

    (await model.next("helper")).answer(say("12.", cost_usd=0.5))
    woken = await model.next("lead")
    await expect(row(page, "lead")).to_contain_text("Running")
    await expect(row(page, "counter")).to_contain_text("Done")
    woken.answer(say("Twelve.", cost_usd=1))
    await expect(row(page, "lead")).to_contain_text("Done")
    await expect(row(page, "lead")).to_contain_text("$1.75")

    await page.get_by_role("button", name="All its traces").click()
    await page.get_by_role("dialog").get_by_role("link", name="How many sheep?").click()
    await page.wait_for_url("**/#/traces/trc_*")
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def test_cancel_stops_the_whole_tree(console, model):
    page = console.page
    runtime = await console.start("lead", "helper")
    model.script("lead", use("agent_spawn", agent="helper", instance_name="counter", initial_message="Count."))
    request = await runtime.chat("lead", "How many?", wait="none")
    counting = await model.next("helper")
    await expect(row(page, "lead")).to_contain_text("Blocked on counter")

    await row(page, "lead").click()
    await page.get_by_role("button", name="Cancel", exact=True).click()
    await page.get_by_role("button", name="Stop the work").click()

    await counting.hung_up()
    assert (await console.rig.final(request)).state == "cancelled"
    for name in ("lead", "counter"):
        await expect(row(page, name)).to_contain_text("Cancelled")
    await expect(page.get_by_role("button", name="Cancel", exact=True)).to_be_hidden()


async def test_a_wide_tree_draws_few_rows_and_yields_to_keys_and_search(console, model):
    page = console.page
    runtime = await console.start("lead", "helper", budget={"max_sessions": 100})
    helpers = [("agent_spawn", {"agent": "helper", "instance_name": f"h{number}"}) for number in range(60)]
    model.script("lead", use_all(helpers), say("Ready."))
    request = await runtime.chat("lead", "Gather.", wait="final")
    last = (await runtime.tree(request.session_id)).sessions[-1]
    rows = page.get_by_role("treeitem")
    await expect(rows.nth(1)).to_have_attribute("aria-setsize", "60")
    assert await rows.count() < 40

    for key in ("/", "ArrowDown", "End", "ArrowLeft", "ArrowLeft"):
        await page.keyboard.press(key)
    await expect(rows).to_have_count(1)
    await expect(rows).to_contain_text("+60")
    for key in ("ArrowRight", "End", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("heading", name=last.instance_name)).to_be_visible()
    await expect(page.get_by_role("treeitem", selected=True)).to_be_in_viewport()

    await page.get_by_label("Search sessions").fill("H37")
    await expect(rows.locator("bdi")).to_have_text(["lead", "h37"])


async def test_the_tree_catches_up_after_a_restart_and_after_the_tab_was_hidden(console, model):
    page = console.page
    await console.start("lead", "helper")
    model.always("lead", say("Hi."))
    model.always("helper", say("Hi."))
    await expect(page.get_by_text("No sessions yet")).to_be_visible()

    await console.stop()
    await expect(page.get_by_text("Reconnecting")).to_be_visible()
    runtime = await console.restart()
    await runtime.chat("lead", "Hello.", wait="final")
    await expect(row(page, "lead")).to_contain_text("Done")
    await expect(page.get_by_text("Reconnecting")).to_be_hidden()

    hide = """(value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    async with page.expect_event("requestfailed", lambda request: request.url.endswith("/watch")):
        await page.evaluate(hide, True)
    await runtime.chat("helper", "Hello.", wait="final")
    await page.evaluate(hide, False)
    await expect(row(page, "helper")).to_contain_text("Done")


async def test_a_paused_session_is_resumed(console, model):
    page = console.page
    runtime = await console.start("lead", resume_max_age_seconds=0)
    request = await runtime.chat("lead", "Go.", wait="none")
    await model.next("lead")
    await console.open(f"#/sessions/{request.session_id}")
    await expect(page.locator(".session-activity")).to_have_text("Thinking")

    await console.restart()
    await expect(row(page, "lead")).to_contain_text("Paused")
    model.script("lead", say("Done."))
    await page.locator(".session-header").get_by_role("button", name="Resume").click()
    assert (await console.rig.final(request)).content == "Done."
