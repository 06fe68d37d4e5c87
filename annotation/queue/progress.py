"""A study's progress, and the time that its items take."""

from dataclasses import dataclass
from math import ceil

from annotation.studies.models import Item, Study

# `Study.mean_item_length` is in UTF-8 bytes. This is 250 words or 500 Han characters a minute.
READING_BYTES_PER_SECOND = 25
SECONDS_PER_QUESTION = 2


@dataclass(frozen=True)
class StudyProgress:
    """Of the whole team, up to the end of the current round."""

    done_count: int
    planned_count: int
    minutes_left: int

    @property
    def hours_left(self) -> int:
        return round(self.minutes_left / 60)


def get_progress(study: Study) -> StudyProgress:
    planned_count = sum(study.planned_counts[: study.current_round])
    remaining_count = sum(study.remaining_counts[: study.current_round])
    seconds = study.mean_seconds or estimate_item_seconds(study)
    done_count = max(0, planned_count - remaining_count)
    return StudyProgress(done_count, planned_count, ceil(remaining_count * seconds / 60))


def estimate_item_seconds(study: Study) -> float:
    """From the length of the items alone, for a study with no measured time yet."""
    answering_seconds = SECONDS_PER_QUESTION * len(study.questionnaire.questions)
    return study.mean_item_length / READING_BYTES_PER_SECOND + answering_seconds


def get_traffic_share(study: Study, item: Item) -> float:
    """Estimate the share of the study's rows that equal `item`, from the whole drawn sample."""
    if item.differs and study.is_comparison and item.difference_weights[-1]:
        share_of_differing = item.difference_weights[-1] / study.round_sizes[-1]
        return float(share_of_differing * study.differing_count / study.row_count)
    return float(item.traffic_weights[-1] / max(1, study.traffic_sizes[-1]))
