"""The example project, and every page that it leads to."""

import json
import re
from html import unescape
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.core.management import CommandError
from django.urls import Resolver404, resolve

from annotation.studies.models import Judgement

ARE_CURRENT_TABS_VISIBLE = """[...document.querySelectorAll(".tabs")].every((tabs) => {
  const box = tabs.querySelector("[aria-current=page]")?.getBoundingClientRect();
  return box && box.left >= 0 && box.right <= innerWidth;
})"""


def crawl_pages(client):
    """Return one (URL, response) for each view and set of query parameters."""
    responses, pending_urls = {}, ["/"]
    while pending_urls:
        url = pending_urls.pop(0)
        parts = urlsplit(url)
        try:
            match = resolve(parts.path)
            kind = match.view_name, match.kwargs.get("study"), *parse_qs(parts.query)
        except Resolver404:
            kind = url
        if kind not in responses:
            response = client.get(url, follow=True)
            responses[kind] = url, response
            if "html" in response.get("Content-Type", "") and not response.streaming:
                links = re.findall(r'(?:href|src|hx-get)="([^"#]+)', response.text)
                pending_urls += [urljoin(url, unescape(link)) for link in links]
    return responses.values()


def test_the_demo_has_weeks_a_verdict_ratings_and_a_study_to_label(run_command):
    run_command("demo")

    def get_report(study):
        return json.loads(run_command("report", study, "--format=json"))

    weeks = json.loads(run_command("trend", "demo", "--format=json"))
    assert [week["dropped"] for week in weeks] == [False, False, False, False, True]
    assert get_report("demo-release")["verdict"]["decision"] == "ship"
    assert "simulated" in run_command("report", "demo-release")
    assert get_report("demo-ratings")["complete"]
    assert not get_report("demo-to-label")["complete"]
    assert set(Judgement.objects.values_list("source", flat=True)) == {"simulated"}
    with pytest.raises(CommandError, match="already a project"):
        run_command("demo")


def test_every_link_works_and_every_page_is_accessible_on_a_phone(
    immediate_jobs, admin, admin_client, open_page
):
    assert "Load an example project" in admin_client.get("/").text
    admin_client.post("/demo/")
    admin_client.cookies["django_language"] = "zh-hans"
    pages = {}
    for url, response in crawl_pages(admin_client):
        assert response.status_code in (200, 204), url
        assert not urlsplit(url).netloc, url
        if not response.streaming and 'class="site"' in response.text:
            pages.setdefault(response.resolver_match.view_name, url)
    assert len(pages) > 25

    page, faults = open_page(admin, viewport={"width": 375, "height": 800}), []
    for url in pages.values():
        page.goto(url)
        page.wait_for_function("() => !document.querySelector('.htmx-request')")
        violations = Axe().run(page).response["violations"]
        faults += [(url, f["id"]) for f in violations if f["impact"] in ("serious", "critical")]
        if page.evaluate("document.documentElement.scrollWidth") > 375:
            faults.append((url, "wider than the screen"))
        if not page.evaluate(ARE_CURRENT_TABS_VISIBLE) and "/new-study/" not in url:
            faults.append((url, "no current tab in view"))
    assert faults == []
