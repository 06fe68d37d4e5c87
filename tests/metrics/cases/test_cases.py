import json
from datetime import UTC, datetime

import pytest

from annotation.outputs.types import Parse, Slot
from annotation.studies.services import set_rater_excluded
from metrics.cases.models import BadCase
from metrics.cases.selectors import get_cause_shares
from tests.metrics.cases.conftest import CASES_URL
from tests.support.answers import (
    BOTH_CORRECT,
    CORRECT,
    ONLY_X_CORRECT,
    ONLY_Y_CORRECT,
    OUT_OF_SCOPE,
    WRONG,
    build_parse,
)


@pytest.fixture
def study(create_dated_study, judge_items):
    rows = [("hello", "GREET")] * 8 + [("cancel my order", "")] * 3 + [("cancel the order", "BUY")]
    rows += (
        [("sing", "")] * 2 + [("a joke", "BUY")] + [("fly to NYC", build_parse("FLY", to="NY"))] * 5
    )
    answers = {"hello": CORRECT, "sing": CORRECT, "a joke": OUT_OF_SCOPE}
    return judge_items(create_dated_study("s", rows), lambda item: answers.get(item.query, WRONG))


def test_groups_are_ordered_by_share_with_suggested_causes(study, list_cases):
    assert [(query, case.entry.share, case.cause) for query, case in list_cases().items()] == [
        ("fly to NYC", 0.25, "unsorted"),
        ("cancel my order", 0.15, "coverage"),
        ("cancel the order", 0.05, "coverage"),
        ("sing", 0.1, "new_request"),
        ("a joke", 0.05, "new_request"),
    ]
    assert list(list_cases(cause="new_request", q="JOKE")) == ["a joke"]


def test_case_needs_half_of_the_votes_and_follows_corrections(
    create_dated_study, judge_items, list_cases, create_member
):
    study = create_dated_study("s", [("outvoted", "A"), ("tied", "A"), ("overruled", "A")])
    votes = [
        {"outvoted": WRONG, "tied": WRONG, "overruled": WRONG},
        {"outvoted": CORRECT, "tied": CORRECT},
        {"outvoted": CORRECT},
    ]
    for index, answers in enumerate(votes):
        judge_items(study, answers, user=create_member(f"rater-{index}"))
    assert set(list_cases()) == {"tied", "overruled"}
    judge_items(study, {"overruled": CORRECT}, final=True)
    assert list(list_cases()) == ["tied"]


def test_correction_distinguishes_missed_from_wrong_slot(study, correct_case, list_cases):
    for correction, cause in [
        (build_parse("FLY", to="New York"), "slot"),
        (build_parse("FLY"), "slot"),
        (build_parse("FLY", to="NY", how="fly"), "coverage"),
        (build_parse("DRIVE", to="New York"), "coverage"),
        ("", "new_request"),
    ]:
        correct_case("fly to NYC", correction)
        assert list_cases()["fly to NYC"].cause == cause


def test_report_cause_shares_follow_triage(study, engineer_client, post_triage, run_command):
    shares = {"coverage": 0.2, "slot": 0, "new_request": 0.15, "unsorted": 0.25}
    assert get_cause_shares(study)["x"] == pytest.approx(shares)
    post_triage("fly to NYC", "sing", cause="slot")

    shares = {"coverage": 0.2, "slot": 0.35, "new_request": 0.05, "unsorted": 0}
    report = json.loads(run_command("report", "s", "--format", "json"))
    assert report["causes"]["x"] == pytest.approx(shares)
    fragment = engineer_client.get("/studies/s/causes/").text
    assert "35.0%" in fragment
    assert fragment.index("system dictionary") < fragment.index("Add templates")


def test_oversampled_differing_rows_do_not_inflate_shares(create_dated_study, judge_items):
    rows = [(f"same {n}", "A", "A") for n in range(90)] + [(f"{n}", "A", "B") for n in range(10)]
    study = create_dated_study("s", rows, kind="release", size=10)
    judge_items(study, lambda item: ONLY_Y_CORRECT if item.differs else BOTH_CORRECT)

    assert get_cause_shares(study)["x"]["coverage"] == pytest.approx(0.1)
    assert sum(get_cause_shares(study)["y"].values()) == 0


def test_row_that_both_models_got_wrong_counts_once(create_dated_study, judge_items, list_cases):
    study = create_dated_study("s", [("q", "A", "B"), ("fine", "A", "A")], kind="release")
    neither = {"correct": (False, False), "in_scope": True, "preference": "same"}
    judge_items(study, {"q": neither, "fine": BOTH_CORRECT})
    assert list_cases()["q"].entry.share == 0.5


