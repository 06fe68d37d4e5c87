"""From upload to trend to exported samples, with nothing but the browser."""

import csv
import json
from collections import defaultdict

import pytest
import yaml
from playwright.sync_api import expect

from tests.support.browser import answer_item

SAMPLE_SIZE = 12  # rows judged each week


@pytest.fixture
def hint3_rows(shared_directory):
    """Each query with two models' intents at threshold 0.5, and the data set's own label."""
    directory = shared_directory / "data" / "hint3"
    with (directory / "release.csv").open() as outputs, (directory / "rasa.csv").open() as labels:
        pairs = zip(csv.DictReader(outputs), csv.DictReader(labels), strict=True)
        return [
            row | {"expected": labelled["label"].replace("NO_NODES_DETECTED", "")}
            for row, labelled in pairs
        ]


@pytest.fixture
def upload_log(tmp_path):
    def upload_log(page, week, rows, model):
        path = tmp_path / f"week-{week}.csv"
        with path.open("w") as file:
            lines = [(row["query"], row[model], f"2026-03-{week * 7:02}") for row in rows]
            csv.writer(file).writerows([("query", "x", "time"), *lines])
        page.get_by_role("link", name="Upload a log").last.click()
        page.set_input_files("[name=file]", path)
        page.fill("[name=project]", "shop")
        page.get_by_role("button", name="Preview").click()
        page.get_by_role("button", name="Import", exact=True).click()
        page.wait_for_url(f"**/logs/week-{week}/")

    return upload_log


def judge_queue(page, expected_intents):
    """Answers as the data set's labels imply, until the queue is empty."""
    page.get_by_role("link", name="Start labelling").first.click()
    task, done = (
        page.locator("article.task:has(fieldset:enabled)"),
        page.get_by_text("Read the report"),
    )
    task.wait_for()
    while not done.count():
        expected = expected_intents[task.locator(".query").inner_text().strip()]
        intent = "".join(task.locator(".intent").all_inner_texts())
        if not intent:
            key = "2" if expected else "1"
        else:
            key = "1" if intent == expected else "2" if expected else "3"
        answer_item(page, key)
        task.or_(done).wait_for()
    done.click()


def download_link(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    return started.value.path().read_text(encoding="utf-8-sig")


def test_from_upload_to_trend_to_exported_samples(
    immediate_jobs, open_page, engineer, hint3_rows, upload_log
):
    expected_intents = {row["query"].strip(): row["expected"] for row in hint3_rows}
    page = open_page(engineer)
    project = page.locator(".crumbs").get_by_role("link", name="shop")

    upload_log(page, 1, hint3_rows[:200], "x")
    project.click()
    page.get_by_role("link", name="Track week-1").click()
    page.fill("[name=size]", str(SAMPLE_SIZE))
    page.get_by_role("button", name="Create the study").click()
    judge_queue(page, expected_intents)
    project.click()
    page.get_by_role("link", name="Tracking", exact=True).click()
    page.get_by_label("Start a tracking study for each new traffic log").check()
    page.get_by_role("button", name="Save").click()

    upload_log(page, 2, hint3_rows[200:], "x")
    project.click()
    judge_queue(page, expected_intents)
    precision = page.locator(".figure strong").first.inner_text()
    project.click()
    expect(page.locator("#trend tbody tr")).to_have_count(2)
    expect(page.locator("#trend tbody tr").first).to_contain_text(precision)
    expect(page.locator(".chart")).to_have_count(2)
    expect(page.get_by_text("Intents that grew or shrank most")).to_be_visible()

    page.get_by_role("link", name="Bad cases").click()
    page.locator(".case[aria-current]").wait_for()
    queries = [text.strip() for text in page.locator(".case .query a").all_inner_texts()]
    corrected = defaultdict(list)
    for query in [query for query in queries if expected_intents[query]][:3]:
        page.locator(".case[aria-current]").wait_for()
        page.locator(".case").nth(queries.index(query)).locator(".case-output").click()
        with page.expect_navigation():
            page.keyboard.type(f"i{expected_intents[query]}\n")
        corrected[expected_intents[query]].append(query)
    page.get_by_role("link", name="Corrected cases and exports").click()
    samples = {(query, intent) for intent in corrected for query in corrected[intent]}
    assert len(samples) == 3
    table = csv.DictReader(download_link(page, "CSV").splitlines())
    lines = map(json.loads, download_link(page, "JSON Lines").splitlines())
    for rows in table, lines:
        assert {(row["query"].strip(), row["intent"]) for row in rows} == samples
    nlu = yaml.safe_load(download_link(page, "Rasa YAML"))["nlu"]
    assert [block["intent"] for block in nlu] == sorted(corrected)

    upload_log(page, 3, hint3_rows, "y")
    fixed = len({(row["query"].strip(), row["y"]) for row in hint3_rows} & samples)
    counts = page.locator("section", has_text="Regression set").locator("tbody tr").first
    expect(counts.locator("td")).to_have_text([str(fixed), str(3 - fixed), "0"])
