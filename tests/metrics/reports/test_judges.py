"""Model judges in the report, the verdict and the gate."""

import csv
import json
from statistics import fmean

import pytest

from annotation.logs.selectors import Row
from annotation.outputs.types import Reply
from annotation.studies.models import Study
from annotation.studies.sampling import get_row_order
from annotation.studies.services import set_item_excluded
from metrics.reports.services import sign_off
from tests.support.endpoint import Server, respond_as_judge
from tests.support.judges import create_reply_study, format_csv


@pytest.fixture
def import_labels(run_command, write_file):
    def import_csv(rows, header="row,annotator,preference", study="s"):
        run_command("import_labels", study, write_file("labels.csv", format_csv(header, rows)))

    return import_csv


@pytest.fixture
def import_predictions(run_command, write_file):
    def import_csv(rows, header="row,preference", name="gpt", study="s"):
        path = write_file("predictions.csv", format_csv(header, rows))
        run_command("import_predictions", study, path, "--judge", name)

    return import_csv


@pytest.fixture
def undecided_study(db, import_labels):
    """People judged the first round, 27 : 0 : 13, which is just short of a verdict.

    Returns the study, and the true answer on each of the log's rows.
    """
    study = create_reply_study(400, size=200)
    order = get_row_order(study, None, differing=True)
    truth = {number: "bad" if index % 3 == 2 else "good" for index, number in enumerate(order)}
    import_labels((number, "ann", truth[number]) for number in order[:40])
    return study, truth


def test_predictions_alone_leave_the_gate_waiting(db, import_predictions, read_report, run_command):
    create_reply_study(300, size=200)
    before = read_report()
    import_predictions((number, "good") for number in range(1, 301))
    after = read_report()

    assert before["judge"] is None
    for key in ("gate", "complete", "gsb", "verdict", "agreement", "raters"):
        assert after[key] == before[key]
    assert (after["gate"], after["judge"]["net"], after["judge"]["rows"]) == (4, None, 300)
    assert after["judge"]["unchecked"]["net"] == 1
    assert "judge alone, unchecked: Net GSB +100.0 points" in run_command("report", "s")


def test_the_verdict_and_the_stopping_rule_follow_the_assisting_judge(
    undecided_study, import_predictions, read_report, run_command
):
    _study, truth = undecided_study
    unassisted = read_report()
    assert unassisted["verdict"]["decision"] == "undecided"

    import_predictions(truth.items(), name="accurate")
    import_predictions(((number, "good") for number in truth), name="constant")
    report = read_report()
    judge, net = report["judge"], report["judge"]["net"]
    assert (report["verdict"]["decision"], report["complete"], report["gate"]) == ("ship", True, 0)
    assert report["gsb"] == unassisted["gsb"]
    assert net["value"] == pytest.approx((267 - 133) / 400) and net["low"] > 0
    assert report["looks"][0]["net"] == net
    factor = 1 - 36 / 44 * (1 - 40 / 400)
    assert judge["judgements_saved"] == round(40 / factor - 40)
    assert judge["agreement"]["confusion"]["good"] == {"good": 27, "same": 0, "bad": 0}
    [other] = judge["others"]
    assert (other["name"], other["net"], other["agreement"]["kappa"]) == ("constant", None, 0)
    assert other["agreement"]["bias"] == pytest.approx(1 - 14 / 40)
    text = run_command("report", "s")
    assert "Judges compared" in text and "assisted by the model judge accurate" in text

    for options in (["--judge", "constant"], ["--none"]):
        run_command("choose_judge", "s", *options)
        report = read_report()
        assert (report["verdict"]["decision"], report["complete"]) == ("undecided", False)
        assert report["looks"] == unassisted["looks"]
    assert not Study.objects.get().is_paused


def test_a_sign_off_stores_the_judge(undecided_study, import_predictions, read_report, engineer):
    study, truth = undecided_study
    rows = [(number, value, "Mail ann@example.com") for number, value in truth.items()]
    rows[0] = rows[0][0], "bad", rows[0][2]
    import_predictions(rows, "row,preference,rationale")
    expected = read_report()["judge"]
    [disagreement] = expected["disagreements"]
    assert (disagreement["row"], disagreement["rationale"]) == (rows[0][0], "Mail ‹e-mail 1›")
    sign_off(Study.objects.get(), user=engineer, decision="ship")
    study.judges.all().delete()
    assert read_report()["judge"] == expected


