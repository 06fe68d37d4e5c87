"""How reused judgements follow changes to their sources."""

import pytest

from annotation.studies import services
from annotation.studies.cleanup import finish_interrupted_writes
from annotation.studies.creation import enlarge_study
from annotation.studies.deletion import delete_study
from annotation.studies.judgements import record_judgement
from annotation.studies.locking import lock_study
from annotation.studies.models import Item, Judgement, Study
from annotation.studies.reuse import propagation
from tests.annotation.studies.reuse.conftest import CORRECT, ROWS, WRONG, Y_CORRECT


def test_corrections_reach_every_unsigned_study(
    source_study, create_tracking_study, save_answer, get_reused
):
    second, signed = create_tracking_study("second"), create_tracking_study("signed")
    services.close_study(signed)
    revision = second.revision

    save_answer(source_study, "hello", WRONG, final=True)
    save_answer(source_study, "other", WRONG)
    save_answer(source_study, "price", None, final=True)

    second.refresh_from_db()
    assert get_reused(second) == {"hello": WRONG}
    assert get_reused(second, final=False) == {"other": WRONG}
    assert (second.remaining_counts, second.finished) == ([1], False)
    assert second.revision > revision
    assert get_reused(signed) == {"hello": CORRECT, "price": WRONG}
    assert get_reused(signed, final=False) == {"other": CORRECT}


def test_a_final_that_overrules_a_reused_vote_follows_it(
    source_study, create_tracking_study, save_answer, get_reused
):
    second = create_tracking_study("second")
    save_answer(source_study, "other", WRONG, final=True)
    assert get_reused(second)["other"] == WRONG


def test_leaving_out_and_excluding_reach_the_copies_and_can_be_undone(
    source_study, create_tracking_study, get_reused, engineer
):
    second = create_tracking_study("second")
    for excluded, queries in [(True, ["price"]), (False, ["hello", "other", "price"])]:
        services.set_rater_excluded(source_study, engineer, engineer, excluded=excluded)
        services.set_item_excluded(
            source_study.items.get(query="hello"), engineer, excluded=excluded
        )
        assert sorted([*get_reused(second), *get_reused(second, final=False)]) == queries


def test_open_studies_share_new_votes_and_finished_ones_keep_their_figures(
    create_tracking_study, save_answer, import_text, get_reused, annotator
):
    finished = create_tracking_study("finished", ROWS[:1])
    save_answer(finished, "hello", CORRECT)
    one, other = create_tracking_study("one", raters=2), create_tracking_study("other", raters=2)

    save_answer(one, "hello", WRONG, annotator)
    import_text("row,annotator,correct\n2,ann,yes", "other")

    assert other.items.get(query="hello").vote_count == 2
    assert other.items.get(query="hello").disputed
    assert get_reused(one, final=False)["price"] == CORRECT
    assert finished.items.get().vote_count == 1


def test_an_own_vote_replaces_the_reused_one_for_good(
    source_study, create_tracking_study, save_answer, get_reused
):
    second = create_tracking_study("second")
    save_answer(second, "other", WRONG)
    save_answer(source_study, "other", {"correct": (False,), "in_scope": False})

    vote = Judgement.objects.counted(second).get(final=False)
    assert (vote.answers, vote.is_reused) == (WRONG, False)


def test_the_latest_final_is_reused(source_study, create_tracking_study, save_answer, get_reused):
    save_answer(create_tracking_study("second"), "hello", WRONG, final=True)
    assert get_reused(create_tracking_study("third"))["hello"] == WRONG
    assert source_study.items.get(query="hello").judgements.get().answers == CORRECT


def test_a_copy_that_is_withdrawn_is_reused_no_further(
    source_study, create_tracking_study, save_answer, get_reused
):
    second = create_tracking_study("second")
    save_answer(second, "hello", None, final=True)
    assert list(get_reused(second)) == list(get_reused(create_tracking_study("third"))) == ["price"]


@pytest.mark.parametrize("is_source_deleted", [False, True])
def test_new_guidelines_drop_the_reused_judgements(
    source_study, create_tracking_study, get_reused, engineer, is_source_deleted
):
    second = create_tracking_study("second")
    if is_source_deleted:
        delete_study(source_study)
    services.update_study(second, engineer, raters=1, members=[], guidelines="Safety only.")
    assert (get_reused(second), second.remaining_counts) == ({}, [3])


def test_a_second_try_follows_its_parent(create_tracking_study, save_answer, get_reused, engineer):
    small = create_tracking_study("small", size=2, reuse=False)
    query = small.items.first().query
    save_answer(small, query, CORRECT, final=True)
    larger = enlarge_study(small, engineer, 3)
    assert Judgement.objects.get(item__study=larger).source == "queue"

    save_answer(small, query, WRONG, final=True)
    assert get_reused(larger) == {query: WRONG}


def test_copies_outlive_the_study_of_their_source(
    source_study, create_tracking_study, get_reused, engineer
):
    second = create_tracking_study("second")
    delete_study(source_study)
    services.update_study(second, engineer, raters=2, members=[], guidelines="")
    assert get_reused(second) == {"hello": CORRECT, "price": WRONG}


@pytest.mark.parametrize("final", [False, True])
@pytest.mark.parametrize("is_purged", [False, True])
def test_a_copy_outlives_one_source_and_follows_the_other(
    create_tracking_study, build_study, save_answer, get_reused, engineer, final, is_purged
):
    old, new = (
        create_tracking_study("old", [("q", "OLD")]),
        create_tracking_study("new", [("q", "NEW")]),
    )
    save_answer(old, "q", WRONG, final=final)
    save_answer(new, "q", CORRECT, final=final)
    release = build_study([("q", "OLD", "NEW")])

    delete_study(old) if is_purged else old.hide()
    services.update_study(release, engineer, raters=2, members=[], guidelines="")
    assert get_reused(release, final) == {"q": Y_CORRECT}

    save_answer(new, "q", WRONG, final=final)
    assert not get_reused(release, final)


def test_the_worker_finishes_an_interrupted_propagation(
    source_study, create_tracking_study, get_reused, engineer
):
    second = create_tracking_study("second")
    with lock_study(source_study):  # the test's transaction never commits, so no callback runs
        item = source_study.items.get(query="hello")
        earlier = item.judgements.get()
        record_judgement(
            source_study, item, engineer, frozendict(WRONG), earlier=earlier, final=True
        )
    assert get_reused(second)["hello"] == CORRECT

    finish_interrupted_writes()
    assert get_reused(second)["hello"] == WRONG
    assert not Item.objects.exclude(pending_revision=None).exists()


def test_a_propagation_leaves_a_later_change_pending(
    source_study, create_tracking_study, get_reused, engineer, monkeypatch
):
    second, apply_reuse = create_tracking_study("second"), propagation.apply_reuse
    item = source_study.items.get(query="hello")

    def apply_reuse_then_correct(*arguments):
        """Another request corrects the item, and is killed before its own propagation."""
        changed_ids = apply_reuse(*arguments)
        with lock_study(study := Study.objects.get(pk=source_study.pk)):
            earlier = item.judgements.get()
            record_judgement(study, item, engineer, frozendict(WRONG), earlier=earlier, final=True)
        return changed_ids

    with monkeypatch.context() as patch:
        patch.setattr(propagation, "apply_reuse", apply_reuse_then_correct)
        source_study.refresh_from_db()
        propagation.propagate_changes(source_study, [item.pk])
    finish_interrupted_writes()
    assert get_reused(second)["hello"] == WRONG
