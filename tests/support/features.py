"""Adds reuse, gold items and model judges to a site whose logs come from `users.write_log`."""

from contextlib import contextmanager

import httpx

from tests.support import users
from tests.support.endpoint import Server, respond_as_judge

MARK_GOLD = """
from annotation.quality import admission, gold
study = Study.get_by_name("settled")
for item in study.items.all():
    gold.mark_gold(item, explanation="Y is right.", user=User.objects.get(username="engineer"))
admission.save_policy(QualityPolicy(project=study.log.project, check_percent={check_percent}))
"""
START_JUDGE = """
from annotation.judges import planning, services
judge = planning.build_judge(Study.get_by_name({study!r}), endpoint={endpoint!r},
                             name={name!r}, chat_model={name!r}, pool_size=10)
print(services.start_judge(services.save_judge(judge), User.objects.get(username="engineer")).pk)
"""


def write_answers(path, row_count, **columns):
    """A labels or predictions file with the right answers, and constant extra `columns`."""
    with path.open("w") as file:
        file.write(",".join(["row,x_correct,y_correct", *columns]) + "\n")
        for index in range(row_count):
            cells = [str(index + 1), "yes" if index % 3 else "no", "yes", *columns.values()]
            file.write(",".join(cells) + "\n")
    return path


def add_gold_study(site, project, row_count, check_percent):
    """Settles the first `row_count` queries, which later studies reuse and ask as gold items."""
    log = users.write_log(site.directory / "settled.csv", row_count)
    labels = write_answers(site.directory / "final.csv", row_count, annotator="rater", final="yes")
    site.run_command("import_log", log, "--name=settled", "--project", project)
    site.run_command("create_study", "settled", "--log=settled", "--kind=release", "--size=all")
    site.run_command("import_labels", "settled", labels)
    site.run_python(MARK_GOLD.format(check_percent=check_percent))


@contextmanager
def serve_judge_endpoint(site, respond=respond_as_judge, name="llm"):
    """Registers a mock chat API as an endpoint."""
    with Server(respond) as server:
        site.run_command("add_endpoint", name, "--kind=openai", "--url", server.url)
        yield server


def start_judge(site, study, endpoint="llm", name="llm"):
    """Starts or resumes a judge in the worker. Returns its job's URL."""
    job_id = site.run_python(START_JUDGE.format(study=study, endpoint=endpoint, name=name))
    return httpx.URL(site.env.get("EVALSITE_URL", f"{site.url}/")).join(f"jobs/{job_id}/")
