"""Bulk writes take many transactions, and are still all or nothing."""

import re
from collections import Counter
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection

from annotation.logs.models import Log
from annotation.studies import bulk, cleanup, creation, deletion, services, staging
from annotation.studies.exports import get_labels_table
from annotation.studies.models import Answer, Item, Judgement, Study
from annotation.studies.reuse import disabling
from annotation.studies.selectors import get_counted_answers
from evalsite.core.errors import InputError
from evalsite.projects.deletion import purge_hidden_rows
from evalsite.projects.models import Membership, ProjectRole

ROWS = [(f"q{number}", "a", "b") for number in range(6)]
LABELS = "row,annotator,preference\n" + "".join(f"{row},ann,good\n" for row in range(1, 7))
CORRECTIONS = "row,annotator,preference,final\n" + "".join(
    f"{row},ann,bad,no\n{row},bob,same,yes\n" for row in range(1, 7)
)


class KilledError(Exception):
    pass


def raise_killed(*arguments, **options):
    raise KilledError


@pytest.fixture
def run_before(monkeypatch):
    """Calls `action` before each call of a module's function."""

    def run_before(module, name, action):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: (action(), function(*a, **k))[1])

    return run_before


@pytest.fixture
def run_cleanup(monkeypatch):
    def run_cleanup():
        monkeypatch.undo()
        for name in ("STAGING_TIMEOUT", "REFRESH_TIMEOUT"):
            monkeypatch.setattr(cleanup, name, timedelta())
        monkeypatch.setattr("evalsite.projects.deletion.HIDDEN_TIMEOUT", timedelta())
        cleanup.finish_interrupted_writes()
        purge_hidden_rows()

    return run_cleanup


def test_staged_labels_are_invisible_and_a_sign_off_discards_them(
    build_study, import_text, run_before, monkeypatch
):
    study = build_study(ROWS, "preference")
    monkeypatch.setattr(bulk, "BATCH_SIZE", 2)

    def check_and_sign_off():
        assert (Judgement._base_manager.count(), Judgement.objects.count()) == (6, 0)
        creation.create_study("meanwhile", log=study.log, kind="preference")
        services.close_study(study)

    run_before(bulk, "commit_staged", check_and_sign_off)
    with pytest.raises(CommandError, match="signed off"):
        import_text(LABELS)
    assert not Judgement._base_manager.exists()
    assert not Answer.objects.exists()


def test_the_worker_deletes_the_labels_of_a_killed_import(
    build_study, import_text, monkeypatch, run_cleanup
):
    build_study(ROWS, "preference")
    monkeypatch.setattr(bulk, "commit_staged", raise_killed)
    monkeypatch.setattr(bulk, "delete_uncommitted", raise_killed)
    with pytest.raises(KilledError):
        import_text(LABELS)
    assert Judgement._base_manager.count() == 6

    run_cleanup()
    assert not Judgement._base_manager.exists()


def test_the_worker_recounts_after_an_import_killed_once_published(
    build_study, import_text, monkeypatch, run_cleanup
):
    study = build_study(ROWS, "preference")
    monkeypatch.setattr(bulk, "refresh_study", raise_killed)
    with pytest.raises(KilledError):
        import_text(LABELS)

    run_cleanup()
    study.refresh_from_db()
    assert (study.remaining_counts, study.stale_since) == ([0], None)


@pytest.fixture
def partly_published_study(build_study, import_text, monkeypatch):
    """As loaded before `CORRECTIONS`, whose import was killed after its first batch of three."""
    study = build_study(ROWS, "preference")
    import_text(LABELS)
    import_text("row,annotator,preference,final\n6,cy,good,no\n6,cy,good,yes\n")
    study.refresh_from_db()
    actions = iter([lambda: None, raise_killed])
    with monkeypatch.context() as patch:
        publish_batch = staging._publish_batch
        patch.setattr(staging, "BATCH_SIZE", 3)
        patch.setattr(staging, "_publish_batch", lambda ids: (next(actions)(), publish_batch(ids)))
        with pytest.raises(KilledError):
            import_text(CORRECTIONS)
    assert Judgement._base_manager.exclude(staging_id=None).count() == 9
    return study


def count_preferences(judgements):
    return Counter(judgement.answers["preference"] for judgement in judgements)


@pytest.mark.parametrize("is_reloaded", [False, True])
def test_figures_and_exports_have_all_of_a_partly_published_import(
    partly_published_study, is_reloaded
):
    study = Study.objects.get() if is_reloaded else partly_published_study
    counted = get_counted_answers(study).values()
    assert Counter(vote["preference"] for item in counted for vote in item.votes) == {
        "bad": 6,
        "good": 1,
    }
    assert [item.final["preference"] for item in counted] == ["same"] * 6
    columns, lines = get_labels_table(study)
    preferences = Counter(line[columns.index("preference")] for line in lines)
    assert preferences == {"bad": 6, "same": 6, "good": 1}


