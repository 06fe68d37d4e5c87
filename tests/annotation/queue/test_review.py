import re

from annotation.logs.models import Log
from annotation.queue import review
from annotation.studies.creation import create_study
from annotation.studies.models import Judgement


def get_item_url(item):
    return f"/studies/{item.study.name}/items/{item.pk}/"


def test_dispute_is_listed_and_settled_and_the_votes_stay(
    make_study, create_pairs, open_queue, engineer_client
):
    study = make_study(create_pairs(1), "preference", raters=2)
    open_queue("ann").prefer("x", comment="<odd>", flagged="on")
    open_queue("bo").prefer("y")
    url = get_item_url(study.items.get())
    assert review.count_disputes([study]) == {study.pk: 1}
    for list_name in ("disputed", "flagged"):
        assert url in engineer_client.get(f"/studies/s/review/?show={list_name}").text
    page = engineer_client.get(url).text
    for expected in ("<td>Left is better", "<td>Right is better", "&lt;odd&gt;", "1 × Left"):
        assert expected in page

    response = engineer_client.post(f"{url}?show=disputed", {"better": 3})

    assert response["HX-Redirect"] == "/studies/s/review/?show=disputed"
    assert {k for k, count in review.count_lists(study).items() if count} == {"settled", "all"}
    final = Judgement.objects.current().get(final=True)
    assert (final.answers["preference"], Judgement.objects.current().count()) == ("good", 3)
    engineer_client.post(f"{url}change/", {"action": "unsettle", "replaces": final.pk})
    assert "withdrawn by engineer" in engineer_client.get(url).text


def test_stale_page_cannot_change_a_final_judgement(make_study, create_pairs, engineer_client):
    url = get_item_url(make_study(create_pairs(1), "preference").items.get())
    responses = [engineer_client.post(url, {"better": key}) for key in (3, 3, 1)]
    assert [response.status_code for response in responses] == [200, 200, 409]
    assert "That answer stands: Right is better" in responses[-1].text
    final = Judgement.objects.get()
    engineer_client.post(url, {"better": 1, "replaces": final.pk})
    engineer_client.post(f"{url}change/", {"action": "unsettle", "replaces": final.pk})
    assert Judgement.objects.current().get().answers["preference"] == "bad"


def test_flag_on_a_settled_item_is_listed_until_it_is_settled_again(
    make_study, create_pairs, open_queue, engineer_client
):
    study = make_study(create_pairs(1), "preference")
    ann, url = open_queue("ann"), get_item_url(study.items.get())
    ann.post(better=1)
    engineer_client.post(url, {"better": 2})
    ann.revise("q0")
    ann.post(action="skip", flagged="on")
    assert url in engineer_client.get("/studies/s/review/").text
    engineer_client.post(url, {"better": 2, "replaces": Judgement.objects.get(final=True).pk})
    assert not review.filter_list(study, "flagged").exists()


def test_skipped_item_is_listed_although_idle_members_could_judge_it(
    make_study, create_pairs, open_queue, engineer_client
):
    study = make_study(create_pairs(2), "preference")
    ann, bo = open_queue("ann"), open_queue("bo")
    url = get_item_url(ann.assignment.item)
    ann.post(action="skip")
    bo.post(better=2)
    assert "from: bo, engineer." in engineer_client.get("/studies/s/").text
    assert url in engineer_client.get("/studies/s/review/?show=skipped").text
    bo.post(action="skip")
    assert "Nobody is left to judge 1 item" in engineer_client.get("/studies/s/").text
    assert url in engineer_client.get("/studies/s/review/").text
    engineer_client.post(f"{url}change/", {"action": "exclude"})
    study.refresh_from_db()
    assert study.is_complete


def test_reviewer_settles_blind_and_masked(make_study, reviewer, create_client):
    rows = [(f"call 13800138000 about {n}", "first", "second") for n in range(24)]
    study = make_study(rows, "preference")
    study.model_names = ["lark", "wren"]
    study.save()
    client, orders = create_client(reviewer), set()
    listing = client.get("/studies/s/review/?show=all").text
    assert not re.search("lark|wren|first|13800138000", listing)
    url = re.search(r'href="([^"]+/items/[^"]+)"', listing)[1]
    while "/items/" in url:
        page = client.get(url).text
        assert not re.search("lark|wren|13800138000|Exclude", page)
        orders.add(is_y_left := page.index("<p>second") < page.index("<p>first"))
        url = client.post(url, {"better": 1 if is_y_left else 3})["HX-Redirect"]
    assert orders == {True, False}
    assert [j.answers["preference"] for j in Judgement.objects.all()] == ["good"] * 24
    change_url = get_item_url(study.items.first()) + "change/"
    assert client.post(change_url, {"action": "exclude"}).status_code == 403


def test_reused_judgements_are_marked_and_can_be_made_ones_own(
    make_study, create_pairs, open_queue, engineer_client
):
    source_item = make_study(create_pairs(1), "preference").items.get()
    open_queue("ann").prefer("y")
    study = create_study("t", log=Log.objects.get(), kind="preference", size=None)
    page = engineer_client.get(get_item_url(study.items.get())).text
    assert '<span class="badge">reused' in page
    assert get_item_url(source_item) in page
    ann = open_queue("ann", "t")
    assert '<span class="badge">reused' in ann.get_history()

    assert '<span class="badge">reused' in ann.open(f"?item={study.items.get().pk}").text
    ann.prefer("y")

    assert not Judgement.objects.current().get(item__study=study).is_reused
