"""A comparison's decision, as its judgements stand."""

from collections.abc import Sequence

from annotation.studies.models import Study
from metrics.results.assistance import get_net_adjustments
from metrics.results.caching import cache_with_results, get_results
from metrics.results.loading import StudyResults
from metrics.stats.estimates import Adjustment
from metrics.stats.sample import Answer, map_answers
from metrics.stats.verdict import Decision, InterimAnalysis, analyze_round, build_round_rule

# Y may fail on this much more of the rows that it was asked than X does.
MAX_FAILURE_EXCESS = 0.005


def analyze_rounds(results: StudyResults, round_numbers: Sequence[int]) -> list[InterimAnalysis]:
    adjustments = get_net_adjustments(results, round_numbers)
    return [_analyze_round(results, *pair) for pair in zip(round_numbers, adjustments, strict=True)]


@cache_with_results
def _analyze_round(results: StudyResults, number: int, adjustment: Adjustment) -> InterimAnalysis:
    study = results.study
    vetoes = tuple(
        i for i, dimension in enumerate(study.questionnaire.dimensions) if dimension.veto
    )

    def select_answers(answer: Answer) -> Answer:
        dimensions = (v if i in vetoes else None for i, v in enumerate(answer.dimensions))
        return answer._replace(dimensions=tuple(dimensions), tags=())

    sample = map_answers(results.get_sample(number), select_answers)
    rule = build_round_rule(study, number, vetoes)
    return analyze_round(sample, results.population, rule, adjustment)


def is_awaiting_first_round(study: Study) -> bool:
    """Whether no verdict can be read yet. Models that never differ need no judgement."""
    return study.differing_count > 0 and not study.completed_round_count


def get_latest_analysis(study: Study) -> InterimAnalysis | None:
    """That of the last complete round. None if the study has no verdict, or none yet."""
    if not study.is_comparison or is_awaiting_first_round(study):
        return None
    results = get_results(study)
    return analyze_rounds(results, [results.round_number])[0]


def should_stop(study: Study) -> bool:
    """The stopping rule, which `annotation.studies` calls through `settings.STOPPING_RULE`.

    True if the complete rounds decide the study, or show that further rounds are futile.
    """
    analysis = get_latest_analysis(study)
    return analysis is not None and analysis.should_stop


def get_decision(study: Study) -> Decision | None:
    """None for a study that does not compare two models."""
    if not study.is_comparison:
        return None
    analysis = get_latest_analysis(study)
    return analysis.decision if analysis else Decision.UNDECIDED


def get_failure_rates(study: Study) -> list[float]:
    """Per model, the share of the rows that it was asked on which it has no usable output."""
    counts = zip(study.failed_counts, study.asked_counts, strict=True)
    return [failed_count / asked_count for failed_count, asked_count in counts]


def has_excess_failures(study: Study) -> bool:
    """Whether Y fails more often than X. Those rows are in no sample, so no verdict covers them."""
    if not study.is_comparison:
        return False
    x_rate, y_rate = get_failure_rates(study)
    return round(y_rate - x_rate, 12) > MAX_FAILURE_EXCESS
