import shutil
import subprocess
import sys
from pathlib import Path

import polib

from tests.conftest import skip_outside_ci
from tests.support.site import ROOT

CATALOG = "locale/zh_Hans/LC_MESSAGES/django.po"


def get_translations(catalog):
    return {(e.msgctxt, e.msgid): e.msgstr or e.msgstr_plural[0] for e in catalog}


def test_every_message_is_translated_and_compiled(tmp_path):
    if not (xgettext := shutil.which("xgettext")):
        skip_outside_ci("needs gettext")
    for name in ("evalsite", "annotation", "metrics", "templates", "locale"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.pyc"))
    subprocess.run(
        [sys.executable, "-m", "django", "makemessages", "-l", "zh_Hans", "--no-obsolete"],
        cwd=tmp_path,
        check=True,
        env={"PATH": Path(xgettext).parent},
    )

    extracted = polib.pofile(tmp_path / CATALOG)
    compiled = polib.mofile(str((ROOT / CATALOG).with_suffix(".mo")))
    assert [entry.msgid for entry in extracted if not entry.translated()] == []
    assert get_translations(compiled) == get_translations(extracted)


def test_accept_language_selects_chinese(make_study, annotator, create_client):
    make_study([("q", "a", "b")])
    page = create_client(annotator).get("/studies/s/label/", headers={"Accept-Language": "zh-CN"})
    assert "哪个正确？" in page.text
