"""Simulated traffic whose true answers are known, and release studies drawn from it."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from annotation.studies.opinions import SECOND_OPINION_WEIGHT, get_target_vote_count
from annotation.studies.schedule import plan_rounds
from metrics.stats.estimates import NO_ADJUSTMENT
from metrics.stats.precision import Population, is_true_positive
from metrics.stats.sample import BAD, GOOD, SAME, Answer, JudgedItem
from metrics.stats.verdict import analyze_round, build_round_rule
from tests.support.site import SHARED_DIRECTORY

STUDY_SIZE, LOG_ROW_COUNT, DIFF_RATIO, QUERY_COUNT = 200, 100_000, 0.08, 20_000
RUNS_PER_POPULATION = 20
EQUAL, BETTER, MUCH_BETTER = (35, 30, 35), (50, 30, 20), (65, 25, 10)  # good : same : bad
ZIPF_EXPONENTS = {"light": 0.6, "heavy": 1.0, "lumpy": 1.0}
DSTC2_PATH = SHARED_DIRECTORY / "data/dstc2/user-turns.txt"


class QueryClass(NamedTuple):
    """What the models made of a query, its true answer, and the answers that a rater can give."""

    parsed: tuple[bool, bool]
    differs: bool
    truth: Answer
    choices: tuple[Answer, ...]


CORRECT, WRONG = Answer((True, True), True), Answer((False, False), True)
OUT_OF_SCOPE, DECLINED = Answer((False, False), False), Answer((True, True), False)
FIXED, BROKEN = Answer((False, True), True, GOOD), Answer((True, False), True, BAD)
PAIR_CHOICES = FIXED, WRONG._replace(preference=SAME), BROKEN
PARSE_CHOICES, UNPARSED_CHOICES = (CORRECT, WRONG, OUT_OF_SCOPE), (DECLINED, WRONG)
DIFFERING_CLASSES = [QueryClass((True, True), True, truth, PAIR_CHOICES) for truth in PAIR_CHOICES]
NEW_ITEM = JudgedItem(())
EQUAL_CLASS_SHARES = {
    QueryClass((True, True), False, CORRECT, PARSE_CHOICES): 0.75,
    QueryClass((True, True), False, WRONG, PARSE_CHOICES): 0.08,
    QueryClass((True, True), False, OUT_OF_SCOPE, PARSE_CHOICES): 0.03,
    QueryClass((False, False), False, WRONG, UNPARSED_CHOICES): 0.06,
    QueryClass((False, False), False, DECLINED, UNPARSED_CHOICES): 0.08,
}


@dataclass(frozen=True)
class Team:
    """One person alone gives the final judgement on each frequent item, as the queue asks."""

    name: str
    rater_count: int
    random_vote_rate: float = 0.25
    random_final_rate: float = 0


THREE, ONE = Team("three", 3), Team("one", 1)


class Traffic:
    """Queries, each with its share of the rows and its class."""

    def __init__(self, queries):
        shares, self.classes = zip(*queries, strict=True)
        self.cumulative_shares = list(accumulate(shares))
        self.differing_queries = [q for q, cls in enumerate(self.classes) if cls.differs]
        self.cumulative_differing_shares = list(
            accumulate(shares[q] for q in self.differing_queries)
        )
        self.diff_ratio = self.cumulative_differing_shares[-1]
        shares_by_class = {cls: [] for cls in (*DIFFERING_CLASSES, *EQUAL_CLASS_SHARES)}
        for share, cls in queries:
            shares_by_class[cls].append(share)
        self.shares_by_class = {cls: np.array(values) for cls, values in shares_by_class.items()}
        parsed_share = sum(s.sum() for cls, s in self.shares_by_class.items() if cls.parsed[0])
        parsed_count = round(LOG_ROW_COUNT * parsed_share)
        differing_count = round(LOG_ROW_COUNT * self.diff_ratio)
        self.population = Population(LOG_ROW_COUNT, differing_count, (parsed_count, parsed_count))

    def compute_truth(self, team, traffic_size, difference_size):
        """What `team` would find on average: Y's precision and recall, their changes, net GSB.

        An interval allows for the raters' variance, but cannot remove their bias. That bias
        depends on the sample sizes if frequent items get final judgements.
        """
        true_positives, in_scope, net = [0.0, 0.0], 0.0, 0.0
        for cls, shares in self.shares_by_class.items():
            size = difference_size / self.diff_ratio if cls.differs else traffic_size
            final_share = (shares * _get_frequent_probability(shares * size)).sum()
            final_share *= team.rater_count == 1
            random_share = (
                final_share * team.random_final_rate
                + (shares.sum() - final_share) * team.random_vote_rate
            )
            item = JudgedItem((), parsed=cls.parsed)
            answers = [(answer, random_share / len(cls.choices)) for answer in cls.choices]
            for answer, share in [(cls.truth, shares.sum() - random_share), *answers]:
                in_scope += share * answer.in_scope
                net += share * (answer.preference or 0) / self.diff_ratio
                for index in (0, 1):
                    true_positives[index] += share * is_true_positive(item, answer, index)
        parsed_share = self.population.parsed_counts[1] / LOG_ROW_COUNT
        y, gain = true_positives[1], true_positives[1] - true_positives[0]
        return y / parsed_share, y / in_scope, gain / parsed_share, gain / in_scope, net


def _get_frequent_probability(expected_counts):
    """That a drawn row's query is drawn SECOND_OPINION_WEIGHT times or more, by Poisson's law."""
    term = np.exp(-expected_counts)
    probability = 1 - term
    for other_count in range(1, SECOND_OPINION_WEIGHT - 1):
        term = term * expected_counts / other_count
        probability -= term
    return probability


def create_traffic(gsb, repetition, rng):
    """`gsb` is the true good : same : bad, in percent of the differing rows."""
    differing = {c: DIFF_RATIO * part / 100 for c, part in zip(DIFFERING_CLASSES, gsb, strict=True)}
    equal = {cls: (1 - DIFF_RATIO) * share for cls, share in EQUAL_CLASS_SHARES.items()}
    if repetition == "DSTC2":
        counts = Counter(DSTC2_PATH.read_text().splitlines()).values()
        return Traffic(_assign_classes(sorted(counts, reverse=True), differing | equal, rng))
    frequencies = [rank ** -ZIPF_EXPONENTS[repetition] for rank in range(1, QUERY_COUNT + 1)]
    if repetition == "lumpy":
        return Traffic(_assign_classes(frequencies, differing | equal, rng))
    differing_count = round(DIFF_RATIO * QUERY_COUNT)
    return Traffic(
        _assign_classes(frequencies[:differing_count], differing, rng)
        + _assign_classes(frequencies[:-differing_count], equal, rng)
    )


def _assign_classes(frequencies, class_shares, rng):
    """From the most frequent down, each query takes a random class with enough share left."""
    classes, remaining = list(class_shares), list(class_shares.values())
    scale, queries = sum(remaining) / sum(frequencies), []
    for share in (scale * frequency for frequency in frequencies):
        weights = [left if left >= share else 0 for left in remaining]
        if any(weights):
            [index] = rng.choices(range(len(classes)), weights)
        else:
            index = remaining.index(max(remaining))
        remaining[index] -= share
        queries.append((share, classes[index]))
    return queries


class SimulatedStudy:
    """A release study with the default settings, judged round by round by simulated raters."""

    def __init__(self, traffic: Traffic, team: Team, rng: random.Random, candidate_count=1):
        self.traffic, self.team, self.rng = traffic, team, rng
        self.schedule = plan_rounds(STUDY_SIZE, traffic.population.differing_count, candidate_count)
        queries = range(len(traffic.classes))
        self.traffic_rows = rng.choices(
            queries, cum_weights=traffic.cumulative_shares, k=STUDY_SIZE
        )
        self.difference_rows = [q for q in self.traffic_rows if traffic.classes[q].differs]
        self.difference_rows += rng.choices(
            traffic.differing_queries, cum_weights=traffic.cumulative_differing_shares, k=STUDY_SIZE
        )
        self.items = {}  # by query
        self.traffic_size = self.difference_size = 0

    def run(self):
        """Judge rounds until the product's stopping rule stops, and return the last analysis."""
        schedule = self.schedule
        for index, size in enumerate(schedule.round_sizes):
            self._judge_round(schedule.traffic_sizes[index], size)
            rule, population = build_round_rule(schedule, index + 1), self.traffic.population
            analysis = analyze_round(self.get_sample(), population, rule, self.get_adjustment())
            if analysis.should_stop:
                break
        return analysis

    def get_adjustment(self):
        """Overridden to simulate a model judge."""
        return NO_ADJUSTMENT

    def get_sample(self):
        return Counter(self.items.values())

    def count_judgements(self, *, after_tracking=False):
        """A finished tracking study of X has judged every row on which the models are equal."""
        items = (item for item in self.items.values() if item.differs or not after_tracking)
        return sum(len(item.votes) + (item.final is not None) for item in items)

    def _judge_round(self, traffic_size, difference_size):
        new_traffic = Counter(self.traffic_rows[self.traffic_size : traffic_size])
        new_differences = Counter(self.difference_rows[self.difference_size : difference_size])
        self.traffic_size, self.difference_size = traffic_size, difference_size
        team = self.team
        for query in new_traffic | new_differences:
            cls = self.traffic.classes[query]
            votes, final, _, _, traffic_weight, difference_weight = self.items.get(query, NEW_ITEM)
            traffic_weight += new_traffic.get(query, 0)
            difference_weight += new_differences.get(query, 0)
            weight = max(traffic_weight, difference_weight)
            while len(votes) < min(get_target_vote_count(weight, 1), team.rater_count):
                votes += (self._draw_answer(cls, team.random_vote_rate),)
            if team.rater_count == 1 and weight >= SECOND_OPINION_WEIGHT and not final:
                final = self._draw_answer(cls, team.random_final_rate)
            self.items[query] = JudgedItem(
                votes, final, cls.parsed, cls.differs, traffic_weight, difference_weight
            )

    def _draw_answer(self, cls, random_rate):
        return self.rng.choice(cls.choices) if self.rng.random() < random_rate else cls.truth
