from playwright.sync_api import expect

from tests.support.page import button
from tests.support.provider import calls, says

# The words on show: each with its size in pixels, and whether the slide's edge cuts it.
WORDS = """() => {
    const slide = document.getElementById("slide");
    const body = document.getElementById("slide-body");
    const walker = document.createTreeWalker(slide, NodeFilter.SHOW_TEXT);
    const found = [];
    while (walker.nextNode()) {
        const node = walker.currentNode;
        if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
        const range = new Range();
        range.selectNode(node);
        const frame = (body.contains(node) ? body : slide).getBoundingClientRect();
        const boxes = [...range.getClientRects()].filter((box) => box.right > frame.left && box.left < frame.right);
        const isCut = boxes.some((box) => box.bottom > frame.bottom + 1 || box.right > frame.right + 1);
        const size = parseFloat(getComputedStyle(node.parentElement).fontSize);
        if (boxes.length) found.push([node.data.trim(), size, isCut && !node.parentElement.closest(".clipped")]);
    }
    return found;
}"""


def present(open_page, chat):
    page = open_page(chat.user, f"/c/{chat.pk}/replay/", viewport={"width": 1280, "height": 720})
    button(page, "Present").click()
    return page


def slides(page):
    """Each as its step, its headline and its words, up to the last."""
    seen = []
    while True:
        step = page.locator("#slide-steps [aria-current]").inner_text()
        slide = (step, page.locator("#headline").inner_text(), page.evaluate(WORDS))
        if seen and slide == seen[-1]:
            return seen
        seen.append(slide)
        page.keyboard.press("ArrowRight")


def test_each_step_is_a_slide_with_nothing_small_or_off_screen(open_page, chat, provider):
    sales = [{"month": f"2026-1{n}", "revenue": 716997 + n} for n in range(3)]
    wide = [{f"scheduled_departure_{n}": f"value {n}" for n in range(9)}] * 30
    provider.will(
        calls(("give", {"value": sales})),
        calls(("give", {"value": wide}), ("save_note", {"title": "Sales", "text": "x"})),
        says("\n\n".join(f"Paragraph {n}" for n in range(25)) + "\n\n```python\nx = 1\n```"),
    )
    chat.decide(chat.ask("What were our sales?").calls[-1])
    shown = slides(present(open_page, chat))
    assert [slide[:2] for slide in shown[:10]] == [
        ("Question", "The user asks"),
        ("The model picks tools", "The model picks Give"),
        ("The app runs them", "Give returns 3 rows"),
        ("Results go back", "The results go back to the model"),
        ("The model picks tools", "The model picks Give and Save note"),
        ("The app runs them", "Give returns 30 rows"),
        ("The app runs them", "A person approves Save note"),
        ("The app runs them", "Save note returns Sales"),
        ("Results go back", "The results go back to the model"),
        ("Answer", "The model answers from the results"),
    ]
    assert "716,997" in [text for text, _, _ in shown[2][2]]
    assert [word for _, _, words in shown for word in words if word[1] < 18 or word[2]] == []
    answer = [text for _, _, words in shown[9:] for text, _, _ in words if text.startswith("Paragraph")]
    assert len(shown) > 11
    assert answer == [f"Paragraph {n}" for n in range(25)]


def test_a_narrow_table_stays_a_table_when_it_runs_past_the_slide(open_page, chat, provider):
    rows = [{"flight": f"HAT{n}", "origin": "JFK", "price": n} for n in range(40)]
    provider.will(calls(("give", {"value": rows})))
    chat.ask()
    page = present(open_page, chat)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#headline")).to_have_text("Give returns 40 rows")
    expect(page.locator("#slide-body th").first).to_be_visible()


def test_a_long_conversation_goes_on_past_its_first_page_and_back(open_page, chat):
    for number in range(21):
        chat.ask(f"Question {number}")
    page = present(open_page, chat)
    page.keyboard.press("End")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#slide-body")).to_have_text("Question 20")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#slide-question")).to_have_text("Question 19")


def test_the_heading_is_the_branch_on_show(open_page, chat):
    chat.edit(chat.ask("Sales in Lonndon?"), "Sales in London?")
    page = open_page(chat.user, f"/c/{chat.pk}/replay/")
    expect(page.locator("h1")).to_have_text("Sales in London?")
