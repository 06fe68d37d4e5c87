import json

import pytest

from annotation.logs.selectors import Row
from annotation.logs.services import create_log
from annotation.outputs.types import Document, NotAsked, ResultList
from annotation.studies.models import Judgement, Source, Study
from annotation.studies.services import set_item_excluded, set_rater_excluded
from evalsite.accounts.models import User


def test_a_study_without_labels_waits(create_release, read_report, run_gate):
    create_release(fixed=300, raters=())
    report = read_report()
    assert report["verdict"]["decision"] == "undecided"
    assert report["provisional"] and not report["complete"]
    assert report["gsb"]["net"] is report["change"]["recall"] is None
    assert run_gate() == 4


def judge_rounds(study, run_command, write_file, last_round, skipped_count=0, preference="good"):
    rows = [item.row_number for item in study.items.filter(round__lte=last_round)][skipped_count:]
    lines = "".join(f"{row},ann,{preference}\n" for row in rows)
    run_command("import_labels", "s", write_file("some.csv", f"row,annotator,preference\n{lines}"))
    study.refresh_from_db()


def test_the_verdict_waits_for_the_round_and_then_pauses_the_queue(
    create_study, run_command, write_file, read_report, engineer
):
    study = create_study([(f"q{n}", "no", "yes") for n in range(300)], kind="preference")
    judge_rounds(study, run_command, write_file, 1, skipped_count=1)
    report = read_report()
    assert report["gsb"]["net"]["low"] > 0.8
    assert report["verdict"]["decision"] == "undecided" and not study.is_paused
    assert "provisional" in report["notes"][0]

    judge_rounds(study, run_command, write_file, 1)
    assert read_report()["verdict"]["decision"] == "ship" and study.is_paused

    judge_rounds(study, run_command, write_file, 2, skipped_count=50)
    assert read_report()["gsb"]["rows"] == 40

    set_rater_excluded(study, User.objects.get(username="ann"), engineer, excluded=True)
    assert read_report()["verdict"]["decision"] == "undecided" and not study.is_paused
    assert "The judgements of ann are left out." in read_report()["notes"]


def test_equal_models_need_no_judgement(create_release, read_report, run_gate, get_page):
    create_release(right=20, raters=())
    assert read_report()["verdict"]["decision"] == "no_change" and read_report()["complete"]
    assert "users would see no change" in get_page("/studies/s/report/")
    assert run_gate() == 0


def test_a_small_clear_gain_passes_the_gate(create_release, read_report, run_gate):
    create_release(fixed=30, broken=2, right=400)
    assert read_report()["summary"] == "y is better than x and may replace it."
    assert run_gate() == 0


def test_a_gain_that_costs_recall_is_a_trade_off(create_release, read_report, run_gate):
    create_release(rejected=40, declined=10, right=500)
    report = read_report()
    assert report["change"]["precision"]["value"] > 0 > report["change"]["recall"]["value"]
    assert report["verdict"]["decision"] == "trade_off"
    assert run_gate() == 3


def test_a_close_result_offers_a_second_try_with_a_warning(
    create_release, read_report, run_gate, get_page, engineer_client
):
    create_release("--seed", 3, fixed=520, broken=480)
    report = read_report()
    assert report["verdict"]["decision"] == "undecided" and report["complete"]
    assert [analysis["round"] for analysis in report["looks"]] == [1, 2, 3, 4, 5, 6, 7, 8]
    assert "differing rows" in report["verdict"]["reasons"][-1]
    assert run_gate() == 3
    fragment = get_page("/studies/s/looks/")
    assert fragment.count("<circle") == 8 and 'name="size" value="1000"' in fragment

    engineer_client.post("/studies/s/enlarge/", {"size": 1000})
    second = read_report(Study.objects.get(parent__name="s").name)
    assert any("second try" in note for note in second["notes"])
    assert second["gsb"]["rows"] == 200


def test_a_level_study_stops_at_half_its_size_and_can_be_resumed(
    create_study, run_command, write_file, read_report, run_gate, get_page, engineer_client
):
    study = create_study([(f"q{n}", "no", "yes") for n in range(300)], kind="preference")
    judge_rounds(study, run_command, write_file, 3, preference="same")
    assert run_gate() == 4
    judge_rounds(study, run_command, write_file, 4, preference="same")
    verdict = read_report()["verdict"]
    assert (verdict["decision"], verdict["constraint"]) == ("undecided", "futility")
    assert "Any lead, either way, is smaller than 20 points." in verdict["reasons"]
    assert study.is_paused and run_gate() == 3
    assert "/studies/s/keep-going/" in get_page("/studies/s/report/")

    engineer_client.post("/studies/s/keep-going/")
    assert run_gate() == 4


@pytest.mark.parametrize(("fixed_count", "decision"), [(4, "undecided"), (6, "ship")])
def test_a_tiny_lead_needs_the_sign_test(create_release, read_report, fixed_count, decision):
    create_release(fixed=fixed_count)
    report = read_report()
    assert report["verdict"]["decision"] == decision
    assert report["change"]["precision"]["high"] == report["change"]["recall"]["high"] == 1
    reasons = " ".join(report["verdict"]["reasons"])
    assert ("p = 0.125" in reasons) == ("beyond chance" not in reasons) == (decision == "undecided")


