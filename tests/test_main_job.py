"""From a real log to its verdict, on a served site, in the browser alone."""

import csv
import json

from playwright.sync_api import expect

from tests.support.browser import answer_item, create_first_admin
from tests.support.site import PASSWORD

DECLINED = "not understood"


def get_keys(right, shown):
    """What a careful person presses, knowing the right intent."""
    if shown == [DECLINED]:
        return "1" if right == DECLINED else "2"
    if len(shown) == 1:
        return "1" if shown == [right] else "3" if right == DECLINED else "2"
    if right in shown:
        return "1" if shown[0] == right else "4"
    return "32" if DECLINED in shown else "322" if right == DECLINED else "321"


def test_a_release_study_from_upload_to_verdict(live_site, browser, shared_directory):
    hint3 = shared_directory / "data/hint3"
    with (hint3 / "rasa.csv").open() as file:
        labels = [
            row["label"].replace("NO_NODES_DETECTED", DECLINED) for row in csv.DictReader(file)
        ]
    with (hint3 / "release.csv").open() as file:
        rows = list(csv.DictReader(file))
    truth = {row["query"].strip(): label for row, label in zip(rows, labels, strict=True)}

    page = browser.new_context(base_url=live_site.url).new_page()
    create_first_admin(page, live_site)
    page.click("text=Sign out")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", PASSWORD)
    page.click("main button")

    page.click("main >> text=Upload a log >> nth=-1")
    page.set_input_files("[name=file]", hint3 / "release.csv")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Create a study").first.click()
    expect(page.locator("#plan")).to_contain_text("157 of 397 rows differ", timeout=30_000)
    page.get_by_role("button", name="Create the study").click()
    page.get_by_role("link", name="Start labelling").click()
    page.wait_for_url("**/label/")

    pressed = {}
    read = """() => document.querySelector(".task") && [
        ...[...document.querySelectorAll(".query, .intent, .output em")]
            .map((e) => e.textContent)]"""
    while screen := page.evaluate(read):
        query, *shown = screen
        query = query.strip()
        pressed[query] = shown, get_keys(truth[query], shown)
        answer_item(page, pressed[query][1])

    page.get_by_role("link", name="Read the report").click()
    report = json.loads(live_site.run_command("report", "release-study", "--format", "json"))
    sample = json.loads(
        live_site.run_python(
            "import json\n"
            "n = Study.objects.get().completed_round_count - 1\n"
            "print(json.dumps([[i.row_number, i.traffic_weights[n], i.difference_weights[n]]"
            " for i in Item.objects.filter(round__lte=n + 1)]))"
        )
    )
    gsb = dict.fromkeys(("good", "same", "bad"), 0)
    correct = {"x": 0, "y": 0}
    for number, traffic_weight, diff_weight in sample:
        row = rows[number - 1]
        shown, keys = pressed[row["query"].strip()]
        chosen = {"1": shown[0], "4": shown[-1]}.get(keys)
        x, y = (chosen == (row[model] or DECLINED) for model in "xy")
        gsb["same" if x == y else "good" if y else "bad"] += diff_weight
        for model in "xy":
            correct[model] += traffic_weight * (chosen == row[model])
    assert len(pressed) - len(sample) in (0, 1)  # a prefetched item may be answered too
    assert {name: report["gsb"][name] for name in gsb} == gsb
    assert {model: report["traffic"]["models"][model]["b"] for model in "xy"} == correct
    assert report["verdict"]["decision"] == "ship"
    for model in report["traffic"]["models"].values():
        expect(page.locator("main")).to_contain_text(f"{model['precision']['value']:.1%}")
    for count in gsb.values():
        expect(page.locator("main").get_by_role("link", name=str(count)).first).to_be_visible()
