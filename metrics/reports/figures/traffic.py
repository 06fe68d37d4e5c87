"""The figures of the correctness question: precision and recall per model."""

from collections.abc import Sequence
from dataclasses import dataclass

from metrics.results.caching import cache_with_results
from metrics.results.loading import StudyResults
from metrics.stats.precision import Accuracy, estimate_accuracy
from metrics.stats.sample import Answer, Sample, map_answers


@dataclass(frozen=True)
class Traffic:
    row_count: int  # those judged
    accuracies: list[Accuracy]  # per model
    parsed_counts: list[int]  # per model, in the whole log


@cache_with_results
def build_study_traffic(results: StudyResults) -> Traffic:
    return build_traffic(results.sample, results.population.parsed_counts)


def build_traffic(sample: Sample, parsed_counts: Sequence[int]) -> Traffic:
    sample = map_answers(sample, lambda answer: Answer(answer.correct, answer.in_scope))
    return Traffic(
        sum(item.traffic_weight * count for item, count in sample.items() if item.deciding_answers),
        [estimate_accuracy(sample, index) for index in range(len(parsed_counts))],
        list(parsed_counts),
    )
