"""Retake the README's screenshot from a real server: python -m scripts.screenshot"""

import os
import re
import shutil
import subprocess
import sys
import tempfile

from playwright.sync_api import Page, sync_playwright


def take(page: Page, setup_link: str) -> None:
    page.goto(setup_link)
    for name, value in {
        "username": "admin",
        "password1": "sunny-tree-42",
        "password2": "sunny-tree-42",
    }.items():
        page.fill(f"[name={name}]", value)
    page.click("button.primary")
    page.fill("#message", "What's the 4-day forecast for Shenzhen? What time is it in 北京 and Narnia?")
    page.keyboard.press("Enter")
    page.wait_for_selector("[data-turn][data-status=done]")
    page.click("[data-tool-call=get_n_day_weather_forecast] summary")
    page.get_by_role("button", name="Inspector").click()
    page.wait_for_selector(".sequence")
    page.evaluate("document.activeElement.blur(); scroller.scrollTop = 0")
    page.screenshot(path="docs/screenshot.png", animations="disabled")


def main() -> None:
    with tempfile.TemporaryDirectory() as data, sync_playwright() as playwright:
        unset = dict.fromkeys(
            ["OPENAI_API_KEY", "OPENAI_BASE_URL", "DATABASE_URL", "REDIS_URL", "TRACECHAT_URL"], ""
        )
        env = os.environ | unset | {"TRACECHAT_DATA_DIR": data}
        manage = [sys.executable, "manage.py"]
        subprocess.run([*manage, "demo"], env=env, check=True)
        with subprocess.Popen(
            [*manage, "serve", "--port", "0"], env=env, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                link = next(
                    found[0] for line in server.stdout if (found := re.search(r"http\S+token=\w+", line))
                )
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                take(browser.new_page(viewport={"width": 1440, "height": 860}, locale="en-US"), link)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
