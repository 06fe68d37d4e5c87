"""Launches Chromium, and drives the labelling page in it."""

import re
import shutil

from tests.support.site import PASSWORD

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
READING_TIME_MS = 300  # the page ignores earlier keys on a prefetched item


def launch_chromium(browser_type, *, has_page_cache=False):
    """Playwright disables the back/forward cache by default."""
    ignored = ["--disable-back-forward-cache"] if has_page_cache else []
    return browser_type.launch(executable_path=CHROMIUM_PATH, ignore_default_args=ignored)


def create_first_admin(page, site):
    """Follows the link that `site` printed, which signs `page` in as "admin"."""
    page.goto(re.search(r"http\S+/setup/\S+", site.output)[0])
    page.fill("[name=username]", "admin")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    page.click("main button")


def answer_item(page, keys):
    """Types `keys` on the displayed item, and waits until the next screen accepts keys."""
    task = page.locator(".task:has(fieldset:enabled)")
    shown = page.locator(f'[data-assignment="{task.get_attribute("data-assignment")}"] fieldset')
    is_prefetched = page.locator("#screen template").count()
    page.keyboard.type(keys)
    shown.first.wait_for(state="detached")
    if is_prefetched:
        page.wait_for_timeout(READING_TIME_MS)
