"""Converts report figures to and from JSON values, by an explicit table of keys.

The keys are in stored sign-offs and in the report JSON, so they never change: after renaming an
attribute, change only the right-hand side of its entry.
"""

from dataclasses import is_dataclass
from datetime import date, datetime
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from metrics.reports.figures.basis import Basis
from metrics.reports.figures.comparison import Balance, Comparison, Dimension
from metrics.reports.figures.explanation import (
    Explanation,
    IntentChange,
    Regression,
    ReplyOutcomes,
    Transition,
)
from metrics.reports.figures.judge_agreement import Disagreement, JudgeAgreement
from metrics.reports.figures.judges import AssistedFigure, JudgeFigures
from metrics.reports.figures.raters import QuestionAgreement, Rater, RaterPair, Raters
from metrics.reports.figures.ratings import (
    GradeAgreement,
    ModelRating,
    RatingDifference,
    Ratings,
    ScaleRatings,
)
from metrics.reports.figures.traffic import Traffic
from metrics.reports.report import Report
from metrics.stats.agreement import Agreement
from metrics.stats.estimates import Estimate, Mean
from metrics.stats.gsb import Gsb
from metrics.stats.precision import Accuracy
from metrics.stats.verdict import Change, InterimAnalysis


def _map_keys(same: str = "", **renamed: str) -> dict[str, str]:
    """JSON key to attribute. `same` lists, separated by spaces, the keys equal to theirs."""
    return {key: key for key in same.split()} | renamed


KEYS: dict[type, dict[str, str]] = {
    Report: _map_keys(
        "kind output_type models basis traffic comparison tags ratings explanation raters "
        "judges causes regression",
        study="study_name",
        rows="row_count",
        complete="is_complete",
        made_at="created_at",
    ),
    Basis: _map_keys(
        "log_kind checksum seed size since until where round_sizes failure_rates",
        project="project_name",
        log="log_name",
        candidates="candidate_count",
        raters="rater_count",
        rounds_done="completed_round_count",
        needed="remaining_count",
        judgements="judgement_count",
        final_judgements="final_count",
        simulated_judgements="simulated_count",
        reused_judgements="reused_count",
        carried_items="reused_final_count",
        excluded_items="excluded_item_count",
        excluded_rows="excluded_row_count",
        missing="missing_counts",
        failed="failed_counts",
        left_out="excluded_raters",
        first_try="parent_name",
        assisting_judge="judge_name",
    ),
    Estimate: _map_keys("value low high"),
    Mean: _map_keys("value centre variance noise", rows="row_count"),
    Gsb: _map_keys("good same bad"),
    Traffic: _map_keys(rows="row_count", models="accuracies", parsed="parsed_counts"),
    Accuracy: _map_keys("a b c precision recall", unjudged="unjudged_count"),
    Comparison: _map_keys(
        "diff_ratio decision constraint futility_bound overall dimensions",
        differing="differing_count",
        large_from="large_change_threshold",
        excess_failures="has_excess_failures",
        looks="analyses",
        to_confirm="confirmation_count",
        larger_size="second_try_size",
    ),
    Balance: _map_keys("gsb majority net"),
    Dimension: _map_keys("name balance", veto="is_veto"),
    InterimAnalysis: _map_keys(
        "mean net change decision constraint", round="round_number", z="critical_value"
    ),
    Change: _map_keys("precision recall"),
    Explanation: _map_keys(
        "transitions regressions", intents="intent_changes", replies="reply_outcomes"
    ),
    IntentChange: _map_keys("intent gained lost"),
    Transition: _map_keys("share gsb", x="x_intent", y="y_intent", rows="row_count"),
    Regression: _map_keys("query outputs", item="item_id", rows="row_count"),
    ReplyOutcomes: _map_keys("both_bad longer_won shorter_won"),
    Raters: _map_keys("people preference correctness dimensions"),
    Rater: _map_keys("pk name gsb", items="item_count", models="accuracies"),
    QuestionAgreement: _map_keys("overall pairs", with_others="match_rates"),
    Agreement: _map_keys("raw alpha ac1 fleiss by_label", items="item_count"),
    RaterPair: _map_keys("kappa", raters="names", items="item_count"),
    JudgeFigures: _map_keys(
        "pk name assists agreements net precisions flip_rate longer_rate human_longer_rate "
        "disagreement_count disagreements",
        rows="row_count",
    ),
    AssistedFigure: _map_keys("human assisted predicted pool_size", saved="saved_count"),
    JudgeAgreement: _map_keys(
        "question raw kappa human_raw human_kappa bias is_grade confusion",
        rows="row_count",
        items="item_count",
    ),
    Disagreement: _map_keys(
        "query model rationale",
        item="item_id",
        row="row_number",
        people="human_labels",
        judge="predicted_labels",
    ),
    Ratings: _map_keys("scales"),
    ScaleRatings: _map_keys("low high models differences agreement"),
    ModelRating: _map_keys("scaled standardised", items="item_count", raw="mean"),
    RatingDifference: _map_keys(
        "model", against="baseline", items="item_count", raw="mean", clear="is_significant"
    ),
    GradeAgreement: _map_keys("raw ac1 alpha_ordinal alpha_interval", replies="reply_count"),
}


def encode_figure(value: Any) -> Any:
    if is_dataclass(value):
        return {key: encode_figure(getattr(value, name)) for key, name in KEYS[type(value)].items()}
    match value:
        case dict():
            return {key: encode_figure(entry) for key, entry in value.items()}
        case list() | tuple():
            return [encode_figure(entry) for entry in value]
        case Enum():
            return value.value
        case date():
            return value.isoformat()
    return value


def decode_figure(data: Any, annotation: Any) -> Any:
    """The inverse of `encode_figure`, for a value of the type `annotation`."""
    if data is None:
        return None
    if annotation in KEYS:
        hints = _get_field_types(annotation)
        keys = KEYS[annotation].items()
        return annotation(**{name: decode_figure(data[key], hints[name]) for key, name in keys})
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        [required] = (argument for argument in arguments if argument is not NoneType)
        return decode_figure(data, required)
    if origin is dict:
        return {key: decode_figure(entry, arguments[1]) for key, entry in data.items()}
    if origin in (list, tuple):
        return origin(decode_figure(entry, arguments[0]) for entry in data)
    if annotation in (date, datetime):
        return annotation.fromisoformat(data)
    return annotation(data) if issubclass(annotation, Enum) else data


_get_field_types = cache(get_type_hints)
