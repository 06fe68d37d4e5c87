"""The figures of the tags question: the share of traffic that each reason accounts for."""

from annotation.studies.models import Study
from metrics.results.caching import cache_with_results
from metrics.results.loading import StudyResults
from metrics.stats.estimates import Estimate, estimate_rate
from metrics.stats.sample import (
    Answer,
    Sample,
    get_difference_weight,
    get_observations,
    get_traffic_weight,
    map_answers,
)

TagShares = dict[str, dict[str, Estimate | None]]  # by model, then by tag


@cache_with_results
def build_tag_shares(results: StudyResults) -> TagShares:
    study = results.study
    tags = question.names if (question := study.questionnaire.tags) else ()

    def estimate_shares(model_index: int) -> dict[str, Estimate | None]:
        sample = map_answers(results.sample, lambda a: Answer(tags=(a.tags[model_index],)))
        return {tag: _estimate_share(study, sample, tag) for tag in tags}

    return {model: estimate_shares(index) for index, model in enumerate(study.model_names)}


def _estimate_share(study: Study, sample: Sample, tag: str) -> Estimate | None:
    """Without a traffic sample only differing rows get tags, so their rate is scaled."""
    has_traffic_sample = any(study.traffic_sizes)
    rate = estimate_rate(
        get_observations(
            sample,
            get_traffic_weight if has_traffic_sample else get_difference_weight,
            lambda _, answer: tag in answer.tags[0],
        )
    )
    if rate is None or has_traffic_sample:
        return rate
    return rate.scale(study.differing_count / study.row_count)
