"""How many people judge an item."""

SECOND_OPINION_WEIGHT = 3
THIRD_OPINION_WEIGHT = 6


def get_target_vote_count(weight: int, rater_count: int) -> int:
    """An error on a frequent item moves the result most, so it is offered to more people."""
    opinion_count = 1 + (weight >= SECOND_OPINION_WEIGHT) + (weight >= THIRD_OPINION_WEIGHT)
    return max(rater_count, opinion_count)
