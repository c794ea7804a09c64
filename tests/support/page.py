from playwright.sync_api import expect


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def composer(page):
    return page.get_by_role("textbox", name="Message")


def send(page, text="Hello", until="done"):
    turn = page.locator("[data-turn]").nth(page.locator("[data-turn]").count())
    composer(page).fill(text)
    composer(page).press("Enter")
    expect(turn).to_have_attribute("data-status", until)
    return turn