def test_rows_equal_to_an_excluded_item_leave_the_pool(
    db, import_labels, import_predictions, read_report, engineer
):
    outputs = Reply("a"), Reply("b")
    rows = [Row(query=f"q{n}" if n % 2 else "spam", outputs=outputs) for n in range(1, 401)]
    study = create_reply_study(rows=rows, size=200)
    values = {n: "good" if n % 4 != 3 else "bad" for n in range(1, 401)}
    import_labels((number, "ann", value) for number, value in values.items())
    import_predictions(values.items())
    set_item_excluded(study.items.get(query="spam"), engineer, excluded=True)
    assert read_report()["judge"]["net"]["value"] == pytest.approx(0)


def test_order_and_length_biases_are_reported(db, import_labels, run_command, read_report):
    def respond(request):
        """Prefers the longer reply, but the left one for q1."""
        evidence = json.loads(request.body["messages"][1]["content"])
        is_left = evidence["query"] == "q1" or evidence["left"]["reply"].startswith("bb")
        return respond_as_judge(request, better=f"{'Left' if is_left else 'Right'} is better")

    create_reply_study(4, raters=2)
    import_labels(
        (number, name, "good" if (number, name) == (2, "ann") else "bad")
        for number in range(1, 5)
        for name in ("ann", "bob")
    )
    with Server(respond) as server:
        run_command("add_endpoint", "llm", "--kind", "openai", "--url", server.url)
        run_command("judge", "s", "--endpoint", "llm")
    judge = read_report()["judge"]
    assert (judge["flip_rate"], judge["prefers_longer"]) == (0.25, {"judge": 1, "people": 0})
    assert (judge["agreement"]["raw"], judge["agreement"]["between_people"]["raw"]) == (0.25, 0.75)
    assert "unchecked" in judge["summary"]


def test_grades_are_compared_without_assistance(db, import_labels, import_predictions, read_report):
    create_reply_study(1, kind="rating", scales=["quality:1-5"])
    import_labels([(1, "ann", "x", 2), (1, "ann", "y", 3)], "row,annotator,model,quality")
    import_predictions([(1, "x", 2), (1, "y", 5)], "row,model,quality")
    judge = read_report()["judge"]
    assert (judge["agreement"]["raw"], judge["agreement"]["bias"]) == (0.5, 1)
    assert (judge["net"], judge["models"]) == (None, None)


def test_pandalm_gives_the_published_agreement(
    shared_directory, run_command, import_labels, read_report
):
    directory = shared_directory / "data/pandalm"
    records = json.loads((directory / "testset.json").read_text())
    rows = [
        Row(
            query=f"{record['idx']}: {record['instruction']}\n{record['input']}",
            outputs=(Reply(str(record["response1"])), Reply(str(record["response2"]))),
        )
        for record in records
    ]
    create_reply_study(rows=rows)
    labels = [("same", "bad", "good")[record["annotator1"]] for record in records]
    import_labels((number, "rater1", label) for number, label in enumerate(labels, 1))
    run_command("import_predictions", "s", directory / "gpt35-predictions.csv", "--judge", "gpt")
    judge = read_report()["judge"]
    agreement = judge["agreement"]
    assert (judge["rows"], agreement["rows"]) == (974, 974)
    assert (round(agreement["raw"], 3), round(agreement["kappa"], 3)) == (0.709, 0.479)


def test_gpt4_narrows_precision_on_nq301(
    shared_directory, run_command, import_labels, import_predictions, read_report
):
    directory = shared_directory / "data/nq301"
    run_command(
        *("import_log", directory / "answers.csv", "--name=nq", "--model=fid_kd=fid_kd"),
        "--output-type=reply",
    )
    lines = csv.DictReader((directory / "correctness.csv").read_text().splitlines())
    lines = [line for line in lines if line["model"] == "fid_kd"]
    width_ratios = []
    for seed in range(5):
        name = f"s{seed}"
        options = "--kind=tracking", "--size=100", "--raters=1", "--reuse=none", f"--seed={seed}"
        run_command("create_study", name, "--log=nq", *options)
        labels = [(line["row"], "people", line["human"]) for line in lines]
        import_labels(labels, "row,annotator,correct", name)
        import_predictions([(li["row"], li["gpt4"]) for li in lines], "row,correct", study=name)
        report = read_report(name)
        human, assisted = (report[k]["models"]["fid_kd"]["precision"] for k in ("traffic", "judge"))
        assert assisted["low"] <= 219 / 300 <= assisted["high"]
        width_ratios.append((assisted["high"] - assisted["low"]) / (human["high"] - human["low"]))
    assert fmean(width_ratios) <= 0.88
