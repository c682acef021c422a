"""Follow the tutorial in Chromium, and take the manual's pictures on the way.

python scripts/take_pictures.py docs/images
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

CLAIMSIFT = Path(sys.executable).with_name("claimsift")
PROVIDER = "9000005159"


def follow_tutorial(page: Page, pictures: Path) -> None:
    def press(name: str | re.Pattern[str]) -> None:
        page.get_by_role("button", name=name).click()
        page.wait_for_load_state("networkidle")

    page.screenshot(path=pictures / "queue.png")
    page.locator(f"[data-row][href*='id={PROVIDER}']").click()
    page.wait_for_load_state("networkidle")
    page.screenshot(path=pictures / "workbench.png")

    page.get_by_role("link", name="Draw a sample").click()
    page.get_by_label("Or a size").fill("30")
    page.get_by_label("Seed").fill("2027")
    press("Update the proposal")
    press("Draw 30 claims")
    page.locator("[name=correct_paid]").first.click()
    page.keyboard.type("0\nNot documented\n" + '0\n"' * 23 + "=" * 6)
    press("Appraise")
    page.locator("#appraisal").evaluate("section => section.scrollIntoView()")
    page.screenshot(path=pictures / "appraisal.png")

    press(re.compile("^Identify"))
    page.get_by_role("link", name="Write the referral").click()
    page.get_by_label("To", exact=True).fill("The state's Medicaid agency")
    page.get_by_label("Which did you rule out").first.fill("We read the notes of 30 sampled claims.")
    press("Save")
    page.locator(".document .quote").wait_for()
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(path=pictures / "referral.png")


def main(pictures: Path) -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        for words in (
            "simulate plan --out extract",
            "inspect extract --draft plan.toml",
            "run extract --mapping plan.toml --out results",
        ):
            subprocess.run([CLAIMSIFT, *words.split()], cwd=folder, check=True)
        serve = [str(CLAIMSIFT), "serve", "results", "--port", "0", "--user", "Analyst"]
        with subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                printed = (re.search(r"http\S+", line) for line in server.stdout or ())
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1280, "height": 800})
                page.goto(next(filter(None, printed))[0])
                follow_tutorial(page, pictures)
            finally:
                server.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
