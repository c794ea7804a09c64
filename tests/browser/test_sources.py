import re

from playwright.sync_api import expect

from conversations.models import Share
from tests.support.marked import ORDER, answers, asks, imported, looks_up
from tests.support.page import button, send
from tests.support.provider import calls, says

ANSWER = "Order A1013 came on 29 December. The cooker is ¥899, so with trays it is ¥989."
ROW_OF_LIGHT = "node => node.closest('tr, dl, li, pre').textContent"


def mark(scope, text):
    return scope.locator(".answer [data-source]", has_text=text)


def test_a_live_answer_is_marked_and_a_click_lights_the_cell(open_page, user, assistant, provider):
    provider.will(calls(("get_order", {})), says(ANSWER))
    page = open_page(user, permissions=["clipboard-read", "clipboard-write"])
    turn = send(page, "Order A1013?")
    card = page.locator("#source-card")
    mark(turn, "¥899").hover()
    expect(card).to_contain_text("Found in Look up order items[0].price")
    mark(turn, "¥899").click()
    lit = turn.locator("[data-tool-call][open] mark")
    expect(lit).to_have_text("899.0")
    assert "Rice cooker" in lit.evaluate(ROW_OF_LIGHT)

    button(turn, "1 value is in no source").click()
    expect(mark(turn, "¥989")).to_be_focused()
    expect(card).to_contain_text("In no message, file or earlier result")
    turn.locator(".answer").select_text()
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()").strip() == ANSWER


def test_marks_share_one_tab_stop_and_work_by_keyboard_and_by_touch(open_page, user):
    (trace,) = imported(user, asks("Order A1013?"), looks_up(ORDER), answers(ANSWER))
    path = f"/c/{trace.turn.conversation_id}/"
    page = open_page(user, path)
    page.locator("[data-model-steps]").focus()
    page.keyboard.press("Tab")
    expect(mark(page, "A1013")).to_be_focused()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("mark")).to_have_text("2026-12-29")
    page.keyboard.press("Tab")
    expect(page.locator(".turn > footer :focus")).to_have_count(1)

    phone = open_page(user, path, has_touch=True, viewport={"width": 320, "height": 700})
    mark(phone, "A1013").tap()
    expect(phone.locator("#source-card")).to_be_in_viewport(ratio=1)
    expect(phone.locator("mark")).to_have_count(0)
    phone.locator("#source-card").get_by_text("the user’s message").tap()
    expect(phone.locator(".question mark")).to_have_text("A1013")


def test_the_very_field_is_lit_in_every_shape_of_result(open_page, user):
    wide = {f"a_long_name_for_column_{letter}": "text" for letter in "abcd"}
    results = {
        "$101": ({"a": {"b": [{"c": [{"d": 101}]}, {"e": 1}]}}, "101"),
        "$102": ([[1, 1102], [2, 102]], "2102"),
        "$103": ({"columns": ["name", "sum"], "rows": [["x", 1103], ["y", 103]]}, "y103"),
        "$104": ([wide | {"sum": 1}, wide | {"sum": 104}], "sum104"),
        "$105": ({"sums": [1105, 1050, 105]}, "sums1105, 1050, 105"),
        "$106": ("first,1106\nsecond,106", "second,106"),
        "Z9107": ({"Z9107": {"sum": 1}}, "Z9107"),
        "$108": ([{"name": f"n{n}", "sum": 108 if n == 4000 else 1} for n in range(5000)], "n4000"),
    }
    steps = [looks_up(result, tool=f"tool{number}") for number, (result, _) in enumerate(results.values())]
    (trace,) = imported(user, asks("Hi"), *steps, answers("\n\n".join(results)))
    page = open_page(user, f"/c/{trace.turn.conversation_id}/")
    for text, (_, around) in results.items():
        mark(page, text).click()
        lit = page.locator("mark")
        expect(lit).to_have_text(text.lstrip("$"))
        expect(lit).to_be_in_viewport()
        assert around in lit.evaluate(ROW_OF_LIGHT)
        assert not lit.evaluate(
            "node => /\\d/.test(node.previousSibling?.data.at(-1) + node.nextSibling?.data[0])"
        )
        assert lit.evaluate("node => Boolean(node.closest('.excerpt'))") == (text == "$108")


def test_a_source_is_reached_from_wherever_a_late_turn_is_shown(open_page, admin, as_user, tmp_path):
    between = [step for _ in range(22) for step in (asks("And?"), answers("Well."))]
    last_call = looks_up("OK", {"sku": "RC-3L"}, "refund")
    traces = imported(admin, asks("Hi"), looks_up(ORDER), *between, asks("So?"), last_call, answers("¥899."))
    last = traces[-1].turn
    chat = f"/c/{last.conversation_id}/"
    as_user(admin).post(f"{chat}share/", {"last_turn": last.pk, "outputs": "on", "audience": "anyone"})
    page = open_page(admin, chat)

    def follow(clicked, text="899.0", within="#source-dialog"):
        clicked.click()
        expect(page.locator(f"{within} [data-tool-call=get_order][open] mark")).to_have_text(text)
        page.keyboard.press("Escape")

    follow(mark(page, "¥899"))
    page.goto(f"/review/?call={traces[-1].calls[0].pk}")
    follow(page.locator("#detail [data-part=arguments] [data-source]"), "RC-3L")
    expect(page.locator("#detail")).to_be_visible()
    page.goto(f"{Share.objects.get().get_absolute_url()}?page=2")
    follow(mark(page, "¥899"))

    (tmp_path / "chat.html").write_bytes(as_user(admin).get(f"{chat}export.html").content)
    page.goto((tmp_path / "chat.html").as_uri())
    follow(mark(page, "¥899"), within="#stage")
    button(page, "Present").click()
    page.keyboard.press("End")
    follow(mark(page.locator("#slide"), "¥899"))
    expect(mark(page.locator("#slide"), "¥899")).to_be_visible()


def test_needs_a_look_lists_flagged_calls_and_conversations(open_page, admin):
    imported(admin, asks("Refund it"), looks_up(ORDER), looks_up("OK", {"amount": 89900}, "refund"))
    imported(admin, asks("Add it up"), looks_up(ORDER), answers("It is $990."))
    page = open_page(admin, "/review/")
    button(page, "Needs a look").click()
    expect(page.locator("#calls > tr")).to_have_count(1)
    expect(page.locator("#calls")).to_contain_text("No source")
    page.get_by_role("link", name="Conversations", exact=True).click()
    expect(button(page, "Needs a look")).to_have_attribute("aria-pressed", "true")
    page.locator("#results").get_by_role("link", name="Add it up").click()
    button(page, "Bad").click()
    expect(page.locator(".verdict [data-saved]")).to_be_visible()
    page.go_back()
    page.reload()
    expect(page.locator("#results tbody tr")).to_have_text([re.compile("Refund it")])


def test_a_prompt_a_file_and_an_echo_each_say_what_they_are(open_page, user, assistant, provider):
    assistant.system_prompt = "Delivery is $12."
    assistant.save()
    provider.will(calls(("price_list", {}), ("echo", {"text": "$141"})), says("$129 and $12 make $141."))
    page = open_page(user)
    turn = send(page)
    mark(turn, "$141").hover()
    expect(page.locator("#source-card")).to_contain_text("only gave back what the model had sent")
    turn.locator(".answer [data-source=file]").click()
    expect(turn.locator(".excerpt mark")).to_have_text("129")
    turn.locator(".answer [data-source=prompt]").click()
    expect(page.locator("#source-dialog mark")).to_have_text("$12")