def test_stored_output_is_the_one_that_the_deciding_answers_found_wrong(
    create_dated_study, judge_items, correct_case, create_member, engineer, engineer_client
):
    study = create_dated_study("s", [("q", "A", "B")], kind="release")
    judge_items(study, {"q": ONLY_X_CORRECT})
    judge_items(study, {"q": ONLY_Y_CORRECT}, user=(careless := create_member("careless")))
    set_rater_excluded(study, careless, engineer, excluded=True)
    assert correct_case("q", "C").output["intent"] == "B"

    judge_items(study, {"q": ONLY_Y_CORRECT}, final=True)
    [case] = engineer_client.get(f"{CASES_URL}corrected/").context["cases"]
    assert case.output["intent"] == "A"


def test_studies_are_weighted_by_traffic_and_share_triage(
    study, create_dated_study, judge_items, post_triage, list_cases
):
    post_triage("sing", cause="coverage")
    later = create_dated_study("later", [("sing", "BUY")] * 18 + [("hello", "GREET")] * 62, 8)
    judge_items(later, {"sing": OUT_OF_SCOPE, "hello": CORRECT})

    case = list_cases()["sing"]
    assert (case.entry.share, case.cause) == (pytest.approx(0.2), "coverage")
    assert list_cases(study="s")["sing"].entry.share == 0.1


def test_fixed_case_reopens_only_for_traffic_after_the_fix(
    study, create_dated_study, judge_items, post_triage, list_cases
):
    post_triage("cancel my order", state="fixed")
    BadCase.objects.update(fixed_at=datetime(2026, 3, 10, tzinfo=UTC))
    rows = [("cancel my order", "")]
    judge_items(create_dated_study("uploaded-late", rows, 8), lambda item: WRONG)
    assert "cancel my order" not in list_cases()
    assert list(list_cases(state="fixed")) == ["cancel my order"]

    judge_items(create_dated_study("after-the-fix", rows, 15), lambda item: WRONG)
    assert list_cases()["cancel my order"].is_broken_again


def test_rightly_declined_case_is_closed_and_leaves_its_cause_share(
    study, create_dated_study, judge_items, list_cases, engineer_client
):
    later = create_dated_study(
        "later", [("a joke", ""), ("sing", "")] + [("hello", "GREET")] * 18, 8
    )
    judge_items(later, lambda item: CORRECT)

    assert "a joke" not in list_cases()
    assert list_cases(state="fixed")["a joke"].is_resolved
    assert list_cases()["sing"].cause == "new_request"  # never answered: still a feature request
    assert get_cause_shares(later)["x"]["new_request"] == pytest.approx(0.05)
    assert get_cause_shares(study)["x"]["new_request"] == pytest.approx(0.15)
    shares = dict(engineer_client.get(CASES_URL).context["cause_shares"])
    assert shares["new_request"] == pytest.approx(3 / 40)


def test_decline_by_the_new_model_or_as_corrected_has_no_share(
    create_dated_study, judge_items, post_triage
):
    study = create_dated_study("s", [("a joke", "BUY", ""), ("sing", "", "")], kind="release")
    judge_items(study, {"a joke": ONLY_Y_CORRECT, "sing": BOTH_CORRECT})

    def get_shares():
        return [shares["new_request"] for shares in get_cause_shares(study).values()]

    assert get_shares() == [1, 0.5]
    post_triage("sing", correct="out_of_scope")
    assert get_shares() == [0.5, 0]


def test_correcting_the_intent_drops_the_wrong_intents_slots(study, post_triage, export_lines):
    post_triage("fly to NYC", "sing", correct="intent", intent=" TRAVEL ")
    assert [(line["intent"], line["slots"]) for line in export_lines("training", "shop")] == [
        ("TRAVEL", [])
    ] * 2

    assert (
        "already has the intent"
        in post_triage("sing", "fly to NYC", correct="intent", intent="FLY").text
    )
    assert {case.correction["intent"] for case in BadCase.objects.all()} == {"TRAVEL"}


def test_correct_models_output_is_saved_only_on_request(
    create_dated_study, judge_items, post_triage, open_case_form
):
    correct = build_parse("FLY", to="Oslo")
    queries = "note", "draft", "key", "intent"
    study = create_dated_study("s", [(q, "BUY", correct) for q in queries], kind="release")
    judge_items(study, lambda item: ONLY_Y_CORRECT)

    open_case_form("note")(note="Ask the travel team")
    open_case_form("draft", "draft=correct")()
    post_triage("key", correct="accept")
    post_triage("intent", correct="intent", intent="FLY")

    corrections = {case.query: case.get_correction() for case in BadCase.objects.all()}
    assert corrections == dict.fromkeys(queries, correct) | {"note": None}


