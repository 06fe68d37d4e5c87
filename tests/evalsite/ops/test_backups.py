"""On PostgreSQL these go from SQLite to PostgreSQL and back."""

import json
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from zipfile import ZipFile

import pytest

from tests.support.site import ROOT, Site

APPS = [
    "accounts",
    "projects",
    "logs",
    "studies",
    "queue",
    "quality",
    "reports",
    "tracking",
    "cases",
]
CREATE_QUALITY_ROWS = """
from annotation.quality import admission, audits, gold, qualification
from annotation.quality.models import QualityPolicy
from annotation.studies.bulk import record_judgements
vote = Judgement.objects.filter(item__study__closed_at=None)[0]
item, user = vote.item, User.objects.get(username="mei")
record_judgements(item.study, [Judgement(item=item, user=user, final=True, answers=vote.answers)])
item.refresh_from_db()
project = item.study.log.project
gold.mark_gold(item, explanation="Y is right.", user=user)
admission.save_policy(QualityPolicy(project=project, qualification_size=1))
assert qualification.advance_qualification(project.pk, User.objects.create_user("new")).pending
audits.create_audit(project, rater=audits.filter_raters(project)[0], reviewer=user)
"""
IMPORT_CACHE = "from django.core.cache import cache"
INTERRUPT_DURING_COPY = """
from django.db.models import JSONField
from evalsite.cli import main
prepare = JSONField.get_db_prep_save
def raise_interrupt(field, *arguments, **options):
    if field.model.__name__ == "Item":
        raise KeyboardInterrupt
    return prepare(field, *arguments, **options)
JSONField.get_db_prep_save = raise_interrupt
main()
"""


def read_contents(site):
    files = {path.name: path.read_bytes() for path in site.home.glob("files/*/*")}
    rows = site.run_command("dumpdata", *APPS)
    return files, json.loads(rows)


@pytest.fixture(scope="module")
def original():
    with Site(serve=False, DATABASE_URL="") as site:
        site.run_command("demo")
        site.create_users("mei", role="admin")
        site.run_python(CREATE_QUALITY_ROWS)
        site.run_command("backup", site.directory / "backup.zip")
        yield site


@pytest.fixture(scope="module")
def backup(original):
    return original.directory / "backup.zip"


@pytest.fixture
def empty_site():
    with Site(serve=False) as site:
        yield site


def get_error(site, *command):
    result = site.try_command(*command)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    return result.stderr


def alter_backup(backup, directory, statement):
    with ZipFile(backup) as archive, ZipFile(directory / "altered.zip", "w") as copy:
        database = archive.extract("evalsite.sqlite3", directory)
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute(statement)
        copy.write(database, "evalsite.sqlite3")
        for name in archive.namelist()[1:]:
            copy.writestr(name, archive.read(name))
        copy.writestr("files/../escaped", "")
    return directory / "altered.zip"


def test_restored_site_is_identical_and_writable(original, backup, empty_site, tmp_path):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    empty_site.run_command("restore", backup)
    empty_site.run_command("backup", tmp_path / "again.zip")
    with Site(serve=False, DATABASE_URL="") as third:
        third.run_command("restore", tmp_path / "again.zip")
        assert read_contents(third) == read_contents(original)
    report = ["report", "demo-release", "--format", "json"]
    assert json.loads(empty_site.run_command(*report)) == json.loads(original.run_command(*report))
    empty_site.run_command("create_study", "next", "--log", "demo-candidates", "--kind", "release")
    assert "not empty" in get_error(empty_site, "restore", backup)


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_interrupt_prints_no_traceback_and_changes_nothing(command, original, backup, empty_site):
    site = original if command == "backup" else empty_site
    path = empty_site.directory / "new.zip" if command == "backup" else backup
    site.run_command("clearsessions")
    process = subprocess.run(
        [sys.executable, "-c", INTERRUPT_DURING_COPY, command, path],
        env=site.env,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stderr) == (130, "")
    assert not (empty_site.directory / "new.zip").exists()
    assert read_contents(empty_site) == ({}, [])


def test_a_bad_backup_changes_nothing(backup, empty_site, tmp_path, write_file):
    whole = backup.read_bytes()
    with ZipFile(backup) as archive:
        damaged = archive.infolist()[-1].header_offset + 300
    for content, cause in [
        (whole[: len(whole) // 2], "not a whole one"),
        (whole[:damaged] + bytes(20) + whole[damaged + 20 :], "nothing was changed"),
    ]:
        assert cause in get_error(empty_site, "restore", write_file("bad.zip", content))
    for statement, cause in [
        ("UPDATE logs_log SET file = '../escaped'", "path traversal"),
        ("DELETE FROM accounts_user", "nothing was changed"),
        ("INSERT INTO django_migrations VALUES (999, 'logs', '9999_later', 0)", "later version"),
    ]:
        assert cause in get_error(empty_site, "restore", alter_backup(backup, tmp_path, statement))
    assert read_contents(empty_site) == ({}, [])
    assert not list(empty_site.directory.rglob("escaped"))


def test_a_site_that_lost_only_its_database_keeps_its_files_and_clears_its_cache(backup):
    with Site(serve=False, DATABASE_URL="") as site:
        site.run_command("restore", backup)
        files = sorted(site.home.glob("files/*/*"))
        for path in site.home.glob("*.sqlite3*"):
            path.unlink()
        site.run_python(f"{IMPORT_CACHE}; cache.set('derived', 'from the lost database')")
        site.run_command("restore", backup)
        assert site.run_python(f"{IMPORT_CACHE}; print(cache.get('derived'))") == "None"
        assert sorted(site.home.glob("files/*/*")) == files
        files[0].unlink()
        assert files[0].name in site.try_command("backup", site.directory / "backup.zip").stderr


def test_a_backup_replaces_only_a_backup(original, write_file):
    notes = write_file("notes.txt", "mine")
    assert "not a backup" in get_error(original, "backup", notes)
    assert notes.read_text() == "mine"
