"""What a report rests on: enough to draw its sample again, and to know its caveats."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from itertools import chain

from annotation.studies.models import Source
from metrics.results.caching import cache_with_results
from metrics.results.decision import get_failure_rates
from metrics.results.loading import StudyResults


@dataclass(frozen=True)
class Basis:
    project_name: str
    log_name: str
    log_kind: str
    checksum: str
    seed: int
    size: int | None
    since: date | None
    until: date | None
    where: dict[str, str]
    candidate_count: int
    rater_count: int
    round_sizes: list[int]
    completed_round_count: int
    remaining_count: int  # judgements that the current round still needs
    judgement_count: int
    final_count: int
    simulated_count: int
    reused_count: int
    reused_final_count: int
    excluded_item_count: int
    excluded_row_count: int
    missing_counts: dict[str, int]  # per model: rows that failed or were not asked
    failed_counts: dict[str, int]
    failure_rates: dict[str, float]  # per model: of the rows that it was asked
    excluded_raters: list[str]
    parent_name: str | None
    judge_name: str | None  # of the assisting model judge


def build_basis(results: StudyResults) -> Basis:
    study = results.study
    sources, excluded_weights = _count_sources(results), _get_excluded_weights(results)
    models = study.model_names
    return Basis(
        project_name=study.log.project.name,
        log_name=study.log.name,
        log_kind=study.log.kind,
        checksum=study.log.checksum,
        seed=study.seed,
        size=study.size,
        since=study.since,
        until=study.until,
        where=study.where,
        candidate_count=study.candidate_count,
        rater_count=study.rater_count,
        round_sizes=study.round_sizes,
        completed_round_count=study.completed_round_count,
        remaining_count=study.remaining_counts[study.current_round - 1],
        excluded_item_count=len(excluded_weights),
        excluded_row_count=sum(excluded_weights),
        missing_counts=dict(zip(models, study.missing_counts, strict=True)),
        failed_counts=dict(zip(models, study.failed_counts, strict=True)),
        failure_rates=dict(zip(models, get_failure_rates(study), strict=True)),
        excluded_raters=list(study.excluded_raters.values_list("username", flat=True)),
        judge_name=study.judges.filter(assists=True).values_list("name", flat=True).first(),
        parent_name=study.parent.name if study.parent else None,
        judgement_count=sources.total(),
        final_count=sum(count for (_, is_final), count in sources.items() if is_final),
        simulated_count=sources[Source.SIMULATED, False] + sources[Source.SIMULATED, True],
        reused_count=sources[Source.CARRIED, False] + sources[Source.CARRIED, True],
        reused_final_count=sources[Source.CARRIED, True],
    )


@cache_with_results
def _count_sources(results: StudyResults) -> Counter[tuple[str, bool]]:
    """The number of judgements by source, and by whether they are final."""
    return Counter(chain.from_iterable(each.sources for each in results.answers_by_item.values()))


@cache_with_results
def _get_excluded_weights(results: StudyResults) -> list[int]:
    excluded = results.study.items.filter(excluded=True)
    weights = excluded.only("study", "traffic_weights", "difference_weights")
    return [item.get_weight(results.round_number) for item in weights]
