"""What release 0.1.0 stored opens whole, and gives the results that it gave then."""

import json
import re
from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest
from django.urls import resolve

from tests.support.site import ROOT, Site

FIXTURES = Path(__file__).parents[1] / "data/release-0.1.0"
RUN_COMMANDS = """
import io, json
from django.core.management import call_command
outputs = {{}}
for command in {commands!r}:
    call_command(*command.split(), stdout=(stream := io.StringIO()), stderr=io.StringIO())
    outputs[command] = stream.getvalue()
print(json.dumps(outputs))
"""
RUN_PENDING_JOBS = """
import json
from django.core.management import call_command
from evalsite.jobs.services import requeue_lost_jobs
requeue_lost_jobs()
call_command("db_worker", "--batch", "--no-startup-delay", "--no-reload", "--interval=0", verbosity=0)
print(json.dumps(list(Job.objects.values_list("state", "message"))))
"""  # noqa: E501


def read_fixture(name):
    with ZipFile(FIXTURES / "site.zip") as archive:
        return archive.read(name).decode()


def list_differences(expected, actual, path):
    """Objects may have gained keys, and floats may differ by rounding."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            yield from list_differences(value, actual.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from list_differences(*pair, f"{path}[{index}]")
    elif actual != (pytest.approx(expected) if isinstance(expected, float) else expected):
        yield f"{path}: expected {expected!r:.150}, got {actual!r:.150}"


def parse_output(command, text):
    if command.endswith("jsonl"):
        return [json.loads(line) for line in text.splitlines()]
    return json.loads(text)


def load_data_directory(site):
    with ZipFile(FIXTURES / "site.zip") as archive:
        archive.extractall(site.directory)
    if site.postgres:
        dump = re.sub(r"(?m)^\\(un)?restrict .*", "", read_fixture("postgresql.sql"))
        with psycopg.connect(site.env["DATABASE_URL"]) as connection:
            connection.execute(dump)


def restore_backup(site):
    site.run_command("restore", FIXTURES / "backup.zip")


@pytest.mark.parametrize("load", [load_data_directory, restore_backup])
def test_figures_labels_sign_offs_and_pending_jobs_survive(load):
    snapshots = json.loads(read_fixture("snapshots.json"))
    # The sample export is now masked by default.
    commands = {c: c.replace("export sample", "export sample --unmasked") for c in snapshots}
    with Site(serve=False, PYTHONPATH=str(ROOT)) as site:
        load(site)
        outputs = json.loads(site.run_python(RUN_COMMANDS.format(commands=[*commands.values()])))
        jobs = json.loads(site.run_python(RUN_PENDING_JOBS).splitlines()[-1])

    differences = []
    for command, snapshot in snapshots.items():
        expected = parse_output(command, snapshot)
        actual = parse_output(command, outputs[commands[command]])
        differences += list(list_differences(expected, actual, command))[:5]
    assert not differences, "\n".join(differences)
    assert jobs == [["done", ""]] * 3


def test_every_url_still_resolves():
    routes = [
        route
        for route in read_fixture("urls.txt").splitlines()
        if not route.lstrip("^").startswith("api/")
    ]
    routes.remove("projects/<str:project>/tracking/carry/")  # a button; reuse is automatic now
    routes.remove("projects/<str:project>/cases/<slug:what>.<slug:format>")  # now under export/
    assert len(routes) > 75
    for route in routes:
        assert resolve("/" + re.sub(r"<.*?>", "1", route))
