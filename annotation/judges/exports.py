from collections.abc import Iterator
from typing import Any

from annotation.judges.models import Judge, Prediction
from evalsite.core.tables import Table


def get_predictions_table(judge: Judge) -> Table:
    """A predictions file. `swapped.` columns have the answers with the outputs reversed."""
    questionnaire = judge.study.questionnaire
    columns = [*questionnaire.columns, *questionnaire.optional_columns]
    swapped_columns = columns if judge.endpoint_id else []
    predictions = Prediction.objects.filter(prediction_set=judge.prediction_set_id)
    rows = predictions.exclude(answers=None).order_by("row_number")

    def iterate_lines() -> Iterator[list[Any]]:
        fields = "row_number", "answers", "swapped_answers", "rationale"
        for row_number, answers, swapped_answers, rationale in rows.values_list(*fields):
            swapped_lines = questionnaire.write_cells(swapped_answers) if swapped_answers else []
            for index, cells in enumerate(questionnaire.write_cells(answers)):
                swapped_cells = swapped_lines[index] if swapped_lines else {}
                swapped = map(swapped_cells.get, swapped_columns)
                yield [row_number, *map(cells.get, columns), rationale, *swapped]

    header = ["row", *columns, "rationale", *(f"swapped.{name}" for name in swapped_columns)]
    return header, iterate_lines()
