from collections import Counter
from datetime import date
from hashlib import md5
from statistics import NormalDist

import pytest
from django.core.management import CommandError

from annotation.logs.selectors import Row
from annotation.outputs.types import Document, Failed, NotAsked, Parse, ResultList
from annotation.studies import creation, sampling
from annotation.studies.labels import add_labels
from annotation.studies.models import Judgement, SampledRow, Study
from annotation.studies.selectors import get_item_ids_by_row
from evalsite.core.errors import InputError

# Every third row differs, and queries repeat.
ROWS = [(f"q{n % 700}", "a", "b" if n % 700 % 3 == 0 else "a") for n in range(1400)]


def shuffle_rows(seed, row_count):
    return sorted(
        range(1, row_count + 1), key=lambda row: md5(f"{seed}:{row}".encode()).hexdigest()
    )


def test_both_samples_follow_the_documented_order_and_keep_duplicates(build_study):
    study = build_study(ROWS, size=200, seed=7)
    order = shuffle_rows(7, len(ROWS))
    differing = [number for number in order if ROWS[number - 1][2] == "b"]
    items = list(study.items.all())

    assert (study.row_count, study.differing_count) == (1400, len(differing))
    assert study.round_sizes == [40, 60, 80, 100, 125, 150, 175, 200]
    assert study.traffic_sizes == [100, 100, 100, 100, 125, 150, 175, 200]
    for sample, numbers, sizes in [
        ("traffic", order, study.traffic_sizes),
        ("difference", differing, study.round_sizes),
    ]:
        ranks = dict(SampledRow.objects.values_list(f"{sample}_rank", "row_number"))
        assert [ranks[rank] for rank in range(1, 201)] == numbers[:200]
        for index, size in enumerate(sizes):
            weights = {item.query: getattr(item, f"{sample}_weights")[index] for item in items}
            assert +Counter(weights) == Counter(ROWS[n - 1][0] for n in numbers[:size])
    first_round = {ROWS[number - 1][0] for number in order[:100] + differing[:40]}
    assert {item.query for item in items if item.round == 1} == first_round


def test_the_default_seed_does_not_redraw(build_study):
    first = build_study(ROWS, size=100)
    again = creation.create_study("again", log=first.log, kind="release", size=100)
    assert get_item_ids_by_row(again).keys() == get_item_ids_by_row(first).keys()


def test_slot_order_and_outer_spaces_are_no_difference_but_a_repeated_slot_is(make_study):
    a, b = {"name": "a", "value": "1"}, {"name": "b", "value": "2"}
    study = make_study(
        [
            ("same", {"intent": "i", "slots": [a, b]}, {"intent": " i ", "slots": [b, a]}),
            ("other", {"intent": "i", "slots": [a]}, {"intent": "i", "slots": [a, a]}),
        ]
    )
    assert [item.query for item in study.items.filter(differs=True)] == ["other"]


def test_a_study_compares_only_its_part_of_the_outputs(make_study):
    rows = [("q", {"intent": "i", "reply": "one"}, {"intent": "i", "reply": "two"})]
    assert make_study(rows).differing_count == 0
    assert make_study(rows, "preference", name="replies").differing_count == 1


def test_absent_rows_are_left_out_and_counted_by_cause(build_log, run_command):
    outputs = ["b", "", Failed("timeout"), Failed(), NotAsked()]
    build_log([(f"q{index}", "a", output) for index, output in enumerate(outputs)])
    run_command("create_study", "s", "--log=s", "--kind=release")

    study = Study.get_by_name("s")
    assert (study.selected_count, study.row_count, study.parsed_counts) == (5, 2, [2, 1])
    assert (study.unparsed_counts, study.failed_counts) == ([0, 1], [0, 2])
    assert (study.not_asked_counts, study.asked_counts) == ([0, 1], [5, 4])
    assert "y failed: 2" in run_command.notes
    assert "y was not asked: 1" in run_command.notes


def test_where_selects_rows_and_only_shown_metadata_splits_items(build_log, run_command):
    rows = [
        Row(id=f"r{n}", query="q", outputs=(Parse("a"),), metadata={"app": app, "plan": plan})
        for n, (app, plan) in enumerate([("ios", "free"), ("web", "free"), ("web", "paid")])
    ]
    build_log(rows)
    options = "--log=s", "--kind=tracking", "--where=app=web"
    run_command("create_study", "hidden", *options)
    run_command("create_study", "shown", *options, "--show=plan")

    item = Study.get_by_name("hidden").items.get()
    assert (item.row_id, item.row_count, item.metadata) == ("r1", 2, {})
    assert sorted(i.metadata["plan"] for i in Study.get_by_name("shown").items.all()) == [
        "free",
        "paid",
    ]


def test_result_lists_are_compared_and_stored_to_the_top_k(build_study):
    def build_results(titles):
        return ResultList(tuple(Document(title=title) for title in titles))

    rows = [(query, build_results("abc"), build_results(query)) for query in ("abd", "acb")]
    study = build_study(rows, top_k=2)
    assert (study.output_type, study.differing_count) == ("results", 1)
    assert study.items.get(differs=True).get_outputs() == (build_results("ab"), build_results("ac"))


