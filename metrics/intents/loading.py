"""Loads the rows of a log that have an expected intent."""

from functools import cache
from typing import Any

import numpy as np
from django.utils.translation import gettext as _
from duckdb import DuckDBPyConnection

from annotation.logs.models import Log
from annotation.logs.schema import EXPECTED_INTENT, EXPECTED_SLOTS, FOLD, QUERY, ROW, ModelColumns
from annotation.logs.table import open_log
from annotation.outputs.types import OutputType
from evalsite.core.errors import InputError
from metrics.intents.phrases import ModelOutputs, Phrases, PhraseTexts
from metrics.stats.intent_outcomes import Predictions
from metrics.stats.intent_slots import SlotCounts
from metrics.stats.numeric import IntArray

FROM_LABELLED = f"FROM log WHERE {EXPECTED_INTENT} IS NOT NULL"
EXPECTED_SIDE = -1  # in the table `slots`, where any other side is a model's index
SLOT_LIST_TYPE = '[{"name": "VARCHAR", "value": "VARCHAR"}]'
SLOT_COUNTS = f"""
    SELECT number, enum_code(name::slot_name)::BIGINT AS name,
        count(*) FILTER (side = {EXPECTED_SIDE}) AS expected,
        count(*) FILTER (side = $model) AS predicted
    FROM slots WHERE side IN ({EXPECTED_SIDE}, $model) GROUP BY number, slots.name, value
"""

type Arrays = dict[str, Any]


def load_phrases(log: Log, model: str | None = None) -> Phrases:
    models = {index: name for index, name in enumerate(log.model_names) if model in (None, name)}
    if not models:
        raise InputError(_describe_missing_model(log, model))
    with open_log(log) as connection:
        if not _has_row(connection, "true"):
            raise InputError(
                _("The log “%(log)s” has no expected intents. Import it with that column mapped.")
                % {"log": log.name}
            )
        intents, arrays = _load_predictions(connection, log, models)
        if _has_row(connection, f"{FOLD} <> ''"):
            sql = f"SELECT coalesce({FOLD}, '') AS folds {FROM_LABELLED}"
            arrays |= connection.execute(sql).fetchnumpy()
        slot_models = models if _has_row(connection, f"{EXPECTED_SLOTS} <> ''") else {}
        slot_names, slot_counts = _count_slots(connection, slot_models, arrays["number"])
    return Phrases(
        row_numbers=arrays["number"],
        load_texts=cache(lambda: _load_texts(log, slot_models)),
        expected=arrays["expected"],
        intents=intents,
        outputs=[
            _build_outputs(arrays, index, name, slot_counts.get(index))
            for index, name in models.items()
        ],
        slot_names=slot_names,
    )


def _load_predictions(
    connection: DuckDBPyConnection, log: Log, models: dict[int, str]
) -> tuple[list[str], Arrays]:
    """Return the intents' names, and arrays in which an intent is its index in those names."""
    values = ",".join(
        _get_prediction_sql(index, log.output_types[models[index]]) for index in models
    )
    connection.execute(
        f"""CREATE TEMP TABLE phrases AS
        SELECT {ROW} AS number, {EXPECTED_INTENT} AS expected, {values} {FROM_LABELLED}""",
        {"threshold": log.threshold},
    )
    columns = ["expected", *(f"{rank}_{index}" for index in models for rank in ("first", "second"))]
    intents = _create_enum(connection, "intent", columns, "phrases")
    codes = ",".join(f"enum_code({name}::intent)::BIGINT AS {name}" for name in columns)
    return intents, connection.execute(f"SELECT * REPLACE ({codes}) FROM phrases").fetchnumpy()


def _get_prediction_sql(index: int, output_type: str) -> str:
    """A row that is unparsed although its top intent passes the log's threshold was declined.

    The model ranked its own fallback first, so the other intents are not candidates.
    """
    columns = ModelColumns(index)
    intent = columns.intent if output_type == OutputType.PARSE else columns.reply
    first, second = f"{columns.ranking}[1]", f"{columns.ranking}[2]"
    expected = f"list_filter({columns.ranking}, lambda entry: entry.intent = {EXPECTED_INTENT})[1]"
    return f"""
        {intent} IS NOT NULL AS answered_{index},
        {intent} IS NULL AND {columns.asked} IS NOT FALSE AS failed_{index},
        {intent} = '' AND coalesce({first}.score >= $threshold::DOUBLE, true) AS declined_{index},
        if(declined_{index}, '', coalesce({first}.intent, {intent}, '')) AS first_{index},
        if(declined_{index}, '', coalesce({second}.intent, '')) AS second_{index},
        coalesce({first}.score, 'NaN') AS first_score_{index},
        coalesce({second}.score, 'NaN') AS second_score_{index},
        coalesce({expected}.score, 'NaN') AS expected_score_{index}"""