@pytest.mark.parametrize(
    ("x_failure_count", "y_failure_count", "exit_code"),
    [(0, 80, 3), (0, 2, 3), (0, 1, 0), (30, 31, 0), (80, 0, 0)],
)
def test_the_gate_needs_a_sign_off_if_y_fails_more_often_than_x(
    run_command, write_file, read_report, run_gate, x_failure_count, y_failure_count, exit_code
):
    failure = {"missing": True, "error": "HTTP 500"}
    rows = [
        {
            "query": f"q{n}",
            "x": failure if n < x_failure_count else {"intent": "order"},
            "y": failure if n >= 200 - y_failure_count else {"intent": "order"},
        }
        for n in range(200)
    ]
    path = write_file("log.jsonl", "\n".join(map(json.dumps, rows)))
    run_command("import_log", path, "--name", "log")
    run_command("create_study", "s", "--log", "log", "--kind", "release")
    report = read_report()
    assert run_gate() == exit_code
    assert report["verdict"]["excess_failures"] == (exit_code == 3)
    opening = f"y failed to give an output on {y_failure_count / 200:.1%} of the rows"
    assert report["summary"].startswith(opening) == (exit_code == 3)
    assert (x_failure_count > 0) == any("x failed to give" in note for note in report["notes"])


def test_a_result_dominated_by_one_vote_asks_for_confirmation(
    create_release, read_report, get_page
):
    create_release(fixed=40, rejected=30, broken=30, repeated=["fixed"])
    assert "1 frequent item" in read_report()["verdict"]["reasons"][-1]
    assert "?show=frequent" in get_page("/studies/s/report/")


def test_tracking_has_rates_and_no_verdict(create_study, read_report):
    rows = [("a", "order", ""), ("a", "order", ""), ("b", "greet", ""), ("c", "", "")]
    labels = "row,annotator,correct,in_scope\n1,ann,yes,yes\n3,ann,no,no\n4,ann,no,yes\n"
    create_study(rows, labels, kind="tracking")
    report = read_report()
    model = report["traffic"]["models"]["x"]
    assert [model[key] for key in ("a", "b", "c", "coverage")] == [1, 2, 1, 0.75]
    assert (
        report["verdict"] is report["gsb"] is report["change"] is report["log"]["differing"] is None
    )
    assert "66.7%" in report["summary"]


def test_notes_list_exclusions_and_the_sources_of_judgements(create_release, read_report, engineer):
    study = create_release("--size", 50, fixed=5, broken=3, right=10, repeated=["fixed"])
    set_item_excluded(study.items.get(query="fixed"), engineer, excluded=True)
    Judgement.objects.filter(item__query="broken 6").update(source=Source.SIMULATED)
    Judgement.objects.filter(item__query="broken 7").update(source=Source.CARRIED, final=True)
    report = read_report()
    assert (report["gsb"]["rows"], report["traffic"]["rows"]) == (3, 13)
    assert report["notes"] == [
        "1 of the 13 judgements come from simulated raters, not people.",
        "Items excluded: 1. Rows that left the sample with them: 5.",
        "Items settled by a judgement carried from an earlier study: 1.",
        "The sample size is 50, outside the usual 100 to 200.",
    ]


def test_transitions_run_from_the_study_s_first_model_to_its_second(create_release, read_report):
    create_release("--model", "y", "--model", "x", fixed=3, right=2, raters=())
    [change] = read_report()["explanation"]["transitions"]
    assert (change["x"], change["y"], change["share"]) == ("order", "greet", 0.6)


def test_notes_say_how_many_judgements_were_reused(create_release, run_command, read_report):
    create_release(fixed=8, right=12)
    run_command("create_study", "again", "--log", "log", "--kind", "release")
    report = read_report("again")
    assert report["notes"] == ["Judgements reused from other studies: 20 of 20 (100%)."]
    assert report["basis"]["reused_judgements"] == 20


def test_result_lists_with_rows_that_were_not_asked(
    run_command, write_file, read_report, run_gate, get_page
):
    old, new = (ResultList((Document(title=title),)) for title in ("Old page", "New page"))
    rows = [Row(query=f"q{n}", outputs=(old, new if n < 9 else NotAsked())) for n in range(20)]
    create_log(rows, name="log", project="default", output_types={"x": "results", "y": "results"})
    run_command("create_study", "s", "--log", "log", "--kind", "preference")
    lines = "".join(f"{n},ann,{'bad' if n == 1 else 'good'}\n" for n in range(1, 10))
    run_command("import_labels", "s", write_file("l.csv", f"row,annotator,preference\n{lines}"))
    assert run_gate() == 0
    assert read_report()["notes"] == ["Rows left out because y was not asked: 11."]
    page = get_page("/studies/s/report/")
    assert "1. New page" in page and "Diff ratio" not in page and "longer reply" not in page


def test_a_lead_that_rests_on_settled_items_is_explained(
    create_release, run_command, write_file, read_report, get_page
):
    study = create_release("--size=all", repeated=["rejected"], rejected=19, fixed=26, broken=26)
    lines = "row,annotator,x_correct,y_correct,in_scope,final\n1,ann,no,yes,no,yes\n"
    run_command("import_labels", "s", write_file("final.csv", lines))
    report = read_report()
    assert report["gsb"]["net"]["low"] > 0
    assert report["verdict"]["decision"] == "undecided"
    assert report["verdict"]["constraint"] == "settlement_bias"
    assert report["verdict"]["reasons"][0].endswith("which could be chance.")
    assert "The lead rests on items with a final judgement." in get_page("/studies/s/report/")

    Study.objects.update(rule_version=1, revision=study.revision + 100)
    assert read_report()["verdict"]["decision"] == "ship"


def test_a_loss_of_recall_with_a_plain_lead_is_a_trade_off(create_release, read_report, run_gate):
    create_release("--size=102", rejected=62, declined=40, right=100)
    report = read_report()
    assert report["gsb"]["net"]["low"] < 0
    assert (report["verdict"]["decision"], report["verdict"]["constraint"]) == ("trade_off", "loss")
    assert report["verdict"]["reasons"][0].endswith("a lead beyond chance.")
    assert any("needs no allowance" in reason for reason in report["verdict"]["reasons"])
    assert run_gate() == 3
