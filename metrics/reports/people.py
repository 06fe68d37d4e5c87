"""Each person's work in a study: how much, how fast, and how it compares with the rest."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache, partial
from statistics import fmean, median

from django.db.models import TextField
from django.db.models.functions import Cast

from annotation.studies.models import Judgement, Study
from annotation.studies.questions.answers import CORRECT, IN_SCOPE, PREFERENCE, Answers
from evalsite.accounts.models import User
from metrics.results.loading import PREFERENCE_VALUES
from metrics.stats.gsb import compute_sign_test
from metrics.stats.sample import GOOD

SIDE_BIAS_LEVEL = 0.01  # sides are random, so a smaller p-value indicates a bias
Labels = dict[Hashable, Hashable]  # by subject


@dataclass
class RaterActivity:
    person: User
    is_excluded: bool
    vote_count: int = 0  # with the reused ones
    reused_count: int = 0
    final_count: int = 0
    peer_matches: list[float] = field(default_factory=list)  # per item, the share that matched
    final_matches: list[float] = field(default_factory=list)
    durations: list[float] = field(default_factory=list)
    left_choices: list[bool] = field(default_factory=list)  # where they preferred a side

    @property
    def agreement(self) -> float | None:
        return fmean(self.peer_matches) if self.peer_matches else None

    @property
    def accuracy(self) -> float | None:
        return fmean(self.final_matches) if self.final_matches else None

    @property
    def median_seconds(self) -> float | None:
        return median(self.durations) if self.durations else None

    @property
    def left_share(self) -> float | None:
        return fmean(self.left_choices) if self.left_choices else None

    @property
    def has_side_bias(self) -> bool:
        p_value = compute_sign_test(self.left_choices.count(True), self.left_choices.count(False))
        return p_value is not None and p_value < SIDE_BIAS_LEVEL


def get_rater_activities(study: Study) -> list[RaterActivity]:
    """Of everyone who is a named member or has judged, including excluded raters."""
    judgements = Judgement.objects.current_in(study).on_included_items(study=study)
    columns = "item", "final", "answers", "is_reused", "seconds", Cast("sides", TextField())
    rows = list(judgements.values_list("user", *columns))
    excluded_ids = set(study.excluded_raters.values_list("pk", flat=True))
    user_ids = {row[0] for row in rows}.union(
        excluded_ids, study.members.values_list("pk", flat=True)
    )
    activities = {
        user.pk: RaterActivity(user, user.pk in excluded_ids)
        for user in User.objects.filter(pk__in=user_ids)
    }
    votes: dict[int, dict[int, Answers]] = defaultdict(dict)
    finals: dict[int, Answers] = {}
    for user_id, item_id, is_final, answers, is_reused, seconds, sides in rows:
        activity = activities[user_id]
        if is_final:
            activity.final_count += 1
            finals[item_id] = answers
            continue
        activity.vote_count += 1
        votes[item_id][user_id] = answers
        if is_reused:
            activity.reused_count += 1
            continue
        if seconds is not None:
            activity.durations.append(seconds)
        if (preference := PREFERENCE_VALUES.get(answers.get(PREFERENCE))) and (
            left_index := _decode_left_index(sides)
        ) is not None:
            activity.left_choices.append(left_index == (1 if preference == GOOD else 0))
    scale_keys = tuple(scale.key for scale in study.questionnaire.scales)
    compare = cache(partial(_compare_answers, scale_keys))
    patterns = Counter((tuple(given.items()), finals.get(pk)) for pk, given in votes.items())
    for (given, final), item_count in patterns.items():
        for user_id, answers in given:
            activity = activities[user_id]
            peers = (other for pk, other in given if pk != user_id and pk not in excluded_ids)
            if matches := [m for other in peers if (m := compare(answers, other)) is not None]:
                activity.peer_matches += [fmean(matches)] * item_count
            if final is not None and (match := compare(answers, final)) is not None:
                activity.final_matches += [match] * item_count
    return list(activities.values())


@cache
def _decode_left_index(sides: str | None) -> int | None:
    indexes = json.loads(sides or "null")
    return indexes[0] if indexes else None


def _compare_answers(scale_keys: tuple[str, ...], first: Answers, second: Answers) -> float | None:
    """The share of equal labels, on what both answered: a labels file may grade only a part."""
    labels, other_labels = _get_labels(first, scale_keys), _get_labels(second, scale_keys)
    subjects = labels.keys() & other_labels.keys()
    return fmean(labels[key] == other_labels[key] for key in subjects) if subjects else None


def _get_labels(answers: Answers, scale_keys: tuple[str, ...]) -> Labels:
    """One label per grade, and one for the correctness and overall preference together."""
    labels: Labels = {
        (key, index): grade
        for key in scale_keys
        for index, grade in enumerate(answers.get(key, ()))
        if grade is not None
    }
    verdict = tuple(answers.get(key) for key in (CORRECT, IN_SCOPE, PREFERENCE))
    return labels | {"verdict": verdict} if any(value is not None for value in verdict) else labels
