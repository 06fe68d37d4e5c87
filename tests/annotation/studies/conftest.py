from datetime import UTC, datetime

import pytest

from annotation.logs.selectors import Row
from annotation.logs.services import create_log
from annotation.outputs.types import Parse
from annotation.studies.creation import create_study
from annotation.studies.judgements import record_judgement, withdraw_judgement
from annotation.studies.locking import lock_study
from annotation.studies.models import Judgement
from annotation.studies.selectors import get_final_judgement


def build_row(row):
    """`row` is a `Row`, or (query, output, …), where a string stands for a parse."""
    if isinstance(row, Row):
        return row
    outputs = tuple(Parse(output) if isinstance(output, str) else output for output in row[1:])
    return Row(query=row[0], outputs=outputs)


@pytest.fixture
def build_log(db):
    """Creates a log with the models x, y, z…, of traffic on one day of March 2026."""

    def build_log(rows, name="s", project="shop", day=1):
        rows = [build_row(row) for row in rows]
        noon = datetime(2026, 3, day, 12, tzinfo=UTC)
        return create_log(
            rows,
            name=name,
            project=project,
            output_types={n: o.type for n, o in zip("xyzabc", rows[0].outputs, strict=False)},
            metadata_names=list(rows[0].metadata),
            period=(noon, noon),
        )

    return build_log


@pytest.fixture
def build_study(build_log):
    """Creates a log and a study of all its rows, both with the same name."""

    def build_study(rows, kind="release", name="s", project="shop", day=1, **options):
        log = build_log(rows, name, project, day)
        return create_study(name, log=log, kind=kind, **{"size": None} | options)

    return build_study


@pytest.fixture
def save_answer(engineer, django_capture_on_commit_callbacks):
    """Saves one judgement as the queue does, or withdraws it if `given` is None."""

    def save_answer(study, query, given, user=engineer, final=False):
        with django_capture_on_commit_callbacks(execute=True), lock_study(study):
            item = study.items.get(query=query)
            votes = item.judgements.current().filter(user=user, final=False)
            earlier = get_final_judgement(item) if final else votes.first()
            if given is None:
                return withdraw_judgement(study, item, earlier, user)
            answers = study.questionnaire.validate(item, given)
            return record_judgement(study, item, user, answers, earlier=earlier, final=final)

    return save_answer


@pytest.fixture
def import_text(run_command, write_file):
    """Imports the text of a labels file, and returns what the command prints."""
    return lambda text, study="s": run_command("import_labels", study, write_file("l.csv", text))


@pytest.fixture
def get_reused():
    """Returns the answers of a study's current reused finals, or votes, by query."""

    def get_reused(study, final=True):
        copies = Judgement.objects.counted(study).filter(is_reused=True, final=final)
        return dict(copies.values_list("item__query", "answers"))

    return get_reused
