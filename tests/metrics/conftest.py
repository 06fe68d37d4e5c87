from datetime import UTC, datetime

import pytest

from annotation.logs.rows import Row
from annotation.logs.services import create_log
from annotation.outputs.types import Parse
from annotation.studies.bulk import record_judgements
from annotation.studies.creation import create_study
from annotation.studies.models import Judgement


@pytest.fixture
def create_dated_log(db):
    """Rows are Row or (query, x, y), where a string is an intent. `day` is in March 2026."""

    def create_dated_log(name, rows, day=1, project="shop", kind="traffic", models="xy", **options):
        rows = [row if isinstance(row, Row) else _build_row(*row) for row in rows]
        first_outputs = rows[0].outputs
        noon = datetime(2026, 3, day, 12, tzinfo=UTC)
        return create_log(
            rows,
            name=name,
            project=project,
            kind=kind,
            output_types={
                model: output.type for model, output in zip(models, first_outputs, strict=False)
            },
            period=(noon, noon),
            **options,
        )

    return create_dated_log


def _build_row(query, *outputs):
    return Row(query=query, outputs=tuple(Parse(o) if isinstance(o, str) else o for o in outputs))


@pytest.fixture
def create_dated_study(create_dated_log):
    def create_dated_study(
        name,
        rows,
        day=1,
        kind="tracking",
        project="shop",
        log_kind="traffic",
        models="xy",
        **options,
    ):
        log = create_dated_log(name, rows, day, project, log_kind, models)
        return create_study(name, log=log, kind=kind, **{"size": None, "reuse": False} | options)

    return create_dated_study


@pytest.fixture
def judge_items(engineer):
    """`answers` maps queries to answers, or is a function of the item. None skips the item."""

    def judge_items(study, answers, **fields):
        get_answers = answers if callable(answers) else lambda item: answers.get(item.query)
        judgements = [
            Judgement(
                item=item,
                answers=study.questionnaire.validate(item, given),
                **{"user": engineer} | fields,
            )
            for item in study.items.all()
            if (given := get_answers(item)) is not None
        ]
        record_judgements(study, judgements)
        study.refresh_from_db()
        return study

    return judge_items