@pytest.mark.parametrize("finisher", ["worker", "sign-off", "next import"])
def test_a_partly_published_import_is_completed(
    partly_published_study, finisher, run_cleanup, import_text
):
    study, expected = partly_published_study, Counter(bad=6, same=6, good=1)
    if finisher == "worker":
        run_cleanup()
    elif finisher == "sign-off":
        services.close_study(study)
    else:
        assert "1 replaced" in import_text("row,annotator,preference\n5,ann,good\n")
        expected.update(bad=-1, good=1)
    assert count_preferences(Judgement.objects.current()) == expected
    assert not Judgement._base_manager.exclude(staging_id=None).exists()
    assert study.items.filter(has_final=True).count() == 6
    assert Judgement.objects.get(user__username="cy", final=True).withdrawn_by.username == "bob"


def test_a_new_study_reuses_all_of_a_partly_published_import(partly_published_study):
    study = creation.create_study("next", log=partly_published_study.log, kind="preference")
    copies = Judgement.objects.current_in(study)
    assert count_preferences(copies) == {"bad": 6, "same": 6, "good": 1}


def test_an_interrupted_withdrawal_from_reuse_is_recounted_and_can_be_repeated(
    build_study, import_text, engineer, monkeypatch, run_cleanup
):
    source = build_study(ROWS, "preference")
    import_text(LABELS)
    study = creation.create_study("next", log=source.log, kind="preference", raters=2)
    monkeypatch.setattr(disabling, "BATCH_SIZE", 4)
    with monkeypatch.context() as patch:
        actions, mark_stale = iter([lambda: None, raise_killed]), disabling.mark_stale
        patch.setattr(disabling, "mark_stale", lambda s: (next(actions)(), mark_stale(s))[1])
        with pytest.raises(KilledError):
            disabling.disable_all_reuse(source.log.project, engineer)
    run_cleanup()
    assert study.items.filter(vote_count=1).count() == len(get_counted_answers(study)) == 2
    disabling.disable_all_reuse(source.log.project, engineer)
    study.refresh_from_db()
    assert (get_counted_answers(study), study.stale_since) == ({}, None)
    assert sum(study.remaining_counts) == 12


def test_old_committed_labels_are_not_deleted_as_abandoned(partly_published_study, monkeypatch):
    monkeypatch.setattr(cleanup, "STAGING_TIMEOUT", timedelta())
    cleanup.finish_interrupted_writes()
    assert Judgement._base_manager.exclude(staging_id=None).count() == 9


@pytest.mark.parametrize("path", ["items/{item.pk}/", "label/"])
def test_a_save_during_publication_is_not_accepted_and_then_replaced(
    partly_published_study, create_client, run_cleanup, path
):
    item = partly_published_study.items.get(query="q4")
    ann = Judgement.objects.earliest("pk").user
    Membership.objects.update_or_create(
        user=ann, project=item.study.log.project, defaults={"role": ProjectRole.ENGINEER}
    )
    client, url = create_client(ann), f"/studies/s/{path.format(item=item)}"
    page = client.get(url, {"item": item.pk}).text
    fields = dict(re.findall(r'data-(assignment|replaces)="(\d+)"', page))
    fields |= dict.fromkeys(re.findall(r'<fieldset name="([^"]+)"', page), 1)
    response = client.post(url, fields | {"comment": "Sure."}, follow=True)
    assert "That answer stands" in response.text
    run_cleanup()
    assert not item.judgements.filter(source="queue").exists()
    assert count_preferences(item.judgements.current()) == {"bad": 1, "same": 1}


def test_a_study_is_invisible_until_whole_and_candidates_appear_together(build_log, run_before):
    log = build_log([(*row, "c") for row in ROWS])

    def fail_on_second_study():
        assert not Study.objects.exists()
        if Study._base_manager.count() == 2:
            raise KilledError

    run_before(creation, "apply_reuse", fail_on_second_study)
    with pytest.raises(KilledError):
        creation.create_studies("s", log=log, kind="release", model_names=[*"xyz"])
    assert not Study._base_manager.exists()
    assert not Item.objects.exists()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("step", ["_store_hidden", "set_weight", "apply_reuse"])
def test_a_log_deleted_during_creation_gives_a_message(build_log, run_before, step):
    log = build_log(ROWS)
    run_before(creation, step, lambda: Log.objects.all().delete())
    with pytest.raises(InputError, match="log was deleted"):
        creation.create_study("s", log=log, kind="release")
    assert not Study._base_manager.exists()


def test_a_killed_deletion_frees_the_name_and_the_worker_finishes_it(
    build_study, import_text, monkeypatch, run_cleanup
):
    study = build_study(ROWS, "preference")
    import_text(LABELS)
    monkeypatch.setattr(deletion, "purge_study", raise_killed)
    with pytest.raises(KilledError):
        deletion.delete_study(study)
    again = creation.create_study("s", log=study.log, kind="preference")
    assert again.remaining_counts == [6]

    run_cleanup()
    assert list(Study._base_manager.all()) == [again]
    assert not Answer.objects.exists()


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite's plans need no statistics")
def test_the_planner_knows_the_size_of_a_bulk_write(build_study, import_text):
    study = build_study([(f"q{number}", "a", "b") for number in range(1000)], "preference")
    lines = "".join(f"{row},ann,good\n" for row in range(1, 1001))
    import_text(f"row,annotator,preference\n{lines}")
    for queryset in (study.items.all(), Judgement.objects.current()):
        assert int(re.search(r"rows=(\d+)", queryset.explain())[1]) >= 1000
