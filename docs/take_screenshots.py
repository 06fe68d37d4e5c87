"""Writes the screenshots in docs/images/, in both languages, from the example project."""

import re

from playwright.sync_api import sync_playwright

from tests.support.browser import answer_item, launch_chromium
from tests.support.site import PASSWORD, ROOT, Site

WIDTH = 1200
SUFFIXES = {"en": "", "zh-Hans": ".zh-Hans"}


def sign_in(browser, site, username, language):
    page = browser.new_context(base_url=site.url, locale=language).new_page()
    page.goto("/login/")
    page.fill("[name=username]", username)
    page.fill("[name=password]", PASSWORD)
    page.click("main button")
    page.wait_for_url(f"{site.url}/")
    return page


def take_screenshots(browser, site, language):
    def save_image(page, name, height, url=None):
        page.set_viewport_size({"width": WIDTH, "height": height})
        page.goto(url or page.url, wait_until="networkidle")
        page.screenshot(path=ROOT / f"docs/images/{name}{SUFFIXES[language]}.png")

    annotator = sign_in(browser, site, "mei", language)
    annotator.goto("/studies/demo-to-label/label/")
    while not annotator.locator(".pair .slot").count():  # the first item with two parses and a slot
        answer_item(annotator, "s")
    save_image(annotator, "queue", 660)
    save_image(annotator, "assistant", 1000, "/studies/demo-assistant-to-label/label/")

    admin = sign_in(browser, site, "admin", language)
    save_image(admin, "report", 740, "/studies/demo-release/report/")
    save_image(admin, "trend", 760, "/projects/demo/")

    tutorial = (ROOT / f"docs/tutorial{SUFFIXES[language]}.md").read_text()
    log_path = site.directory / "march.csv"
    log_path.write_text(re.search(r"```csv\n(.*?)```", tutorial, re.S)[1])
    admin.goto("/upload/")
    admin.set_input_files("[name=file]", log_path)
    admin.click("main button.primary")
    admin.wait_for_selector("#preview")
    save_image(admin, "preview", 860)


if __name__ == "__main__":
    with Site() as site, sync_playwright() as playwright:
        site.run_command("demo")
        site.create_users("admin", role="admin")
        site.create_users("mei")
        with launch_chromium(playwright.chromium) as browser:
            for language in SUFFIXES:
                take_screenshots(browser, site, language)
