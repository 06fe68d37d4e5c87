import json
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from annotation.quality.models import Audit
from annotation.studies import staging
from annotation.studies.creation import create_study
from annotation.studies.models import Judgement
from evalsite.pages.quality.workload import get_workloads
from tests.annotation.queue.conftest import find_group


def test_audit_is_blind_and_sends_items_back(create_studies, open_queue, reviewer, create_client):
    _, study = create_studies(1)
    queue, client = open_queue("rater"), create_client(reviewer)
    for model in "yyyxx":
        queue.prefer(model, comment="rater's remark")
    url = client.post("/projects/default/audits/", {"rater": queue.user.pk, "size": 30}).url
    audit = Audit.objects.get()
    assert client.get(f"/audits/{audit.pk}/items/{audit.items.first().pk}/").status_code == 404
    for _ in range(5):
        page = client.get(url).text
        assert "remark" not in page
        audited = audit.items.get(pk=find_group(r'data-assignment="(\d+)"', page))
        client.post(url, {"assignment": audited.pk, "better": 1 if audited.sides[0] else 3})
    result = client.get(url, follow=True).text
    assert "3 / 5" in result and "23% to 88%" in result
    assert not reviewer.judgements.exists()
    again = client.post("/projects/default/audits/", {"rater": queue.user.pk, "size": 30})
    assert "no such judgements left" in again.text

    wrong = [a for a in audit.items.all() if a.vote.answers["preference"] == "bad"]
    for audited in wrong:
        client.post(f"/audits/{audit.pk}/items/{audited.pk}/", {"note": "Read it <again>."})
    queue.open()
    for _ in wrong:
        assert "Read it &lt;again&gt;." in queue.text
        queue.prefer("y")
    assert "sent this item back" not in queue.text
    assert {j.answers["preference"] for j in Judgement.objects.counted(study)} == {"good"}
    assert "3 / 5" in client.get(audit.get_absolute_url()).text


def test_workload_counts_an_item_once_on_its_first_day(
    create_studies, open_queue, run_command, annotator, create_client
):
    def export_workload(*options):
        lines = run_command("export", "workload", "default", "--format=jsonl", *options)
        return next(
            row for row in map(json.loads, lines.splitlines()) if row["annotator"] == "rater"
        )

    _, study = create_studies(1)
    queue = open_queue("rater")
    revised_query = queue.query
    queue.prefer("x")
    Judgement.objects.filter(user=queue.user).update(
        created_at=timezone.now() - timedelta(days=10), seconds=4000
    )
    queue.prefer("y")
    queue.prefer("y")
    assert export_workload()["judgements"] == 3
    queue.undo()
    queue.revise(revised_query)
    queue.prefer("y")
    create_study("second", log=study.log, kind="preference", size=None)
    assert Judgement.objects.current().filter(user=queue.user, is_reused=True).count() == 2

    yesterday = str(timezone.localdate() - timedelta(days=1))
    assert export_workload()["judgements"] == 2
    assert export_workload("--since", yesterday)["judgements"] == 1
    earlier = export_workload("--until", yesterday)
    assert (earlier["judgements"], earlier["active_seconds"]) == (1, 300)
    with pytest.raises(CommandError, match="after until"):
        export_workload("--since=2027-02-01", "--until=2027-01-01")
    assert "rater" not in create_client(annotator).get("/projects/default/workload/").text


def test_workload_has_all_of_a_partly_published_import(
    make_study, run_command, write_file, monkeypatch
):
    def import_labels(preference, row_count):
        lines = "".join(f"{row},ann,{preference}\n" for row in range(1, row_count + 1))
        path = write_file("labels.csv", f"row,annotator,preference\n{lines}")
        run_command("import_labels", "s", path)

    def interrupt_after_first_batch(judgement_ids, batch_size):
        yield judgement_ids[:1]
        raise InterruptedError

    study = make_study([(f"q{number}", "a", "b") for number in range(6)], "preference")
    import_labels("good", 3)
    monkeypatch.setattr(staging, "iterate_write_batches", interrupt_after_first_batch)
    with pytest.raises(InterruptedError):
        import_labels("bad", 6)
    assert Judgement.objects.current().count() == 3
    assert [each.imported_count for each in get_workloads(study.log.project)] == [6]
