import csv
import io
import json

import pytest

from annotation.studies.models import Study

# By class of row: X's output, Y's, and the judgement (x_correct, y_correct, in_scope).
ROW_CLASSES = {
    "fixed": ("greet", "order", "no,yes,yes"),
    "broken": ("refund", "greet", "yes,no,yes"),
    "declined": ("refund", "", "yes,no,yes"),
    "rejected": ("greet", "", "no,yes,no"),
    "right": ("order", "order", "yes,yes,yes"),
    "wrong": ("greet", "greet", "no,no,yes"),
}


@pytest.fixture
def create_study(run_command, write_file):
    """Creates the study "s" by the commands, from a log's rows and a labels file's text."""

    def create_study(rows, labels="", *options, kind="release", columns=("query", "x", "y")):
        log = io.StringIO()
        csv.writer(log).writerows([columns, *rows])
        models = [f"--model={name}={name}" for name in columns if name in ("x", "y")]
        run_command("import_log", write_file("log.csv", log.getvalue()), "--name", "log", *models)
        run_command("create_study", "s", "--log", "log", "--kind", kind, *options)
        if labels:
            run_command("import_labels", "s", write_file("labels.csv", labels))
        return Study.get_by_name("s")

    return create_study


@pytest.fixture
def create_release(create_study):
    """A release study with the given row count per class. Rows of a `repeated` class are equal."""

    def create_release(*options, raters=("ann",), repeated=(), **row_counts):
        classes = [name for name, count in row_counts.items() for _ in range(count)]
        rows = [
            (name if name in repeated else f"{name} {number}", *ROW_CLASSES[name][:2])
            for number, name in enumerate(classes, 1)
        ]
        labels = "".join(
            f"{number},{rater},{ROW_CLASSES[name][2]}\n"
            for number, name in enumerate(classes, 1)
            for rater in raters
        )
        header = "row,annotator,x_correct,y_correct,in_scope\n"
        return create_study(rows, labels and header + labels, *options)

    return create_release


@pytest.fixture
def create_preference_study(create_study):
    """A study of replies. Each rater's preferences on rows 1, 2, … are the letters g, s and b."""
    names = {"g": "good", "s": "same", "b": "bad"}

    def create_preference_study(rows=None, **letters_by_rater):
        row_count = max(map(len, letters_by_rater.values()))
        rows = rows or [(f"q{n}", "It is short.", "It is a longer one.") for n in range(row_count)]
        labels = "row,annotator,preference\n" + "".join(
            f"{number},{rater},{names[letter]}\n"
            for rater, letters in letters_by_rater.items()
            for number, letter in enumerate(letters, 1)
        )
        return create_study(rows, labels, kind="preference")

    return create_preference_study


@pytest.fixture
def read_report(run_command):
    def read_report(name="s", *options):
        return json.loads(run_command("report", name, "--format", "json", *options))

    return read_report


@pytest.fixture
def run_gate(run_command):
    def run_gate():
        try:
            run_command("report", "s", "--gate")
        except SystemExit as error:
            return error.code
        return 0

    return run_gate


@pytest.fixture
def get_page(engineer_client):
    """The HTML of a page, as an engineer sees it."""

    def get_page(url):
        response = engineer_client.get(url)
        assert response.status_code == 200, url
        return response.content.decode()

    return get_page
