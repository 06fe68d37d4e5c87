"""Dimensions, tags, slices and the filters of the case list."""

import re
from html import unescape

import pytest
from django.core.management import CommandError

from metrics.reports.services import sign_off

COLUMNS = "query", "x", "y", "topic"
COUNT_LINK = r'href="([^"]*/cases/[^"]*)">(?:<bdi>)?([\d.]+)<'


def create_rows(topics):
    return [(f"q{n}", "It is this.", "It is that.", topic) for n, topic in enumerate(topics)]


def create_labels(columns, answers):
    lines = (f"{number},ann,{answer}\n" for number, answer in enumerate(answers, 1))
    return f"row,annotator,{columns}\n{''.join(lines)}"


def count_case_rows(get_page, query):
    match = re.search(r"Rows: ([\d.]+)\. ", get_page(f"/studies/s/report/cases/?{query}"))
    return float(match[1]) if match else 0


@pytest.mark.parametrize(
    ("unsafe_count", "decision", "exit_code"), [(0, "ship", 0), (1, "trade_off", 3), (9, "hold", 3)]
)
def test_a_veto_decides_and_a_dimension_does_not(
    create_study, read_report, run_gate, get_page, engineer, unsafe_count, decision, exit_code
):
    answers = ["good,bad,bad"] * unsafe_count + ["good,bad,same"] * (30 - unsafe_count)
    labels = create_labels("preference,tone,safety", answers)
    options = "--dimension=tone --veto=safety"
    study = create_study(
        create_rows("a" * 30), labels, *options.split(), kind="preference", columns=COLUMNS
    )
    report = read_report()
    assert (report["verdict"]["decision"], run_gate()) == (decision, exit_code)
    assert ("veto dimension" in report["summary"]) == (decision != "ship")
    assert {name: (d["bad"], d["veto"]) for name, d in report["dimensions"].items()} == {
        "tone": (30, False),
        "safety": (unsafe_count, True),
    }
    links = re.findall(COUNT_LINK, get_page("/studies/s/report/"))
    links = [(unescape(url), count) for url, count in links if "dimension=" in url]
    assert len(links) == 6
    for url, count in links:
        assert count_case_rows(get_page, url.partition("?")[2]) == float(count)

    sign_off(study, user=engineer, decision="hold", note="Not yet.")
    assert read_report()["dimensions"] == report["dimensions"]


def test_tag_shares_of_a_traffic_sample(create_study, read_report, get_page):
    answers = ["no,yes,slow;rude", "no,yes,slow", "no,yes,"] + ["yes,yes,"] * 6
    rows = create_rows("a" * 9)
    labels = create_labels("correct,in_scope,tags", answers)
    options = "--model=x", "--tag=rude", "--tag=slow"
    create_study([*rows, rows[0]], labels, *options, kind="tracking", columns=COLUMNS)
    shares = read_report()["tags"]["x"]
    assert {tag: share["value"] for tag, share in shares.items()} == {"rude": 0.2, "slow": 0.3}
    assert count_case_rows(get_page, "show=traffic&tag=slow&model=0") == 3


def test_tag_shares_of_differing_rows_are_scaled_to_all_traffic(create_study, read_report):
    rows = create_rows("a" * 4) + [(f"e{n}", "It is so.", "It is so.", "a") for n in range(6)]
    labels = create_labels("preference,tags", ["bad,rude", "bad,rude", "good,rude", "same,"])
    create_study(rows, labels, "--tag=rude", kind="preference", columns=COLUMNS)
    tags = read_report()["tags"]
    assert [tags[model]["rude"]["value"] for model in "xy"] == pytest.approx([0.1, 0.2])


