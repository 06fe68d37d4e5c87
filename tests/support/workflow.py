"""The main job from the upload to the report, with reuse, gold items and a judge."""

from tests.support import features, users

COUNT_ANSWERS = (
    "print(Judgement.objects.filter(is_reused=True).count(), GoldAnswer.objects.count())"
)
SETTLED_ROW_COUNT = 15


def complete_study(site, engineer, annotators):
    """The clients are members of the project "bot". The log is large enough to need the worker."""
    features.add_gold_study(site, "bot", SETTLED_ROW_COUNT, check_percent=50)
    log = users.write_log(site.directory / "march.csv", 90_000, distinct=60)
    job = users.upload_log(engineer, log, "march")
    assert "/jobs/" in job.path
    assert users.wait_for_job(engineer, job) == "done"
    users.submit_form(engineer, "logs/march/new-study/", name="release", kind="release", size="all")
    threads = [users.Annotator(client, "release") for client in annotators]
    with features.serve_judge_endpoint(site):
        job = features.start_judge(site, "release")
        for thread in threads:
            thread.start()
        users.join_threads(threads, stop=False)
        assert users.wait_for_job(engineer, job) == "done"
    assert not [error for thread in threads for error in thread.errors]
    reused_count, gold_answer_count = map(int, site.run_python(COUNT_ANSWERS).split())
    assert reused_count == SETTLED_ROW_COUNT and gold_answer_count
    site.run_command("choose_judge", "release", "--judge=llm")
    report = engineer.get("studies/release/report/download/?format=json").json()
    assert report["complete"] and report["judge"]["name"] == "llm"
    assert (report["gsb"]["good"], report["gsb"]["bad"]) == (30_000, 0), report["gsb"]
    assert report["verdict"]["decision"] == "ship"
