import json

from playwright.async_api import expect

from wakeful import Agent
from wakeful.testing import say, use

HOSTILE = "<img src=/planted><b>bold</b>"


async def test_calls_are_allowed_and_denied_from_the_inbox(console, model):
    page = console.page
    runtime = await console.start("lead", permissions={"ask": ["write_file"]})
    model.script("lead", use("write_file", path="a.txt", content="First."), use("write_file", path="b.txt", content=""))
    await runtime.chat("lead", "Write.", wait="none")
    await expect(page).to_have_title("(1) Sessions · Wakeful")

    await page.get_by_role("link", name="Inbox 1").click()
    first, second = (page.get_by_role("listitem").filter(has_text=name).first for name in ("a.txt", "b.txt"))
    await expect(first).to_contain_text("First.")
    await first.get_by_role("button", name="Always allow").dblclick()
    await expect(first.get_by_role("status")).to_have_text("Allowed by you")
    await second.get_by_label("Reason for denying").fill("One is enough.")
    await page.keyboard.press("Enter")

    assert "One is enough." in (await model.next("lead")).news
    assert [path.name for path in console.rig.workspace.glob("*.txt")] == ["a.txt"]
    await expect(page).to_have_title("Inbox · Wakeful")
    await page.get_by_text("Rules that are always allowed").click()
    await page.get_by_role("button", name="Revoke").click()
    await expect(page.get_by_role("button", name="Revoke")).to_have_count(0)
    assert await runtime.grants() == []


async def test_an_answer_being_typed_outlasts_other_questions(console, model):
    page = console.page
    runtime = await console.start("lead", "other")
    model.script("lead", use("ask_user", question="Which colour?"), lambda call: say(call.news))
    model.script("other", use("ask_user", question="Which size?"))
    task = await runtime.tasks.create("lead", "Paint.")
    await console.open("#/tasks")
    await page.get_by_role("link", name="Review").click()
    await page.get_by_label("Your answer").fill("Blue")

    other = await runtime.tasks.create("other", "Cut.")
    await expect(page.get_by_text("Which size?")).to_be_visible()
    await runtime.tasks.cancel(other.id)
    await expect(page.get_by_text("Withdrawn")).to_be_visible()
    await page.keyboard.type(", please.")
    await page.keyboard.press("Control+Enter")

    assert "Blue, please." in (await console.rig.final(task)).content
    await console.open("#/tasks")
    await expect(page.get_by_role("listitem").filter(has_text="Paint.")).to_contain_text("Done")


async def test_memory_is_added_edited_through_a_conflict_searched_exported_and_deleted(console):
    page = console.page
    runtime = await console.start("lead")
    await runtime.memory.add("Tests run nightly.")
    await console.open("#/memory")
    dialog, entries = page.get_by_role("dialog"), page.get_by_role("listitem")
    await expect(page.get_by_role("option", name="lead")).to_be_attached()

    await page.get_by_role("button", name="Add entry").click()
    await dialog.get_by_role("textbox").fill("Deploys need the VPN.")
    await dialog.get_by_role("combobox").select_option("lead")
    await dialog.get_by_role("button", name="Save").click()
    await expect(entries).to_have_count(2)
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Export").click()
    assert [entry["agent"] for entry in json.loads((await (await download.value).path()).read_text())] == [None, "lead"]

    await page.get_by_label("Search memory").fill("vpn")
    await expect(entries).to_have_count(1)
    await page.get_by_role("button", name="Edit").click()
    [entry] = await runtime.memory.search("vpn")
    await runtime.memory.edit(entry.id, "The VPN is gone.", version=entry.version)
    await dialog.get_by_role("textbox").fill("The VPN is new.")
    await dialog.get_by_role("button", name="Save").click()
    await expect(dialog).to_contain_text("It now says: The VPN is gone.")
    await dialog.get_by_role("button", name="Save").click()
    await expect(entries).to_contain_text("The VPN is new.")

    await entries.get_by_role("button", name="Delete").click()
    await dialog.get_by_role("button", name="Delete entry").click()
    await expect(page.get_by_text("No entries match")).to_be_visible()
    assert [entry.content for entry in (await runtime.memory.list()).items] == ["Tests run nightly."]


async def test_a_daemon_is_ticked_and_paused_and_its_cost_is_reported(console, model):
    page = console.page
    runtime = await console.start(Agent(name="watcher", daemon={"every": "1h"}))
    model.script("watcher", say("All is well.", tokens=1500, cost_usd=0.42))
    await console.open("#/daemons")

    await page.get_by_role("button", name="Tick now").click()
    await expect(page.get_by_role("listitem")).to_contain_text("Last tick done")
    await page.get_by_role("button", name="Pause").click()
    await expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert (await runtime.daemons.list())[0].state == "paused"

    await console.open("#/traces")
    await expect(page.locator(".list-title")).to_have_text("Do your scheduled work.")

    await console.open("#/spend")
    cells = page.get_by_role("table", name="By agent").get_by_role("row", name="watcher").get_by_role("cell")
    await expect(cells).to_have_text(["100%", "1.5k", "$0.42"])


async def test_hostile_text_stays_text_on_every_screen_of_a_phone(console, model):
    page = console.page
    await page.set_viewport_size({"width": 360, "height": 740})
    runtime = await console.start(Agent(name="lead", description=HOSTILE), permissions={"ask": ["shell"]})
    text = HOSTILE + "W" * 300
    model.script(
        "lead", say(text), use("ask_user", question=text), use("shell", command=f"echo {HOSTILE} \u202eabc\u200b\r")
    )
    await console.rig.final(await runtime.tasks.create("lead", text))
    for _ in range(2):
        request = await runtime.chat("lead", text, wait="none")
        await console.rig.event(request.session_id, "approval.requested")
    await runtime.memory.add(text)

    places = {
        "": [".row-title", ".row-activity"],
        f"sessions/{request.session_id}": [".session-activity"],
        "tasks": [".list-title", ".list-detail"],
        "traces": [".list-title"],
        "memory": [".memory-entry"],
        "inbox": [".question", ".code-block"],
    }
    for screen, selectors in places.items():
        await console.open(f"#/{screen}")
        await expect(page.locator(f"nav [href='#/{screen.partition('/')[0] or 'sessions'}']")).to_have_attribute(
            "aria-current", "page"
        )
        for selector in selectors:
            await expect(page.locator(selector).first).to_contain_text(HOSTILE)
        await expect(page.locator("img[src='/planted'], b:text-is('bold')")).to_have_count(0)
        too_wide = "(boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).length"
        assert await page.locator("html, .outlet").evaluate_all(too_wide) == 0, screen

    await expect(page.locator(".code-block mark")).to_have_text(["U+202E", "U+200B U+000D"])
    await expect(page.get_by_text("This has hidden characters")).to_be_visible()
    await page.keyboard.press("n")
    await expect(page.get_by_role("dialog")).to_contain_text(HOSTILE)