def test_each_candidate_gets_a_study_on_the_same_rows_with_a_stricter_bound(build_log, run_command):
    build_log([(*row, "c", "d") for row in ROWS])
    options = "--log=s", "--kind=release", "--model=x", "--model=y"
    run_command("create_study", "one", *options)
    printed = run_command("create_study", "all", *options, "--model=z", "--model=a")

    single, *candidates = Study.objects.order_by("pk")
    assert [study.name for study in candidates] == ["all-1", "all-2", "all-3"]
    assert printed.count("Created all-") == 3 and "Created all-2 for z." in printed
    assert len({study.candidate_group for study in candidates} - {None}) == 1
    tail = NormalDist().cdf
    expected = tail(-single.critical_values[-1]) / 3
    assert tail(-candidates[0].critical_values[-1]) == pytest.approx(expected)
    traffic = SampledRow.objects.filter(traffic_rank__isnull=False)
    assert traffic.values("row_number", "traffic_rank").distinct().count() == 200


def test_a_date_range_takes_whole_days_in_the_site_s_zone(make_study, settings):
    settings.TIME_ZONE = "Asia/Shanghai"
    times = ["01T15:59", "01T16:00", "02T15:59", "02T16:00"]
    rows = [{"query": time, "x": "a", "time": f"2026-03-{time}:00Z"} for time in times]
    study = make_study(rows, "tracking", since=date(2026, 3, 2), until=date(2026, 3, 2))
    assert sorted(item.query for item in study.items.all()) == times[1:3]


def test_a_larger_study_keeps_the_rows_and_labels(build_study, engineer):
    study = build_study(ROWS, "preference", size=100)
    labels = [
        {"row": str(i.row_number), "annotator": "a", "preference": "good"}
        for i in study.items.all()
    ]
    add_labels(study, enumerate(labels))

    larger = creation.enlarge_study(study, engineer)

    assert (larger.size, larger.parent) == (200, study)
    assert get_item_ids_by_row(study).keys() < get_item_ids_by_row(larger).keys()
    assert Judgement.objects.counted(larger).count() == len(labels)
    assert creation.enlarge_study(study, engineer) == larger


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["s", "--log=s", "--kind=release"], "in use"),
        (["a/b", "--log=s", "--kind=release"], "A name starts"),
        (["t", "--log=nope", "--kind=release"], "no log named"),
        (["t", "--log=s", "--kind=release", "--model=x", "--model=w"], "no model “w”"),
        (["t", "--log=s", "--kind=release", "--model=x", "--model=x"], "chosen twice"),
        (["t", "--log=s", "--kind=release", "--model=x"], "takes 2 to 21 models; got 1"),
        (["t", "--log=s", "--kind=release", "--size=0"], "size"),
        (["t", "--log=s", "--kind=release", "--size=many"], "size"),
        (["t", "--log=s", "--kind=release", "--raters=0"], "raters"),
        (["t", "--log=s", "--kind=release", "--member=nobody"], "no member named"),
        (["t", "--log=s", "--kind=tracking", "--since=2026-01-01"], "within those dates"),
        (["t", "--log=s", "--kind=rating", "--scale=q:5-1"], "--scale “q:5-1” is not valid"),
        (["t", "--log=s", "--kind=rating", "--scale=Row"], "another name"),
        (["t", "--log=s", "--kind=rating", "--scale=q:3=Fair"], "--scale “q:3” is not valid"),
        (["t", "--log=s", "--kind=preference", "--scale=q"], "--scale applies only"),
        (["t", "--log=s", "--kind=tracking", "--veto=tone"], "--veto apply only"),
        (["t", "--log=s", "--kind=rating", "--tag=long"], "--tag does not apply"),
        (["t", "--log=s", "--kind=release", "--tag=a;b"], "--tag “a;b”"),
        (["t", "--log=s", "--kind=release", "--tag=a", "--tag=A"], "given twice"),
        (["t", "--log=s", "--kind=release", "--dimension=Preference"], "another name"),
        (["t", "--log=s", "--kind=release", "--show=app"], "no metadata column “app”"),
        (["t", "--log=s", "--kind=release", "--where=app"], "COLUMN=VALUE"),
        (["t", "--log=s", "--kind=release", "--top-k=3"], "only to result lists"),
        (["t", "--log=s", "--kind=release", f"--seed={2**63}"], "--seed must be"),
    ],
)
def test_bad_options_name_the_cause_and_store_nothing(build_study, run_command, arguments, message):
    build_study(ROWS[:3])
    with pytest.raises(CommandError, match=message):
        run_command("create_study", *arguments)
    assert Study.objects.count() == 1


def test_too_many_items_are_refused(build_study, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_ITEM_COUNT", 2)
    with pytest.raises(InputError, match="at most 2 distinct"):
        build_study(ROWS[:3])


def test_rating_studies_take_three_raters_where_there_are_three(
    build_study, annotator, engineer, admin
):
    assert build_study(ROWS[:3], "rating").rater_count == 3
    assert build_study(ROWS[:3], "rating", name="alone", members=[admin]).rater_count == 1


def test_guidelines_come_from_a_file(build_study, run_command, write_file):
    build_study(ROWS[:3])
    path = write_file("rules.md", "# 规则")
    run_command("create_study", "t", "--log=s", "--kind=release", "--guidelines", path)
    assert Study.get_by_name("t").guidelines == "# 规则"
