"""Which earlier judgements a study reuses."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotation.logs.selectors import Row
from annotation.outputs.turns import Turn
from annotation.outputs.types import Document, Parse, Reply, Slot
from annotation.quality import admission
from annotation.studies import services
from annotation.studies.creation import create_studies, create_study
from annotation.studies.models import Judgement
from tests.annotation.studies.reuse.conftest import CORRECT, ROWS, WRONG, Y_CORRECT


def test_votes_and_finals_are_reused_with_their_author_and_source(
    source_study, create_tracking_study, get_reused
):
    second = create_tracking_study("second")

    assert get_reused(second) == {"hello": CORRECT, "price": WRONG}
    assert get_reused(second, final=False) == {"other": CORRECT}
    assert second.is_complete
    copy = Judgement.objects.get(item__study=second, final=False)
    source = Judgement.objects.get(item__study=source_study, final=False)
    assert (copy.source, copy.user, copy.sources.get()) == ("carried", source.user, source)


def test_reuse_needs_the_same_input_output_guidelines_and_project(
    source_study, create_tracking_study
):
    rows = [
        ("hello", "BYE"),
        ("hello", Parse("GREET", (Slot("who", "me"),))),
        Row(query="hello", outputs=(Parse("GREET"),), context=(Turn("bot", "Anything else?"),)),
        Row(query="hello", outputs=(Parse("GREET"),), reference="Hi"),
    ]
    create_tracking_study("different", rows)
    create_tracking_study("bank", project="bank")
    create_tracking_study("safety", guidelines="Safety only.")
    create_tracking_study("independent", reuse=False)
    assert not Judgement.objects.filter(is_reused=True).exists()


def test_reuse_needs_the_same_evidence(create_tracking_study, save_answer, get_reused):
    def build_rows(passage, plan="free"):
        reply = Reply("Yes.", passages=(Document(passage),))
        return [Row(query="q", outputs=(reply,), metadata={"plan": plan})]

    save_answer(
        create_tracking_study("first", build_rows("a"), shown_columns=["plan"]),
        "q",
        CORRECT,
        final=True,
    )
    assert get_reused(create_tracking_study("same", build_rows("a"), shown_columns=["plan"]))
    assert not get_reused(create_tracking_study("passage", build_rows("b"), shown_columns=["plan"]))
    assert not get_reused(
        create_tracking_study("metadata", build_rows("a", "paid"), shown_columns=["plan"])
    )


def test_old_simulated_and_left_out_votes_are_not_reused(
    create_tracking_study, save_answer, import_text, get_reused, engineer, annotator
):
    study = create_tracking_study("first", [*ROWS, ("recent", "A"), ("final", "A")])
    for query, days, final in [("hello", 91, False), ("recent", 89, False), ("final", 400, True)]:
        judgement = save_answer(study, query, CORRECT, final=final)
        judgement.created_at = timezone.now() - timedelta(days=days)
        judgement.save()
    save_answer(study, "price", CORRECT, annotator)
    services.set_rater_excluded(study, annotator, engineer, excluded=True)
    import_text("row,annotator,correct,source\n3,bot,yes,simulated", "first")

    second = create_study("second", log=study.log, kind="tracking")
    assert list(get_reused(second, final=False)) == ["recent"]
    assert list(get_reused(second)) == ["final"]


def test_leaving_out_stops_the_reuse_of_earlier_votes_from_any_study(
    create_tracking_study, save_answer, get_reused, engineer, annotator
):
    signed = create_tracking_study("signed")
    save_answer(signed, "hello", WRONG, annotator)
    services.close_study(signed)
    second, unaffected = create_tracking_study("second"), create_tracking_study("unaffected")

    services.set_rater_excluded(second, annotator, engineer, excluded=True)
    assert not get_reused(create_tracking_study("third"), final=False)

    save_answer(unaffected, "price", CORRECT, annotator)
    assert get_reused(create_tracking_study("fourth"), final=False) == {"price": CORRECT}
    services.update_study(unaffected, engineer, raters=2, members=[], guidelines="")
    assert get_reused(unaffected, final=False) == {"hello": WRONG}

    services.set_rater_excluded(second, annotator, engineer, excluded=False)
    assert get_reused(create_tracking_study("fifth"), final=False) == {
        "hello": WRONG,
        "price": CORRECT,
    }


def test_reused_votes_of_a_converted_annotator_stay_withdrawn(
    create_tracking_study, import_text, run_command, engineer
):
    create_tracking_study("first")
    import_text("row,annotator,correct\n1,gpt,yes\n2,gpt,yes\n3,gpt,yes", "first")
    second = create_tracking_study("second")
    assert second.is_complete

    run_command("convert_annotator", "second", "gpt")
    services.update_study(second, engineer, raters=1, members=[], guidelines="")
    assert not Judgement.objects.counted(second).exists()
    assert second.remaining_counts == [3]


def test_a_paused_rater_s_votes_are_reused_only_after_admission(
    create_tracking_study, save_answer, get_reused, annotator
):
    save_answer(create_tracking_study("first"), "hello", WRONG, annotator)
    earlier = create_tracking_study("earlier")
    project = earlier.log.project

    admission.start_new_attempt(project, annotator, admission.State.PAUSED)
    assert not get_reused(create_tracking_study("during"), final=False)
    services.update_study(earlier, annotator, raters=2, members=[], guidelines="")
    assert get_reused(earlier, final=False) == {"hello": WRONG}

    admission.start_new_attempt(project, annotator, admission.State.ADMITTED)
    assert get_reused(create_tracking_study("after"), final=False) == {"hello": WRONG}


def test_leaving_out_of_the_project_covers_votes_in_signed_off_studies(
    create_tracking_study, save_answer, get_reused, engineer, annotator
):
    signed = create_tracking_study("signed")
    save_answer(signed, "hello", WRONG, annotator)
    save_answer(signed, "other", CORRECT)
    services.close_study(signed)

    assert admission.exclude_rater_from_project(signed.log.project, annotator, user=engineer) == 0
    second = create_tracking_study("second")
    assert get_reused(second, final=False) == {"other": CORRECT}

    save_answer(second, "price", CORRECT, annotator)
    assert sorted(get_reused(create_tracking_study("third"), final=False)) == ["other", "price"]


def test_converting_in_a_signed_off_study_stops_the_reuse(
    create_tracking_study, import_text, get_reused, create_client, engineer
):
    signed = create_tracking_study("signed")
    lines = "1,gpt,yes,no\n2,gpt,yes,yes\n3,ann,yes,yes"
    import_text(f"row,annotator,correct,final\n{lines}", "signed")
    services.close_study(signed)
    finished, client = create_tracking_study("finished"), create_client(engineer)
    url, model = "/studies/signed/judges/convert/", Judgement.objects.filter(user__username="gpt")

    assert url in client.get("/studies/signed/judges/").text
    response = client.post(url, {"annotator": model[0].user_id}, follow=True)
    assert "They are no longer reused" in response.text
    assert Judgement.objects.counted(signed).count() == 3
    for study in (finished, create_tracking_study("later")):
        study.refresh_from_db()
        assert (list(get_reused(study)), study.remaining_counts) == (["other"], [2])
    rows = client.get("/projects/shop/reuse/").context["rows"]
    assert [final.item.query for final, _text in rows] == ["other"]


def test_tracking_and_release_studies_share_correctness(
    create_tracking_study, build_study, save_answer, get_reused
):
    for name, intent, answers in [
        ("old", "OLD", {"one": WRONG, "both": WRONG, "half": WRONG, "odd": CORRECT}),
        ("new", "NEW", {"one": CORRECT, "both": WRONG, "odd": WRONG | {"in_scope": False}}),
    ]:
        study = create_tracking_study(name, [(query, intent) for query in answers])
        for query, given in answers.items():
            save_answer(study, query, given)

    release = build_study([(query, "OLD", "NEW") for query in ("one", "both", "half", "odd")])
    assert get_reused(release, final=False) == {"one": Y_CORRECT}
    assert Judgement.objects.get(item__study=release).sources.count() == 2

    save_answer(release, "half", Y_CORRECT, final=True)
    assert get_reused(create_tracking_study("later", [("half", "NEW")])) == {"half": CORRECT}


def test_an_overruled_vote_is_not_reused_without_its_final(
    create_tracking_study, build_study, save_answer, get_reused, annotator
):
    old, new = (
        create_tracking_study("old", [("q", "OLD")]),
        create_tracking_study("new", [("q", "NEW")]),
    )
    save_answer(old, "q", WRONG, annotator)
    save_answer(old, "q", CORRECT, final=True)
    save_answer(new, "q", CORRECT, annotator)
    assert not get_reused(build_study([("q", "OLD", "NEW")]), final=False)


@pytest.mark.parametrize("kind", ["release", "preference"])
def test_preferences_dimensions_and_tags_follow_the_order_of_the_models(
    build_study, save_answer, get_reused, kind
):
    def compare(name, *outputs, **options):
        options = {"dimensions": ["tone"], "tags": ["long", "rude"]} | options
        return build_study([("q", *outputs)], kind, name, **options)

    given = {
        "correct": (True, True),
        "preference": "good",
        "tone": "bad",
        "tags": (("rude",), None),
    }
    answers = save_answer(compare("first", "A", "B"), "q", given, final=True).answers

    assert get_reused(compare("same", "A", "B", vetoes=["tone"])) == {"q": answers}
    mirrored = {"preference": "bad", "tone": "good", "tags": (None, ("rude",))}
    assert get_reused(compare("mirrored", "B", "A")) == {"q": answers | mirrored}
    assert get_reused(compare("fewer", "A", "B", dimensions=[], tags=[]))
    assert not get_reused(compare("more", "A", "B", dimensions=["tone", "safety"]))
    assert not get_reused(compare("described", "A", "B", dimensions=["tone=Politeness only"]))


def test_grades_are_reused_on_the_same_scale(build_study, save_answer, get_reused):
    def rate(name, *replies, scale="quality"):
        return build_study([("q", *replies)], "rating", name, scales=[scale])

    save_answer(rate("first", "A", "B"), "q", {"quality": (2, 6)}, final=True)

    assert get_reused(rate("second", "B", "A")) == {"q": {"quality": (6, 2)}}
    assert not get_reused(rate("third", "A", "B", scale="quality:1-5"))


def test_candidates_share_their_judgements(build_log, save_answer, get_reused):
    log = build_log([("same", "A", "A", "A"), ("both", "A", "B", "B"), ("own", "A", "B", "C")])
    y_study, z_study = create_studies("s", log=log, kind="release", model_names=[*"xyz"])
    save_answer(y_study, "same", CORRECT)
    for query in ("both", "own"):
        save_answer(y_study, query, Y_CORRECT)

    z_study.refresh_from_db()
    assert sorted(get_reused(z_study, final=False)) == ["both", "same"]
    assert z_study.remaining_counts == [1]


def test_the_lookup_makes_the_same_queries_in_a_larger_project(
    source_study, create_tracking_study, django_assert_max_num_queries
):
    with CaptureQueriesContext(connection) as baseline:
        create_study("second", log=source_study.log, kind="tracking")
    for name in "abc":
        create_tracking_study(name)
    with django_assert_max_num_queries(len(baseline)):
        create_study("last", log=source_study.log, kind="tracking")


def test_imported_label_replaces_an_equal_copy_unless_it_is_its_export(
    source_study, create_tracking_study, run_command, write_file
):
    create_tracking_study("second")
    exported = run_command("export", "labels", "second")
    assert "3 unchanged" in run_command("import_labels", "second", write_file("a.csv", exported))
    own_labels = write_file("b.csv", exported.replace("carried", ""))
    assert "3 replaced" in run_command("import_labels", "second", own_labels)
    assert not Judgement.objects.current().filter(is_reused=True).exists()
