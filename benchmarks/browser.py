"""Chromium with the session of an HTTP client, and a simulated slow network."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.browser import launch_chromium

NETWORK_DELAY_MS = 150


@contextmanager
def open_signed_in_page(client, url):
    with sync_playwright() as playwright:
        page = launch_chromium(playwright.chromium).new_page()
        cookies = client.cookies.items()
        page.context.add_cookies([{"name": n, "value": value, "url": url} for n, value in cookies])
        yield page


def emulate_network(page):
    """Return a function that sets the milliseconds that Chromium adds to each request."""
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    unlimited = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    return lambda delay_ms: session.send(
        "Network.emulateNetworkConditions", unlimited | {"latency": delay_ms}
    )
