import pytest

from annotation.studies import services
from annotation.studies.models import Judgement
from tests.annotation.studies.reuse.conftest import CORRECT, ROWS, WRONG


@pytest.fixture
def post_withdrawal(create_client, engineer):
    def post_withdrawal(query=None, **data):
        url = "/projects/shop/tracking/withdraw/"
        if query:
            url += f"{Judgement.objects.get(item__study__name='first', item__query=query).pk}/"
        client = create_client(engineer)
        assert client.get(url).status_code == 200
        assert client.post(url, data).status_code == 302

    return post_withdrawal


def test_withdrawing_one_asks_again_in_unfinished_and_later_studies(
    source_study, create_tracking_study, post_withdrawal, get_reused, create_client, engineer
):
    finished, unfinished = (
        create_tracking_study("finished"),
        create_tracking_study("unfinished", [*ROWS, ("new", "A")]),
    )
    post_withdrawal("hello")

    unfinished.refresh_from_db()
    assert (list(get_reused(unfinished)), unfinished.remaining_counts) == (["price"], [2])
    assert list(get_reused(create_tracking_study("later"))) == ["price"]
    assert len(get_reused(finished)) == 2
    assert source_study.items.get(query="hello").has_final
    page = create_client(engineer).get("/projects/shop/reuse/")
    assert [(final.item.query, text) for final, text in page.context["rows"]] == [
        ("price", "x: wrong")
    ]


def test_withdrawing_all_reopens_finished_studies_only_from_the_day_given(
    source_study, create_tracking_study, post_withdrawal, save_answer, get_reused
):
    days = {"before": 8, "after": 15, "signed": 22}
    before, after, signed = (create_tracking_study(name, day=day) for name, day in days.items())
    services.close_study(signed)
    post_withdrawal(since="2026-03-10")

    later = create_tracking_study("later")
    counts = [Judgement.objects.counted(s).count() for s in (before, after, signed, later)]
    assert counts == [3, 0, 3, 0]

    save_answer(later, "hello", WRONG, final=True)
    assert get_reused(after) == {"hello": WRONG}
    assert get_reused(before)["hello"] == CORRECT