def _has_row(connection: DuckDBPyConnection, condition: str) -> bool:
    return bool(connection.execute(f"SELECT 1 {FROM_LABELLED} AND {condition} LIMIT 1").fetchall())


def _load_texts(log: Log, slot_models: dict[int, str]) -> PhraseTexts:
    columns = [QUERY, f"coalesce({EXPECTED_SLOTS}, '')"]
    columns += [ModelColumns(index).slots for index in slot_models]
    with open_log(log) as connection:
        sql = f"SELECT {', '.join(columns)} {FROM_LABELLED}"
        arrays: Arrays = connection.execute(sql).fetchnumpy()
    texts, expected_slots, *slots = arrays.values()
    return PhraseTexts(texts, expected_slots, dict(zip(slot_models.values(), slots, strict=True)))


def _describe_missing_model(log: Log, model: str | None) -> str:
    if not log.model_names:
        return _("The log “%(log)s” has no model to test. Replay it on one first.") % {"log": log}
    return _("The log has no model named “%(model)s”. It has: %(models)s.") % {
        "model": model,
        "models": ", ".join(log.model_names),
    }


def _create_enum(
    connection: DuckDBPyConnection, name: str, columns: list[str], table: str
) -> list[str]:
    """Create an enum of the values in `columns`, sorted, so that '' has code 0. Return them."""
    values = " UNION ".join(f"SELECT {column} FROM {table}" for column in columns)
    connection.execute(f"CREATE TYPE {name} AS ENUM (SELECT '' UNION {values} ORDER BY 1)")
    rows = connection.execute(f"SELECT unnest(enum_range(NULL::{name}))").fetchall()
    return [value for (value,) in rows]


def _count_slots(
    connection: DuckDBPyConnection, models: dict[int, str], row_numbers: IntArray
) -> tuple[list[str], dict[int, SlotCounts]]:
    if not models:
        return [], {}
    sides = {EXPECTED_SIDE: EXPECTED_SLOTS} | {index: ModelColumns(index).slots for index in models}
    selects = (
        f"""SELECT {ROW} AS number, {side} AS side,
            unnest(from_json({column}, '{SLOT_LIST_TYPE}'), max_depth := 2)
        {FROM_LABELLED} AND {column} <> '' """
        for side, column in sides.items()
    )
    connection.execute(f"CREATE TEMP TABLE slots AS {' UNION ALL '.join(selects)}")
    names = _create_enum(connection, "slot_name", ["name"], "slots")
    counts = {}
    for index in models:
        arrays: Arrays = connection.execute(SLOT_COUNTS, {"model": index}).fetchnumpy()
        counts[index] = SlotCounts(np.searchsorted(row_numbers, arrays.pop("number")), **arrays)
    return names, counts


def _build_outputs(
    arrays: Arrays, index: int, model: str, slot_counts: SlotCounts | None
) -> ModelOutputs:
    predictions = Predictions(
        *(arrays[f"{name}_{index}"] for name in ("first", "first_score", "second", "second_score"))
    )
    expected_scores = arrays[f"expected_score_{index}"]
    # Without a ranking, a wrong prediction's confidence gives no score for the expected intent.
    has_ranking = np.isfinite(predictions.second_score).any()
    scores = np.concatenate([predictions.first_score, expected_scores])
    are_probabilities = has_ranking and not ((scores < 0) | (scores > 1)).any()
    return ModelOutputs(
        model=model,
        answered=arrays[f"answered_{index}"],
        failed=arrays[f"failed_{index}"],
        predictions=predictions,
        probabilities=expected_scores if are_probabilities else None,
        folds=arrays.get("folds"),
        slot_counts=slot_counts,
    )