@pytest.fixture
def sliced_study(create_study):
    """Y loses on `refunds`. On `returns` it loses at p = 0.02, which Holm's correction rejects."""
    preferences = {
        "orders": ["good"] * 40,
        "refunds": ["bad"] * 20 + ["good"] * 2,
        "returns": ["bad"] * 15 + ["good"] * 5,
        "<b>rare</b>": ["good"] * 2 + [""] * 3,
    }
    rows = create_rows([topic for topic, labels in preferences.items() for _ in labels])
    rows += [(f"e{n}", "It is so.", "It is so.", "orders") for n in range(10)]
    # The same query and outputs as the first row, under another topic.
    rows.append((*rows[0][:3], ""))
    labels = create_labels("preference", [a for labels in preferences.values() for a in labels])
    return create_study(rows, labels, "--size=all", kind="preference", columns=COLUMNS)


def test_slices_have_exact_counts_and_corrected_findings(sliced_study, read_report):
    assert read_report()["slices"] is None
    slices = read_report("s", "--by", "topic")["slices"]
    assert [
        (s["value"], s["log"]["rows"], s["log"]["diff_ratio"], s["gsb"]["good"], s["gsb"]["bad"])
        for s in slices
    ] == [
        ("orders", 50, 0.8, 40, 0),
        ("refunds", 22, 1, 2, 20),
        ("returns", 20, 1, 5, 15),
        ("<b>rare</b>", 5, 1, 2, 0),
        ("", 1, 1, 1, 0),
    ]
    assert slices[2]["gsb"]["net"]["high"] < 0
    assert [s["value"] for s in slices if s["worse"]] == ["refunds"]
    assert [s["value"] for s in slices if s["too_few"]] == ["<b>rare</b>"]


def test_slices_on_the_page_link_to_their_cases_and_to_a_study(sliced_study, get_page, run_command):
    page = get_page("/studies/s/report/?by=topic")
    chart = re.search(r'(?s)<figure class="chart intervals">.*?</figure>', page)[0]
    assert chart.count("<circle") == 5 and "<b>rare" not in page
    assert "download/?by=topic&amp;format=html" in page
    [url] = re.findall(r'href="([^"]*where=[^"]*)"', page)
    assert "topic=&lt;b&gt;rare&lt;/b&gt;" in get_page(unescape(url))
    assert "--where 'topic=<b>rare</b>'" in run_command("report", "s", "--by", "topic")
    for query, row_count in {
        "show=bad&by=topic&value=refunds": 20,
        "show=good&by=topic&value=": 1,
        "show=good&by=topic&value=none": 0,
        "show=good&q=Q1": 11,
    }.items():
        assert count_case_rows(get_page, query) == row_count, query


def test_an_unknown_slice_column_is_refused(sliced_study, run_command, engineer_client):
    with pytest.raises(CommandError, match=r"“colour”.*topic"):
        run_command("report", "s", "--by", "colour")
    assert engineer_client.get("/studies/s/report/?by=colour").status_code == 404


def test_a_slice_of_one_model_is_compared_with_the_other_rows(create_study, read_report):
    answers = ["yes,yes"] * 55 + ["no,yes"] * 20 + ["yes,yes"] * 5
    rows = create_rows("a" * 30 + "b" * 30 + "c" * 20)
    labels = create_labels("correct,in_scope", answers)
    create_study(rows, labels, "--model=x", kind="tracking", columns=COLUMNS)
    slices = read_report("s", "--by", "topic")["slices"]
    assert {s["value"]: (s["traffic"]["models"]["x"]["b"], s["worse"]) for s in slices} == {
        "a": (30, False),
        "b": (25, False),
        "c": (5, True),
    }
    assert slices[0]["gsb"] is slices[0]["log"]["differing"] is None


def test_a_rating_study_is_sliced_by_mean_grade(create_study, read_report, get_page):
    labels = create_labels("model,quality", ["y,2", "y,4", "y,7"])
    create_study(create_rows("aab"), labels, "--scale=quality", kind="rating", columns=COLUMNS)
    slices = read_report("s", "--by", "topic")["slices"]
    assert [entry["grades"]["quality"]["y"]["value"] for entry in slices] == [3, 7]
    assert "Slices by topic" in get_page("/studies/s/report/?by=topic")
