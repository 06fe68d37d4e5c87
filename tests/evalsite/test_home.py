"""The home page of each role, and a project's lists."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotation.quality.models import RaterStatus
from annotation.studies.models import Judgement, Study
from evalsite.accounts.models import User
from evalsite.projects.models import Project, ProjectRole


def get_notices(client):
    section = client.get("/").text.partition('id="attention"')[2].partition("</section>")[0]
    return set(re.findall(r'class="badge \w+">([^<]+)</span> <a href="([^"]+)"', section))


def test_home_shows_each_role_what_waits_for_it(create_full_project, create_client):
    full_project = create_full_project("p")
    annotator, reviewer, engineer = map(create_client, full_project.users.values())
    last_week = timezone.now() - timedelta(days=7)
    Study.objects.update(created_at=last_week)
    Judgement.objects.exclude(item__study__name="p-open").update(created_at=last_week)

    paused = {"user": full_project.users[ProjectRole.REVIEWER], "state": RaterStatus.State.PAUSED}
    RaterStatus.objects.create(project=full_project.project, **paused)

    dispute = ("1 dispute", "/studies/p-open/review/")
    assert get_notices(annotator) == set()
    assert get_notices(reviewer) == {dispute}
    assert get_notices(engineer) == {
        dispute,
        ("Paused", "/projects/p/workload/"),
        ("Ready to sign off", "/studies/p-finished/report/"),
        ("No judgement for 3 days", "/studies/p-rating/"),
        *(("Job failed", job.get_absolute_url()) for job in full_project.project.jobs.all()),
    }
    assert "/studies/p-open/label/" in annotator.get("/").text
    assert '"/projects/p/"' not in annotator.get("/").text + reviewer.get("/").text
    assert "/projects/p/audits/" in reviewer.get("/").text

    Study.objects.update(archived=True)
    paused["user"].memberships.all().delete()
    full_project.project.jobs.update(dismissed=True)
    assert get_notices(engineer) == set()


def test_home_shows_a_drop_in_quality(make_study, run_command, write_file, engineer_client):
    for name, answer in (("week-1", "yes"), ("week-2", "no")):
        make_study([(f"{name} {number}", "a") for number in range(30)], "tracking", name)
        lines = "".join(f"{row},ann,{answer},yes\n" for row in range(1, 31))
        labels = write_file("labels.csv", "row,annotator,correct,in_scope\n" + lines)
        run_command("import_labels", name, labels)
    assert get_notices(engineer_client) == {("Quality dropped", "/projects/default/")}
    assert "Precision 100.0%" in engineer_client.get("/projects/default/studies/").text


def test_example_is_offered_until_the_site_has_one(admin_client):
    Project.objects.create(name="shop")
    assert "Load an example project" in admin_client.get("/").text
    Project.objects.create(name="demo", is_example=True)
    assert "Load an example project" not in admin_client.get("/").text
    assert "?project=demo" not in admin_client.get("/projects/demo/").text
    assert (
        'value="shop"'
        in re.search(r'<input[^>]*name="project".*', admin_client.get("/upload/").text)[0]
    )


def test_user_without_a_project_is_told_so(make_study, create_client):
    make_study([("q", "a", "b")])
    page = create_client(User.objects.create_user("new")).get("/").text
    assert "not in any project yet" in page
    assert "/studies/" not in page


@pytest.mark.parametrize("url", ["/", "/projects/default/studies/", "/projects/default/logs/"])
def test_query_count_does_not_grow_with_the_site(url, make_study, create_member, create_client):
    client, query_counts = create_client(create_member("lead", ProjectRole.ENGINEER)), []
    for number in range(2):
        make_study([("q", "a", "b")], name=f"s{number}")
        Project.objects.create(name=f"p{number}")
        client.get(url)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]


def test_studies_and_logs_are_searched_and_sorted(make_study, engineer_client):
    for name, row_count in (("beta", 1), ("Ärger", 3), ("alpha", 2)):
        make_study([(f"q{number}", "a", "b") for number in range(row_count)], name=name)
    Study.objects.filter(name="beta").update(model_names=["旧模型", "y"])

    def list_names(tab, **parameters):
        page = engineer_client.get(f"/projects/default/{tab}/", parameters).text
        return re.findall(r'<th scope="row"><a[^>]*>([^<]+)', page)

    assert list_names("studies") == ["alpha", "Ärger", "beta"]
    assert list_names("studies", sort="created") == ["beta", "Ärger", "alpha"]
    assert list_names("studies", q="äRG") == ["Ärger"]
    assert list_names("studies", q="模型 release") == ["beta"]
    assert list_names("studies", q="absent") == []
    assert list_names("logs", sort="-rows") == ["Ärger", "alpha", "beta"]
    for tab in ("studies", "logs"):
        page = engineer_client.get(f"/projects/default/{tab}/").text
        for key in re.findall(r'href="\?sort=(\w+)"', page):
            assert len(list_names(tab, sort=key)) == 3
        # A field that is not a column would give the oldest first.
        assert list_names(tab, sort="pk") == list_names(tab, sort="id") == list_names(tab)
