"""What the console offers to a named token."""

from playwright.async_api import expect
from starlette.routing import Mount, Router

from wakeful.server import serve
from wakeful.testing import fail, use


async def test_a_token_is_offered_what_it_may_do_and_an_admin_sees_whose_it_is(console, model):
    page = console.page
    runtime = await console.start("lead", signed_in=False, permissions={"ask": ["write_file"]})
    issued = await runtime.tokens.create("alice", shared=["tasks", "approvals"])
    alice = runtime.acting_as(await runtime.tokens.authenticate(issued.secret))
    model.always("lead", use("write_file", path="a.txt", content=""))
    request = await alice.chat("lead", "Write.", wait="none")
    task = await runtime.tasks.create("lead", "Paint.")
    for session_id in (request.session_id, task.id):
        await console.rig.event(session_id, "approval.requested")
    main, cards = page.get_by_role("main"), page.locator(".approval")

    await console.sign_in(issued.secret)
    await expect(page.get_by_role("banner")).to_contain_text("alice")
    await expect(page.get_by_role("link", name="Daemons")).to_have_count(0)
    await console.open("#/inbox")
    await expect(cards).to_have_count(2)
    await expect(main.get_by_role("button")).to_have_count(0)
    await expect(main.get_by_role("link")).to_have_attribute("href", f"#/sessions/{request.session_id}")
    await expect(main).not_to_contain_text("always allowed")

    await console.open("#/tasks")
    await expect(main.locator("span.list-title")).to_have_text("Paint.")
    await main.get_by_role("button", name="Cancel").click()
    await runtime.tokens.update("alice", scopes=["read", "approve"])
    await page.get_by_role("button", name="Stop the task").click()
    await expect(page.get_by_role("dialog")).to_contain_text("needs the scope `chat`")
    await console.open(f"#/sessions/{request.session_id}")
    await page.reload()
    await expect(main.get_by_role("button")).to_have_text(["", "Allow once", "Deny"])
    await expect(page.locator(".composer")).to_have_count(0)

    await console.sign_in(console.token)
    await console.open(f"#/sessions/{request.session_id}")
    await expect(page.locator(".session-heading .owner, .mail-heading strong")).to_have_text(["alice", "alice"])
    await expect(cards.get_by_role("button")).to_have_text(["Allow once", "Deny"])
    await runtime.cancel(request.session_id)
    await expect(page.get_by_role("log")).to_contain_text("Cancelled by you")


async def test_under_a_prefix_a_failed_row_says_why(console, model, monkeypatch):
    create_app = serve.create_app
    monkeypatch.setattr(serve, "create_app", lambda *args, **more: Router([Mount("/team", create_app(*args, **more))]))
    runtime = await console.start("lead", signed_in=False)
    console.url += "/team"
    model.script("lead", fail("The model is retired."))
    await runtime.chat("lead", "Go.", wait="final")

    await console.sign_in(console.token)
    await expect(console.page.get_by_role("treeitem")).to_contain_text("The model is retired.")
    await console.page.get_by_role("treeitem").click()
    await console.page.reload()
    await expect(console.page.locator(".session-activity")).to_contain_text("The model is retired.")
