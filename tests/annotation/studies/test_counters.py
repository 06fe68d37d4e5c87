import random

import pytest

from annotation.quality import admission
from annotation.studies import services
from annotation.studies.counters import ITEM_COUNTERS
from annotation.studies.creation import create_study
from annotation.studies.models import Judgement
from annotation.studies.refreshing import refresh_study
from annotation.studies.selectors import get_counted_answers

GOOD, BAD = {"preference": "good"}, {"preference": "bad"}
FREQUENT_ROWS = [("often", "a", "b")] * 3 + [("once", "a", "b")]


def get_counters(study):
    study.refresh_from_db()
    items = list(study.items.order_by("pk").values_list(*ITEM_COUNTERS))
    return study.planned_counts, study.remaining_counts, study.decided, study.finished, items


def test_incremental_counters_equal_a_full_recount(build_study, save_answer, engineer, annotator):
    rows = [(f"q{number % 9}", "a", "b") for number in range(70)]
    first = build_study(rows, "preference", size=200)
    studies = [first, create_study("second", log=first.log, kind="preference", raters=2)]
    generator = random.Random(1)
    for step in range(80):
        study, query = generator.choice(studies), f"q{generator.randrange(9)}"
        user, final = generator.choice([engineer, annotator]), generator.random() < 0.25
        current = Judgement.objects.current().filter(item__study=study, item__query=query)
        exists = current.filter(final=final, **{} if final else {"user": user}).exists()
        save_answer(study, query, generator.choice([GOOD, BAD, None][: 2 + exists]), user, final)
        for study in studies if step % 8 == 7 else ():
            counters = get_counters(study)
            refresh_study(study)
            assert get_counters(study) == counters


def test_a_lone_rater_confirms_frequent_items_within_the_round(build_study, save_answer):
    study = build_study(FREQUENT_ROWS, "preference")
    save_answer(study, "often", GOOD)
    save_answer(study, "once", GOOD)
    assert (study.remaining_counts, study.items.get(needs_confirmation=True).query) == (
        [1],
        "often",
    )

    save_answer(study, "often", GOOD, final=True)
    assert study.is_complete


def test_a_blocked_rater_cannot_give_the_second_opinion(
    build_study, save_answer, annotator, create_member, django_capture_on_commit_callbacks
):
    other = create_member("other")
    study = build_study(FREQUENT_ROWS, "preference", members=[annotator, other])
    save_answer(study, "often", GOOD, annotator)
    assert not study.items.filter(needs_confirmation=True).exists()

    for state, remaining_count in [("paused", 2), ("admitted", 1), ("failed", 2)]:
        with django_capture_on_commit_callbacks(execute=True):
            admission.start_new_attempt(study.log.project, other, state)
        study.refresh_from_db()
        assert study.remaining_counts == [remaining_count]


def test_a_reused_vote_is_confirmed_where_the_models_differ(build_study, save_answer):
    rows = [("differs", "A", "B"), ("equal", "A", "A")]
    first = build_study(rows, name="first")
    save_answer(first, "differs", {"correct": (False, True), "in_scope": True})
    save_answer(first, "equal", {"correct": (True, True), "in_scope": True})

    study = build_study(rows * 3)
    assert study.items.get(needs_confirmation=True).query == "differs"
    assert study.remaining_counts == [1]


def test_imported_labels_need_no_confirmation(build_study, import_text, engineer):
    study = build_study(FREQUENT_ROWS, "preference")
    import_text("row,annotator,preference\n1,engineer,good\n4,engineer,good")
    study.refresh_from_db()
    assert study.is_complete
    assert create_study("reusing", log=study.log, kind="preference").is_complete


@pytest.mark.parametrize(("excluded", "vote_count"), [(False, 2), (True, 1)])
def test_a_final_decides_and_an_excluded_rater_does_not_count(
    build_study, save_answer, engineer, annotator, excluded, vote_count
):
    study = build_study(FREQUENT_ROWS, "preference")
    for query in ("often", "once"):
        save_answer(study, query, GOOD)
        save_answer(study, query, GOOD, annotator)
    save_answer(study, "often", BAD, annotator, final=True)
    services.set_rater_excluded(study, annotator, engineer, excluded=excluded)

    counted = get_counted_answers(study)
    assert counted[study.items.get(query="often").pk].deciding == (BAD,)
    assert counted[study.items.get(query="once").pk].deciding == (GOOD,) * vote_count
