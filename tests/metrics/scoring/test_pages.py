import json

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.logs.models import Upload
from evalsite.jobs.models import Job
from evalsite.projects.models import Project
from metrics.scoring.models import StoredScorer, TextRun

THRESHOLDS = {"perplexity": 100, "correlation_score": 0.45}
FORM_URL = "/projects/bot/text-scores/"


@pytest.fixture(autouse=True)
def project(db, immediate_jobs):
    return Project.objects.create(name="bot")


def upload_texts(client, fields=THRESHOLDS, **texts):
    files = {part: SimpleUploadedFile(f"{part}.txt", text.encode()) for part, text in texts.items()}
    return client.post(FORM_URL, fields | files, follow=True)


def test_browser_scores_files_and_marks_edits(open_page, engineer, published_example):
    page = open_page(engineer)
    page.goto(FORM_URL)
    for name, path in zip(["generated", "reference", "trees"], published_example, strict=True):
        page.set_input_files(f"[name={name}]", path)
    page.click("text=Compute the scores")
    page.wait_for_selector(".alignment")
    marked = {
        kind: [text.split() for text in page.locator(f".alignment .{kind}").all_inner_texts()]
        for kind in ("insertions", "deletions", "substitutions", "moves")
    }
    assert marked == {
        "insertions": [["phase"]],
        "deletions": [["cost"]],
        "substitutions": [["phase", "cost"]],
        "moves": [["no"], ["no"]],
    }
    assert "0.667" in page.inner_text("tr:has-text('Generation tree accuracy')")


def test_sentences_are_paged_sorted_and_exported(engineer_client):
    replies = [f"句 {n}" for n in range(120)]
    upload_texts(
        engineer_client, reference="\n".join(replies), generated="\n".join([*replies[:-1], "<b>=1"])
    )
    url = TextRun.objects.get().get_absolute_url()
    assert engineer_client.get(url, {"page": 2}).context["sentences"][0].reply == "句 50"
    worst = engineer_client.get(url, {"order": "simple_string_accuracy"})
    assert worst.context["sentences"][0].row == 120
    assert "&lt;b&gt;=1" in worst.text and "<b>=1" not in worst.text
    lines = engineer_client.get(f"{url}export/?format=jsonl").getvalue().splitlines()
    assert [json.loads(line)["reference"] for line in lines] == replies
    assert engineer_client.get(f"{url}export/?format=parquet").getvalue().startswith(b"PAR1")


def test_long_texts_get_short_pages_and_an_xlsx_error(engineer_client):
    upload_texts(engineer_client, generated="\n".join(["word " * 7000] * 3))
    url = TextRun.objects.get().get_absolute_url()
    assert len(engineer_client.get(url).context["sentences"]) == 1
    assert "32,767" in engineer_client.get(f"{url}export/?format=xlsx", follow=True).text


def test_small_file_error_is_shown_on_form(engineer_client):
    assert "generated.txt, line 2" in upload_texts(engineer_client, generated="a\n\nb").text
    assert "Inputs need" in upload_texts(engineer_client, generated="a", input="b").text
    assert not Job.objects.exists()


def test_failed_job_keeps_uploads_for_retry(engineer_client):
    assert (
        "too small to train on" in upload_texts(engineer_client, generated="a", corpus="b\nc").text
    )
    assert not TextRun.objects.exists()
    retry_url = f"{Job.objects.get().get_absolute_url()}retry/"
    assert "too small to train on" in engineer_client.post(retry_url, follow=True).text
    Upload.objects.all().delete()
    assert "have been deleted" in engineer_client.post(retry_url, follow=True).text


def test_scorer_and_thresholds_are_reused(engineer_client, corpus_path):
    texts = {"generated": "再见。", "input": "谢谢"}
    upload_texts(
        engineer_client, THRESHOLDS | {"perplexity": 7}, corpus=corpus_path.read_text(), **texts
    )
    assert engineer_client.get(FORM_URL).context["form"]["perplexity"].value() == 7
    again = upload_texts(
        engineer_client, THRESHOLDS | {"scorer": StoredScorer.objects.get().pk}, **texts
    )
    assert "Misplaced replies" in again.text
    first, second = TextRun.objects.all()
    assert first.summary["correlation_score"] == second.summary["correlation_score"] > 0


def test_deletion_removes_files(engineer_client, corpus_path, transactional_db):
    upload_texts(engineer_client, generated="再见。", corpus=corpus_path.read_text())
    text_run, scorer = TextRun.objects.get(), StoredScorer.objects.get()
    engineer_client.post(f"/projects/bot/scorers/{scorer.pk}/delete/")
    assert "corpus.txt" in engineer_client.get(text_run.get_absolute_url()).text
    engineer_client.post(f"{text_run.get_absolute_url()}delete/")
    assert not any(
        default_storage.exists(f.name) for f in (text_run.texts, text_run.numbers, scorer.file)
    )


def test_scorers_are_private_to_projects_and_share_files(
    engineer_client, corpus_path, score_text, transactional_db
):
    Project.objects.create(name="other")
    score_text(corpus_path, "--corpus", corpus_path, "--project=other")
    foreign = StoredScorer.objects.get()
    assert "corpus.txt" not in engineer_client.get(FORM_URL).text
    assert (
        "valid choice"
        in upload_texts(engineer_client, THRESHOLDS | {"scorer": foreign.pk}, generated="a")
        .context["form"]
        .errors["scorer"][0]
    )
    assert engineer_client.post(f"/projects/bot/scorers/{foreign.pk}/delete/").status_code == 404

    upload_texts(engineer_client, generated="再见。", corpus=corpus_path.read_text())
    own = StoredScorer.objects.get(project__name="bot")
    assert own.file.name == foreign.file.name
    foreign.project.delete()
    assert default_storage.exists(own.file.name)


def test_sentences_are_listed_per_model(engineer_client, two_model_log):
    engineer_client.post("/logs/chat/text-scores/", THRESHOLDS)
    page = engineer_client.get(TextRun.objects.get().get_absolute_url(), {"model": "y"})
    shown = [(sentence.input, sentence.reply) for sentence in page.context["sentences"]]
    assert shown == [(f"q{n}", "a b c d") for n in (0, 1, 3, 4)]


@pytest.mark.parametrize(
    ("fields", "has_replies"),
    [
        ({"x": "track_order"}, False),
        ({"x": {"intent": "track_order", "reply": "It is on its way."}}, True),
        ({"x": "yes", "reference": "yes"}, True),
        ({"x": "It is on its way."}, True),
    ],
)
def test_log_of_intents_is_not_offered_for_scoring(
    engineer_client, run_command, write_file, fields, has_replies
):
    run_command(
        "import_log", write_file("a.jsonl", json.dumps({"query": "q"} | fields)), "--name=a"
    )
    page = engineer_client.post("/logs/a/text-scores/", THRESHOLDS, follow=True).text
    assert TextRun.objects.exists() == has_replies != ("no replies to score" in page)
    run_command("score_text", "--log=a")
    assert ("only intents" not in run_command.notes) == has_replies
