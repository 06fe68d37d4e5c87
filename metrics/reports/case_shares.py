"""How much of an item each count includes. The report and its case lists both count by these."""

from collections.abc import Callable

from metrics.results.loading import ItemResult
from metrics.stats.gsb import get_preference_shares
from metrics.stats.precision import get_outcome
from metrics.stats.sample import Answer, JudgedItem

Share = Callable[[ItemResult], float]  # how much of each of the item's rows is counted


def select_outcome(letters: str, model_index: int) -> Share:
    """`letters` is "a", "b", "c", or two of them for their sum."""

    def get_share(item: ItemResult) -> float:
        shares = get_outcome(item.judged, model_index)
        return sum(shares["abc".index(letter)] for letter in letters) if shares else 0

    return get_share


def select_preference(label: str, dimension: int | None = None) -> Share:
    def get_share(item: ItemResult) -> float:
        shares = get_preference_shares(item.judged, dimension)
        return float(getattr(shares, label)) if shares else 0

    return get_share


def select_winner_length(*, longer: bool) -> Share:
    def get_share(item: ItemResult) -> float:
        x_length, y_length = item.output_lengths
        shares = get_preference_shares(item.judged)
        if shares is None or x_length == y_length:
            return 0
        return shares.good if (y_length > x_length) == longer else shares.bad

    return get_share


def select_tag(tag: str, model_index: int | None) -> Share:
    """A `model_index` of None matches the tag on any model."""

    def has_tag(answer: Answer) -> bool:
        tags = answer.tags if model_index is None else [answer.tags[model_index]]
        return any(tag in names for names in tags)

    return lambda item: _get_answer_share(item.judged, has_tag)


def get_sole_correct_share(judged: JudgedItem, model_index: int) -> float:
    """The share of answers by which this model is correct and the other is not."""
    expected = (model_index == 0, model_index == 1)
    return _get_answer_share(judged, lambda answer: answer.correct == expected)


def get_both_bad_share(item: ItemResult) -> float:
    """The share of answers by which both outputs are bad, or neither is correct."""
    return _get_answer_share(
        item.judged, lambda answer: answer.both_bad or answer.correct == (False, False)
    )


def _get_answer_share(judged: JudgedItem, predicate: Callable[[Answer], bool]) -> float:
    answers = judged.deciding_answers
    return sum(map(predicate, answers)) / len(answers) if answers else 0
