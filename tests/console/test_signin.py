from playwright.async_api import expect


async def test_a_link_signs_in_once_and_leaves_no_secret_in_an_address(console):
    page, addresses = console.page, []

    def note(request):
        addresses.append(request.url)

    page.on("request", note)
    await console.start("lead", signed_in=False)
    link = await console.signin_link(console.token)

    await page.goto(link)
    await expect(page.get_by_text("No sessions yet")).to_be_visible()
    assert page.url == f"{console.url}/#/"
    await page.reload()
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("heading", name="Sign in to Wakeful")).to_be_visible()
    assert console.token not in await page.evaluate("JSON.stringify(localStorage)")

    await page.goto(link)
    await expect(page.get_by_role("alert")).to_contain_text("expired, or has been used")
    page.remove_listener("request", note)
    assert not [address for address in addresses if console.token in address]


async def test_a_pasted_token_leads_to_the_page_that_was_asked_for_until_it_is_refused(console):
    page = console.page
    await console.start("lead", signed_in=False)
    await console.open("#/tasks")
    field = page.get_by_label("paste a token")

    await field.fill("wrong")
    await field.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("know that token")
    await field.fill(f" {console.token} ")
    await field.press("Enter")
    await expect(page.get_by_text("No tasks yet")).to_be_visible()

    await page.evaluate("localStorage.setItem('wakeful.token /', 'outdated'); location.hash = '/daemons'")
    await expect(page.get_by_role("alert")).to_contain_text("no longer accepts your token")


async def test_a_chosen_theme_outranks_the_systems_and_is_remembered(console):
    page = console.page
    await page.emulate_media(color_scheme="dark")
    await console.start("lead")
    await expect(page.locator("body")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    await page.get_by_role("button", name="Switch to light").click()
    await page.reload()
    await expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
