"""In Chromium: what the chat page weighs, and the longest task while large things arrive."""

import asyncio
import shutil
import statistics

from playwright.async_api import Page, async_playwright

from benchmarks import harness

OBSERVE = """() => {
  window.longest = 0;
  // A long animation frame takes in style and layout as well as scripts.
  for (const type of ["longtask", "long-animation-frame"]) {
    new PerformanceObserver((list) => {
      for (const task of list.getEntries()) longest = Math.max(longest, task.duration);
    }).observe({ type });
  }
}"""
WEIGHT = """() => [...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")]
  .reduce((sum, entry) => sum + entry.transferSize, 0)"""


async def longest_task(page: Page, url: str, prompt: str) -> float:
    await page.goto(url)
    await page.evaluate(OBSERVE)
    await page.fill("#message", prompt)
    await page.keyboard.press("Enter")
    # Selectors would be matched against the whole page at each change, which is a cost of its own.
    while await page.evaluate("document.querySelector('.turn')?.dataset.status") != "done":
        await asyncio.sleep(0.3)
    if prompt.startswith("big"):
        await page.click("[data-tool-call] summary")
        await page.wait_for_selector(".raw button", state="attached")
    await asyncio.sleep(0.5)
    assert "table" not in prompt or await page.locator(".answer tr").count() > 4000
    return await page.evaluate("longest")


async def main() -> None:
    harness.provider()
    server = harness.tracechat(TRACECHAT_TOOLS="benchmarks/sample_tools.py")
    await server.ready()
    ((_, cookie),) = await harness.sign_in(server, 1)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page()
        pairs = (pair.split("=") for pair in cookie.split("; "))
        await page.context.add_cookies(
            [{"name": name, "value": value, "url": server.url} for name, value in pairs]
        )
        await page.goto(server.url, wait_until="networkidle")
        print(f"The chat page, with its scripts and styles: {await page.evaluate(WEIGHT) / 1000:.0f} KB")
        await page.evaluate(OBSERVE)
        await page.evaluate("setTimeout(() => { for (const end = Date.now() + 80; Date.now() < end; ); })")
        await asyncio.sleep(0.5)
        assert await page.evaluate("longest") >= 79, "the observer missed a task of known length"
        prompts = [
            f"load calls=0 shape={shape} tokens=40000 rate=4000" for shape in ("prose", "code", "table")
        ]
        for prompt in [*prompts, "big shape=records", "big shape=text"]:
            ms = statistics.median([await longest_task(page, server.url, prompt) for _ in range(3)])
            print(f"Longest task for {prompt!r}: {f'{ms:.0f}' if ms else 'under 50'} ms", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
