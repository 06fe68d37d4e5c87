from contextlib import suppress

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import Error, expect

from annotation.studies.models import Judgement
from tests.annotation.queue.browser_helpers import (
    URL,
    expect_saved_count,
    get_query,
    is_post,
    press_keys,
    wait_until_ready,
)
from tests.support.browser import launch_chromium
from tests.support.site import PASSWORD, wait_until


@pytest.fixture(scope="module")
def browser(browser):
    """With the back/forward cache, which Playwright turns off by default."""
    with launch_chromium(browser.browser_type, has_page_cache=True) as caching_browser:
        yield caching_browser


def block_posts(page):
    page.route("**/label/", lambda r: r.abort() if r.request.method == "POST" else r.continue_())


def open_tab(page, url=URL):
    tab = page.context.new_page()
    tab.goto(url)
    return tab


def test_slow_network_shows_the_next_item_at_once_and_ignores_stray_keys(page):
    routes = []
    page.route(f"**{URL}", lambda route: routes.append(route))

    def release_request():
        wait_until(lambda: page.wait_for_timeout(10) or routes, "a request")
        page.wait_for_timeout(150)
        with page.expect_response(is_post):
            routes.pop().continue_()

    page.keyboard.type("213")  # the first save measures the latency
    release_request()
    wait_until_ready(page)
    page.keyboard.press("2")
    release_request()
    expect_saved_count(page, 2)
    third_query = get_query(page)

    page.evaluate(
        "for (const key of '21') document.body.dispatchEvent("
        "new KeyboardEvent('keydown', {key, bubbles: true}))"
    )

    assert (get_query(page) != third_query, Judgement.objects.count()) == (True, 2)
    page.wait_for_timeout(300)
    page.keyboard.press("u")  # waits for the answer that it undoes
    release_request()
    release_request()
    expect(page.locator(".query")).to_have_text(third_query)
    assert [j.answers["preference"] for j in Judgement.objects.all()] == ["same"] * 3
    expect_saved_count(page, 2)


def test_unsent_answers_of_two_tabs_are_both_stored(page):
    press_keys(page, "2")
    revision = open_tab(page, f"{URL}?item={Judgement.objects.get().item_id}")
    for tab in (page, revision):
        block_posts(tab)
        tab.keyboard.press("4")
        expect(tab.get_by_text("the server does not answer")).to_be_visible()
    revision.close()
    page.reload()
    expect(page.get_by_text("the server does not answer")).to_be_visible()

    page.unroute_all()

    expect_saved_count(page, 2)
    wait_until_ready(page)
    assert [j.answers.get("both_bad") for j in Judgement.objects.current()] == [True, True]
    expect(page.get_by_text("the server does not answer")).to_be_hidden()


def test_old_unsent_answer_is_rejected_and_does_not_interrupt_a_revision(page, open_queue):
    query = get_query(page)
    block_posts(page)
    page.keyboard.type("ctyped offline\n4")
    expect(page.get_by_text("the server does not answer")).to_be_visible()
    other_browser = open_queue("annotator")
    other_browser.post(better=2)
    second_item = other_browser.assignment.item
    other_browser.post(better=2)
    context = page.context
    page.close()

    page = context.new_page()
    page.goto(f"{URL}?item={second_item.pk}")

    for _ in range(2):  # the notice survives a reload
        for expected in ("That answer stands: Same", query, "Both are bad", "typed offline"):
            expect(page.locator(".rejection")).to_contain_text(expected)
        assert get_query(page) == second_item.query
        page.reload()
    press_keys(page, "s")
    assert page.url.endswith(URL)
    page.get_by_text("Open this item").click()
    expect(page.locator(".query")).to_have_text(query)
    expect(page.locator(".rejection")).to_have_count(0)


def test_stale_tab_says_so_and_catches_up(page):
    stale_tab = open_tab(page)
    press_keys(page, "2")
    stale_tab.keyboard.press("4")
    expect(stale_tab.locator(".query")).to_have_text(get_query(page))
    expect(stale_tab.locator(".rejection")).to_contain_text("That answer stands: Same")
    expect_saved_count(stale_tab, 1)


def test_answer_survives_an_expired_session(page):
    Session.objects.all().delete()
    page.keyboard.press("4")
    with page.context.expect_page() as tab:
        page.get_by_text("Sign in, in a new tab").click()
    tab.value.fill("[name=username]", "annotator")
    tab.value.fill("[name=password]", PASSWORD)
    tab.value.click("main button")
    expect_saved_count(page, 1)


def test_answer_survives_a_sign_in_during_its_request(page):
    def replace_token(route):
        page.context.add_cookies([{"name": "csrftoken", "value": "b" * 32, "url": site_url}])
        route.fulfill(status=403)

    site_url = page.evaluate("location.origin")
    page.route("**/label/", replace_token, times=1)
    page.keyboard.press("4")
    expect_saved_count(page, 1)


def test_reviewer_settles_by_keyboard_also_after_going_back(
    open_page, engineer, make_study, create_pairs
):
    make_study(create_pairs(2), "preference")
    page = open_page(engineer)
    page.goto("/studies/s/review/?show=all")
    page.locator("tbody a").first.click()
    page.wait_for_load_state()
    session = page.context.new_cdp_session(page)  # Playwright loses a page restored from the cache

    def wait_for_item_page(condition):
        is_ready = "!!document.querySelector('[aria-busy=false]')"
        expression = f"document.readyState == 'complete' && {is_ready} && {condition}"

        def evaluate():
            with suppress(Error):  # during a navigation
                result = session.send("Runtime.evaluate", {"expression": expression})
                return result["result"].get("value") is True

        wait_until(evaluate, condition, timeout=30)

    is_first = f"location.href == '{page.url}'"
    page.keyboard.press("3")
    wait_for_item_page(f"!({is_first})")
    session.send("Runtime.evaluate", {"expression": "history.back()"})
    wait_for_item_page(f"{is_first} && document.body.innerText.includes('This item is settled')")
    page.keyboard.press("2")
    wait_for_item_page(f"!({is_first})")
    assert Judgement.objects.current().get().answers["preference"] == "same"