def test_invalid_triage_changes_nothing(study, create_dated_study, post_triage):
    create_dated_study("bank", [("foreign", "A")], project="bank")
    for queries, data in [
        ([], {"cause": "slot"}),
        (["sing"], {"cause": "weather"}),
        (["sing"], {"correct": "intent"}),
        (["sing"], {"correct": "accept"}),
        (["sing"], {"add_tag": "a;b"}),
        (["sing"], {"correct": "intent", "intent": "a\0"}),
        (["sing", "foreign"], {"state": "fixed"}),
    ]:
        assert 'class="notice error"' in post_triage(*queries, **data).text, data
    assert not BadCase.objects.exists()


def test_case_form_saves_parse_note_and_state(study, open_case_form, engineer_client):
    submit = open_case_form("fly to NYC", "study=s")
    response = submit(
        ("to", "New York", "NYC"), intent="FLY", note="<b>Alias</b>", state="wont_fix"
    )

    case = BadCase.objects.get()
    assert case.correction == Parse("FLY", (Slot("to", "New York", "NYC"),)).to_json()
    assert (case.state, case.intent_only) == ("wont_fix", False)
    assert response.url.startswith(f"{CASES_URL}?study=s#case-")
    assert "&lt;b&gt;Alias" in engineer_client.get(CASES_URL, {"state": "*"}).text
    assert 'value="NYC"' in engineer_client.get(f"{CASES_URL}{case.pk}/").text


def test_stale_form_overwrites_only_the_fields_that_it_changed(study, open_case_form):
    first_tab, second_tab = open_case_form("fly to NYC"), open_case_form("fly to NYC")
    first_tab(intent="DRIVE", state="fixed")
    second_tab(note="Later")

    case = BadCase.objects.get()
    assert (case.get_correction(), case.intent_only) == (Parse("DRIVE"), True)
    assert (case.state, case.note) == ("fixed", "Later")
    open_case_form("fly to NYC")(intent="")
    assert BadCase.objects.get().correction is None


def test_invalid_corrections_are_rejected(study, open_case_form):
    submit = open_case_form("fly to NYC")
    for slot, fields, message in [
        (("to", "", ""), {"intent": "FLY"}, "both a name and a value"),
        (("to", "Paris", "Paris"), {"intent": "FLY"}, "does not hold “Paris”"),
        (("to", "NY", ""), {"intent": "FLY", "out_of_scope": "on"}, "not both"),
        (("to", "New York", ""), {}, "need the right intent"),
        (("to", "NY", ""), {"intent": "FLY"}, "same as the wrong output"),
        (("to", "NY", ""), {"intent": "FLY", "form-TOTAL_FORMS": "x"}, "ManagementForm"),
    ]:
        assert message in submit(slot, **fields).text
    assert not BadCase.objects.exists()


def test_triage_outlives_its_log_and_can_be_deleted(
    study, open_case_form, engineer_client, create_client, admin
):
    open_case_form("sing")(note="Ask the music team")
    page = create_client(admin).get("/logs/s/delete/").text
    assert "bad cases leave" in page
    assert page.index("These stay") < page.index("Notes and corrections of bad cases")
    create_client(admin).post("/logs/s/delete/")

    case = BadCase.objects.get(item=None)
    assert "Ask the music team" in engineer_client.get(f"{CASES_URL}corrected/?all").text
    assert "Ask the music team" in engineer_client.get(f"{CASES_URL}{case.pk}/").text
    engineer_client.post(f"{CASES_URL}{case.pk}/delete/")
    assert not BadCase.objects.exists()


def test_list_query_count_is_independent_of_study_count(
    study, create_dated_study, judge_items, list_cases, django_assert_max_num_queries
):
    for day in range(2, 12):
        judge_items(create_dated_study(f"day-{day}", [(f"q{day}", "A")], day), lambda item: WRONG)
    assert len(list_cases()) == 8
    assert len(list_cases(study="*")) == 15
    with django_assert_max_num_queries(15):
        list_cases(study="*")


def test_pages_without_bad_cases(create_dated_study, engineer_client):
    create_dated_study("s", [("q", "A", "B")], kind="preference")
    assert engineer_client.get("/studies/s/causes/").status_code == 204
    assert engineer_client.get("/logs/s/regression/").status_code == 204
    filters = {"study": "gone", "type": "x", "page": "-1", "draft": "x"}
    assert "No bad cases yet" in engineer_client.get(CASES_URL, filters).text
    assert "No case has been corrected yet" in engineer_client.get(f"{CASES_URL}corrected/").text
