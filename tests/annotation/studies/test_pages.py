from django.http import QueryDict

from annotation.logs.selectors import Row
from annotation.outputs.types import Reply
from annotation.quality.admission import State, start_new_attempt
from annotation.studies import services
from annotation.studies.creation import enlarge_study
from annotation.studies.forms import build_preview
from annotation.studies.models import Study
from annotation.studies.planning import get_setup

ROWS = [(f"q{n}", "a", "ab"[n % 4 == 0]) for n in range(40)]
FORM = {"name": "new", "kind": "release", "x": "x", "y": "y", "size": "200"}
URL = "/logs/s/new-study/"
REPLY_ROWS = [
    Row(
        query=f"q{n}",
        outputs=(Reply("a"), Reply("ab"[n == 2]), Reply("c")),
        metadata={"app": "web" if n < 3 else "ios, old"},
    )
    for n in range(4)
]


def get_form_data(page):
    """Returns what a browser would post for the unchanged form."""
    values = {field.name: field.value() for field in page.context["form"]}
    return {name: value for name, value in values.items() if value}


def test_the_form_shows_the_work_and_what_is_known_and_stores_nothing(
    build_study, import_text, engineer_client
):
    build_study(ROWS)
    import_text("row,annotator,correct\n2,a,yes\n3,a,yes")
    htmx = {"HX-Request": "true"}
    assert (
        "10 of 40 rows differ (25.0%). Judgements needed: 38. Already known from other studies: 2."
    ) in engineer_client.post(URL, FORM, headers=htmx).text
    assert (
        "needed: 40." in engineer_client.post(URL, FORM | {"independent": "on"}, headers=htmx).text
    )
    assert Study._base_manager.count() == 1


def test_the_form_counts_a_lone_rater_s_final_judgements(build_log, engineer_client, annotator):
    log = build_log([("often", "a", "b")] * 6 + [("once", "a", "b")])
    htmx = {"HX-Request": "true"}
    start_new_attempt(log.project, annotator, State.PAUSED)
    assert "needed: about 2 to 3." in engineer_client.post(URL, FORM, headers=htmx).text
    rating = FORM | {"kind": "rating", "variants": ["x", "y"]}
    engineer_client.post(URL, rating)
    assert Study.objects.get().rater_count == 1


def test_the_form_creates_a_study_or_names_the_cause(build_log, engineer_client):
    build_log(ROWS)
    assert (
        engineer_client.post(URL, FORM | {"scales": "hidden for this kind"}).url == "/studies/new/"
    )
    assert "is in use" in engineer_client.post(URL, FORM).text
    assert "name of another column" in engineer_client.post(URL, FORM | {"dimensions": "Row"}).text


def test_the_form_copies_a_setup_for_a_slice(build_study, engineer_client, engineer):
    original = build_study(
        REPLY_ROWS,
        "preference",
        model_names=["z", "x"],
        dimensions=["tone=Polite, or not?"],
        vetoes=["safety"],
        tags=["long, dull", "rude=Says, or implies, an insult"],
        shown_columns=["app"],
        members=[engineer],
        guidelines="Be fair.",
        reuse=False,
    )
    url = f"{URL}?copy=s&where=app=ios, old"
    copy = Study.get_by_name(
        engineer_client.post(url, get_form_data(engineer_client.get(url))).url.split("/")[2]
    )

    assert get_setup(copy) == get_setup(original) | {"where": {"app": "ios, old"}}
    assert copy.items.get().metadata == {"app": "ios, old"}


def test_a_link_chooses_the_models_and_each_candidate_gets_a_study(build_log, engineer_client):
    build_log(REPLY_ROWS)
    data = get_form_data(engineer_client.get(f"{URL}?kind=release&model=y&model=z&model=x"))
    engineer_client.post(URL, data | {"name": "try"})
    studies = Study.objects.order_by("pk").values_list("name", "model_names")
    assert list(studies) == [("try-1", ["y", "z"]), ("try-2", ["y", "x"])]


def test_the_preview_is_a_differing_item_with_the_form_s_questions(build_log, engineer):
    data = QueryDict("kind=release&x=x&y=y&size=200&tags=long,rude&shown_columns=app")
    study, item = build_preview(build_log(REPLY_ROWS), engineer, data)
    assert (item.query, item.metadata) == ("q2", {"app": "web"})
    assert study.questionnaire.tags.names == ["long", "rude"]
    assert not Study._base_manager.exists()


def test_too_few_members_is_reported_and_raters_can_be_lowered(build_study, engineer_client):
    build_study(ROWS, raters=2)
    assert "too few members (1)" in engineer_client.get("/studies/s/").text
    engineer_client.post("/studies/s/settings/", {"raters": 1})
    assert Study.objects.get().remaining_counts == [40]
    assert "engineer set the raters per item: 1" in engineer_client.get("/studies/s/settings/").text


def test_saving_the_settings_keeps_a_deactivated_member(
    build_study, engineer_client, annotator, outsider
):
    study = build_study(ROWS, members=[annotator])
    annotator.is_active = False
    annotator.save()

    page = engineer_client.get("/studies/s/settings/")
    assert "outsider" not in page.text
    assert f'value="{annotator.pk}" id="id_members_0" checked' in page.text
    engineer_client.post("/studies/s/settings/", get_form_data(page) | {"raters": 2})
    study.refresh_from_db()
    assert (study.rater_count, study.open_to_all, study.members.get()) == (2, False, annotator)


def test_an_archived_study_leaves_the_queues(build_study, engineer_client):
    build_study(ROWS)
    assert "/studies/s/label/" in engineer_client.get("/").text
    engineer_client.post("/studies/s/archive/", {"archived": "yes"})
    assert "/studies/s/label/" not in engineer_client.get("/").text


def test_deleting_lists_what_goes_first(build_study, engineer_client):
    build_study(ROWS)
    groups = engineer_client.get("/studies/s/delete/").context["deleted"]
    assert {group.label: group.count for group in groups}["items"] == 40
    engineer_client.post("/studies/s/delete/")
    assert not Study._base_manager.exists()


def test_a_signed_off_study_and_a_parent_cannot_be_deleted(build_study, engineer_client, engineer):
    larger = enlarge_study(build_study(ROWS, size=10), engineer)
    services.close_study(larger)
    assert "is a second try" in engineer_client.post("/studies/s/delete/", follow=True).text
    assert "is signed off" in engineer_client.post(f"/studies/{larger}/delete/", follow=True).text
    assert Study.objects.count() == 2
