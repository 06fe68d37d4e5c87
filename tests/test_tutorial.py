"""Follows each tutorial literally, from an empty site to the verdict that it promises."""

import json
import re
import shlex

import pytest
from django.utils import translation
from django.utils.translation import gettext
from playwright.sync_api import expect

from tests.support.browser import answer_item, create_first_admin
from tests.support.site import ROOT

TUTORIALS = {
    "en": (ROOT / "docs/tutorial.md").read_text(),
    "zh-Hans": (ROOT / "docs/tutorial.zh-Hans.md").read_text(),
}
READ_SCREEN = """() => document.querySelector(".task") && [
    ...[...document.querySelectorAll(".task :is(.intent, em.muted)")].map((e) => e.textContent)]"""


def get_code_block(tutorial, syntax):
    return re.search(rf"```{syntax}\n(.*?)```", tutorial, re.S)[1]


@pytest.mark.parametrize("language", TUTORIALS)
def test_tutorial_ends_with_its_verdict(language, live_site, browser, write_file):
    def click_control(label, role="button"):
        assert f"**{gettext(label)}**" in tutorial
        page.get_by_role(role, name=gettext(label)).first.click()

    translation.activate(language.lower())
    tutorial, unparsed = TUTORIALS[language], gettext("not understood")
    path = write_file("march.csv", get_code_block(tutorial, "csv"))
    rows = [line.split(",") for line in path.read_text().splitlines()[1:]]
    x_then_y = {(x or unparsed, y or unparsed) for _, x, y in rows}
    with browser.new_context(locale=language) as context:
        page = context.new_page()
        create_first_admin(page, live_site)

        click_control("Upload a log", "link")
        page.set_input_files("[name=file]", path)
        click_control("Preview")
        click_control("Import")
        click_control("Create a study", "link")
        click_control("Create the study")
        click_control("Start labelling", "link")
        page.wait_for_selector(".task fieldset:enabled")
        while intents := page.evaluate(READ_SCREEN):
            # Y is right on every row.
            answer_item(page, "4" if tuple(intents) in x_then_y else "1")
        page.get_by_role("link", name=gettext("Read the report")).click()
        expect(page.locator("main")).to_contain_text("4 : 0 : 0")
        promised = re.search(r"`march.csv` [^`\n]*[*“](\w+)[*”]", tutorial)[1]
        expect(page.locator(".verdict-label")).to_contain_text(promised, ignore_case=True)
        study_name = page.url.split("/")[-3]

    report = json.loads(live_site.run_command("report", study_name, "--format=json"))
    assert (report["complete"], report["verdict"]["decision"]) == (True, "undecided")
    for line in get_code_block(tutorial, "sh").splitlines():
        output = live_site.run_command(*shlex.split(line.replace("march.csv", str(path)))[1:])
    assert "Verdict: Undecided" in output
