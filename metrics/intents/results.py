"""Intent tests of a log and of a train set. Pages and commands both start here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from annotation.logs.models import Log
from evalsite.core.errors import InputError
from evalsite.core.tags import number, percent
from metrics.intents import overview_sections, terms
from metrics.intents.baseline import BaselinePredictions, build_phrases
from metrics.intents.loading import load_phrases
from metrics.intents.model_sections import MAX_CONFUSION_COUNT
from metrics.intents.phrases import Phrases
from metrics.intents.report import IntentReport, ModelReport, build_report
from metrics.intents.tables import Row, build_count_cell, build_table_section
from metrics.intents.train_sets import (
    MAX_FOLD_COUNT,
    Conflict,
    Example,
    find_conflicts,
    find_similar_names,
    get_merged_names,
)
from metrics.reports.document import Section
from metrics.stats.classification import count_confusions

BASELINE_THRESHOLD = 0.3  # low enough for a runner-up to be a candidate
MAX_CACHED_ROW_COUNT = 250_000  # bounds the memory that a web process keeps


@dataclass(frozen=True)
class LogResults:
    name: str
    phrases: Phrases
    report: IntentReport
    unlabelled_count: int
    log_threshold: float | None

    def get_notes(self) -> list[str]:
        threshold = self.report.threshold
        notes = [_format_failure_note(model) for model in self.report.models if model.failed_count]
        if self.unlabelled_count:
            notes.append(
                _("Rows left out because they have no expected intent: %s.")
                % number(self.unlabelled_count)
            )
        unscored = [
            outputs.model for outputs in self.phrases.outputs if not outputs.predictions.has_scores
        ]
        if unscored and threshold is not None:
            notes.append(
                _("The threshold has no effect on models without scores: %s.") % ", ".join(unscored)
            )
        if similar_names := find_similar_names(self.phrases.intents)[:MAX_CONFUSION_COUNT]:
            notes.append(
                _("These names look alike, but count as different intents: %s.")
                % ", ".join(" ≠ ".join(group) for group in similar_names)
            )
        log_threshold = self.log_threshold
        if (
            self.report.models[0].slots
            and log_threshold is not None
            and (threshold or 0) < log_threshold
        ):
            notes.append(
                _("The log keeps no slots for outputs under its own threshold, %s.") % log_threshold
            )
        return notes

    def build_sections(self) -> list[Section]:
        return [
            overview_sections.build_outcomes_section(self.report),
            overview_sections.build_scores_section(self.report),
            *(
                [overview_sections.build_differences_section(self.report)]
                if self.report.difference_counts
                else []
            ),
            *overview_sections.build_cross_validation_sections(self.report),
        ]

    def to_json(self) -> dict[str, Any]:
        return {"log": self.name, "unlabelled": self.unlabelled_count, **self.report.to_json()}

    def folds_to_json(self) -> dict[str, Any]:
        """Return the JSON of `cross_validate --log`, from the log's out-of-fold scores."""
        models = {
            model_report.model: model_report.cross_validation.to_json()
            for model_report in self.report.models
            if model_report.cross_validation
        }
        if not models:
            raise InputError(
                _("The log “%(log)s” needs a fold column that names up to %(most)s folds.")
                % {"log": self.name, "most": MAX_FOLD_COUNT}
            )
        first = next(iter(models))
        return {
            "log": self.name,
            "baseline": False,
            "model": first,
            **models[first],
            "models": models,
        }


@dataclass(frozen=True)
class TrainResults:
    name: str
    phrases: Phrases
    report: IntentReport
    conflicts: list[Conflict]
    confusable: list[tuple[tuple[str, str], int]]
    merged: dict[str, str]

    def get_notes(self) -> list[str]:
        baseline = _(
            "These figures are of a built-in baseline classifier, not of your model. They show"
            " how well the train set tells its intents apart."
        )
        conflict_note = _("Phrases filed under two intents: %s. They are listed below.")
        return [
            baseline,
            *([terms.format_merged_names_note(self.merged)] if self.merged else []),
            *([conflict_note % number(len(self.conflicts))] if self.conflicts else []),
        ]

    def build_sections(self) -> list[Section]:
        pairs: list[Row] = [
            [*pair, build_count_cell(self.report, phrases, between=pair, threshold=0)]
            for pair, phrases in self.confusable
        ]
        conflict_rows = [
            [conflict.phrase, ", ".join(conflict.intents), ", ".join(map(str, conflict.rows))]
            for conflict in self.conflicts
        ]
        return [
            *overview_sections.build_cross_validation_sections(self.report),
            build_table_section(
                _("Most confusable intents"),
                [_("Intent"), _("Confused with"), _("Phrases")],
                pairs,
                text_column_count=2,
            ),
            overview_sections.build_outcomes_section(self.report),
            overview_sections.build_scores_section(self.report),
            build_table_section(
                _("Phrases filed under two intents"),
                [_("Phrase"), _("Intents"), _("Rows")],
                conflict_rows,
                text_column_count=3,
            ),
        ]

    def to_json(self) -> dict[str, Any]:
        held_out, self_validation = (model_report.to_json() for model_report in self.report.models)
        return {
            "baseline": True,
            **held_out.pop("cross_validation"),
            "conflicts": [asdict(conflict) for conflict in self.conflicts],
            "merged": self.merged,
            "confusable": [{"intents": pair, "phrases": n} for pair, n in self.confusable],
            "threshold": self.report.threshold,
            "held_out": held_out,
            "self_validation": self_validation,
        }


Results = LogResults | TrainResults


def _format_failure_note(report: ModelReport) -> str:
    asked_count = report.totals.count_all + report.failed_count
    return _(
        "%(model)s failed on %(failed)s of the %(asked)s phrases that it was asked. Its figures"
        " leave those out and may be too high: counting them as errors, strict accuracy is"
        " %(accuracy)s."
    ) % {
        "model": report.model,
        "failed": number(report.failed_count),
        "asked": number(asked_count),
        "accuracy": percent(report.totals.true_match / asked_count),
    }


@lru_cache(maxsize=1)
def _load_cached_phrases(log: Log, file_name: str, model: str | None) -> Phrases:
    """People try thresholds and filters on one log, whose file never changes."""
    return load_phrases(log, model)


def evaluate_log(
    log: Log, *, model: str | None = None, threshold: float | None = None
) -> LogResults:
    is_cached = log.row_count <= MAX_CACHED_ROW_COUNT
    phrases = (
        _load_cached_phrases(log, log.table.name, model) if is_cached else load_phrases(log, model)
    )
    report = build_report(phrases, log.threshold if threshold is None else threshold)
    return LogResults(
        log.name, phrases, report, log.row_count - len(phrases.row_numbers), log.threshold
    )


def evaluate_train_set(
    name: str,
    examples: Sequence[Example],
    baseline_predictions: BaselinePredictions,
    *,
    threshold: float | None = None,
) -> TrainResults:
    phrases = build_phrases(examples, baseline_predictions)
    report = build_report(phrases, BASELINE_THRESHOLD if threshold is None else threshold)
    pairs = Counter[tuple[str, str]]()
    for one, other, error_count in count_confusions(
        phrases.expected, phrases.outputs[0].predictions.first
    ):
        pairs[phrases.intents[min(one, other)], phrases.intents[max(one, other)]] += error_count
    confusable = pairs.most_common(MAX_CONFUSION_COUNT)
    return TrainResults(
        name, phrases, report, find_conflicts(examples), confusable, get_merged_names(examples)
    )
